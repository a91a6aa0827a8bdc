# A suite for every change: the emulator and all five protocols, in under a minute.
#
#   emud bench quick --accept         runs it, and makes the result the baseline
#   emud bench quick                  runs it, and exits with 1 on a regression
#   emud bench quick --against OLD    takes turns with another build, for a noisy machine
version: 1
subject: emud    # its own times and memory gate too

# Many short runs tell more than a few long ones, on a machine that stalls now and then.
repeats: 30

# The scenarios' own expectations are for their full length.
set: {backend: sim, expect: []}

scenarios:
  - {name: emulator, scenario: crowd, repeats: 10, set: {backend: userspace, duration: 500ms}}
  - {name: channel, scenario: crowd, set: {medium.access: shared, duration: 30s}}
  - name: cqp
    scenario: manhattan
    set:
      duration: 10s
      nodes: {taxi: {count: 4}, tourist: {count: 4}}
      workload.cqp: {instances: 256, queries: [3, 1, 0]}
  - {name: broker, scenario: warehouse}
  - {name: sib, scenario: smart-space, set: {duration: 20s, events: []}}
  - {name: agents, scenario: field-clinic, set: {duration: 15s, events: []}}
  - {name: solar, scenario: office}

# Without a threshold, a metric of virtual time may not get worse at all, and any other by 5%.
thresholds:
  # These are parts of run.command_time. Each metric that gates widens the intervals of all.
  run.wall_time: off
  run.cpu_time: off
  run.setup_time: off
  run.teardown_time: off
  emulator/run.setup_time: 20%
  emulator/fidelity.*: 100%
