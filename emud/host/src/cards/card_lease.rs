//! A card in a node's namespace, from when it is taken until it is back.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use emud_world::{InterfaceId, NodeId};
use netlink_packet_route::link::LinkFlags;

use super::choice::Kind;
use super::lease::{Lease, NamespaceSockets, inside};
use super::lease_file::LeaseFile;
use super::nl80211::{AD_HOC, MESH_POINT};
use super::saved::{OFFLOADS, SavedInterface};
use super::{Card, Cell, Station, ingress_filter};
use crate::error::Attempt;
use crate::error::Facility::{Other, PacketSockets};
use crate::hub::NODE_END;
use crate::netlink::filters::{Action, Frames, Hook, Rule};
use crate::netlink::{Request, is_gone, tc};
use crate::ring::{self, Ring, RingKind};
use crate::{Addressing, CapturedFrame, HostError, Hub, NodeStack, Peer};

/// What a card is made into.
#[derive(Debug, Clone, Copy)]
pub struct CardSetup<'a> {
    /// The node that gets it.
    pub node: NodeId,
    /// Its name there.
    pub name: &'a str,
    /// Its MTU.
    pub mtu: u32,
    /// What it is to the node.
    pub role: CardRole<'a>,
}

/// What a card is to its node.
#[derive(Debug, Clone, Copy)]
pub enum CardRole<'a> {
    /// Its only interface on a network, by which it reaches these peers.
    Alone(NodeStack, &'a Addressing, &'a [Peer]),
    /// A second one there, beside the emulated one.
    Beside(NodeStack, &'a Addressing, &'a [Peer]),
    /// The way to a device, whose frames pass straight between the card and the emulated interface.
    Through,
}

/// A card that a node has. Dropping it puts the card back.
pub struct CardLease {
    ring: Ring,
    index: u32,
    lease: Lease,
}

impl CardLease {
    /// The EtherType of the controller's own frames, which IEEE 802 sets aside for experiments.
    /// They never enter the emulated medium.
    pub const OWN_TYPE: u16 = 0x88b5;

    /// Takes a card from the host and sets it up in a node, dropping the frames of every peer.
    /// What is amiss but does not stop that goes to `warnings`.
    pub fn take(
        card: &Card,
        hub: &mut Hub,
        setup: CardSetup<'_>,
        cell: &Cell,
        warnings: &mut Vec<String>,
    ) -> Result<Self, HostError> {
        let node = setup.node;
        let step = |what: &str| format!("{what} {}", card.name());
        let (phy, links) = match &card.kind {
            Kind::Wire(link) => (None, vec![(link, None)]),
            Kind::Radio(radio) => (
                Some(radio.number),
                radio.links.iter().map(|(link, mode)| (link, Some(*mode))).collect(),
            ),
        };
        let open = |namespace| NamespaceSockets::open(namespace, phy.is_some());
        let host = File::open("/proc/thread-self/ns/net").and_then(|here| open(here.into()));
        let host = host.to(Other, "open this network namespace")?;
        let in_node = open(hub.open_namespace(node)?).to(Other, "enter a node's namespace")?;
        let states =
            links.iter().map(|(link, mode)| SavedInterface::save(&host.netlink, link, *mode));
        let mut interfaces = states.collect::<io::Result<Vec<_>>>().to(Other, &step("look at"))?;
        interfaces[0].power_is_fixed = phy.is_some() && cell.power.is_some();
        let lease_file = LeaseFile::write(&interfaces).inspect_err(|error| {
            let name = card.name();
            warnings.push(format!(
                "cannot record the lease of {name} ({error}), so it would not be put back after `kill -9`"
            ));
        });

        let lease = Lease { host, node: in_node, phy, interfaces, lease_file: lease_file.ok() };
        for ((link, _), saved) in links.iter().zip(&lease.interfaces) {
            lease.host.netlink.set_alias(link.index, &saved.mark).to(Other, &step("mark"))?;
            if let Some(manager) = &saved.manager {
                manager
                    .release(&saved.name)
                    .to(Other, &step(&format!("ask {} for", manager.name())))?;
            }
        }
        lease.move_card(&lease.host, &lease.node).to(Other, &step("move"))?;
        let parked = lease.interfaces.iter().map(|saved| saved.park(&lease.node.netlink));
        let indexes = parked.collect::<io::Result<Vec<_>>>().to(Other, &step("find"))?;
        let index = indexes[0].ok_or(nix::errno::Errno::ENODEV).to(Other, &step("find"))?;
        if phy.is_none() {
            hub.return_on_exit(node, index, lease.host.namespace.as_fd())?;
        }

        let socket = inside(&lease.node.namespace, || {
            // A gateway hears some nodes on the interface that it does not route them by.
            std::fs::write("/proc/sys/net/ipv4/conf/all/rp_filter", "0")?;
            Ok(ring::open(RingKind::Card(index))?)
        });
        let ring = Ring::map(socket.to(PacketSockets, &step("listen on"))?, RingKind::Card(index))?;
        let card = Self { ring, index, lease };
        if let Some((nl80211, phy)) = card.lease.node.nl80211.as_ref().zip(phy) {
            let mode = if cell.is_mesh() { MESH_POINT } else { AD_HOC };
            let try_mode = || {
                nl80211.set_mode(index, mode)?;
                card.lease.node.netlink.set_up(index)?;
                card.lease.node.netlink.set_link(index, |link| link.down())
            };
            // wpa_supplicant leaves a P2P device on a card. brcmfmac then refuses the mode, and
            // other drivers refuse to bring the interface up.
            let mut outcome = try_mode();
            if outcome.is_err() && nl80211.remove_p2p_devices(phy).unwrap_or(false) {
                outcome = try_mode();
            }
            outcome.to(Other, &step("change the mode of"))?;
        }
        card.set_up(setup).to(Other, &step("set up"))?;
        if let Some(nl80211) = &card.lease.node.nl80211 {
            // Set after the join, it would take effect, but Linux 6.12 would report the old value.
            if cell.power.is_some() {
                nl80211.set_power(index, cell.power).to(Other, &step("set the power of"))?;
            }
            nl80211.join(index, cell).to(Other, &step("join the cell with"))?;
        }
        Ok(card)
    }

