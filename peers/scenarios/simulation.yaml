# The work of ns3/broadcast.cc, which writes no capture either.
duration: 20s
drain: 0s
backend: sim
capture: none
medium:
  propagation: {model: disk, range: 125m}
  rate: 2Mbit
  delay: 0ms
  access: shared
  channel: {broadcast_rate: 2Mbit}
nodes:
  node: {mobility: {trace: city.ns_movements}}
traffic:
  - {from: node, to: broadcast, rate: 1/s, size: 100B}
