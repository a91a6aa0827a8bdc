//! How one thread wakes another that waits for descriptors.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use smallvec::SmallVec;

use crate::HostError;
use crate::error::{Attempt, Facility};

/// A descriptor that any thread can make readable. Clones share it.
#[derive(Clone)]
pub struct Wakeup(Arc<EventFd>);

impl Wakeup {
    /// One that is not readable.
    pub fn new() -> Result<Self, HostError> {
        let event = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK);
        Ok(Self(Arc::new(event.to(Facility::Other, "make an event descriptor")?)))
    }

    /// Makes it readable.
    pub fn wake(&self) {
        _ = self.0.write(1);
    }

    /// Makes it unreadable again. Look for the reason only afterwards.
    pub fn acknowledge(&self) {
        _ = self.0.read();
    }

    /// Sleeps until it is woken, which it acknowledges, or until one of `others` is readable.
    /// Returns whether `patience` ran out first.
    pub fn wait(&self, others: &[BorrowedFd<'_>], patience: Duration) -> bool {
        // A 32-bit `time_t` holds no more.
        const LONGEST: Duration = Duration::from_secs(i32::MAX as u64);
        let all = [self.as_fd()].into_iter().chain(others.iter().copied());
        let mut all =
            SmallVec::<[_; 4]>::from_iter(all.map(|it| PollFd::new(it, PollFlags::POLLIN)));
        let ready = ppoll(&mut all, Some(patience.min(LONGEST).into()), None);
        if all[0].any() == Some(true) {
            self.acknowledge();
        }
        ready == Ok(0)
    }
}

impl AsFd for Wakeup {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
