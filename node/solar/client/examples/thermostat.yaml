# Runs `thermostat.rs` on a node, beside two rooms with made-up readings.
duration: 15s
nodes:
  star: {at: [0, 50], protocols: {solar: {star: true}}}
  room:
    count: 2
    mobility: {model: grid, spacing: 50m}
    protocols: {solar: {sources: {"/lab/{node}/temperature": {every: 200ms}}}}
  laptop:
    at: [50, 50]
    protocols: {solar: {http: 8080, planet: false}}
    command: thermostat
events:
  - {at: 0s, id: heating, node: room-0, ask: {solar: {from: /lab/heating, subscription: state}}}
