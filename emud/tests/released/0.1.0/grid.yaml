scenario: pair.yaml
vary: {medium.loss: [0%, 20%]}
seeds: 1
