//! Makes an interface deal in what a radio would: frames with checksums, no larger than the MTU.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

/// Work that a driver may do in the kernel's place. The numbers are `linux/ethtool.h`'s commands
/// for reading the switch, and the next one sets it.
#[derive(Clone, Copy)]
pub(crate) enum Offload {
    /// Without it, the kernel segments TCP in software too.
    Checksums = 0x16,
    /// Joins arriving frames into large ones.
    Merging = 0x2b,
}

/// `struct ethtool_value`.
#[repr(C)]
struct Switch {
    command: u32,
    on: u32,
}

/// These act on an interface of the namespace that `socket` was opened in.
impl Offload {
    pub(crate) fn is_on(self, socket: BorrowedFd<'_>, interface: &str) -> bool {
        exchange(socket, interface, Switch { command: self as u32, on: 0 }).is_ok_and(|on| on)
    }

    pub(crate) fn set(self, socket: BorrowedFd<'_>, interface: &str, on: bool) -> io::Result<()> {
        exchange(socket, interface, Switch { command: self as u32 + 1, on: on.into() }).map(drop)
    }
}

fn exchange(socket: BorrowedFd<'_>, interface: &str, mut switch: Switch) -> io::Result<bool> {
    // SAFETY: `ifreq` is plain data, for which all zeroes is a valid value.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, byte) in request.ifr_name[..libc::IFNAMSIZ - 1].iter_mut().zip(interface.bytes()) {
        *slot = byte as libc::c_char;
    }
    request.ifr_ifru.ifru_data = (&raw mut switch).cast();
    // SAFETY: the request and the switch that it points to outlive the call, and have the layouts
    // that SIOCETHTOOL expects for this command.
    let status =
        unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &raw mut request) };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(switch.on != 0) }
}
