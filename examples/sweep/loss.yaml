scenario: chain.yaml
vary:
  medium.loss: [0%, 10%, 30%]
seeds: 3
plots:
  - {x: medium.loss, y: traffic.delivery_ratio}
