# A sweep: the tuned CQP policy against the published one, and what each of its ideas is worth.
#
#     emud sweep cqp-tuned.yaml
#
# It is 42 runs of four hours in virtual time, at accuracy 100% and willingness 75%.
version: 1
scenario: manhattan-4h.yaml
set:
  expect: []                     # those are for the published policy
  nodes.taxi.protocols.cqp.cache: 2MiB       # the default, and not the experiment's
  nodes.tourist.protocols.cqp.cache: 2MiB
seeds: [51, 52, 53]              # the tuning used 1 to 3

vary:
  policy:
    keys: [nodes.taxi.protocols.cqp, nodes.tourist.protocols.cqp]
    values:
      published: {policy: published}
      tuned: {policy: tuned}
      no early: {policy: tuned, tuning: {early: false}}
      no forecast: {policy: tuned, tuning: {forecast: false}}
      no hearsay: {policy: tuned, tuning: {hearsay: false}}
      no carry: {policy: tuned, tuning: {carry: false}}
      no curate: {policy: tuned, tuning: {curate: false}}
      no bundle: {policy: tuned, tuning: {bundle: false}}
      no batch: {policy: tuned, tuning: {batch: false}}
      no brief: {policy: tuned, tuning: {brief: false}}
      no memory: {policy: tuned, tuning: {memory: false}}
      no thrift: {policy: tuned, tuning: {thrift: false}}
      no semijoin: {policy: tuned, tuning: {semijoin: false}}
      no quiet: {policy: tuned, tuning: {quiet: false}}

plots:
  - title: Success of the tuned policy, and without each idea
    x: policy
    y: {Success: cqp.success_rate, Direct delivery: cqp.direct_delivery, Ceiling: cqp.ceiling}
    x_label: Policy
    y_label: Success rate

  - title: Success relative to the tuned policy
    x: policy
    y: {Success: cqp.success_rate}
    relative_to: tuned
    x_label: Policy

  - title: Bytes relative to the published policy
    x: policy
    y: {CQP's bytes: cqp.bytes_sent, With hellos: medium.bytes_sent}
    relative_to: published
    x_label: Policy
    y_label: Bytes, relative to published
