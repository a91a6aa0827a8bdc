duration: 2min    # an upper bound: each test ends its own run
medium: {range: 100m, rate: 250kbit, delay: 10ms}
nodes:
  base:
    at: [0, 0]
    command: ./ferry collect
    ready: {port: 7000/udp}
  sensor:
    at: [50, 0]
