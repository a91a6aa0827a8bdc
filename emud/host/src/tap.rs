//! Packet sockets: in the hub, on the far end of every node's interface, or inside one node.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::time::SystemTime;

use emud_world::InterfaceId;

use crate::hub::interface_at;
use crate::ring::{Ring, RingKind};
use crate::{CapturedFrame, HostError, Outlet};

/// Takes the frames that nodes send. Poll its descriptor to wait.
pub struct Tap {
    pub(crate) ring: Ring,
}

impl Tap {
    /// Passes the oldest waiting frame to `take`, with its sender and the kernel's stamp.
    /// Returns whether there was one.
    pub fn receive(&mut self, take: impl FnOnce(InterfaceId, SystemTime, &[u8])) -> bool {
        // A slot has room for the largest frame that a veth lets into the hub.
        self.ring.receive(|seen| {
            if let Some(sender) = interface_at(seen.interface) {
                take(sender, seen.stamp, seen.bytes);
            }
        })
    }

    /// The way to hand frames to nodes, on the same socket.
    pub fn outlet(&self) -> Outlet {
        Outlet(self.ring.socket.clone())
    }

    /// How many frames have been sent that [`Self::receive`] never passed on.
    pub fn missed(&mut self) -> io::Result<u64> {
        self.ring.overrun()
    }
}

impl AsFd for Tap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ring.as_fd()
    }
}

/// Sees the start of each reception that the kernel hands to a node.
///
/// It has a ring of its own, so that a flood of receptions cannot crowd frames out of the capture.
pub struct ReceptionTap(pub(crate) Ring);

impl ReceptionTap {
    /// Passes the oldest waiting reception to `take`, with its receiver. It has at least
    /// its first 96 bytes. Returns whether there was one.
    pub fn receive(&mut self, take: impl FnOnce(InterfaceId, CapturedFrame<'_>)) -> bool {
        self.0.receive(|seen| {
            if let Some(receiver) = interface_at(seen.interface) {
                take(receiver, seen);
            }
        })
    }

    /// How many receptions were handed over that [`Self::receive`] never passed on.
    pub fn missed(&mut self) -> io::Result<u64> {
        self.0.overrun()
    }
}

impl AsFd for ReceptionTap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Sees what one node sends and receives. Poll its descriptor to wait.
pub struct NodeTap(Ring);

impl NodeTap {
    /// Takes a socket from [`crate::Hub::open_node_tap`], which another process may have opened.
    pub fn new(socket: OwnedFd) -> Result<Self, HostError> {
        Ring::map(socket, RingKind::Node).map(Self)
    }

    /// Passes the oldest waiting frame to `take`. Returns whether there was one.
    pub fn receive(&mut self, take: impl FnOnce(CapturedFrame<'_>)) -> bool {
        self.0.receive(take)
    }

    /// The [`CapturedFrame::interface`] of frames on the node's interface with this name, if it has
    /// one.
    pub fn index_of(&self, name: &str) -> Option<u32> {
        // SAFETY: all zeros is a request with an empty name.
        let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
        for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(name.bytes()) {
            *slot = byte as libc::c_char;
        }
        // SAFETY: the kernel looks the name up in the socket's namespace, and writes the index.
        unsafe {
            let socket = self.as_fd().as_raw_fd();
            let is_found = libc::ioctl(socket, libc::SIOCGIFINDEX as _, &raw mut request) == 0;
            is_found.then_some(request.ifr_ifru.ifru_ifindex as u32)
        }
    }

    /// How many frames have passed that [`Self::receive`] never passed on.
    pub fn missed(&mut self) -> io::Result<u64> {
        self.0.overrun()
    }
}

impl AsFd for NodeTap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
