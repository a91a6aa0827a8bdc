//! The UDP socket on one of a node's interfaces.

use std::collections::BTreeMap;
use std::io::{self, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use emud_core::wire::{self, GROUP, PORT};
use emud_world::NodeId;
use nix::errno::Errno;
use nix::net::if_::if_nametoindex;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, SockaddrIn, recvmsg, setsockopt, sockopt};
use socket2::{Domain, InterfaceIndexOrAddress, Socket, Type};

/// The kernel grants what `net.core.rmem_max` allows, and uses it only while datagrams wait.
const RECEIVE_BUFFER: usize = 4 << 20;

pub(crate) struct Radio {
    socket: Socket,
    /// The addresses that neighbours have been heard from, where those are not their usual ones.
    addresses: BTreeMap<NodeId, Ipv4Addr>,
    /// How many datagrams the kernel had dropped when the last one was read.
    dropped: u32,
    reported: u32,
}

impl Radio {
    pub(crate) fn open(interface: &str) -> io::Result<Self> {
        let socket = Socket::new(Domain::IPV4, Type::DGRAM.nonblocking(), None)?;
        socket.bind_device(Some(interface.as_bytes()))?;
        socket.set_recv_buffer_size(RECEIVE_BUFFER)?;
        socket.set_multicast_loop_v4(false)?;
        match setsockopt(&socket, sockopt::RxqOvfl, &1) {
            // qemu-user lacks the option, and a node can work without the count.
            Ok(()) | Err(Errno::ENOPROTOOPT) => {}
            Err(errno) => return Err(errno.into()),
        }
        socket.bind(&SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, PORT).into())?;
        socket.join_multicast_v4_n(
            &GROUP,
            &InterfaceIndexOrAddress::Index(if_nametoindex(interface)?),
        )?;
        Ok(Self { socket, addresses: BTreeMap::new(), dropped: 0, reported: 0 })
    }

    /// Sends to a neighbour, or to the group.
    pub(crate) fn send(&self, to: Option<NodeId>, datagram: &[u8]) -> io::Result<()> {
        let address_of =
            |node: NodeId| self.addresses.get(&node).copied().unwrap_or(node.address());
        let address = SocketAddrV4::new(to.map_or(GROUP, address_of), PORT);
        // A static route must not take it by way of another node.
        self.socket
            .send_to_with_flags(datagram, &address.into(), nix::libc::MSG_DONTROUTE)
            .map(drop)
    }

    /// Reads a waiting datagram into `buffer`, and returns its length.
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> io::Result<Option<usize>> {
        let mut space = nix::cmsg_space!(u32);
        let mut buffers = [IoSliceMut::new(buffer)];
        let message = match recvmsg::<SockaddrIn>(
            self.socket.as_raw_fd(),
            &mut buffers,
            Some(&mut space),
            MsgFlags::empty(),
        ) {
            Err(Errno::EAGAIN) => return Ok(None),
            outcome => outcome?,
        };
        if let Some(ControlMessageOwned::RxqOvfl(dropped)) = message.cmsgs()?.next() {
            self.dropped = dropped;
        }
        let length = message.bytes;
        let source = message.address.map(|address| address.ip());
        if let Some((sender, address)) = wire::sender(&buffer[..length]).zip(source) {
            if address == sender.address() {
                self.addresses.remove(&sender);
            } else {
                self.addresses.insert(sender, address);
            }
        }
        Ok(Some(length))
    }

    /// How many datagrams found the socket full since the last call.
    pub(crate) fn take_overflow(&mut self) -> u64 {
        self.dropped.wrapping_sub(std::mem::replace(&mut self.reported, self.dropped)).into()
    }
}

impl AsFd for Radio {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
