# A sweep: the five plots of the published CQP experiment. 45 runs of four hours, in virtual time.
#
#     emud sweep cqp-paper.yaml
#
# The marks are the publication's figures. They go into the plots and nowhere else.
# docs/protocols/cqp-experiment.md sets them beside ours, and says which were used for calibration.
version: 1
scenario: manhattan-4h.yaml
set:
  expect: []                     # those are for a perfect profile
seeds: [31, 32, 33]              # the calibration used 1 to 3

vary:
  accuracy:
    keys: [nodes.taxi.protocols.cqp.accuracy, nodes.tourist.protocols.cqp.accuracy]
    values: [0%, 20%, 40%, 60%, 80%, 100%]
  willingness:
    keys: [nodes.taxi.protocols.cqp.willingness, nodes.tourist.protocols.cqp.willingness]
    values: [0%, 25%, 50%, 75%, 100%]
only:                            # the 15 points of the 30 that the plots show
  - {willingness: [0%, 75%]}
  - {accuracy: 80%}

plots:
  - title: Success against profile accuracy
    x: accuracy
    y: {Ours: cqp.success_rate, Direct delivery: cqp.direct_delivery, Ceiling: cqp.ceiling}
    by: willingness
    where: {willingness: [0%, 75%]}
    x_label: Profile accuracy
    y_label: Success rate
    marks:
      Published, willingness 0%: {0%: 0.193, 80%: 0.37, 100%: 0.387}
      Published, willingness 75%: {100%: 0.439}

  - title: Own computing cost against profile accuracy
    x: accuracy
    y: {Ours: cqp.cost.own.computing}
    by: willingness
    where: {willingness: [0%, 75%]}
    relative_to: 100%
    x_label: Profile accuracy
    y_label: Cost, relative to accuracy 100%
    marks:                       # the publication's words, as numbers
      "Published trend: 0, then doubling":
        {0%: 0, 20%: 0.0625, 40%: 0.125, 60%: 0.25, 80%: 0.5, 100%: 1}

  - title: Success against willingness
    x: willingness
    y:
      All queries: cqp.success_rate
      Two classes: cqp.success_rate.classes_2
      Three classes: cqp.success_rate.classes_3
      Ceiling, all queries: cqp.ceiling
    where: {accuracy: 80%}
    x_label: Willingness to help
    y_label: Success rate
    marks:
      Published, all queries: {0%: 0.37, 100%: 0.433}
      Published, two classes: {0%: 0.425, 100%: 0.506}
      Published, three classes: {0%: 0.103, 100%: 0.15}

  - title: Cost spent on others against willingness
    x: willingness
    y:
      Computing: cqp.cost.others_share.computing
      Bytes received: cqp.cost.others_share.bytes_received
      Bytes sent: cqp.cost.others_share.bytes_sent
    where: {accuracy: 80%}
    x_label: Willingness to help
    y_label: Share of a car's cost
    marks:
      Published, computing at most: {100%: 0.333}
      Published, bytes received: {0%: 0.104, 100%: 0.111}

  - title: Success per unit of computing cost
    x: willingness
    y: {Ours: cqp.success_per_cost}
    where: {accuracy: 80%}
    relative_to: 0%
    x_label: Willingness to help
    y_label: Relative to willingness 0%
    marks:
      Published: {0%: 1, 25%: 0.81, 50%: 0.81, 75%: 0.81, 100%: 0.81}
