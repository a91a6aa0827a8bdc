# A hundred nodes on a grid broadcast to their neighbours: work for the emulator alone.
version: 1
duration: 10s

medium:
  propagation: {model: disk, range: 125m}
  rate: 2Mbit
  delay: 2ms

nodes:
  person:
    count: 100
    mobility: {model: grid, spacing: 80m}

traffic:
  - {from: person, to: broadcast, rate: 10/s, size: 100B}

expect:
  - traffic.broadcasts_received > 0
