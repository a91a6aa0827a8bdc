# manhattan.yaml with a radio in place of the disk: a building on every block, fading, and one
# 802.11b channel that all 893 nodes contend for. Three minutes.
#
#     emud up manhattan-radio.yaml
#
# docs/protocols/cqp.md says what each of those does to the success of queries.
version: 1
extends: manhattan
buildings: true

medium:
  # Half the frames get 125 m along a street, as far as the disk reaches.
  propagation: {model: nakagami, range: 125m, m: 3}
  access: shared
