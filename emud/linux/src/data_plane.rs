//! The seam between a real-time run and whatever carries its frames.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use emud_host::{InterfaceState, Wakeup};
use emud_medium::Change;
use emud_node::Clock;
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt, RunHandle, Subscription};
use emud_world::{InterfaceId, NodeId, Time};

use crate::namespaces::Namespaces;
use crate::nodes::Nodes;
use crate::writer_thread::ResultsSender;

/// Makes a data plane once the hub exists and before any node does, so that it can fail early.
pub(crate) type Open =
    fn(Context<'_>, &mut Nodes<'_>, &Namespaces) -> Result<Box<dyn DataPlane>, Error>;

/// Follows the changes of links, and moves frames between the nodes' interfaces.
pub(super) trait DataPlane {
    /// Does its part for a node that has just got its namespace.
    fn attach(&mut self, _node: NodeId, _nodes: &mut Nodes<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Takes in a node that an event is to add, before it has a namespace.
    fn admit(&mut self, _node: NodeId, _nodes: &mut Nodes<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Is told that a node has got a namespace for an `add`, or is about to lose it after a `remove`.
    fn follow_namespace(&mut self, _node: NodeId, _exists: bool) -> Result<(), Error> {
        Ok(())
    }

    /// Gets ready for time 0, once every node is. Returns false if it was interrupted.
    fn prepare(&mut self, _interrupts: &Interrupt) -> Result<bool, Error> {
        Ok(true)
    }

    /// Carries frames from time 0 until `end`. Each transmission and each error goes to `results`, and
    /// so do its totals, at each second and at the end.
    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error>;

    /// How things stand.
    fn status(&self) -> &PlaneStatus;

    /// Follows what a program has made of its node's interface.
    fn follow_interface(&mut self, _interface: InterfaceId, _state: InterfaceState) {}

    /// Takes the next changes, and does what is due of those that need the hub. Returns when the
    /// next of them is.
    fn update_nodes(
        &mut self,
        _nodes: &mut Nodes<'_>,
        _changes: &[Change],
        _now: Time,
    ) -> Result<Time, Error> {
        Ok(Time::NEVER)
    }

    /// Stops, if `end` has not come yet.
    fn stop(&mut self, results: &ResultsSender) -> Result<(), Error>;

    /// Gives back what it had of the host, now that the nodes' processes are gone.
    fn release(&mut self, _results: &ResultsSender) {}
}

/// What a data plane's threads and the session tell each other during the run.
pub(super) struct PlaneStatus {
    /// Wakes the thread that waits for frames.
    pub(super) wakeup: Wakeup,
    stop: AtomicBool,
    failed: AtomicBool,
    pub(super) frames_sent: AtomicU64,
    /// What the user should hear of at once.
    warnings: Mutex<Vec<String>>,
}

impl PlaneStatus {
    pub(super) fn new() -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            wakeup: Wakeup::new()?,
            stop: AtomicBool::new(false),
            failed: AtomicBool::new(false),
            frames_sent: AtomicU64::new(0),
            warnings: Mutex::default(),
        }))
    }

    /// Subscribes to the changes of links. They wake the thread, as does an inquiry for counters.
    pub(super) fn follow(&self, handle: &RunHandle) -> Subscription {
        let changes = handle.subscribe();
        let wakeup = self.wakeup.clone();
        changes.on_changes(move || wakeup.wake());
        handle.counters.on_inquiry(self.wakeup.clone());
        changes
    }

    /// The end of the run, which is `now` if it has been stopped.
    pub(super) fn end(&self, planned: Time, now: Time) -> Time {
        if self.stop.load(Relaxed) { planned.min(now) } else { planned }
    }

    fn request_stop(&self) {
        self.stop.store(true, Relaxed);
        self.wakeup.wake();
    }

    pub(super) fn warn(&self, warning: String) {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    pub(super) fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether a thread has given up. Stopping the data plane says why.
    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}

/// A thread of a data plane. Dropping it stops it and waits.
pub(super) struct Worker<T> {
    status: Arc<PlaneStatus>,
    thread: Option<JoinHandle<Result<T, Error>>>,
}

impl<T: Send + 'static> Worker<T> {
    pub(super) fn start(
        name: &str,
        status: &Arc<PlaneStatus>,
        work: impl FnOnce(&PlaneStatus) -> Result<T, Error> + Send + 'static,
    ) -> Result<Self, Error> {
        let shared = status.clone();
        let work = move || work(&shared).inspect_err(|_| shared.failed.store(true, Relaxed));
        let thread = std::thread::Builder::new().name(name.into()).spawn(work);
        Ok(Self {
            status: status.clone(),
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

impl<T> Worker<T> {
    fn halt(&mut self) -> Option<std::thread::Result<Result<T, Error>>> {
        self.status.request_stop();
        self.thread.take().inspect(|thread| thread.thread().unpark()).map(JoinHandle::join)
    }
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        self.halt();
    }
}
