# Each broadcast makes 20 receptions, and each of those goes to a UDP socket that is read.
backend: userspace
medium: {rate: 1Gbit}
warmup: 0s
drain: 100ms
nodes: {n: {count: 21}}
traffic: [{from: n, to: broadcast, size: 100B, start: 0s}]
