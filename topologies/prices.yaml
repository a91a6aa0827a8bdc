# Shoppers post price offers, carry them for each other, search them and chat about them. Three minutes.
version: 1
duration: 3m

map: {generate: manhattan}
medium:
  propagation: {model: disk, range: 400m}

nodes:
  shopper:
    count: 120
    mobility: {model: tourist}
    protocols: &shopper
      broker:
        memory: 40KiB
        exchange: {on_contact: true, every: 10s}
        streams: {chat: [offer, author, text, x, y, time]}
        relevance:
          # An offer is relevant within the user's limits, and carried for others within looser ones.
          offers: {nearby: {within: 3km, age: 2m, carry: {within: 5km, age: 10m}}}
          chat: {nearby: {carry: {age: 10m}}}
        queries:
          coffee: SELECT id, item, price FROM offers WHERE item LIKE '%coffee%' EVERY 5s HOPS 0 NEW
  # Two friends drive north together.
  ana: {mobility: {waypoints: [[0s, 2500, 2000], [3m, 2500, 4700]]}, protocols: *shopper}
  ben: {mobility: {waypoints: [[0s, 2500, 1950], [3m, 2500, 4650]]}, protocols: *shopper}

workload:
  broker:
    offers: {shoppers: shopper, every: 2m}

events:
  # Ben knows of a bargain 3.8 km away. Ana's broker stores it but does not show it, until after 54 s
  # she has come within 3 km.
  - at: 1s
    node: ben
    id: post
    ask: {broker: "INSERT INTO offers (id, item, price, x, y) VALUES ('ben/1', 'espresso machine', 149, 2500, 5800)"}
  - at: 2s
    node: ana
    id: espresso
    ask: {broker: "SELECT id, item, price FROM offers WHERE item LIKE '%espresso%' EVERY 2s HOPS 0 NEW"}

  # They chat about it.
  - at: 60s
    node: ana
    id: conversation
    ask: {broker: "SELECT author, text FROM chat WHERE offer = 'ben/1' ORDER BY time EVERY 2s HOPS 0 NEW"}
  - {at: 62s, node: ana, id: question, ask: {broker: "INSERT INTO chat (offer, author, text) VALUES ('ben/1', 'ana', 'Is it new?')"}}
  - {at: 75s, node: ben, id: reply, ask: {broker: "INSERT INTO chat (offer, author, text) VALUES ('ben/1', 'ben', 'Still in its box.')"}}

  # She narrows her limit, and asks the shoppers around her too.
  - {at: 120s, node: ana, id: narrow, ask: {broker: "ALTER STREAM offers WITHIN 1km"}}
  - at: 125s
    node: ana
    id: cheapest
    ask: {broker: "SELECT item, min(price) AS price, id FROM offers GROUP BY item HOPS 4"}

expect:
  # Over each query, so that Ana must see the bargain and the chat too.
  - broker.recall.least >= 0.2
  - broker.precision >= 0.99
  - broker.answers.failed == 0
  - broker.relevance.returned >= 1
  - broker.relevance.saved_by_index > 0
  - broker.memory.peak <= 40KiB
