# One SPARQL space over 30 SIBs in two rooms, with churn, a partition and a heal. Three minutes.
#
#   emud up smart-space.yaml --set nodes.west.protocols.sib.strategy=balanced
#   emud up smart-space.yaml --set nodes.west.protocols.sib.routing=broadcast
version: 1
duration: 3m

medium:
  propagation: {model: disk, range: 25m}
  loss: 1%

nodes:
  # What one SIB says of the space, such as `masters`, holds for all.
  west:
    count: 12
    mobility: {model: grid, columns: 4, spacing: 15m}
    protocols: {sib: {masters: 2}}
  east:
    count: 12
    mobility: {model: grid, columns: 4, spacing: 15m, origin: [85, 0]}
    protocols: {sib: {}}
  # The only link between the rooms. It is carried out of range from 70 s until 100 s.
  door:
    mobility: {waypoints: [[68s, 65, 15], [70s, 65, 100], [100s, 65, 100], [102s, 65, 15]]}
    protocols: {sib: {load: [smart-space/building.ttl]}}
  # These are switched off and on.
  phone:
    count: 5
    mobility: {model: random_waypoint, area: [45m, 30m], speed: 1m/s}
    protocols: {sib: {battery: 20J}}

# Five operations a second, at any SIB: readings are inserted, asked for and removed.
workload:
  sib: {every: 200ms, reads: 70%}

events:
  # Ana joins in the west room, and watches the lights. That a lamp is a light follows by RDFS.
  - {at: 5s, node: west-0, id: ana-joins, ask: {sib: "JOIN ana 'open sesame'"}}
  - at: 6s
    node: west-0
    id: lights
    ask: {sib: "AS ana: PREFIX : <http://example.org/> SUBSCRIBE SELECT ?light { ?light a :Light ; :is :on }"}
  - at: 10s
    node: east-11
    id: switch-on
    ask: {sib: "PREFIX : <http://example.org/> INSERT DATA { :desk-lamp a :Lamp ; :is :on }"}

  # During the partition, answers are partial.
  - at: 85s
    node: east-11
    id: during
    ask: {sib: "PREFIX : <http://example.org/> INSERT DATA { :floor-lamp a :Lamp ; :is :on }"}

  # She moves to the east room, and her subscription goes with her.
  - {at: 120s, node: east-5, id: ana-moves, ask: {sib: "JOIN ana 'open sesame'"}}
  - at: 160s
    node: west-3
    id: switch-off
    ask: {sib: "PREFIX : <http://example.org/> DELETE DATA { :desk-lamp :is :on }"}
  - {at: 175s, node: east-0, id: members, ask: {sib: STATUS}}

  - {at: 20s, kill: phone-0}
  - {at: 40s, start: phone-0}
  - {at: 65s, kill: phone-0}
  - {at: 85s, start: phone-0}
  - {at: 110s, kill: phone-0}
  - {at: 130s, start: phone-0}
  - {at: 27s, kill: phone-1}
  - {at: 47s, start: phone-1}
  - {at: 72s, kill: phone-1}
  - {at: 92s, start: phone-1}
  - {at: 117s, kill: phone-1}
  - {at: 137s, start: phone-1}
  - {at: 34s, kill: phone-2}
  - {at: 54s, start: phone-2}
  - {at: 79s, kill: phone-2}
  - {at: 99s, start: phone-2}
  - {at: 124s, kill: phone-2}
  - {at: 144s, start: phone-2}
  - {at: 41s, kill: phone-3}
  - {at: 61s, start: phone-3}
  - {at: 86s, kill: phone-3}
  - {at: 106s, start: phone-3}
  - {at: 48s, kill: phone-4}
  - {at: 68s, start: phone-4}
  - {at: 93s, kill: phone-4}
  - {at: 113s, start: phone-4}

expect:
  - sib.completeness >= 75%
  - sib.exactness >= 90%
  - sib.answers.partial > 0
  - sib.time_to.fail_over.max <= 2s
  - sib.time_to.heal.max <= 10s
  - sib.rounds.query_aware > 100
  - sib.notifications >= 5
