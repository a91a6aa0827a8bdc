//! Where runs are found: at abstract sockets, which vanish with their runs and so leave no file.
//!
//! Anyone can connect to such a socket or take its name, so each end checks who the other is.

use std::collections::BTreeSet;
use std::io;
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};

use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::geteuid;

const LONGEST_NAME: usize = 64;

fn is_allowed(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

/// Refuses what cannot be a run's name.
pub fn check_name(name: &str) -> Result<String, String> {
    match (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_allowed) {
        true => Ok(name.into()),
        false => Err(format!("a name has up to {LONGEST_NAME} letters, digits, `.`, `_` and `-`")),
    }
}

/// A scenario's name as a run's, with room for a number after it.
pub(crate) fn name_after(scenario: &str) -> String {
    let safe = scenario.chars().map(|c| if is_allowed(c) { c } else { '_' });
    let name: String = safe.skip_while(|c| *c == '-').take(LONGEST_NAME - 8).collect();
    if name.is_empty() { "run".into() } else { name }
}

fn prefix() -> String {
    format!("emud/{}/", geteuid())
}

/// The abstract name of a run's socket.
pub(crate) fn socket_name(run: &str) -> String {
    prefix() + run
}

fn address(name: &str) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(socket_name(name))
}

pub(crate) fn listen(name: &str) -> io::Result<UnixListener> {
    UnixListener::bind_addr(&address(name)?)
}

/// Whether the process at the other end is this user's.
pub(crate) fn is_own(stream: &impl AsFd) -> bool {
    getsockopt(stream, PeerCredentials).is_ok_and(|peer| peer.uid() == geteuid().as_raw())
}

/// Connects to this user's run of that name.
pub fn connect(name: &str) -> io::Result<UnixStream> {
    let stream = UnixStream::connect_addr(&address(name)?)?;
    if is_own(&stream) { Ok(stream) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

/// The names that may be this user's runs.
pub fn names() -> io::Result<BTreeSet<String>> {
    Ok(bound()?.iter().filter_map(|name| check_name(name).ok()).collect())
}

/// What follows this user's prefix in the addresses of sockets.
fn bound() -> io::Result<Vec<String>> {
    let table = std::fs::read("/proc/net/unix")?;
    let prefix = format!(" @{}", prefix());
    let table = String::from_utf8_lossy(&table);
    Ok(table.lines().filter_map(|line| Some(line.split_once(&prefix)?.1.into())).collect())
}

/// Shows that a run is going which takes no live commands, so that those can say why.
pub struct Marker {
    _socket: UnixDatagram,
}

impl Marker {
    /// It has the run's `name`, or else its scenario's.
    pub fn new(name: Option<&str>, scenario: &str, backend: &str) -> io::Result<Self> {
        let name = name.map_or_else(|| name_after(scenario), String::from);
        let address = address(&format!("{name}/{backend}/{}", nix::unistd::gettid()))?;
        Ok(Self { _socket: UnixDatagram::bind_addr(&address)? })
    }

    /// The name and the backend of each such run of this user's.
    pub fn all() -> io::Result<Vec<[String; 2]>> {
        let read = |address: &String| {
            let mut parts = address.split('/').map(check_name);
            Some([parts.next()?.ok()?, parts.next()?.ok()?])
        };
        Ok(bound()?.iter().filter_map(read).collect())
    }
}
