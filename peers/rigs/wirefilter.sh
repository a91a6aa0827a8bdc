#!/usr/bin/env bash
# wirefilter.sh MILLISECONDS
#
# Probes an echo across wirefilter, as process 1 of namespaces of its own. All that it starts ends
# when it does.
set -euo pipefail
(($$ == 1)) || { echo "run this through scripts/peers, which gives it namespaces" >&2; exit 3; }

mount -t tmpfs tmpfs /run
declare -A addresses=([echo]=10.0.0.1 [probe]=10.0.0.2)
for node in "${!addresses[@]}"; do
    ip netns add "$node"
    ip -n "$node" tuntap add wire mode tap
    # As under emud, IPv6 sends nothing of its own.
    ip -n "$node" link set wire addrgenmode none 2>/dev/null || true
    ip -n "$node" address add "${addresses[$node]}/16" dev wire
    ip -n "$node" link set wire up
done

dpipe ip netns exec echo vde_plug tap://wire = wirefilter -d "$1" \
    = ip netns exec probe vde_plug tap://wire &
ip netns exec echo emud-peers echo &
ip netns exec probe emud-peers probe "${addresses[echo]}"