    fn set_up(&self, CardSetup { name, mtu, role, .. }: CardSetup<'_>) -> io::Result<()> {
        let netlink = &self.lease.node.netlink;
        let index = self.index;
        netlink.set_link(index, |link| link.name(name).mtu(mtu))?;
        // Some drivers cannot turn these off. The capture then shows what the driver was given.
        for offload in OFFLOADS {
            _ = offload.set(netlink.as_fd(), name, false);
        }
        netlink.execute(&tc::hooks(index))?;
        let (CardRole::Alone(stack, addressing, peers)
        | CardRole::Beside(stack, addressing, peers)) = role
        else {
            netlink.execute(&tc::hooks(NODE_END))?;
            let own_frames = Rule::new(Frames::OfType(Self::OWN_TYPE), &[]);
            netlink.execute(&own_frames.attach(index, Hook::Ingress, 1))?;
            return netlink.set_link(index, |link| link.promiscuous(true).up());
        };
        self.drop_from(&Vec::from_iter(peers.iter().map(|peer| peer.interface)))?;
        netlink.set_link(index, |link| link.address(addressing.own.interface.mac().into()))?;
        netlink.set_up(index)?;
        match role {
            CardRole::Alone(..) => stack.install(netlink, index, addressing)?,
            _ => stack.install_beside(netlink, index, addressing, peers)?,
        }
        peers.iter().try_for_each(|peer| {
            netlink.add_neighbour(index, peer.address.into(), peer.interface.mac())
        })
    }

    /// Whether it has a link, or nothing if the card has gone.
    pub fn has_carrier(&self) -> io::Result<Option<bool>> {
        match self.lease.node.netlink.link(self.index) {
            Err(error) if is_gone(&error) => Ok(None),
            link => Ok(Some(link?.flags.contains(LinkFlags::Running))),
        }
    }

    /// The cell that a radio is in, read back from the kernel. What that does not tell is as `asked`.
    pub fn joined(&self, asked: &Cell) -> io::Result<Option<Cell>> {
        self.lease.node.nl80211.as_ref().map_or(Ok(None), |card| card.joined(self.index, asked))
    }

    /// Has a radio leave its ad-hoc cell for another.
    pub fn rejoin(&self, cell: &Cell) -> io::Result<()> {
        let Some(nl80211) = &self.lease.node.nl80211 else { return Ok(()) };
        nl80211.leave(self.index)?;
        nl80211.join(self.index, cell)
    }

    /// The other radios that this one hears.
    pub fn stations(&self) -> io::Result<Vec<Station>> {
        self.lease.node.nl80211.as_ref().map_or(Ok(Vec::new()), |card| card.stations(self.index))
    }

    /// From now on, the node gets no frames from just these senders. It takes one request.
    pub fn drop_from(&self, senders: &[InterfaceId]) -> io::Result<()> {
        self.execute(&ingress_filter::drop_from(self.index, senders))
    }

    /// From now on, frames pass to and from the device that the card leads to.
    pub fn start_forwarding(&self) -> io::Result<()> {
        for (from, to) in [(self.index, NODE_END), (NODE_END, self.index)] {
            let redirect = Rule::new(Frames::All, &[Action::Redirect(to)]);
            self.execute(&redirect.attach(from, Hook::Ingress, 2))?;
        }
        Ok(())
    }

    /// A card that has gone needs no requests.
    fn execute(&self, request: &Request) -> io::Result<()> {
        match self.lease.node.netlink.execute(request) {
            Err(error) if is_gone(&error) => Ok(()),
            outcome => outcome,
        }
    }

    /// Sends a frame of the controller's own.
    pub fn send(&self, frame: &[u8]) -> io::Result<()> {
        self.ring.send(self.index, frame)
    }

    /// Passes on the oldest frame that the card has sent or received, whatever its filter did with
    /// it. Returns whether there was one.
    pub fn receive(&mut self, take: impl FnOnce(CapturedFrame<'_>)) -> bool {
        self.ring.receive(take)
    }

    /// How many frames [`Self::receive`] never passed on.
    pub fn missed(&mut self) -> io::Result<u64> {
        self.ring.overrun()
    }

    /// Puts the card back as it was found, and says what of that failed.
    pub fn release(mut self) -> Vec<HostError> {
        self.lease.release()
    }
}
