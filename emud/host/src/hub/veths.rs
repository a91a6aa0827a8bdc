//! The nodes' veths, taken together.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use emud_world::{MAX_NODES, NodeId};
use netlink_packet_route::link::LinkFlags;

use super::hub_end;
use super::node::Namespace;
use crate::error::{Attempt, Facility};
use crate::netlink::configure::VethEnd;
use crate::netlink::is_gone;
use crate::{HostError, KernelModule, cards, netem};

const CARRIER_TIMEOUT: Duration = Duration::from_secs(30);

/// Tries the kernel's parts on a veth that has both its ends in the hub.
pub(super) fn probe(hub: &Namespace) -> Result<Vec<(KernelModule, Option<HostError>)>, HostError> {
    const ENDS: [u32; 2] = [2 * MAX_NODES as u32, 2 * MAX_NODES as u32 + 1];
    let near = VethEnd { name: "netem", index: ENDS[0] };
    let far = VethEnd { name: "card", index: ENDS[1] };
    let here = hub.handle()?;
    hub.netlink
        .add_veth(near, far, NodeId(0).mac(), here.as_fd())
        .to(Facility::Veth, "create a veth")?;
    // It stays down, and so does no harm until the hub ends. Removing it would take 20 ms.
    let mut found = netem::ends::probe(&hub.netlink, ENDS[0]);
    found.extend(cards::ingress_filter::probe(&hub.netlink, ENDS[1]));
    Ok(found)
}

/// A queue drops everything until the kernel has got round to noticing its interface's carrier.
pub(super) fn await_carriers<'a>(
    hub: &Namespace,
    nodes: impl Iterator<Item = (&'a NodeId, &'a Namespace)>,
) -> Result<(), HostError> {
    let began = Instant::now();
    for (id, _) in nodes.filter(|(_, node)| node.is_shaped()) {
        let state = || hub.netlink.link(hub_end(*id)).to(Facility::Other, "look at a veth");
        while !state()?.flags.contains(LinkFlags::Running) {
            if began.elapsed() > CARRIER_TIMEOUT {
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
