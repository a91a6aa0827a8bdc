//! The nodes' veths, taken together.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};
use std::{fs, io};

use emud_world::{MAX_NODES, NodeId};
use netlink_packet_route::link::LinkFlags;

use super::node::Namespace;
use super::{NODE_END, hub_end};
use crate::error::{Attempt, Facility};
use crate::netlink::is_gone;
use crate::netlink::links::End;
use crate::{Drops, HostError, Need, cards, netem};

const CARRIER_PATIENCE: Duration = Duration::from_secs(30);

/// Tries the kernel's parts on a veth that has both its ends in the hub.
pub(super) fn probe(hub: &Namespace) -> Result<Vec<(Need, Option<HostError>)>, HostError> {
    const ENDS: [u32; 2] = [2 * MAX_NODES as u32, 2 * MAX_NODES as u32 + 1];
    let (near, far) = (End { name: "netem", index: ENDS[0] }, End { name: "card", index: ENDS[1] });
    let here = hub.handle()?;
    (hub.netlink.add_veth(near, far, NodeId(0).mac(), here.as_fd()))
        .to(Facility::Veth, "create a veth")?;
    // It stays down, and so does no harm until the hub ends. Removing it would take 20 ms.
    let mut found = netem::ends::probe(&hub.netlink, ENDS[0]);
    found.extend(cards::gate::probe(&hub.netlink, ENDS[1]));
    Ok(found)
}

/// A queue drops everything until the kernel has got round to noticing its interface's carrier.
pub(super) fn await_carriers<'a>(
    hub: &Namespace,
    nodes: impl Iterator<Item = (&'a NodeId, &'a Namespace)>,
) -> Result<(), HostError> {
    let began = Instant::now();
    for (id, _) in nodes.filter(|(_, node)| node.is_shaped) {
        let state = || hub.netlink.link(hub_end(*id)).to(Facility::Other, "look at a veth");
        while !state()?.flags.contains(LinkFlags::Running) {
            if began.elapsed() > CARRIER_PATIENCE {
                return Err(io::ErrorKind::TimedOut).to(Facility::Other, "bring a veth up");
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    Ok(())
}

/// The kernel clears a namespace away in its own time, so a node that is back may find its old veth.
pub(super) fn remove(hub: &Namespace, node: NodeId) -> Result<(), HostError> {
    match hub.netlink.remove_link(hub_end(node)) {
        Err(error) if is_gone(&error) => Ok(()),
        outcome => outcome.to(Facility::Other, "remove a veth"),
    }
}

pub(super) fn add_drops(
    nodes: &BTreeMap<NodeId, Namespace>,
    drops: &mut Drops,
) -> Result<(), HostError> {
    count_drops(nodes, drops).to(Facility::Other, "read the veths' counters")
}

fn count_drops(nodes: &BTreeMap<NodeId, Namespace>, drops: &mut Drops) -> io::Result<()> {
    const RECEIVE_DROPS: usize = 3;
    const TRANSMIT_DROPS: usize = 11;
    for (id, node) in nodes.iter().filter(|(_, node)| node.is_shaped) {
        match node.netlink.netem_drops()?.into_iter().find(|(index, _)| *index == NODE_END) {
            Some((_, overflowed)) => drops.overflowed += overflowed,
            None => drops.unshaped.push(*id),
        }
    }
    let table = fs::read_to_string("/proc/self/net/dev")?;
    let is_wanted = |name: &str| {
        name.trim()
            .strip_prefix('h')
            .and_then(|id| id.parse().ok())
            .is_some_and(|id| nodes.contains_key(&NodeId(id)))
    };
    for (_, counters) in
        table.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| is_wanted(name))
    {
        let column = |at| counters.split_whitespace().nth(at)?.parse::<u64>().ok();
        drops.inbound += column(RECEIVE_DROPS).unwrap_or(0);
        drops.outbound += column(TRANSMIT_DROPS).unwrap_or(0);
    }
    Ok(())
}
