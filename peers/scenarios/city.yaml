# Manhattan's nodes, doing nothing. One run of this gives the movement that both simulators read.
duration: 20s
backend: sim
map: {generate: manhattan}
nodes:
  beacon: {at: intersections}
  taxi: {count: 50, mobility: {model: taxi}}
  tourist: {count: 50, mobility: {model: tourist}}
