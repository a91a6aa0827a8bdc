# Protocol nodes are running before time 0, so their start counts as set-up. A `command` would
# start within the duration, which is not counted.
duration: 2s
nodes:
  host:
    count: 300
    mobility: {model: grid, spacing: 100m}
    protocols: {cqp: {}}
