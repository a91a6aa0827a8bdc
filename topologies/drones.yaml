# A swarm with two radios, a ground station, and a wired server.
# While it runs, open http://127.0.0.1:18080/positions.txt to read where each drone says that it is.
#
#   sudo apt install gpsd-clients socat python3
version: 1
duration: 2min
origin: {latitude: 47.37, longitude: 8.54}

medium: {range: 400m, rate: 11Mbit}               # Wi-Fi: quick, and soon out of reach
networks:
  telemetry: {range: 5km, rate: 64kbit, delay: 20ms}
  lan: {wired: true, rate: 100Mbit, delay: 1ms, subnet: 192.168.1.0/24}

nodes:
  station:
    at: [0, 0]
    networks: {default: {}, telemetry: {}, lan: {address: 192.168.1.1}}
  server:
    at: [-40, -40]
    networks: {lan: {address: 192.168.1.10}}
    directory: "{dir}"
    command: socat -u UDP-RECV:9000 - > positions.txt & exec python3 -m http.server 80
    ready: {port: 80}
    ports: ["18080:80"]
  drone:
    count: 6
    mobility: {model: random_waypoint, area: [700m, 700m], origin: [-200, -200, 120], speed: [8m/s, 15m/s]}
    networks: [default, telemetry]
    routes: [{to: 192.168.1.0/24, via: station, network: telemetry}]
    gps: true
    depends_on: [server]
    command: gpspipe -w | sed -un '/"TPV"/s/^/{name} /p' | socat -u - UDP:server:9000

# Each drone sends pictures to the station by Wi-Fi, which arrive only while it is near.
traffic:
  - {from: drone, to: station, rate: 200kbit}
