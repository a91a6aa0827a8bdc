# Query brokers on 54 fixed sensors follow twelve forklifts through a warehouse. Four minutes.
#
#   emud up warehouse.yaml --backend sim --duration 8h    a whole shift, in virtual time
#   … --set workload.broker.baseline=sink                 with everything sent to the office instead
version: 1
duration: 4m
clock: "07:57"

medium:
  propagation: {model: disk, range: 31m}
# Brokers stand still here, so they need few hellos.
network: {hello: 60s}

nodes:
  # Six zones of nine sensors. Each zone has a coordinator, which is its only way out.
  sensor-a:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [0, 0]}
    protocols:
      broker:
        zone: a
        memory: 256KiB
        # On the hour, it exchanges histories with its coordinator. It stores only what it saw itself.
        exchange: {every: 1h}
        relevance: &own {sightings: {nearby: {carry: {within: 5m, age: 2h}}}}
  coordinator-a:
    at: [20, 20]
    protocols: {broker: {zone: a, coordinator: true, relevance: &recent {sightings: {nearby: {carry: {age: 2h}}}}}}
  sensor-b:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [60, 0]}
    protocols: {broker: {zone: b, memory: 256KiB, exchange: {every: 1h}, relevance: *own}}
  coordinator-b: {at: [80, 20], protocols: {broker: {zone: b, coordinator: true, relevance: *recent}}}
  sensor-c:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [120, 0]}
    protocols: {broker: {zone: c, memory: 256KiB, exchange: {every: 1h}, relevance: *own}}
  coordinator-c: {at: [140, 20], protocols: {broker: {zone: c, coordinator: true, relevance: *recent}}}
  sensor-d:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [0, 60]}
    protocols: {broker: {zone: d, memory: 256KiB, exchange: {every: 1h}, relevance: *own}}
  coordinator-d: {at: [20, 80], protocols: {broker: {zone: d, coordinator: true, relevance: *recent}}}
  sensor-e:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [60, 60]}
    protocols: {broker: {zone: e, memory: 256KiB, exchange: {every: 1h}, relevance: *own}}
  coordinator-e: {at: [80, 80], protocols: {broker: {zone: e, coordinator: true, relevance: *recent}}}
  sensor-f:
    count: 9
    mobility: {model: grid, spacing: 20m, origin: [120, 60]}
    protocols: {broker: {zone: f, memory: 256KiB, exchange: {every: 1h}, relevance: *own}}
  coordinator-f: {at: [140, 80], protocols: {broker: {zone: f, coordinator: true, relevance: *recent}}}

  # The manager's application, which knows the valid routes.
  office:
    at: [80, 50]
    protocols: {broker: {streams: {routes: warehouse/routes.csv}}}
  # It cannot afford a join, and has a neighbour finish those.
  handheld:
    at: [85, 50]
    protocols: {broker: {budget: 200, energy: {battery: 10Wh}}}

  # Four forklifts on each of three routes. They have no radio.
  lift-1: {mobility: {waypoints: [[0, 0], [160, 0], [160, 20], [0, 20]], speed: 3.0m/s, loop: true}}
  lift-2: {mobility: {waypoints: [[160, 0], [160, 20], [0, 20], [0, 0]], speed: 2.6m/s, loop: true}}
  lift-3: {mobility: {waypoints: [[160, 20], [0, 20], [0, 0], [160, 0]], speed: 2.8m/s, loop: true}}
  lift-4: {mobility: {waypoints: [[0, 20], [0, 0], [160, 0], [160, 20]], speed: 2.4m/s, loop: true}}
  lift-5: {mobility: {waypoints: [[0, 40], [160, 40], [160, 60], [0, 60]], speed: 3.1m/s, loop: true}}
  lift-6: {mobility: {waypoints: [[160, 40], [160, 60], [0, 60], [0, 40]], speed: 2.7m/s, loop: true}}
  lift-7: {mobility: {waypoints: [[160, 60], [0, 60], [0, 40], [160, 40]], speed: 2.9m/s, loop: true}}
  lift-8: {mobility: {waypoints: [[0, 60], [0, 40], [160, 40], [160, 60]], speed: 2.5m/s, loop: true}}
  lift-9: {mobility: {waypoints: [[0, 80], [160, 80], [160, 100], [0, 100]], speed: 3.2m/s, loop: true}}
  lift-10: {mobility: {waypoints: [[160, 80], [160, 100], [0, 100], [0, 80]], speed: 2.8m/s, loop: true}}
  lift-11: {mobility: {waypoints: [[160, 100], [0, 100], [0, 80], [160, 80]], speed: 3.0m/s, loop: true}}
  # This one takes a short cut.
  lift-12: {mobility: {waypoints: [[0, 100], [0, 80], [100, 80], [100, 100]], speed: 2.6m/s, loop: true}}

# Each pass of a lift becomes a tuple of `sightings`: lift, driver, x, y, time, boxes.
workload:
  broker:
    warehouse: {lifts: lift-*, sensors: sensor-*, docks: 10}
    sink: office

