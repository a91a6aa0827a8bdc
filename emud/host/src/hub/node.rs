//! A node's network namespace.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};

use emud_world::NodeId;
use netlink_packet_route::link::LinkAttribute;
use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::sched::{CloneFlags, setns, unshare};
use nix::sys::stat::Mode;
use nix::unistd::write;

use super::interface::Interface;
use super::{LOOPBACK, NODE_END, hub_end};
use crate::error::Attempt;
use crate::error::Facility::{self, Namespaces, Other};
use crate::netem::ends;
use crate::netlink::Netlink;
use crate::netlink::configure::VethEnd;
use crate::offload::Offload;
use crate::{HostError, INTERFACE, NodeStack, Shaping, Veth};

/// Settings under `/proc/sys/net/ipv4`. Those under `default` pass to the interface made later.
const FOR_PROGRAMS: &[(&str, &str)] = &[
    ("ip_forward", "1"),
    ("conf/all/send_redirects", "0"),
    ("conf/default/send_redirects", "0"),
    ("conf/all/accept_redirects", "0"),
    ("conf/default/accept_redirects", "0"),
    ("conf/all/rp_filter", "0"),
    ("conf/default/rp_filter", "0"),
];
const FOR_SILENCE: &[(&str, &str)] = &[
    ("igmp_link_local_mcast_reports", "0"),
    // A datagram may arrive just before a restarted node has opened its port. Allowing one
    // "port unreachable" in eleven days suppresses them, and leaves echo replies alone.
    ("icmp_ratelimit", "1000000000"),
];

/// Under `/proc/sys/net/ipv6/conf`. Addresses are known to differ, and there is no router.
const FOR_IPV6: &[(&str, &str)] = &[
    ("default/disable_ipv6", "0"),
    ("default/addr_gen_mode", "0"),
    ("default/accept_dad", "0"),
    ("all/accept_dad", "0"),
    ("default/accept_ra", "0"),
    ("default/accept_redirects", "0"),
    ("default/router_solicitations", "0"),
    ("default/keep_addr_on_down", "1"),
    ("all/forwarding", "1"),
];

/// A network namespace, which lasts as long as its socket is open.
///
/// One descriptor for each node is what lets a city fit under a limit of 1,024.
pub(super) struct Namespace {
    pub(super) netlink: Netlink,
    /// Its end of any veth.
    pub(super) interface: Option<Interface>,
}

impl Namespace {
    /// The one that the hub is in now, given these IPv4 settings.
    pub(super) fn current(settings: &[(&str, &str)], has_ipv6: bool) -> Result<Self, HostError> {
        // Finding this folder takes longer with every namespace there is, so it is done once.
        let folder = File::open("/proc/sys/net").to(Namespaces, "open /proc/sys/net")?;
        let set = |path: &str, value: &str| {
            let file = openat(&folder, path, OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?;
            write(file, value.as_bytes()).map(drop)
        };
        match set("ipv6/conf/default/disable_ipv6", "1") {
            Err(Errno::ENOENT) => {}
            outcome => outcome.to(Namespaces, "turn IPv6 off")?,
        }
        if has_ipv6 {
            for (setting, value) in FOR_IPV6 {
                set(&format!("ipv6/conf/{setting}"), value).to(Namespaces, "turn IPv6 on")?;
            }
        }
        for (setting, value) in settings {
            set(&format!("ipv4/{setting}"), value).to(Namespaces, &format!("set {setting}"))?;
        }
        let netlink = Netlink::open().to(Namespaces, "open a netlink socket")?;
        Ok(Self { netlink, interface: None })
    }

    /// Whether it was given a netem queue.
    pub(super) fn is_shaped(&self) -> bool {
        self.interface.as_ref().is_some_and(|interface| interface.veth.shaping.is_some())
    }

    /// Opens the namespace itself.
    pub(super) fn handle(&self) -> Result<File, HostError> {
        // SAFETY: this request takes no argument, and returns a new descriptor that nothing else owns.
        let opened = unsafe {
            let raw = libc::ioctl(self.netlink.as_fd().as_raw_fd(), libc::SIOCGSKNS as _);
            Errno::result(raw).map(|raw| File::from_raw_fd(raw))
        };
        opened.to(Namespaces, "open a network namespace")
    }

    /// Moves the hub into this namespace.
    pub(super) fn enter(&self) -> Result<(), HostError> {
        setns(self.handle()?, CloneFlags::CLONE_NEWNET).to(Namespaces, "enter a network namespace")
    }

    /// Makes a node's namespace and joins it to `hub` by any `veth`. It leaves the hub in the new one.
    pub(super) fn for_node(
        node: NodeId,
        stack: NodeStack,
        veth: Option<Veth>,
        hub: &Self,
    ) -> Result<Self, HostError> {
        unshare(CloneFlags::CLONE_NEWNET).to(Namespaces, "create a network namespace")?;
        let mut new =
            Self::current(if stack.ordinary { FOR_PROGRAMS } else { FOR_SILENCE }, stack.ipv6)?;
        if stack.ordinary {
            new.netlink.set_up(LOOPBACK).to(Namespaces, "set up a node's loopback")?;
        }
        let Some(veth @ Veth { addressed, shaping }) = veth else { return Ok(new) };
        new.interface = Some(Interface::new(node, stack, veth));
        let near = VethEnd { name: &format!("h{}", node.0), index: hub_end(node) };
        let far = VethEnd { name: INTERFACE, index: NODE_END };
        hub.netlink
            .add_veth(near, far, node.mac(), new.handle()?.as_fd())
            .to(Facility::Veth, "create a veth")?;
        Offload::Checksums
            .set(new.netlink.as_fd(), INTERFACE, false)
            .to(Facility::Veth, "turn checksum offload off")?;
        if let Some(shaping) = shaping {
            new.add_queues(node, shaping, hub).to(Other, "give a node its queues")?;
        }
        let step = "set up a node's interface";
        hub.netlink.set_up(hub_end(node)).to(Facility::Veth, step)?;
        new.netlink.set_up(NODE_END).to(Facility::Veth, step)?;
        if addressed {
            stack.install(&new.netlink, NODE_END, node).to(Facility::Veth, step)?;
        }
        Ok(new)
    }

    fn add_queues(&self, node: NodeId, shaping: Shaping, hub: &Self) -> io::Result<()> {
        // TCP would otherwise hand the queue many frames as one.
        let unsegmented = LinkAttribute::GsoMaxSegs(1);
        self.netlink.set_link(NODE_END, |link| link.append_extra_attribute(unsegmented))?;
        ends::prepare_node_end(&self.netlink, NODE_END, shaping)?;
        ends::prepare_hub_end(&hub.netlink, node, shaping)
    }
}
