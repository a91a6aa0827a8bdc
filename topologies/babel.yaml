# Debian's unmodified babeld routes for twenty walkers and five masts. Needs `apt-get install babeld iproute2`.
#
#   emud up babel -d --web          then, in the same folder:
#   emud exec walker-0 -- ip route
#   emud capture walker-0 udp port 6696 | wireshark -k -i -
version: 1
duration: 90s
warmup: 15s     # for the first routes to be found
ipv6: true      # Babel speaks from link-local addresses

medium:
  propagation: {model: log_distance, exponent: 3, range: 150m}
  rate: 6Mbit
  delay: 1ms

nodes:
  mast: &router
    at: [[100, 100], [200, 100], [300, 100], [400, 100], [500, 100]]
    # The daemon's files go to the node's own folder, and it announces the node's addresses.
    # It can be killed and started again: it keeps no pid file, the routes that it left are flushed,
    # and it takes a new id, since the others would distrust the old one's sequence numbers.
    command: >
      babeld -V && ip route flush proto babel && ip -6 route flush proto babel &&
      exec babeld -c {dir}/babeld.conf -I '' -S {dir}/babeld.state
    files:
      babeld.conf: |
        random-id true
        interface wlan0 type wireless hello-interval 1
        redistribute local ip {address}/32
        redistribute local ip {address6}/128
        redistribute local deny
  walker:
    <<: *router
    at: null
    count: 20
    mobility: {model: random_waypoint, area: [600, 200], speed: [1m/s, 3m/s]}

# Plain UDP, which goes by whatever routes the daemons have put in the kernels.
traffic:
  - {pairs: 10, rate: 10/s, size: 256B}

expect:
  - traffic.delivery_ratio >= 0.8
  - traffic.hops > 1
