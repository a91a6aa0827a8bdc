# wirefilter adds no airtime. At this rate emud's is below 0.1 µs, and counts as its error.
duration: 12s
backend: userspace
medium: {delay: 5ms, rate: 10Gbit}
nodes:
  echo: {at: [0, 0], command: [emud-peers, echo]}
  probe: {at: [100, 0], command: [emud-peers, probe, echo]}
