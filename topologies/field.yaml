# A walker with only a Wi-Fi card asks an emulated beacon, by way of a gateway. Needs two cards.
#
#   emud radio list           shows whether this host has two that do ad-hoc mode
#   sudo emud up field.yaml   borrows them for twenty seconds, and puts them back
#
# With no cards at hand, `sudo modprobe mac80211_hwsim radios=2` simulates them.
version: 1
duration: 20s

# The cell that the cards join. Channel 1 is open in every country.
wifi: {ssid: emud, frequency: 2412MHz, bssid: "02:65:6d:75:64:01", tx_power: 10dBm}

# The range holds for the cards too: each drops the frames of senders that are too far away.
# `mobility: physical` would leave that to the real air.
medium:
  propagation: {model: disk, range: 125m}

nodes:
  # To carry this node away on a second machine, write `host: external` in place of `radio`, and
  # run these at both ends with the same time:
  #   sudo emud up field.yaml --start-at 14:30
  #   sudo emud-node field.yaml --node walker --interface wlan0 --start-at 14:30
  walker:
    at: [0, 0]
    radio: auto    # or phy1, wlan1, or the card's Ethernet address
    protocols:
      cqp: {}

  # It has a card and an emulated interface, and so joins the two worlds.
  gateway:
    at: [100, 0]
    radio: auto
    gateway: true
    protocols:
      cqp: {data: {laundromat: hello/laundromats.csv}, gossip: {batch: 0}}

  # Emulated, like every node without a card. With gossip off, it speaks only when it is asked.
  guide:
    at: [200, 0]
    protocols:
      cqp: {role: beacon, data: {restaurant: hello/restaurants.csv}, gossip: {batch: 0}}

events:
  # The gateway takes the join on, and buys the restaurants from the guide: a chained plan.
  # That beats the report's "direct delivery", which counts only the nodes that the walker meets itself.
  - at: 4s
    id: lunch-and-laundry
    node: walker
    ask:
      cqp: >
        SELECT r.name, l.name FROM restaurant r, laundromat l
        WHERE r.cuisine = 'chinese' AND r.price < 30 AND distance(r, l) < 100
        ORDER BY r.name, l.name
        TIME 5s
  - {at: 12s, cut: [walker, gateway]}
  - {at: 16s, restore: [walker, gateway]}

expect:
  - cqp.success_rate == 1
  - cqp.plans.chained >= 1
