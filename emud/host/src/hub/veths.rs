//! The nodes' veths, taken together.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use emud_world::{InterfaceId, MAX_INTERFACES};
use netlink_packet_route::link::LinkFlags;

use super::hub_end;
use super::node::Namespace;
use crate::error::{Attempt, Facility};
use crate::netlink::configure::VethEnd;
use crate::netlink::is_gone;
use crate::{HostError, KernelModule, MAX_MTU, cards, netem};

const CARRIER_TIMEOUT: Duration = Duration::from_secs(30);

/// Tries the kernel's parts on a veth that has both its ends in the hub.
pub(super) fn probe(hub: &Namespace) -> Result<Vec<(KernelModule, Option<HostError>)>, HostError> {
    const ENDS: [u32; 2] = [2 * MAX_INTERFACES as u32, 2 * MAX_INTERFACES as u32 + 1];
    let near = VethEnd { name: "netem", index: ENDS[0], mtu: MAX_MTU };
    let far = VethEnd { name: "card", index: ENDS[1], mtu: MAX_MTU };
    let here = hub.handle()?;
    hub.netlink
        .add_veth(near, far, InterfaceId(0).mac(), here.as_fd())
        .to(Facility::Veth, "create a veth")?;
    // It stays down, and so does no harm until the hub ends. Removing it would take 20 ms.
    let mut found = netem::ends::probe(&hub.netlink, ENDS[0]);
    found.extend(cards::ingress_filter::probe(&hub.netlink, ENDS[1]));
    Ok(found)
}

/// A queue drops everything until the kernel has got round to noticing its interface's carrier.
pub(super) fn await_carriers<'a>(
    hub: &Namespace,
    nodes: impl Iterator<Item = &'a Namespace>,
) -> Result<(), HostError> {
    let began = Instant::now();
    for interface in nodes.flat_map(|node| &node.interfaces).filter(|it| it.is_shaped()) {
        let state =
            || hub.netlink.link(hub_end(interface.veth.id)).to(Facility::Other, "look at a veth");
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
pub(super) fn remove(hub: &Namespace, interface: InterfaceId) -> Result<(), HostError> {
    match hub.netlink.remove_link(hub_end(interface)) {
        Err(error) if is_gone(&error) => Ok(()),
        outcome => outcome.to(Facility::Other, "remove a veth"),
    }
}
