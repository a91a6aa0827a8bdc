# A hundred cars drive past 793 beacons in Manhattan. Three minutes.
#
# There is no server: the data sit on the beacons, and each car buys what its user is likely to ask
# for from whoever it passes.
#
#     emud up manhattan.yaml
#
# To see what the profiles are worth, take them away and leave the cars with gossip alone. The
# success rate halves, and the expectations below fail:
#
#     emud up manhattan.yaml --set nodes.taxi.protocols.cqp.accuracy=0% \
#                            --set nodes.tourist.protocols.cqp.accuracy=0%
#
# docs/protocols/cqp.md describes the protocol. manhattan-4h.yaml is the published experiment at full length.
# `--backend sim` runs either in virtual time.
version: 1
duration: 3m
clock: "11:30"
map: {generate: manhattan}       # or {file: city.osm}, with `count: 793` on the beacons

medium:
  propagation: {model: disk, range: 125m}
  rate: 2Mbit

nodes:
  # One at each of the 793 intersections. A beacon knows what lies within 200 m and always helps,
  # but it only scans: joins are left to cars.
  beacon:
    at: intersections
    protocols: {cqp: {role: beacon}}

  # Cars start with empty caches. `accuracy` is how well a car's profile foresees its user's
  # queries, and `willingness` is how often it bids for another car's work.
  taxi:                          # shortest paths to random destinations
    count: 50
    mobility: {model: taxi}
    protocols: {cqp: {accuracy: 100%, willingness: 75%}}
  tourist:                       # a random choice at each corner
    count: 50
    mobility: {model: tourist}
    protocols: {cqp: {accuracy: 100%, willingness: 75%}}

# The published data: 10 classes of 4096 instances. A car has half the published 36 queries, and
# its profile looks ahead by a third of the run where the publication has 15 minutes.
workload:
  cqp:
    queries: [9, 6, 3]           # on one, two and three classes

# Queries are random, so many have no answer anywhere: `cqp.ceiling` says what could be had.
expect:
  - cqp.success_rate >= 0.3
  - cqp.success_rate.classes_1 >= 0.38
  - cqp.success_rate.classes_2 >= 0.28
  - cqp.success_rate.classes_3 >= 0.02
  - cqp.plans.half >= 1
  - cqp.plans.delayed >= 1
  - cqp.malformed == 0
