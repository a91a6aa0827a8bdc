# Five nodes in a row. The first sends to each of the others, over one to four hops.
duration: 60s
backend: sim
routes: shortest
nodes:
  source: {at: [0, 0]}
  relay: {at: [[100, 0], [200, 0], [300, 0], [400, 0]]}
traffic:
  - {from: source, to: relay, rate: 10/s}
