# The published CQP experiment: the same city, with 36 queries a car. Four hours, in virtual time.
version: 1
extends: manhattan.yaml
duration: 4h
backend: sim                     # `--backend auto` runs it for real
capture: none                    # a full one would take about 2 GiB
clock: "10:00"
nodes:
  # Over hours a car hears a good part of the city, so the size of its cache begins to matter.
  # This one is calibrated against the publication: see docs/protocols/cqp-experiment.md.
  taxi:
    protocols: {cqp: {cache: 512KiB}}
  tourist:
    protocols: {cqp: {cache: 512KiB}}
workload:
  cqp:
    queries: [18, 12, 6]
