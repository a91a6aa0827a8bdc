# A suite for every night: the emulator at scale and all five protocols, in under half an hour.
#
#   emud bench nightly --keep 7
version: 1
subject: emud    # its own times and memory gate too
repeats: 10

scenarios:
  # Real processes. These are cut short, so their own expectations do not apply.
  - {name: city, scenario: manhattan, repeats: 8, set: {duration: 10s, expect: []}}
  - {name: relay, scenario: crowd, set: {backend: userspace, duration: 5s}}
  - {name: cqp-real, scenario: hello, repeats: 5}
  - {name: broker-real, scenario: prices, repeats: 5, set: &brief {duration: 15s, events: [], expect: []}}
  - {name: sib-real, scenario: smart-space, repeats: 5, set: *brief}
  - {name: agents-real, scenario: field-clinic, repeats: 5, set: *brief}
  - {name: solar-real, scenario: office, repeats: 5, set: *brief}

  # Virtual time, at full length.
  - {name: channel, scenario: crowd, set: {backend: sim, medium.access: shared, duration: 5m}}
  - {name: cqp, scenario: manhattan, set: &virtual {backend: sim}}
  - {name: broker-warehouse, scenario: warehouse, set: *virtual}
  - {name: broker-roads, scenario: vespa, set: *virtual}
  - {name: broker-prices, scenario: prices, set: *virtual}
  - {name: sib, scenario: smart-space, set: *virtual}
  - {name: agents, scenario: field-clinic, set: *virtual}
  - {name: solar, scenario: office, set: *virtual}

# Without a threshold, a metric of virtual time may not get worse at all, and any other by 5%.
thresholds:
  # These are parts of run.command_time. Each metric that gates widens the intervals of all.
  run.wall_time: off
  run.cpu_time: off
  run.setup_time: off
  run.teardown_time: off
  city/run.setup_time: 10%
  city/run.teardown_time: 25%
  relay/run.cpu_time: 10%
  fidelity.*: 100%
