# VESPA: 200 vehicles warn each other of road events, by how likely each is to meet them. Three minutes.
#
#   emud up vespa.yaml --set workload.broker.baseline=flood    with every event flooded instead
version: 1
duration: 3m

map: {generate: town}
medium:
  propagation: {model: disk, range: 200m}
network: {hello: 2s}

nodes:
  car:
    count: 198
    mobility: {model: tourist, pause: 10s}
    protocols: &vehicle
      broker:
        memory: 64KiB
        # The encounter probability is 100 / (α·Δd + β·Δt + γ·Δg + ζ·c + 1). An event is stored,
        # relayed and shown to the driver above these thresholds.
        relevance:
          events:
            encounter:
              repeat: 2s
              types:
                default: {alpha: 0.01, beta: 0.02, gamma: 0.002, zeta: 0.002, store: 8, relay: 35, show: 50}
                accident: {lifetime: 2m, gamma: 0.001}
                braking: {lifetime: 10s, gamma: 0.01}
                parking: {lifetime: 1m, beta: 0.03}
                emergency: {lifetime: 10s, alpha: 0.005}
        queries:
          # What the driver sees. Hazards go before parking spaces.
          hazards: SELECT id, type FROM events WHERE type <> 'parking' EVERY 500ms PRIORITY 1 HOPS 0 NEW
          spaces: SELECT id, x, y FROM events WHERE type = 'parking' EVERY 1s PRIORITY 3 HOPS 0 NEW
          # What has arrived, relevant or not. It is only here to be measured.
          arrivals: SELECT id FROM events EVERY 250ms HOPS 0 NEW UNFILTERED
  ambulance:
    count: 2
    mobility: {model: taxi, pause: 0s}
    protocols: *vehicle

# Accidents and hard braking are fixed and have a direction. A parking space has none. An emergency
# vehicle moves.
workload:
  broker:
    road: {vehicles: "*", emergency: ambulance, accident: 1m, braking: 6s, parking: 6s}

expect:
  - broker.warnings.arrived_in_time >= 95%
  - broker.warnings.shown_in_time >= 80%
  - broker.warnings.lead_time.p50 >= 3s
  - broker.precision >= 99%
  - broker.relevance.rechecked > 0
  - broker.bytes_sent <= 400kB
