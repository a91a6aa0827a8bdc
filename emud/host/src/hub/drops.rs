//! What the veths and the nodes' queues have dropped, and whose doing that was.
//!
//! A veth counts a frame as dropped if the host's backlog is full, but also if the receiving end is
//! down or has too small an MTU. Only the first is the host's doing, and the kernel counts it apart.

use std::collections::BTreeMap;
use std::{fs, io};

use emud_world::{InterfaceId, NodeId};

use super::interface::Interface;
use super::node::Namespace;
use crate::error::{Attempt, Facility};
use crate::{Drops, HostError, OwnQdisc};

/// Columns of `/proc/net/dev`.
const RECEIVE_DROPS: usize = 3;
const TRANSMIT_DROPS: usize = 11;

pub(super) struct DropCounter {
    /// Of the nodes that have been removed, before any is attributed to the host.
    past: Drops,
    backlog_at_start: Option<u32>,
}

impl DropCounter {
    pub(super) fn new() -> Self {
        Self { past: Drops::default(), backlog_at_start: backlog_drops() }
    }

    /// Keeps the counts of nodes that are about to go.
    pub(super) fn retire(&mut self, nodes: &BTreeMap<NodeId, Namespace>) -> Result<(), HostError> {
        add(nodes, &mut self.past).to(Facility::Other, "read the veths' counters")
    }

    pub(super) fn count(&self, nodes: &BTreeMap<NodeId, Namespace>) -> Result<Drops, HostError> {
        let mut drops = self.past.clone();
        add(nodes, &mut drops).to(Facility::Other, "read the veths' counters")?;
        let backlog = backlog_drops().zip(self.backlog_at_start);
        let backlog = backlog.map_or(u64::MAX, |(now, then)| now.wrapping_sub(then).into());
        drops.by_host = backlog.min(drops.by_host + drops.undelivered);
        Ok(drops)
    }
}

/// How many frames have found a processor's backlog full, on the whole host.
fn backlog_drops() -> Option<u32> {
    let table = fs::read_to_string("/proc/self/net/softnet_stat").ok()?;
    let dropped = |line: &str| u32::from_str_radix(line.split_whitespace().nth(1)?, 16).ok();
    table.lines().try_fold(0, |sum: u32, line| Some(sum.wrapping_add(dropped(line)?)))
}

fn add(nodes: &BTreeMap<NodeId, Namespace>, drops: &mut Drops) -> io::Result<()> {
    let mut interfaces = BTreeMap::new();
    for node in nodes.values() {
        add_queues(node, drops)?;
        interfaces.extend(node.interfaces.iter().map(|interface| (interface.veth.id, interface)));
    }
    let table = fs::read_to_string("/proc/self/net/dev")?;
    for (name, counters) in table.lines().filter_map(|line| line.split_once(':')) {
        let id = name.trim().strip_prefix('h').and_then(|id| id.parse().ok()).map(InterfaceId);
        let Some((&id, interface)) = id.and_then(|id| interfaces.get_key_value(&id)) else {
            continue;
        };
        let column = |at| counters.split_whitespace().nth(at)?.parse::<u64>().ok();
        drops.undelivered += column(TRANSMIT_DROPS).unwrap_or(0);
        match column(RECEIVE_DROPS).unwrap_or(0) {
            frames @ 1.. if interface.was_oversized => drops.oversized.push((id, frames)),
            frames => drops.by_host += frames,
        }
    }
    Ok(())
}

fn add_queues(node: &Namespace, drops: &mut Drops) -> io::Result<()> {
    let is_shaped = node.interfaces.iter().any(Interface::is_shaped);
    let queues = if is_shaped { node.netlink.netem_drops()? } else { Vec::new() };
    for interface in &node.interfaces {
        let id = interface.veth.id;
        let mut own = queues.iter().filter(|queue| queue.index == interface.index).peekable();
        if interface.is_shaped() {
            if own.peek().is_none() {
                drops.unshaped.push(id);
            }
            let root = own.clone().find(|queue| queue.is_root);
            drops.overflowed += root.map_or_else(|| own.map(|it| it.drops).sum(), |it| it.drops);
        }
        if interface.is_watched {
            let mut own = node.netlink.qdiscs(interface.index)?;
            own.retain(|qdisc| !(interface.is_shaped() && interface.queues.may_own(qdisc)));
            if let Some(first) = own.first() {
                let limit = own.iter().filter_map(|qdisc| qdisc.limit).min();
                drops.qdiscs.push(OwnQdisc { interface: id, kind: first.kind.clone(), limit });
            }
        }
    }
    Ok(())
}
