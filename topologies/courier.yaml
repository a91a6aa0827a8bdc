# Replays a contact trace: who meets whom and when, with no positions at all.
#
#   emud trace info traces/courier.contacts.csv
version: 1

nodes:
  site:
    links: {trace: traces/courier.contacts.csv}
    protocols: {cqp: {}}
  guide:
    protocols:
      cqp: {role: beacon, data: {restaurant: hello/restaurants.csv}}

# Links can be written too. The courier is the only one who ever meets the guide.
links:
  - {between: [site-courier, guide], end: 5s, delay: 10ms}

# The village asks once the courier has brought what the courier asked for.
events:
  - at: 1s
    id: fetch
    node: site-courier
    ask: {cqp: "SELECT r.name FROM restaurant r WHERE r.price < 20 TIME 3s"}
  - at: 8s
    id: deliver
    node: site-village
    ask: {cqp: "SELECT r.name FROM restaurant r WHERE r.price < 20 TIME 3s"}

expect:
  - cqp.success_rate == 1
