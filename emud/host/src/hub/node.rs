//! A node's network namespace.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};

use emud_world::InterfaceId;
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
use crate::{HostError, NodeStack, Veth};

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
    /// Its ends of its veths.
    pub(super) interfaces: Vec<Interface>,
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
        Ok(Self { netlink, interfaces: Vec::new() })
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

    /// Makes a node's namespace and joins it to `hub` by its `veths`. It leaves the hub in the new one.
    pub(super) fn for_node(
        stack: NodeStack,
        veths: Vec<Veth>,
        hub: &Self,
    ) -> Result<Self, HostError> {
        unshare(CloneFlags::CLONE_NEWNET).to(Namespaces, "create a network namespace")?;
        let settings = match (stack.ordinary, stack.forwards) {
            (true, _) => FOR_PROGRAMS.to_vec(),
            (false, true) => [FOR_SILENCE, FOR_PROGRAMS].concat(),
            (false, false) => FOR_SILENCE.to_vec(),
        };
        let mut new = Self::current(&settings, stack.ipv6)?;
        if stack.ordinary {
            new.netlink.set_up(LOOPBACK).to(Namespaces, "set up a node's loopback")?;
        }
        for (index, veth) in (NODE_END..).zip(veths) {
            let mut interface = Interface::new(index, stack, veth);
            new.join(&mut interface, hub)?;
            if let Some(addressing) = &interface.veth.addressing {
                let installed = stack.install(&new.netlink, index, addressing);
                installed.to(Facility::Veth, "give a node its addresses and routes")?;
            }
            new.interfaces.push(interface);
        }
        Ok(new)
    }

    /// Makes an interface's veth, and brings it up.
    fn join(&self, interface: &mut Interface, hub: &Self) -> Result<(), HostError> {
        let Interface { veth, index, queues, .. } = interface;
        let name = format!("h{}", veth.id.0);
        let near = VethEnd { name: &name, index: hub_end(veth.id), mtu: veth.most_mtu };
        let far = VethEnd { name: &veth.name, index: *index, mtu: veth.mtu };
        hub.netlink
            .add_veth(near, far, veth.id.mac(), self.handle()?.as_fd())
            .to(Facility::Veth, "create a veth")?;
        Offload::Checksums
            .set(self.netlink.as_fd(), &veth.name, false)
            .to(Facility::Veth, "turn checksum offload off")?;
        if let Some(shaping) = &veth.shaping {
            let step = "give a node its queues";
            // TCP would otherwise hand the queue many frames as one.
            let unsegmented = LinkAttribute::GsoMaxSegs(1);
            let set =
                self.netlink.set_link(*index, |link| link.append_extra_attribute(unsegmented));
            set.to(Other, step)?;
            queues.set(&self.netlink, shaping, InterfaceId::mac).to(Other, step)?;
            ends::prepare_hub_end(&hub.netlink, veth.id, shaping).to(Other, step)?;
        }
        let step = "set up a node's interface";
        hub.netlink.set_up(hub_end(veth.id)).to(Facility::Veth, step)?;
        self.netlink.set_up(*index).to(Facility::Veth, step)
    }
}
