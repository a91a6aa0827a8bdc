#!/usr/bin/env bash
# bare.sh RECEIVERS SECONDS
#
# Gives the bare writer a namespace and a veth for each receiver, as process 1 of namespaces of its own.
set -euo pipefail
(($$ == 1)) || { echo "run this through scripts/peers, which gives it namespaces" >&2; exit 3; }

mount -t tmpfs tmpfs /run
for ((node = 1; node <= $1; node++)); do
    ip netns add "n$node"
    ip link add "n$node" type veth peer wire netns "n$node"
    # As under emud, IPv6 sends nothing of its own.
    ip link set "n$node" addrgenmode none 2>/dev/null || true
    ip -n "n$node" link set wire addrgenmode none 2>/dev/null || true
    ip -n "n$node" address add "10.0.0.$node/16" brd + dev wire
    ip link set "n$node" up
    ip -n "n$node" link set wire up
done
emud-peers bare "$1" "$2"
