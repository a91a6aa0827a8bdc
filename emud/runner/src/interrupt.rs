//! How other threads get the attention of a run's own.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use emud_host::{Interrupts, Wakeup};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use crate::status::Error;

/// A request to end a run, as Ctrl-C is. Clones share it.
///
/// Its descriptor is readable whenever the run's thread should wake, for that or another reason.
#[derive(Clone)]
pub struct Interrupt(Arc<Inner>);

struct Inner {
    is_raised: AtomicBool,
    wakeup: Wakeup,
}

impl Interrupt {
    /// One that has not been raised.
    pub fn new() -> Result<Self, Error> {
        let wakeup = Wakeup::new()?;
        Ok(Self(Arc::new(Inner { is_raised: AtomicBool::new(false), wakeup })))
    }

    /// One that Ctrl-C and its kin raise, for as long as the process lasts. Call it before any thread
    /// is started.
    pub fn by_signals() -> Result<Self, Error> {
        let signals = Interrupts::catch()?;
        let interrupt = Self::new()?;
        let raised = interrupt.clone();
        let forward = move || {
            loop {
                _ = poll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE);
                if signals.take() {
                    raised.raise();
                }
            }
        };
        let thread = std::thread::Builder::new().name("emud-signals".into()).spawn(forward);
        thread.map(|_| interrupt).map_err(Error::trying("start a thread"))
    }

    /// The first time ends the run, and a second cuts its teardown short.
    pub fn raise(&self) {
        self.0.is_raised.store(true, SeqCst);
        self.wake();
    }

    /// Whether it has been raised since the last call.
    pub fn take(&self) -> bool {
        self.0.is_raised.swap(false, SeqCst)
    }

    /// Makes the descriptor readable.
    pub fn wake(&self) {
        self.0.wakeup.wake();
    }

    /// Makes it unreadable again. Look for the reason only afterwards.
    pub fn acknowledge(&self) {
        self.0.wakeup.acknowledge();
    }
}

impl AsFd for Interrupt {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.wakeup.as_fd()
    }
}
