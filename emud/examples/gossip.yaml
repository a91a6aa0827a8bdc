# A rumour passes down a street, from each house to the next.
duration: 3s
nodes:
  first: {at: [0, 0], protocols: {gossip: {every: 100ms}}}
  second: {at: [100, 0], protocols: {gossip: {every: 100ms}}}
  third: {at: [200, 0], protocols: {gossip: {every: 100ms}}}
events:
  - {at: 0.5s, node: first, ask: {gossip: the bridge is shut}}
expect:
  - gossip.coverage == 1
