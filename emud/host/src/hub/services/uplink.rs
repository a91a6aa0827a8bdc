//! A node's interface to the host's networks, and the `passt` that stands behind it.
//!
//! The interface is a veth, whose far end is alone in a namespace with a packet socket. The
//! controller copies frames between that and passt. A tap would need `/dev/net/tun`, which not
//! every host lets its users open, and would leave no place to choose which frames may pass.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use netlink_packet_core::NLM_F_CREATE;
use netlink_packet_route::RouteNetlinkMessage;
use netlink_packet_route::route::RouteProtocol;
use nix::errno::Errno;
use nix::sched::{CloneFlags, unshare};
use nix::sys::socket::{setsockopt, sockopt};
use rtnetlink::RouteMessageBuilder;
use serde::{Deserialize, Serialize};

use crate::HostError;
use crate::error::{Attempt, Facility};
use crate::hub::node::Namespace;
use crate::netlink::Netlink;
use crate::netlink::configure::VethEnd;
use crate::offload::Offload;

/// The largest that passt takes. It does not join fragments, so none should be needed.
pub const UPLINK_MTU: u32 = 65_520;
const NAME: &str = "uplink0";
/// Well beyond those of the emulated interfaces.
const INDEX: u32 = 1000;
/// The hub knows a veth by its far end's index, and no node's has this one.
const FAR_INDEX: u32 = 2;
const MAC: [u8; 6] = [0x02, 0x00, 0xc0, 0x00, 0x00, 0x02];
/// A default route that the user or a daemon adds comes first.
const METRIC: u32 = 10_000;
const RECEIVE_BUFFER: usize = 8 << 20;
/// Where passt finds its socket.
const PASST_DESCRIPTOR: RawFd = 3;

/// Those on an uplink.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct UplinkAddresses {
    /// The node's.
    pub node: Ipv4Addr,
    /// The next hop of its default route.
    pub gateway: Ipv4Addr,
    /// The one that stands for the host's name server.
    pub name_server: Ipv4Addr,
    /// Of the subnet that holds them.
    pub prefix_length: u8,
}

/// It leaves the hub in the far end's namespace.
pub(super) fn add(node: &Namespace, addresses: UplinkAddresses) -> Result<OwnedFd, HostError> {
    unshare(CloneFlags::CLONE_NEWNET).to(Facility::Namespaces, "create a network namespace")?;
    let far = Netlink::open().to(Facility::Namespaces, "open a netlink socket")?;
    // The far end is to send nothing of its own. A kernel without IPv6 has no such file.
    _ = std::fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
    let namespace = node.handle()?;
    let set_up = || {
        let far_end = VethEnd { name: "passt0", index: FAR_INDEX, mtu: UPLINK_MTU };
        far.add_veth(
            far_end,
            VethEnd { name: NAME, index: INDEX, mtu: UPLINK_MTU },
            MAC,
            namespace.as_fd(),
        )?;
        Offload::Checksums.set(node.netlink.as_fd(), NAME, false)?;
        far.set_up(FAR_INDEX)?;
        node.netlink.set_up(INDEX)?;
        node.netlink.add_address(INDEX, addresses.node.into(), addresses.prefix_length)?;
        add_default_route(&node.netlink, addresses.gateway)
    };
    set_up().to(Facility::Veth, "give a node its uplink")?;
    open_far_end().to(Facility::PacketSockets, "open a packet socket")
}

fn add_default_route(netlink: &Netlink, gateway: Ipv4Addr) -> io::Result<()> {
    let route = RouteMessageBuilder::<Ipv4Addr>::new()
        .gateway(gateway)
        .output_interface(INDEX)
        .priority(METRIC)
        .protocol(RouteProtocol::Boot);
    netlink.configure(RouteNetlinkMessage::NewRoute(route.build()), NLM_F_CREATE)
}

fn open_far_end() -> nix::Result<OwnedFd> {
    // SAFETY: the call takes plain numbers, and returns a descriptor that nothing else owns.
    let socket = unsafe {
        let raw = libc::socket(libc::AF_PACKET, libc::SOCK_RAW | libc::SOCK_CLOEXEC, 0);
        OwnedFd::from_raw_fd(Errno::result(raw)?)
    };
    // Only root may pass the host's limit.
    setsockopt(&socket, sockopt::RcvBufForce, &RECEIVE_BUFFER)
        .or_else(|_| setsockopt(&socket, sockopt::RcvBuf, &RECEIVE_BUFFER))?;
    let address = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: (libc::ETH_P_ALL as u16).to_be(),
        sll_ifindex: FAR_INDEX as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    let length = size_of_val(&address) as libc::socklen_t;
    // SAFETY: the kernel reads `length` bytes of `address`, which outlives the call.
    Errno::result(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), length) })?;
    Ok(socket)
}

/// Starts passt in the caller's namespaces, with what it prints going to `log`. On the stream, each
/// Ethernet frame follows its length in four bytes. passt exits when that closes, and so when the
/// caller dies.
pub fn start_passt(
    program: &Path,
    addresses: UplinkAddresses,
    log: OwnedFd,
) -> io::Result<(Child, UnixStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = Command::new(program);
    command
        .args(["--foreground", "--quiet", "--stderr", "--ipv4-only", "--no-dhcp", "--no-map-gw"])
        .args(["--tcp-ports", "none", "--udp-ports", "none", "--mac-addr", "02:00:c0:00:00:01"])
        .args(["--fd", &PASST_DESCRIPTOR.to_string()])
        .args(["--address", &addresses.node.to_string()])
        .args(["--netmask", &addresses.prefix_length.to_string()])
        .args(["--gateway", &addresses.gateway.to_string()])
        .args(["--dns-forward", &addresses.name_server.to_string()])
        // Ctrl-C is for the controller, which ends the run in order.
        .process_group(0)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(log);
    let pass_socket = || {
        // SAFETY: it takes plain numbers. Whatever had that number was to be closed by `exec`.
        Errno::result(unsafe { libc::dup2(libc::STDIN_FILENO, PASST_DESCRIPTOR) })?;
        Ok(())
    };
    // SAFETY: `dup2` may be called between `fork` and `exec`.
    unsafe { command.pre_exec(pass_socket) };
    Ok((command.spawn()?, ours))
}
