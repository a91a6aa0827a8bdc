//! What the hub's end of a veth needs before any link comes up.

use std::collections::BTreeMap;
use std::io;

use emud_world::InterfaceId;
use serde::{Deserialize, Serialize};

use crate::HostError;
use crate::hub::hub_end;
use crate::modules::{KernelModule, probe_each};
use crate::netlink::filters::{Action, Frames, Hook, LAST_RULE, Rule};
use crate::netlink::tc::{self, Classes, Netem};
use crate::netlink::{Netlink, Request, is_gone};

/// An interface's part in the kernel's medium.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Shaping {
    /// Where its frames wait.
    pub queue: Queue,
    /// Where they wait in place of that, if any of its links may have a rate of its own.
    pub links: Option<LinkQueues>,
    /// Where frames wait on their way to it, if it is on a switch.
    pub port: Option<Queue>,
    /// Whether it is given unicast frames that are meant for others.
    pub overhears: bool,
}

/// A queue that drains at a rate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    /// That rate.
    pub bytes_per_second: u64,
    /// How many frames it holds, the one being sent included.
    pub frames: u32,
}

/// The queues that links with a rate give their sender.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkQueues {
    /// By addressee.
    pub unicast: BTreeMap<InterfaceId, Queue>,
    /// That of group frames, while there is any other.
    pub group: Option<Queue>,
}

impl Queue {
    pub(super) fn netem(self) -> Netem {
        Netem { limit: self.frames, bytes_per_second: self.bytes_per_second, ..Netem::default() }
    }
}

/// Makes requests together, and gives the first error.
pub(super) fn execute_all(netlink: &Netlink, requests: &[Request]) -> io::Result<()> {
    const BATCH: usize = 96;
    for batch in requests.chunks(BATCH) {
        if let Some(error) = netlink.execute_batch(batch)?.into_iter().next() {
            return Err(error);
        }
    }
    Ok(())
}

/// Sets up the hub's end. It should be down, or the kernel waits for all processors at each queue.
pub(crate) fn prepare_hub_end(hub: &Netlink, id: InterfaceId, shaping: &Shaping) -> io::Result<()> {
    let index = hub_end(id);
    let mut requests = vec![tc::hooks(index)];
    match shaping.port {
        Some(port) => {
            requests.extend([tc::port(index, &port.netem()), tc::classes_behind_port(index)])
        }
        None => requests.push(tc::classful_root(index)),
    }
    // The last rule also keeps the table from becoming empty, which would be slow to undo.
    requests.push(Rule::new(Frames::All, &[Action::Consume]).attach(
        index,
        Hook::Ingress,
        LAST_RULE,
    ));
    if !shaping.overhears {
        let mac = id.mac();
        let own = Rule::new(Frames::To(&mac), &[]);
        let others = Rule::new(Frames::To(&mac[..4]), &[Action::Consume]);
        requests.push(own.attach(index, Hook::Egress, 1));
        requests.push(others.attach(index, Hook::Egress, LAST_RULE));
    }
    execute_all(hub, &requests)
}

/// Gives the port that leads to an interface another rate.
pub(crate) fn set_port(hub: &Netlink, id: InterfaceId, port: Queue) -> io::Result<()> {
    match hub.execute(&tc::port(hub_end(id), &port.netem())) {
        // A user's program may do away with its interface.
        Err(error) if is_gone(&error) => Ok(()),
        outcome => outcome,
    }
}

/// Lets frames to this Ethernet address through to a node that does not overhear.
pub(crate) fn accept(hub: &Netlink, id: InterfaceId, mac: [u8; 6]) -> io::Result<()> {
    // Only the addresses that emud gives out are ever held back.
    let Some(owner) = InterfaceId::from_mac(mac).filter(|owner| *owner != id) else {
        return Ok(());
    };
    let number = 2 + (owner.0 % u32::from(LAST_RULE - 2)) as u16;
    match hub.execute(&Rule::new(Frames::To(&mac), &[]).attach(hub_end(id), Hook::Egress, number)) {
        // It has had that address before.
        Err(error) if matches!(error.raw_os_error(), Some(libc::EEXIST | libc::ENOSPC)) => Ok(()),
        outcome => outcome,
    }
}

/// Tries each qdisc, filter and action on an interface that is then thrown away.
pub(crate) fn probe(netlink: &Netlink, index: u32) -> Vec<(KernelModule, Option<HostError>)> {
    let rule = |number, actions: &[Action]| {
        Rule::new(Frames::All, actions).attach(index, Hook::Ingress, number)
    };
    let mut found =
        probe_each(netlink, [(KernelModule::Netem, vec![tc::netem(index, &Netem::default())])]);
    // A root queue cannot be replaced by one of another kind with the same handle.
    _ = netlink.execute(&tc::no_root(index));
    let steps = [
        (
            KernelModule::Classes,
            vec![tc::classful_root(index), tc::class(index, Classes::USUAL, 1)],
        ),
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
