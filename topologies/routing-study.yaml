# A sweep: Babel, OSPF and batman-adv as their walkers speed up, each with a hello every second.
# Needs `apt-get install babeld bird2 iproute2`, and `emud kernel build` once.
#
#     emud sweep routing-study
#
# It is 36 runs of three minutes in virtual time, side by side on all cores.
version: 1
scenario: routing.yaml
seeds: 3

vary:
  protocol:
    keys: [nodes.router.command]
    values:
      Babel: exec babeld -c {dir}/babeld.conf -I '' -S {dir}/babeld.state
      OSPF: cd {dir} && exec bird -f -c bird.conf -s bird.ctl
      # It routes Ethernet frames in the kernel, so the node's address moves to its interface.
      batman-adv: >
        ip link add bat0 type batadv && ip link set wlan0 mtu 1532 master bat0 &&
        ip -4 address flush dev wlan0 && ip address add {address}/16 dev bat0 && ip link set bat0 up
  speed:
    keys: [nodes.router.mobility.speed]
    values: [1m/s, 5m/s, 10m/s, 20m/s]

plots:
  - title: Packet delivery ratio
    x: speed
    y: traffic.delivery_ratio
    by: protocol
    x_label: Speed
  - title: Median latency
    x: speed
    y: traffic.latency.p50
    by: protocol
    x_label: Speed
  - title: Routing overhead
    x: speed
    y: traffic.overhead_bytes
    by: protocol
    x_label: Speed
