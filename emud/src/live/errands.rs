//! What connections leave for the director to do.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Mutex;
use std::sync::mpsc::Sender;

use emud_host::{Exit, Foreign, ProcessId};
use emud_world::NodeId;
use nix::sys::eventfd::{EfdFlags, EventFd};

use super::lock;
use crate::status::Error;

/// One that comes too late is dropped, and its senders with it.
pub(crate) enum Errand {
    Exec {
        node: NodeId,
        program: Foreign,
        streams: Vec<OwnedFd>,
        started: Sender<Result<ProcessId, Error>>,
        ended: Sender<Exit>,
    },
    HangUp(ProcessId),
    Tap(NodeId, Sender<Result<OwnedFd, Error>>),
}

pub(crate) struct Errands {
    /// Absent once the run is ending.
    waiting: Mutex<Option<Vec<Errand>>>,
    bell: EventFd,
}

impl Errands {
    pub(super) fn new() -> Result<Self, Error> {
        let bell = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK);
        let bell = bell.map_err(Error::trying("make an event descriptor"))?;
        Ok(Self { waiting: Mutex::new(Some(Vec::new())), bell })
    }

    pub(super) fn leave(&self, errand: Errand) {
        if let Some(waiting) = &mut *lock(&self.waiting) {
            waiting.push(errand);
        }
        self.ring();
    }

    /// Wakes the director.
    pub(super) fn ring(&self) {
        if lock(&self.waiting).is_some() {
            _ = self.bell.write(1);
        }
    }

    pub(crate) fn bell(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }

    pub(crate) fn take(&self) -> Vec<Errand> {
        _ = self.bell.read();
        lock(&self.waiting).as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub(super) fn close(&self) {
        *lock(&self.waiting) = None;
        _ = self.bell.read();
    }
}
