//! The seam between a real-time run and whatever carries its frames.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread::JoinHandle;

use emud_host::{Hub, InterfaceState, Interrupts};
use emud_node::Clock;
use emud_world::{NodeId, Time};

use super::journal::Pen;
use crate::status::Error;

/// Follows the link plan and moves frames between the nodes' interfaces.
///
/// It is built once the hub exists and before any node does, so that it can fail early.
pub(super) trait Carrier {
    /// Does its part for a node that has just got its namespace. Returns the name of any interface
    /// that it has given the node beside `wlan0`.
    fn attach(&mut self, _node: NodeId, _hub: &mut Hub) -> Result<Option<&'static str>, Error> {
        Ok(None)
    }

    /// Gets ready for time 0, once every node is. Returns false if it was interrupted.
    fn prepare(&mut self, _interrupts: &Interrupts) -> Result<bool, Error> {
        Ok(true)
    }

    /// Carries frames from time 0 until `end`. Each transmission and each error goes to `pen`, and
    /// so do its totals, at each second and at the end.
    fn start(&mut self, clock: Clock, end: Time, pen: Pen) -> Result<(), Error>;

    /// How things stand.
    fn gauge(&self) -> &Gauge;

    /// Follows what a program has made of its node's interface.
    fn follow_interface(&mut self, _node: NodeId, _state: InterfaceState) {}

    /// Stops, if `end` has not come yet.
    fn stop(&mut self, pen: &Pen) -> Result<(), Error>;

    /// Gives back what it had of the host, now that the nodes' processes are gone.
    fn release(&mut self, _pen: &Pen) {}
}

/// What a carrier's threads and the director tell each other during the run.
#[derive(Default)]
pub(super) struct Gauge {
    stop: AtomicBool,
    failed: AtomicBool,
    pub(super) frames_sent: AtomicU64,
    /// What the user should hear of at once.
    pub(super) news: std::sync::Mutex<Vec<String>>,
}

impl Gauge {
    /// The end of the run, which is `now` if it has been stopped.
    pub(super) fn end(&self, planned: Time, now: Time) -> Time {
        if self.stop.load(Relaxed) { planned.min(now) } else { planned }
    }

    /// Whether a thread has given up. Stopping the carrier says why.
    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}

/// A thread of a carrier. Dropping it stops it and waits.
pub(super) struct Shift<T> {
    gauge: Arc<Gauge>,
    thread: Option<JoinHandle<Result<T, Error>>>,
}

impl<T: Send + 'static> Shift<T> {
    pub(super) fn start(
        name: &str,
        gauge: &Arc<Gauge>,
        work: impl FnOnce(&Gauge) -> Result<T, Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let shared = gauge.clone();
        let work = move || work(&shared).inspect_err(|_| shared.failed.store(true, Relaxed));
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        Ok(Self {
            gauge: gauge.clone(),
            thread: Some(thread.map_err(Error::trying("start a thread"))?),
        })
    }

    pub(super) fn finish(mut self) -> Result<T, Error> {
        match self.halt() {
            Some(Ok(outcome)) => outcome,
            Some(Err(panic)) => std::panic::resume_unwind(panic),
            None => Err(Error::Broke("a thread was stopped twice".into())),
        }
    }
}

impl<T> Shift<T> {
    fn halt(&mut self) -> Option<std::thread::Result<Result<T, Error>>> {
        self.gauge.stop.store(true, Relaxed);
        self.thread.take().inspect(|thread| thread.thread().unpark()).map(JoinHandle::join)
    }
}

impl<T> Drop for Shift<T> {
    fn drop(&mut self) {
        self.halt();
    }
}
