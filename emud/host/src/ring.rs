//! A packet socket.
//!
//! Frames are read from a ring that is shared with the kernel. Unlike a socket's buffer, its size
//! is not capped for ordinary users, and looking into it costs no system call.

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use nix::errno::Errno;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::socket::{
    AddressFamily, SockFlag, SockProtocol, SockType, setsockopt, socket, sockopt,
};
use serde::{Deserialize, Serialize};

use crate::error::{Attempt, Facility};
use crate::{HostError, bpf};

/// A multiple of every page size in use.
const BLOCK_BYTES: usize = 1 << 16;
/// The largest that a wired network can have.
const JUMBO_MTU: u32 = 9216;
/// The sender's address follows the header, at the next multiple of 16.
const ADDRESS_OFFSET: usize = size_of::<libc::tpacket2_hdr>().next_multiple_of(16);

/// What a ring is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum RingKind {
    /// Whole frames that arrive, up to this MTU. At 50,000 a second, the reader may fall 160 ms behind.
    Arrivals(u32),
    /// The starts of frames that leave.
    Departures,
    /// Whole frames, both ways, on the interface with this index.
    Card(u32),
    /// Whole frames, both ways, on every interface of a node but its loopback.
    Node,
}

impl RingKind {
    /// A slot holds the kernel's header of 66 bytes too.
    fn slot_bytes(self) -> usize {
        match self {
            Self::Departures => 256,
            Self::Arrivals(mtu) => (66 + 18 + mtu as usize).next_multiple_of(16),
            Self::Card(_) | Self::Node => Self::Arrivals(JUMBO_MTU).slot_bytes(),
        }
    }

    fn blocks(self) -> usize {
        let slots: usize = match self {
            Self::Arrivals(_) => 8192,
            Self::Departures => 32_768,
            Self::Card(_) | Self::Node => 2048,
        };
        slots.div_ceil(self.slots_per_block())
    }

    /// No slot spans two blocks.
    fn slots_per_block(self) -> usize {
        BLOCK_BYTES / self.slot_bytes()
    }

    fn slots(self) -> usize {
        self.slots_per_block() * self.blocks()
    }

    fn offset_of(self, slot: usize) -> usize {
        let per_block = self.slots_per_block();
        slot / per_block * BLOCK_BYTES + slot % per_block * self.slot_bytes()
    }

    fn bytes(self) -> NonZeroUsize {
        NonZeroUsize::new(BLOCK_BYTES * self.blocks()).unwrap_or(NonZeroUsize::MIN)
    }

    fn filter(self) -> [libc::sock_filter; 4] {
        let (fact, value, wanted) = match self {
            Self::Card(index) => (libc::SKF_AD_IFINDEX, index, true),
            Self::Node => (libc::SKF_AD_IFINDEX, crate::hub::LOOPBACK, false),
            _ => (libc::SKF_AD_PKTTYPE, libc::PACKET_OUTGOING.into(), self == Self::Departures),
        };
        let test = bpf::compare(value, (!wanted).into(), wanted.into());
        [bpf::load_word(libc::SKF_AD_OFF + fact), test, bpf::finish(u32::MAX), bpf::finish(0)]
    }
}

fn set_option<T>(socket: &OwnedFd, level: i32, option: i32, value: &T) -> nix::Result<()> {
    let pointer = std::ptr::from_ref(value).cast();
    let size = size_of::<T>() as libc::socklen_t;
    // SAFETY: the kernel only reads `size` bytes at `pointer`, which is what `value` covers, and
    // what a filter's `value` points to, which its caller keeps alive.
    Errno::result(unsafe { libc::setsockopt(socket.as_raw_fd(), level, option, pointer, size) })
        .map(drop)
}

/// Opens the socket on every interface of the current namespace. Only this step needs privileges.
pub(crate) fn open(kind: RingKind) -> nix::Result<OwnedFd> {
    let tap =
        socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::EthAll)?;
    let mut filter = kind.filter();
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    set_option(&tap, libc::SOL_SOCKET, libc::SO_ATTACH_FILTER, &program)?;
    // Has frames stamped as they leave the node, and not when they reach the ring.
    setsockopt(&tap, sockopt::ReceiveTimestampns, &true)?;
    // A new veth's queue drops everything until the kernel gets round to noticing the carrier.
    let bypass = libc::c_int::from(matches!(kind, RingKind::Arrivals(_)));
    set_option(&tap, libc::SOL_PACKET, libc::PACKET_QDISC_BYPASS, &bypass)?;
    let version = libc::tpacket_versions::TPACKET_V2 as libc::c_int;
    set_option(&tap, libc::SOL_PACKET, libc::PACKET_VERSION, &version)?;
    let ring = libc::tpacket_req {
        tp_block_size: BLOCK_BYTES as u32,
        tp_block_nr: kind.blocks() as u32,
        tp_frame_size: kind.slot_bytes() as u32,
        tp_frame_nr: kind.slots() as u32,
    };
    set_option(&tap, libc::SOL_PACKET, libc::PACKET_RX_RING, &ring)?;
    Ok(tap)
}

