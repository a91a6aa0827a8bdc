//! The sending side of the hub's packet socket.

use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::Arc;

use emud_world::InterfaceId;
use nix::errno::Errno;
use smallvec::SmallVec;

use crate::hub::hub_end;
use crate::ring::address_of;

/// Hands frames to nodes. Any number of threads may use it at once.
pub struct Outlet(pub(crate) Arc<OwnedFd>);

impl Outlet {
    /// The most frames in one system call.
    pub const BATCH: usize = 64;

    /// Hands over up to [`Self::BATCH`] frames, and stops at the first that fails. Returns how many
    /// the nodes' kernels have dealt with, or the error if that is none.
    pub fn deliver<'f>(
        &self,
        frames: impl IntoIterator<Item = (InterfaceId, &'f [u8])>,
    ) -> io::Result<usize> {
        let mut parts = SmallVec::<[_; Self::BATCH]>::new();
        for (to, frame) in frames.into_iter().take(Self::BATCH) {
            parts.push((address_of(hub_end(to)), IoSlice::new(frame)));
        }
        self.send(&parts)
    }

    fn send(&self, parts: &[(libc::sockaddr_ll, IoSlice<'_>)]) -> io::Result<usize> {
        let mut messages = SmallVec::<[_; Self::BATCH]>::new();
        for (address, bytes) in parts {
            // SAFETY: all zeros is a message with nothing in it.
            let mut message: libc::mmsghdr = unsafe { std::mem::zeroed() };
            message.msg_hdr.msg_name = std::ptr::from_ref(address).cast_mut().cast();
            message.msg_hdr.msg_namelen = size_of_val(address) as libc::socklen_t;
            message.msg_hdr.msg_iov = std::ptr::from_ref(bytes).cast_mut().cast();
            message.msg_hdr.msg_iovlen = 1;
            messages.push(message);
        }
        let count = messages.len() as libc::c_uint;
        // SAFETY: the kernel only reads `parts` and the frames, and writes each message's length. An
        // `IoSlice` is laid out as an `iovec`.
        let sent = unsafe {
            libc::sendmmsg(
                self.0.as_raw_fd(),
                messages.as_mut_ptr(),
                count,
                libc::MSG_DONTWAIT as _,
            )
        };
        Ok(Errno::result(sent)? as usize)
    }
}
