//! Gives each guest a core of its own, while there are enough.
//!
//! A guest's kernel and its programs take turns at every system call. On one core that is a switch,
//! and across two it is a wake-up, which takes longer.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use nix::sched::{CpuSet, sched_getaffinity, sched_getcpu};
use nix::unistd::Pid;

/// A core that no other guest on this host takes, for as long as this lasts.
pub(super) struct Core {
    number: usize,
    /// An abstract socket, which leaves nothing behind.
    _claim: UnixDatagram,
}

impl Core {
    /// The first that is free of those that this process may use, from the one that it is on.
    pub(super) fn claim() -> Option<Self> {
        let allowed = sched_getaffinity(Pid::from_raw(0)).ok()?;
        let current = sched_getcpu().ok()?;
        let mut numbers = (current..CpuSet::count()).chain(0..current);
        numbers.find_map(|number| {
            allowed.is_set(number).ok().filter(|is_allowed| *is_allowed)?;
            let name = SocketAddr::from_abstract_name(format!("emud-core/{number}")).ok()?;
            Some(Self { number, _claim: UnixDatagram::bind_addr(&name).ok()? })
        })
    }

    pub(super) fn number(&self) -> usize {
        self.number
    }
}