pub(crate) fn address_of(interface: u32) -> libc::sockaddr_ll {
    libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: 0,
        sll_ifindex: interface as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    }
}

/// A frame that passed an interface.
pub struct CapturedFrame<'a> {
    /// The kernel's index of the interface that it passed.
    pub interface: u32,
    /// Whether it was leaving.
    pub outgoing: bool,
    /// The kernel's stamp.
    pub stamp: SystemTime,
    /// As much of it as there was room for.
    pub bytes: &'a [u8],
    /// Its whole length.
    pub length: usize,
}

pub(crate) struct Ring {
    pub(crate) socket: Arc<OwnedFd>,
    kind: RingKind,
    ring: NonNull<libc::c_void>,
    next_slot: usize,
    overrun: u64,
}

// SAFETY: the mapping belongs to this value alone, and nothing ties it to a thread.
unsafe impl Send for Ring {}

impl Ring {
    /// Maps the ring of a socket that was opened for `kind`.
    pub(crate) fn map(socket: OwnedFd, kind: RingKind) -> Result<Self, HostError> {
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so no existing mapping is disturbed.
        let ring = unsafe { mmap(None, kind.bytes(), access, MapFlags::MAP_SHARED, &socket, 0) };
        Ok(Self {
            ring: ring.to(Facility::PacketSockets, "map the packet ring")?,
            socket: socket.into(),
            next_slot: 0,
            kind,
            overrun: 0,
        })
    }

    /// Passes the oldest waiting frame to `take`. Returns whether there was one.
    pub(crate) fn receive(&mut self, take: impl FnOnce(CapturedFrame<'_>)) -> bool {
        let slot_bytes = self.kind.slot_bytes();
        // SAFETY: `next_slot` is below the number of slots, so the slot lies inside the mapping.
        let slot = unsafe { self.ring.cast::<u8>().add(self.kind.offset_of(self.next_slot)) };
        // SAFETY: a slot is aligned and starts with its status word, by which the kernel and this
        // thread hand the slot back and forth.
        let status = unsafe { AtomicU32::from_ptr(slot.cast().as_ptr()) };
        if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
            return false;
        }
        // SAFETY: the kernel has filled the slot in this layout, and leaves it alone until its
        // status is reset below.
        let (header, address, bytes) = unsafe {
            (
                slot.cast::<libc::tpacket2_hdr>().read(),
                slot.add(ADDRESS_OFFSET).cast::<libc::sockaddr_ll>().read(),
                std::slice::from_raw_parts(slot.as_ptr(), slot_bytes),
            )
        };
        let kept = bytes.get(usize::from(header.tp_mac)..).unwrap_or_default();
        take(CapturedFrame {
            interface: address.sll_ifindex as u32,
            outgoing: address.sll_pkttype == libc::PACKET_OUTGOING,
            stamp: SystemTime::UNIX_EPOCH + Duration::new(header.tp_sec.into(), header.tp_nsec),
            bytes: kept.get(..header.tp_snaplen as usize).unwrap_or(kept),
            length: header.tp_len as usize,
        });
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next_slot = (self.next_slot + 1) % self.kind.slots();
        true
    }

    /// Sends a frame out of an interface.
    pub(crate) fn send(&self, interface: u32, frame: &[u8]) -> io::Result<()> {
        let address = address_of(interface);
        let pointer = (&raw const address).cast();
        let size = size_of_val(&address) as libc::socklen_t;
        // SAFETY: the kernel only reads the frame and the address, within the lengths given.
        let sent = unsafe {
            libc::sendto(
                self.socket.as_raw_fd(),
                frame.as_ptr().cast(),
                frame.len(),
                libc::MSG_DONTWAIT,
                pointer,
                size,
            )
        };
        Ok(Errno::result(sent).map(drop)?)
    }

    /// How many frames have found the ring full.
    pub(crate) fn overrun(&mut self) -> io::Result<u64> {
        let mut since_last = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        let mut size = size_of_val(&since_last) as libc::socklen_t;
        let socket = self.socket.as_raw_fd();
        let pointer = (&raw mut since_last).cast();
        // SAFETY: the kernel writes at most `size` bytes at `pointer`, which is what `since_last` covers.
        Errno::result(unsafe {
            libc::getsockopt(
                socket,
                libc::SOL_PACKET,
                libc::PACKET_STATISTICS,
                pointer,
                &raw mut size,
            )
        })?;
        self.overrun += u64::from(since_last.tp_drops);
        Ok(self.overrun)
    }
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no borrow of it outlives `receive`.
        _ = unsafe { munmap(self.ring, self.kind.bytes().get()) };
    }
}
