//! The one packet socket through which all frames leave and enter the nodes.
//!
//! Frames are read from a ring that is shared with the kernel. Unlike a socket's buffer, its size
//! is not capped for ordinary users, and looking into it costs no system call.

use std::io;
use std::num::NonZeroUsize;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use emud_world::NodeId;
use nix::errno::Errno;
use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::sys::socket::{
    AddressFamily, SockFlag, SockProtocol, SockType, setsockopt, socket, sockopt,
};

use crate::HostError;
use crate::error::{Attempt, Facility};
use crate::hub::{hub_end, node_at};

/// Room for the kernel's header and a full frame.
const SLOT_BYTES: usize = 2048;
/// At 50,000 frames a second, the reader may fall 160 ms behind.
const SLOTS: usize = 8192;
/// A multiple of every page size in use.
const BLOCK_BYTES: usize = 1 << 16;
const RING_BYTES: NonZeroUsize = NonZeroUsize::new(SLOTS * SLOT_BYTES).unwrap();
/// The sender's address follows the header, at the next multiple of 16.
const ADDRESS_OFFSET: usize = size_of::<libc::tpacket2_hdr>().next_multiple_of(16);

fn set_option<T>(socket: BorrowedFd<'_>, option: libc::c_int, value: &T) -> nix::Result<()> {
    let (pointer, size) = (std::ptr::from_ref(value).cast(), size_of::<T>() as libc::socklen_t);
    // SAFETY: the kernel only reads `size` bytes at `pointer`, which is what `value` covers.
    Errno::result(unsafe {
        libc::setsockopt(socket.as_raw_fd(), libc::SOL_PACKET, option, pointer, size)
    })
    .map(drop)
}

/// Opens the socket on every interface of the current namespace. Only this step needs privileges.
pub(crate) fn open() -> nix::Result<OwnedFd> {
    let tap =
        socket(AddressFamily::Packet, SockType::Raw, SockFlag::SOCK_CLOEXEC, SockProtocol::EthAll)?;
    // Has frames stamped as they leave the node, and not when they reach the ring.
    setsockopt(&tap, sockopt::ReceiveTimestampns, &true)?;
    // A new veth's queue drops everything until the kernel gets round to noticing the carrier.
    set_option(tap.as_fd(), libc::PACKET_QDISC_BYPASS, &1)?;
    set_option(
        tap.as_fd(),
        libc::PACKET_VERSION,
        &(libc::tpacket_versions::TPACKET_V2 as libc::c_int),
    )?;
    let ring = libc::tpacket_req {
        tp_block_size: BLOCK_BYTES as u32,
        tp_block_nr: (RING_BYTES.get() / BLOCK_BYTES) as u32,
        tp_frame_size: SLOT_BYTES as u32,
        tp_frame_nr: SLOTS as u32,
    };
    set_option(tap.as_fd(), libc::PACKET_RX_RING, &ring)?;
    Ok(tap)
}

/// Takes the frames that nodes send, and hands frames to nodes. Poll its descriptor to wait.
pub struct Tap {
    socket: OwnedFd,
    ring: NonNull<libc::c_void>,
    next_slot: usize,
    missed: u64,
}

// SAFETY: the mapping belongs to this value alone, and nothing ties it to a thread.
unsafe impl Send for Tap {}

impl Tap {
    pub(crate) fn map(socket: OwnedFd) -> Result<Self, HostError> {
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so no existing mapping is disturbed.
        let ring = unsafe { mmap(None, RING_BYTES, access, MapFlags::MAP_SHARED, &socket, 0) };
        Ok(Self {
            ring: ring.to(Facility::PacketSockets, "map the packet ring")?,
            socket,
            next_slot: 0,
            missed: 0,
        })
    }

    /// Passes the oldest waiting frame to `take`, with its sender and the kernel's stamp.
    /// Returns whether there was one.
    pub fn receive(&mut self, take: impl FnOnce(NodeId, SystemTime, &[u8])) -> bool {
        // SAFETY: `next_slot` is below SLOTS, so the slot lies inside the mapping.
        let slot = unsafe { self.ring.cast::<u8>().add(self.next_slot * SLOT_BYTES) };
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
                std::slice::from_raw_parts(slot.as_ptr(), SLOT_BYTES),
            )
        };
        let frame = bytes
            .get(usize::from(header.tp_mac)..)
            .and_then(|rest| rest.get(..header.tp_len as usize));
        match (node_at(address.sll_ifindex as u32), frame) {
            (Some(_), _) if address.sll_pkttype == libc::PACKET_OUTGOING => {}
            (Some(sender), Some(frame)) => {
                take(
                    sender,
                    SystemTime::UNIX_EPOCH + Duration::new(header.tp_sec.into(), header.tp_nsec),
                    frame,
                );
            }
            _ => self.missed += 1,
        }
        status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next_slot = (self.next_slot + 1) % SLOTS;
        true
    }

    /// Hands a frame to a node. When this returns, the node's kernel has dealt with it.
    pub fn deliver(&self, to: NodeId, frame: &[u8]) -> io::Result<()> {
        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: 0,
            sll_ifindex: hub_end(to) as i32,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let (pointer, size) =
            ((&raw const address).cast(), size_of_val(&address) as libc::socklen_t);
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

    /// How many frames have been sent that [`Self::receive`] never passed on.
    pub fn missed(&mut self) -> io::Result<u64> {
        let mut since_last = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
        let mut size = size_of_val(&since_last) as libc::socklen_t;
        let (socket, pointer) = (self.socket.as_raw_fd(), (&raw mut since_last).cast());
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
        self.missed += u64::from(since_last.tp_drops);
        Ok(self.missed)
    }
}

impl AsFd for Tap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no borrow of it outlives `receive`.
        _ = unsafe { munmap(self.ring, RING_BYTES.get()) };
    }
}
