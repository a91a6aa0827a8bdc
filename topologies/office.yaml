# Solar follows the badges in an office. Bob's messenger beeps when he is alone, and vibrates when not.
#
#   emud up office.yaml --backend sim    in virtual time
#   … --set workload.solar.applications=500 --set nodes.star.protocols.solar.sharing=false
version: 1
duration: 80s

medium:
  propagation: {model: disk, range: 35m}
  loss: 2%

nodes:
  star: {at: [20, 15], protocols: {solar: {star: true}}}

  # Each room has a Planet with a badge sensor, and the same operators behind that.
  room-007:
    at: [0, 0]
    protocols:
      solar:
        sources:
          /lab/0F/007/sensor: {senses: &badges [b1, b2, b3, e1, e2, e3], attributes: {sensor: badge, floor: 0F, room: "007"}}
        names:
          # From the ids of badges and sensors to names and rooms.
          /lab/0F/007/badges:
            <<: &who
              lookup: badge
              in:
                b1: {name: bob, kind: person, authorised: true}
                b2: {name: alice, kind: person, authorised: true}
                b3: {name: guest, kind: person, authorised: false}
                e1: {name: scope, kind: equipment}
                e2: {name: camera, kind: equipment}
                e3: {name: laptop, kind: equipment}
            from:
              <<: &where
                lookup: sensor
                in:
                  room-007: {floor: 0F, room: "007"}
                  room-215: {floor: 2F, room: "215"}
                  room-216: {floor: 2F, room: "216"}
              from: /lab/0F/007/sensor
          # A badge entered; a badge left, since three reports lacked it.
          /lab/0F/007/monitor: {presence: name, missed: 3, from: /lab/0F/007/badges}
          /lab/0F/007/comings: {filter: kind = 'person', from: /lab/0F/007/monitor}
          /lab/0F/007/people: {<<: &people {directory: name, while: change = 'entered', target: "/people/{name}"}, from: /lab/0F/007/comings}
          # Equipment left, and no authorised person within two reports of that. The sensor is its clock.
          /lab/0F/007/alerts:
            from: [/lab/0F/007/monitor, /lab/0F/007/sensor]
            with: {grace: 2}
            script: |
              fn start(parameters) {
                  this = #{grace: parameters.grace, escort: -100, gone: []};
              }
              fn handle(event) {
                  if event.change == "left" && event.kind == "equipment" { this.gone.push(event); }
                  if event.change == "left" && event.authorised == true { this.escort = event.report; }
                  let alerts = [];
                  while this.gone.len() > 0 && event.report > this.gone[0].report + this.grace {
                      let item = this.gone.shift();
                      if this.escort < item.report - this.grace { alerts.push(#{alert: item.name, room: item.room}); }
                  }
                  alerts
              }
  room-215:
    at: [30, 0]
    protocols:
      solar:
        sources:
          /lab/2F/215/sensor: {senses: *badges, attributes: {sensor: badge, floor: 2F, room: "215"}}
          /lab/2F/215/temperature: {every: 2s, attributes: {sensor: temperature, floor: 2F, room: "215"}}
        names:
          /lab/2F/215/badges: {<<: *who, from: {<<: *where, from: /lab/2F/215/sensor}}
          /lab/2F/215/people: {<<: *people, from: {filter: kind = 'person', from: {presence: name, from: /lab/2F/215/badges}}}
          # The building locator: a badge changed room.
          /lab/locator: {changes: room, by: name, from: {filter: name IS NOT NULL, from: /lab/*/*/badges}}
  room-216:
    at: [60, 0]
    protocols:
      solar:
        sources:
          /lab/2F/216/sensor: {senses: *badges, attributes: {sensor: badge, floor: 2F, room: "216"}}
          /lab/2F/216/temperature: {every: 2s, attributes: {sensor: temperature, floor: 2F, room: "216"}}
        names:
          /lab/2F/216/badges: {<<: *who, from: {<<: *where, from: /lab/2F/216/sensor}}
          /lab/2F/216/people: {<<: *people, from: {filter: kind = 'person', from: {presence: name, from: /lab/2F/216/badges}}}

  # Bob's phone goes where he goes. He is alone in 215, joins Alice in 216, and later leaves with the laptop.
  phone:
    mobility: &bob
      waypoints: [[0s, 30, 2], [20s, 30, 2], [26s, 60, 2], [44s, 60, 2], [54s, 1, 2], [60s, 1, 2], [66s, 30, 2]]
    protocols:
      solar:
        planet: false
        names:
          /people/bob/locator: {filter: name = 'bob', from: /lab/locator}
          /people/bob/location: {alias: "/lab/{floor}/{room}", from: /people/bob/locator}
  lobby: {at: [10, 20], protocols: {solar: {planet: false}}}
  desk: {at: [45, 15], protocols: {solar: {planet: false}}}

  # The badges have no radio. A guest carries the scope out at 10 s, and the camera at 32 s.
  b1: {mobility: *bob}
  b2: {at: [60, -2]}
  b3: {mobility: {waypoints: [[0s, 0, 1], [10s, 0, 1], [12s, 0, -20], [26s, 0, -20], [28s, 0, 1], [32s, 0, 1], [34s, 0, -20]]}}
  e1: {mobility: {waypoints: [[0s, 0, 1], [10s, 0, 1], [12s, 0, -20]]}}
  e2: {mobility: {waypoints: [[0s, 0, 1], [32s, 0, 1], [34s, 0, -20]]}}
  e3: {mobility: {waypoints: [[0s, 1, 2], [60s, 1, 2], [66s, 30, 2]]}}

# More applications, whose trees overlap with those below and with each other.
workload:
  solar:
    applications: 20
    every: 100ms
    from: [lobby, desk]
    trees:
      - {from: /lab/locator, subscription: state}
      - {filter: name = 'bob', from: /lab/locator}
      - {filter: value > 80, from: /lab/*/*/temperature}
      - {aggregate: {warmest: max(value)}, by: source, from: /lab/*/*/temperature}

events:
  - {at: 3s, id: active-map, node: lobby, ask: {solar: {from: /lab/locator, subscription: state}}}
  - {at: 3s, id: guide, node: phone, ask: {solar: {transform: {room: room}, from: /people/bob/locator, subscription: state}}}
  - {at: 3s, id: lab-log, node: desk, ask: {solar: {transform: {name: name, change: change}, from: /lab/0F/007/comings}}}
  - at: 3s
    id: messenger
    node: phone
    ask:
      solar:
        from: [/lab/0F/007/alerts, /people/bob/location/people]
        script: |
          fn handle(event) {
              if event.count != () { this.people = event.count; }
              if event.alert != () { #{signal: if this.people > 1 { "vibrate" } else { "beep" }, alert: event.alert} }
          }
  # The temperature wherever Bob is, chosen by attributes.
  - {at: 3s, id: comfort, node: phone, ask: {solar: "[sensor=temperature, room=room@/people/bob/locator]"}}
  - {at: 40s, id: who-is-with-bob, node: desk, ask: {solar: {from: /people/bob/location/people, subscription: once}}}
  - {at: 70s, id: operators, node: star, ask: {solar: OPERATORS}}

expect:
  - solar.star_events == 0
  - solar.gaps == 0
  - solar.operator_faults == 0
  - solar.subscriptions == 26
  - solar.delivered >= 150