events:
  # Where is a lift now?
  - at: 160s
    id: where
    node: office
    ask:
      broker: >
        SELECT x, y, time FROM sightings WHERE lift = 'lift-1' ORDER BY time DESC LIMIT 1
        WINDOW 1h EVERY 5m PRIORITY 1

  # How often did it pass a point in an interval?
  - at: 160s
    id: passes
    node: office
    ask:
      broker: >
        SELECT lift, count(*) AS passes FROM sightings
        WHERE x = 40 AND y = 0 AND time BETWEEN now - 900 AND now GROUP BY lift
        WINDOW 1h EVERY 15m PRIORITY 3

  # Its route up to a time: each sighting paired with the next. Beside `min`, the other columns come
  # from the row that has the least value.
  - at: 165s
    id: route
    node: handheld
    ask:
      broker: >
        SELECT a.x AS from_x, a.y AS from_y, b.x AS to_x, b.y AS to_y, a.time AS began, min(b.time) AS ended, a.driver
        FROM sightings a, sightings b
        WHERE a.lift = 'lift-1' AND b.lift = 'lift-1' AND b.time > a.time AND b.time <= now - 10
        GROUP BY a.time ORDER BY began
        WINDOW 1h EVERY 1h PRIORITY 2

  # The same for all lifts, kept as a stream for the queries below. A box is delivered when it leaves
  # the lift's set. The window reaches back a little, for the segments that span two refreshes.
  - at: 170s
    id: segments
    node: office
    ask:
      broker: >
        SELECT a.lift, a.driver, a.x AS from_x, a.y AS from_y, b.x AS to_x, b.y AS to_y,
          a.time AS began, min(b.time) AS ended,
          size(without(a.boxes, b.boxes)) AS delivered, size(without(b.boxes, a.boxes)) AS taken
        FROM sightings a, sightings b WHERE a.lift = b.lift AND b.time > a.time
        GROUP BY a.lift, a.time
        WINDOW 61m EVERY 1h PRIORITY 2 INTO segments NEW

  # Boxes delivered up to a time.
  - at: 175s
    id: boxes
    node: office
    ask:
      broker: >
        SELECT lift, sum(delivered) AS boxes FROM segments WHERE ended <= now - 30 GROUP BY lift
        WINDOW 1h EVERY 1h PRIORITY 2 HOPS 0

  # Which lifts visited every point of a route?
  - at: 175s
    id: visited-all
    node: office
    ask:
      broker: >
        SELECT s.lift, r.route FROM segments s, routes r WHERE s.to_x = r.x AND s.to_y = r.y
        GROUP BY s.lift, r.route HAVING count(DISTINCT r.x || ' ' || r.y) = r.points
        WINDOW 1h EVERY 1h HOPS 0

  # Whose path in an interval lies on a route?
  - at: 175s
    id: on-route
    node: office
    ask:
      broker: >
        SELECT s.lift, r.route FROM segments s, routes r WHERE s.began BETWEEN now - 120 AND now
        GROUP BY s.lift, r.route
        HAVING count(DISTINCT s.began)
          = sum(s.from_x = r.x AND s.from_y = r.y AND s.to_x = r.next_x AND s.to_y = r.next_y)
        WINDOW 1h EVERY 1h HOPS 0

  # Which segments lie on none?
  - at: 175s
    id: off-route
    node: office
    ask:
      broker: >
        SELECT s.lift, s.from_x, s.from_y, s.to_x, s.to_y, s.began FROM segments s, routes r
        GROUP BY s.lift, s.began
        HAVING NOT max(s.from_x = r.x AND s.from_y = r.y AND s.to_x = r.next_x AND s.to_y = r.next_y)
        WINDOW 1h EVERY 1h HOPS 0

  # The time taken for a route.
  - at: 175s
    id: lap-times
    node: office
    ask:
      broker: >
        SELECT r.route, round(avg(s.ended - s.began) * r.points, 1) AS seconds FROM segments s, routes r
        WHERE s.from_x = r.x AND s.from_y = r.y AND s.to_x = r.next_x AND s.to_y = r.next_y GROUP BY r.route
        WINDOW 1h EVERY 1h HOPS 0

  # How full is the warehouse? It began empty, and has 10,000 places.
  - at: 175s
    id: fullness
    node: office
    ask:
      broker: >
        SELECT sum(delivered - taken) AS boxes, sum(delivered - taken) / 10000.0 AS share
        FROM segments WHERE to_x > 10 EVERY 1h HOPS 0

  # A sensor fails just after the exchange at 08:00. Its coordinator answers for it, and the answer
  # says that a broker was missed.
  - {at: 180.5s, kill: sensor-a-2}
  - at: 190s
    id: without-a-sensor
    node: office
    ask: {broker: "SELECT lift, count(*) AS passes FROM sightings WHERE x = 40 AND y = 0 GROUP BY lift WINDOW 1h"}
  - {at: 200s, start: sensor-a-2}

expect:
  - broker.recall == 1
  - broker.precision == 1
  - broker.answers.failed == 0
  - broker.answers.partial == 1
  # A real process that is killed may not have reported its own yet.
  - broker.exchanges >= 53
  - broker.tuples.copies_used >= 1
  - broker.delegated >= 1
