//! One `passt`, which turns a node's frames into ordinary sockets of the host.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use emud_host::HostError;
use emud_host::services::{UPLINK_MTU, UplinkAddresses, start_passt};
use emud_runner::status::Error;
use emud_world::printable;
use nix::sys::memfd::{MFdFlags, memfd_create};

/// More than the longest frame, with its header.
pub(super) const FRAME_BYTES: usize = UPLINK_MTU as usize + 64;
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) fn find() -> Result<PathBuf, HostError> {
    let path = emud_host::program_path();
    let mut candidates = std::env::split_paths(&path).map(|folder| folder.join("passt"));
    candidates.find(|file| file.is_file()).ok_or_else(|| {
        let cause = "`uplink` needs the program `passt`, which is not installed";
        HostError::new(cause, "install it: `sudo apt install passt`")
    })
}

/// Dropping it ends the process.
pub(super) struct Passt {
    process: Child,
    pub(super) stream: Arc<UnixStream>,
    log: File,
}

impl Passt {
    pub(super) fn start(program: &Path, addresses: UplinkAddresses) -> Result<Self, Error> {
        let start = || {
            let log = memfd_create("passt", MFdFlags::MFD_CLOEXEC)?;
            let (process, stream) = start_passt(program, addresses, log.try_clone()?)?;
            io::Result::Ok(Self { process, stream: Arc::new(stream), log: log.into() })
        };
        start().map_err(Error::trying("start passt"))
    }

    /// Asks it for the gateway's Ethernet address. Nothing leaves the host for that.
    pub(super) fn try_out(mut self, addresses: UplinkAddresses) -> Result<(), HostError> {
        let sender = [0x02, 0, 0, 0, 0, 1];
        // The frame's type, and then RFC 826's fields up to the operation.
        let request = [0x08, 0x06, 0, 1, 0x08, 0x00, 6, 4, 0, 1];
        let own = addresses.node.octets();
        let asked = addresses.gateway.octets();
        let frame = [&[0xff; 6][..], &sender, &request, &sender, &own, &[0; 6], &asked].concat();
        let ask = || {
            self.stream.set_read_timeout(Some(PATIENCE))?;
            write(&self.stream, &frame)?;
            read(&mut &*self.stream, &mut vec![0; FRAME_BYTES]).map(drop)
        };
        ask().map_err(|_| {
            _ = self.process.kill();
            _ = self.process.wait();
            let cause =
                format!("there can be no uplink: {}", self.last_words().unwrap_or_default());
            HostError::new(cause, "see that the host has a default route for IPv4: `ip route`")
        })
    }

    /// How it ended, if it has.
    pub(super) fn last_words(&mut self) -> Option<String> {
        let status = self.process.try_wait().ok()??;
        let mut tail = [0; 1024];
        let size = self.log.metadata().map_or(0, |log| log.len());
        let length = self.log.read_at(&mut tail, size.saturating_sub(1024)).unwrap_or(0);
        let text = String::from_utf8_lossy(&tail[..length]);
        // On a host without a system logger, it complains of that after every line.
        let last = text.lines().rfind(|line| !line.is_empty() && !line.ends_with("to syslog"));
        let last = last.map(|line| format!(": {}", printable(line))).unwrap_or_default();
        Some(format!("passt has ended ({status}){last}"))
    }

    /// Ends every wait on the stream.
    pub(super) fn hang_up(&self) {
        _ = self.stream.shutdown(Shutdown::Both);
    }
}

impl Drop for Passt {
    fn drop(&mut self) {
        self.hang_up();
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// In one piece, since some releases of passt lose their place if a length comes in two.
pub(super) fn write(mut stream: &UnixStream, frame: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}

pub(super) fn read<'a>(stream: &mut impl Read, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let frame = buffer.get_mut(..u32::from_be_bytes(length) as usize);
    let frame = frame.ok_or(io::ErrorKind::InvalidData)?;
    stream.read_exact(frame)?;
    Ok(frame)
}
