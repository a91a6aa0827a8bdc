//! The nodes' namespaces, taken together, and the hub's own.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};

use emud_world::NodeId;
use netlink_packet_route::link::LinkFlags;

use super::drops::DropCounter;
use super::node::Namespace;
use super::{NODE_END, isolation, node_at, veths};
use crate::error::{Attempt, Facility};
use crate::netem::ends;
use crate::netlink::Netlink;
use crate::netlink::links::Link;
use crate::{Drops, HostError, InterfaceState, MAX_MTU, NodeStack, Notice, Veth};

/// Every namespace leaves an entry for `/proc/sys/net` in the same hash chain of the kernel's
/// cache, and searching that came to a third of set-up. A fresh mount starts a fresh chain.
const NODES_PER_PROC: usize = 64;

pub(super) struct Nodes {
    /// The hub's own network namespace.
    pub(super) home: Namespace,
    all: BTreeMap<NodeId, Namespace>,
    /// Those that have been removed.
    departed: BTreeSet<NodeId>,
    drops: DropCounter,
    /// How many namespaces there have been.
    made: usize,
    is_settled: bool,
    /// Hears of changes to any node's interfaces, once a program has run.
    changes: Option<Netlink>,
    /// What the controller has yet to be told.
    pub(super) notices: Vec<Notice>,
}

impl Nodes {
    pub(super) fn new(home: Namespace) -> Self {
        Self {
            home,
            all: BTreeMap::new(),
            departed: BTreeSet::new(),
            drops: DropCounter::new(),
            made: 0,
            is_settled: false,
            changes: None,
            notices: Vec::new(),
        }
    }

    pub(super) fn get(&self, id: NodeId) -> Result<&Namespace, HostError> {
        let absent = || HostError { cause: format!("node {id} has no namespace"), remedy: None };
        self.all.get(&id).ok_or_else(absent)
    }

    /// Does something in a node's namespace, and comes home.
    pub(super) fn inside<T>(&self, id: NodeId, work: impl FnOnce() -> T) -> Result<T, HostError> {
        self.get(id)?.enter()?;
        let outcome = work();
        self.home.enter().map(|()| outcome)
    }

    pub(super) fn add(
        &mut self,
        id: NodeId,
        stack: NodeStack,
        veth: Option<Veth>,
    ) -> Result<(), HostError> {
        self.made += 1;
        if self.made.is_multiple_of(NODES_PER_PROC) {
            // It only saves time, so a refusal does not matter.
            _ = isolation::mount_kernel_files("proc", "/proc");
        }
        if self.departed.remove(&id) {
            veths::remove(&self.home, id)?;
        }
        let made = Namespace::for_node(id, stack, veth, &self.home);
        self.home.enter()?;
        let made = made?;
        if self.is_settled {
            veths::await_carriers(&self.home, [(&id, &made)].into_iter())?;
        }
        self.all.insert(id, made);
        Ok(())
    }

    pub(super) fn remove(&mut self, id: NodeId) -> Result<(), HostError> {
        self.departed.insert(id);
        self.change(id, InterfaceState::initial(id))?;
        self.drops.retire(&BTreeMap::from_iter(self.all.remove_entry(&id)))
    }

    /// Waits until every veth passes frames.
    pub(super) fn settle(&mut self) -> Result<(), HostError> {
        self.is_settled = true;
        veths::await_carriers(&self.home, self.all.iter())
    }

    pub(super) fn drops(&self) -> Result<Drops, HostError> {
        self.drops.count(&self.all)
    }

    pub(super) fn add_neighbour(&mut self, owner: NodeId, other: NodeId) -> Result<(), HostError> {
        let theirs = self.all.get(&other).and_then(|other| other.interface.as_ref());
        let mac = theirs.map_or(other.mac(), |interface| interface.state.mac);
        match self.all.get_mut(&owner) {
            Some(Namespace { netlink, interface: Some(own) }) => {
                own.add_neighbour(netlink, other, mac)
            }
            _ => Ok(()),
        }
    }

    /// Removes a node's static entry for another, or all of them.
    pub(super) fn remove_neighbour(&mut self, owner: NodeId, other: Option<NodeId>) {
        if let Some(Namespace { netlink, interface: Some(own) }) = self.all.get_mut(&owner) {
            let others = other.map_or_else(|| own.neighbours.clone(), |other| [other].into());
            for other in others {
                own.remove_neighbour(netlink, other);
            }
        }
    }

    /// Follows what programs do to a node's interface from now on.
    pub(super) fn watch(&mut self, id: NodeId) -> Result<(), HostError> {
        if self.changes.is_none() {
            self.changes =
                Some(Netlink::subscribe_to_links().to(Facility::Other, "watch the interfaces")?);
        }
        // Its own making is no change.
        self.take_changes()?;
        if let Some(interface) = self.all.get_mut(&id).and_then(|node| node.interface.as_mut()) {
            interface.is_watched = true;
        }
        Ok(())
    }

    /// What can be read when [`Self::take_changes`] has something to do.
    pub(super) fn changes(&self) -> Option<BorrowedFd<'_>> {
        self.changes.as_ref().map(AsFd::as_fd)
    }

    pub(super) fn take_changes(&mut self) -> Result<(), HostError> {
        let Some(changes) = &self.changes else { return Ok(()) };
        let heard = changes.changed_links().to(Facility::Other, "watch the interfaces")?;
        // If the kernel has left some out, it is asked how things stand.
        let links = heard.unwrap_or_else(|| {
            self.all.values().filter_map(|node| node.netlink.link(NODE_END).ok()).collect()
        });
        links.iter().filter(|link| link.index == NODE_END).try_for_each(|link| self.note(link))
    }

    fn note(&mut self, link: &Link) -> Result<(), HostError> {
        let Some((id, mac)) = link.peer.and_then(node_at).zip(link.mac) else { return Ok(()) };
        let interface = self.all.get_mut(&id).and_then(|node| node.interface.as_mut());
        let Some(interface) = interface.filter(|it| it.is_watched) else { return Ok(()) };
        interface.was_oversized |= link.mtu > MAX_MTU;
        self.change(id, InterfaceState { mac, is_up: link.flags.contains(LinkFlags::Up) })
    }

    fn change(&mut self, id: NodeId, new: InterfaceState) -> Result<(), HostError> {
        let Some(Namespace { netlink, interface: Some(own) }) = self.all.get_mut(&id) else {
            return Ok(());
        };
        let old = std::mem::replace(&mut own.state, new);
        if new == old {
            return Ok(());
        }
        self.notices.push(Notice::Interface(id.first_interface(), new));
        // Either change has made the kernel drop the node's own neighbour entries.
        let mut stale = Vec::new();
        if new.is_up {
            own.restore_routes(netlink);
            stale.extend(own.neighbours.iter().map(|other| (id, *other)));
        }
        if new.mac != old.mac {
            if own.veth.shaping.is_some_and(|shaping| !shaping.overhears) {
                ends::accept(&self.home.netlink, id, new.mac)
                    .to(Facility::Other, "follow a node's new address")?;
            }
            let has_entry = |node: &Namespace| {
                node.interface.as_ref().is_some_and(|interface| interface.neighbours.contains(&id))
            };
            let owners = self.all.iter().filter(|(_, node)| has_entry(node));
            stale.extend(owners.map(|(owner, _)| (*owner, id)));
        }
        stale.into_iter().try_for_each(|(owner, other)| self.add_neighbour(owner, other))
    }
}
