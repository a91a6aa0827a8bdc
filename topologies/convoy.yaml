# Replays an ns-2 trace: trucks in a line, of which the last loses touch for a while.
#
#   emud trace info traces/convoy.ns_movements --range 125m
version: 1

# The run is as long as the trace. Its ids are 0 to 3, so the nodes are truck-0 to truck-3.
nodes:
  truck:
    mobility: {trace: traces/convoy.ns_movements}
    protocols: {cqp: {}}
  depot:
    at: [420, 40]
    protocols:
      cqp: {role: beacon, data: {restaurant: hello/restaurants.csv}}

events:
  - at: 4s
    id: lunch
    node: truck-0
    ask: {cqp: "SELECT r.name FROM restaurant r WHERE r.price < 20 TIME 4s"}

expect:
  - cqp.success_rate == 1
