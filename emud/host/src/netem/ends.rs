//! What the two ends of a node's veth need before any link comes up.

use std::io;

use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use crate::HostError;
use crate::hub::hub_end;
use crate::modules::{KernelModule, probe_each};
use crate::netlink::Netlink;
use crate::netlink::filters::{Action, Frames, Hook, LAST_RULE, Rule};
use crate::netlink::tc::{self, Netem};

/// A node's part in the kernel's medium.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Shaping {
    /// The rate at which its queue drains.
    pub bytes_per_second: u64,
    /// How many frames that holds, the one being sent included.
    pub queue: u32,
    /// Whether it is given unicast frames that are meant for other nodes.
    pub overhears: bool,
}

/// Sets up the hub's end. It should be down, or the kernel waits for all processors at each queue.
pub(crate) fn prepare_hub_end(hub: &Netlink, node: NodeId, shaping: Shaping) -> io::Result<()> {
    let index = hub_end(node);
    // The last rule also keeps the table from becoming empty, which would be slow to undo.
    let mut requests = vec![
        tc::hooks(index),
        tc::classful_root(index),
        Rule::new(Frames::All, &[Action::Consume]).attach(index, Hook::Ingress, LAST_RULE),
    ];
    if !shaping.overhears {
        let mac = node.mac();
        let own = Rule::new(Frames::To(&mac), &[]);
        let others = Rule::new(Frames::To(&mac[..4]), &[Action::Consume]);
        requests.push(own.attach(index, Hook::Egress, 1));
        requests.push(others.attach(index, Hook::Egress, LAST_RULE));
    }
    match hub.execute_batch(&requests)?.into_iter().next() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Lets frames to this Ethernet address through to a node that does not overhear.
pub(crate) fn accept(hub: &Netlink, node: NodeId, mac: [u8; 6]) -> io::Result<()> {
    // Only the addresses that emud gives out are ever held back.
    let Some(owner) = NodeId::from_mac(mac).filter(|owner| *owner != node) else { return Ok(()) };
    let number = 2 + (owner.0 % u32::from(LAST_RULE - 2)) as u16;
    match hub.execute(&Rule::new(Frames::To(&mac), &[]).attach(hub_end(node), Hook::Egress, number))
    {
        // It has had that address before.
        Err(error) if matches!(error.raw_os_error(), Some(libc::EEXIST | libc::ENOSPC)) => Ok(()),
        outcome => outcome,
    }
}

/// Gives a node's interface its transmit queue.
pub(crate) fn prepare_node_end(node: &Netlink, index: u32, shaping: Shaping) -> io::Result<()> {
    let Shaping { bytes_per_second, queue: limit, .. } = shaping;
    node.execute(&tc::netem(index, None, &Netem { limit, bytes_per_second, ..Netem::default() }))
}

/// Tries each qdisc, filter and action on an interface that is then thrown away.
pub(crate) fn probe(netlink: &Netlink, index: u32) -> Vec<(KernelModule, Option<HostError>)> {
    let rule = |number, actions: &[Action]| {
        Rule::new(Frames::All, actions).attach(index, Hook::Ingress, number)
    };
    let mut found = probe_each(
        netlink,
        [(KernelModule::Netem, vec![tc::netem(index, None, &Netem::default())])],
    );
    // A root queue cannot be replaced by one of another kind with the same handle.
    _ = netlink.execute(&tc::no_root(index));
    let steps = [
        (KernelModule::Classes, vec![tc::classful_root(index), tc::class(index, 1)]),
        (KernelModule::Hooks, vec![tc::hooks(index)]),
    ];
    found.extend(probe_each(netlink, steps));
    // Each of the rest is tried only if what it hangs on is there, and so is not blamed for that.
    let rules = vec![(KernelModule::Rules, vec![rule(1, &[])])];
    let actions = vec![
        (KernelModule::Mirrors, vec![rule(2, &[Action::Mirror(index)])]),
        (KernelModule::Marks, vec![rule(3, &[Action::Classify(1)])]),
        (KernelModule::Verdicts, vec![rule(4, &[Action::Consume])]),
    ];
    for steps in [rules, actions] {
        if found.last().is_some_and(|(_, error)| error.is_none()) {
            found.extend(probe_each(netlink, steps));
        }
    }
    found
}
