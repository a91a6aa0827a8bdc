#!/usr/bin/env bash
# mininet.sh HOSTS
#
# Starts and stops idle hosts on one Linux bridge, as process 1 of namespaces of its own.
set -euo pipefail
(($$ == 1)) || { echo "run this through scripts/peers, which gives it namespaces" >&2; exit 3; }

# After an error or Ctrl-C, mn kills processes by name, deletes Open vSwitch's bridges, and removes
# files from /tmp and ~/.ssh. It also raises the whole host's limits. So all those are out of reach.
cd /
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /run
mount --bind -o ro /proc/sys /proc/sys
HOME=/tmp exec mn --topo "single,$1" --switch lxbr --controller none --test none
