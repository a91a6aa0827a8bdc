//! Messages, with descriptors attached, between two processes.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_DESCRIPTORS: usize = 3;

/// One end of a blocking stream. Each message is its length, which carries the descriptors, and
/// then its postcard encoding.
pub struct Channel(pub UnixStream);

impl Channel {
    /// The one that this process was given as its standard input.
    pub fn on_stdin() -> io::Result<Self> {
        Ok(Self(io::stdin().as_fd().try_clone_to_owned()?.into()))
    }

    /// Sends a message, with up to three descriptors.
    pub fn send(
        &mut self,
        message: &impl Serialize,
        descriptors: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        let body = postcard::to_stdvec(message).map_err(io::Error::other)?;
        let whole = [&(body.len() as u64).to_le_bytes()[..], &body].concat();
        let raw: Vec<RawFd> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
        let rights = [ControlMessage::ScmRights(&raw)];
        let rights = if raw.is_empty() { &[] } else { &rights[..] };
        let sent = sendmsg::<()>(
            self.0.as_raw_fd(),
            &[IoSlice::new(&whole)],
            rights,
            MsgFlags::MSG_NOSIGNAL,
            None,
        )?;
        self.0.write_all(&whole[sent..])
    }

    /// Waits for the next message.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Vec<OwnedFd>)> {
        let mut length = [0; 8];
        let mut space = nix::cmsg_space!([RawFd; MAX_DESCRIPTORS]);
        let mut buffers = [IoSliceMut::new(&mut length)];
        let head = recvmsg::<()>(
            self.0.as_raw_fd(),
            &mut buffers,
            Some(&mut space),
            MsgFlags::MSG_CMSG_CLOEXEC,
        )?;
        let mut descriptors = Vec::new();
        // Descriptors are cut off when this process has no room for them.
        for attached in head.cmsgs().map_err(|_| nix::errno::Errno::EMFILE)? {
            if let ControlMessageOwned::ScmRights(raw) = attached {
                // SAFETY: the kernel has just opened these for this process, and nothing else owns them.
                descriptors.extend(raw.into_iter().map(|raw| unsafe { OwnedFd::from_raw_fd(raw) }));
            }
        }
        let received = head.bytes;
        self.0.read_exact(&mut length[received..])?;
        // Memory is taken as the bytes come, whatever length was claimed.
        let length = u64::from_le_bytes(length);
        let mut body = Vec::new();
        if (&mut self.0).take(length).read_to_end(&mut body)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok((postcard::from_bytes(&body).map_err(io::Error::other)?, descriptors))
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
