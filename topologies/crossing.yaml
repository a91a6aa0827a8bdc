# Replays a SUMO trace: cars come and go, and each has a process only while it is present.
#
#   emud trace at traces/crossing.fcd.xml --time 9
version: 1

nodes:
  car:
    mobility: {trace: traces/crossing.fcd.xml}
    protocols: {cqp: {}}
  corner:
    at: [10, 10]
    protocols:
      cqp: {role: beacon, data: {restaurant: hello/restaurants.csv}}

# SUMO calls this car east.2. It arrives at 8s, and leaves at 18s.
events:
  - at: 10s
    id: lunch
    node: car-east.2
    ask: {cqp: "SELECT r.name FROM restaurant r WHERE r.price < 20 TIME 5s"}

expect:
  - cqp.success_rate == 1
