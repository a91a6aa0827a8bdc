# Brokers that send every kind of message within a few seconds.
duration: 5s
nodes:
  a:
    at: [0, 0]
    protocols:
      broker:
        streams: {s: [n, tag, x, y, time], events: [x, y, vx, heading]}
        summaries: {every: 1s, by: [tag]}
        relevance: &relevance {events: {encounter: {}}}
  b:
    at: [100, 0]
    protocols: {broker: {exchange: {every: 700ms}, memory: 4KiB, relevance: *relevance}}
  c:
    at: [200, 0]
    protocols:
      broker:
        budget: 1
        relevance: {s: {nearby: {within: 1km}}, events: {formula: {score: 100 - age}}}
        queries:
          groups: SELECT tag, n, max(x), sum(n), count(DISTINCT n), group_concat(tag) FROM s GROUP BY tag EVERY 1200ms
          pairs: SELECT s.n, e.x FROM s, events e UNION SELECT n, 0.25 FROM s ORDER BY 1 LIMIT 5 EVERY 1400ms
events:
  - {at: 0.1s, node: a, ask: {broker: "INSERT INTO s (n, tag) VALUES (1, 'one')"}}
  - {at: 0.2s, node: a, ask: {broker: "INSERT INTO events (vx, heading) VALUES (3, 90)"}}
  - {at: 0.3s, node: b, ask: {broker: "INSERT INTO s (n, tag) VALUES (2.5, 'two')"}}
  - {at: 0.8s, node: a, ask: {broker: "INSERT INTO s (n, tag) VALUES (3, 'one')"}}
  - {at: 2s, kill: a}
