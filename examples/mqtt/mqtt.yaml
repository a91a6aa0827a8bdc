# A broker, and a device that reaches it by radio. The test starts the device's client.
duration: forever
medium: {delay: 10ms}
nodes:
  broker:
    at: [0, 0]
    command: mosquitto -c {dir}/mosquitto.conf
    files:
      mosquitto.conf: |
        listener 1883
        allow_anonymous true
        # A node's only user is root, so there is no other to change to.
        user root
    ready: {port: 1883}
  device:
    at: [100, 0]
