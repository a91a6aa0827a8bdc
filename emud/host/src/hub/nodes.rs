//! The nodes' namespaces, taken together, and the hub's own.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::{AsFd, BorrowedFd};

use emud_world::{InterfaceId, NodeId};
use netlink_packet_route::link::LinkFlags;

use super::drops::DropCounter;
use super::interface::Interface;
use super::node::Namespace;
use super::{interface_at, isolation, veths};
use crate::error::{Attempt, Facility};
use crate::netem::ends;
use crate::netlink::Netlink;
use crate::netlink::links::Link;
use crate::{Drops, HostError, InterfaceState, NodeStack, Notice, Peer, Shaping, Veth};

/// Every namespace leaves an entry for `/proc/sys/net` in the same hash chain of the kernel's
/// cache, and searching that came to a third of set-up. A fresh mount starts a fresh chain.
const NODES_PER_PROC: usize = 64;

pub(super) struct Nodes {
    /// The hub's own network namespace.
    pub(super) home: Namespace,
    all: BTreeMap<NodeId, Namespace>,
    /// By interface, its node and its place among that one's.
    owners: BTreeMap<InterfaceId, (NodeId, usize)>,
    /// The Ethernet addresses that programs have given their interfaces.
    macs: BTreeMap<InterfaceId, [u8; 6]>,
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
            owners: BTreeMap::new(),
            macs: BTreeMap::new(),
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
        veths: Vec<Veth>,
    ) -> Result<(), HostError> {
        self.made += 1;
        if self.made.is_multiple_of(NODES_PER_PROC) {
            // It only saves time, so a refusal does not matter.
            _ = isolation::mount_kernel_files("proc", "/proc");
        }
        if self.departed.remove(&id) {
            veths.iter().try_for_each(|veth| veths::remove(&self.home, veth.id))?;
        }
        self.owners.extend(veths.iter().enumerate().map(|(place, veth)| (veth.id, (id, place))));
        let made = Namespace::for_node(stack, veths, &self.home);
        self.home.enter()?;
        let made = made?;
        if self.is_settled {
            veths::await_carriers(&self.home, [&made].into_iter())?;
        }
        let own = Vec::from_iter(made.interfaces.iter().map(|interface| interface.veth.id));
        self.all.insert(id, made);
        if !self.macs.is_empty() {
            own.into_iter().for_each(|interface| self.follow_macs(interface));
        }
        Ok(())
    }

    pub(super) fn remove(&mut self, id: NodeId) -> Result<(), HostError> {
        self.departed.insert(id);
        let own = self.all.get(&id).into_iter().flat_map(|node| &node.interfaces);
        for interface in Vec::from_iter(own.map(|interface| interface.veth.id)) {
            self.change(interface, InterfaceState::initial(interface))?;
        }
        self.drops.retire(&BTreeMap::from_iter(self.all.remove_entry(&id)))
    }

    /// Waits until every veth passes frames.
    pub(super) fn settle(&mut self) -> Result<(), HostError> {
        self.is_settled = true;
        veths::await_carriers(&self.home, self.all.values())
    }

    pub(super) fn drops(&self) -> Result<Drops, HostError> {
        self.drops.count(&self.all)
    }

    /// An interface, with the socket of its namespace, unless its node is away.
    fn interface(&mut self, id: InterfaceId) -> Option<(&Netlink, &mut Interface)> {
        let (node, place) = self.owners.get(&id)?;
        let Namespace { netlink, interfaces } = self.all.get_mut(node)?;
        Some((netlink, &mut interfaces[*place]))
    }

    pub(super) fn add_neighbour(
        &mut self,
        owner: InterfaceId,
        other: Peer,
    ) -> Result<(), HostError> {
        let mac = self.macs.get(&other.interface).copied().unwrap_or(other.interface.mac());
        self.interface(owner)
            .map_or(Ok(()), |(netlink, own)| own.add_neighbour(netlink, other, mac))
    }

    /// Removes an interface's static entry for another, or all of them.
    pub(super) fn remove_neighbour(&mut self, owner: InterfaceId, other: Option<InterfaceId>) {
        if let Some((netlink, own)) = self.interface(owner) {
            let all = || own.neighbours.keys().copied().collect();
            for other in other.map_or_else(all, |other| vec![other]) {
                own.remove_neighbour(netlink, other);
            }
        }
    }

    /// Gives an interface's netem queues other rates.
    pub(super) fn reshape(&mut self, id: InterfaceId, shaping: Shaping) -> Result<(), HostError> {
        let port = shaping.port;
        let Some((_, own)) = self.interface(id) else { return Ok(()) };
        let old = own.veth.shaping.replace(shaping);
        self.follow_macs(id);
        match port.filter(|_| old.is_some_and(|old| old.port != port)) {
            Some(port) => {
                ends::set_port(&self.home.netlink, id, port).to(Facility::Other, "change a port")
            }
            None => Ok(()),
        }
    }

    /// Brings a sender's queues up to date, with the addresses that its neighbours have now.
    fn follow_macs(&mut self, id: InterfaceId) {
        let macs = self.macs.clone();
        let mac_of = |other: InterfaceId| macs.get(&other).copied().unwrap_or(other.mac());
        if let Some((netlink, Interface { veth, queues, .. })) = self.interface(id)
            && let Some(shaping) = &veth.shaping
        {
            // It fails if a program has replaced the queue, which the run warns of.
            _ = queues.set(netlink, shaping, mac_of);
        }
    }

    /// Follows what programs do to a node's interfaces from now on.
    pub(super) fn watch(&mut self, id: NodeId) -> Result<(), HostError> {
        if self.changes.is_none() {
            self.changes =
                Some(Netlink::subscribe_to_links().to(Facility::Other, "watch the interfaces")?);
        }
        // Its own making is no change.
        self.take_changes()?;
        for interface in self.all.get_mut(&id).into_iter().flat_map(|node| &mut node.interfaces) {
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
            let links = |node: &Namespace| {
                Vec::from_iter(node.interfaces.iter().flat_map(|own| node.netlink.link(own.index)))
            };
            self.all.values().flat_map(links).collect()
        });
        links.iter().try_for_each(|link| self.note(link))
    }

    fn note(&mut self, link: &Link) -> Result<(), HostError> {
        let Some((id, mac)) = link.peer.and_then(interface_at).zip(link.mac) else { return Ok(()) };
        let own = self.interface(id).filter(|(_, own)| own.is_watched && own.index == link.index);
        let Some((_, own)) = own else { return Ok(()) };
        own.was_oversized |= link.mtu > own.veth.most_mtu;
        self.change(id, InterfaceState { mac, is_up: link.flags.contains(LinkFlags::Up) })
    }

    fn change(&mut self, id: InterfaceId, new: InterfaceState) -> Result<(), HostError> {
        let Some((netlink, own)) = self.interface(id) else { return Ok(()) };
        let old = std::mem::replace(&mut own.state, new);
        if new == old {
            return Ok(());
        }
        // Either change has made the kernel drop the interface's own neighbour entries.
        let mut stale = Vec::new();
        if new.is_up {
            own.restore_routes(netlink);
            stale.extend(own.neighbours.values().map(|other| (id, *other)));
        }
        let is_filtered = own.veth.shaping.as_ref().is_some_and(|shaping| !shaping.overhears);
        self.notices.push(Notice::Interface(id, new));
        if new.mac != old.mac {
            self.macs.insert(id, new.mac);
            if is_filtered {
                ends::accept(&self.home.netlink, id, new.mac)
                    .to(Facility::Other, "follow a node's new address")?;
            }
            let all = || self.all.values().flat_map(|node| &node.interfaces);
            stale.extend(all().filter_map(|it| Some((it.veth.id, *it.neighbours.get(&id)?))));
            let senders = all().filter(|it| it.queues.has_queue_for(id)).map(|it| it.veth.id);
            Vec::from_iter(senders).into_iter().for_each(|sender| self.follow_macs(sender));
        }
        stale.into_iter().try_for_each(|(owner, other)| self.add_neighbour(owner, other))
    }
}
