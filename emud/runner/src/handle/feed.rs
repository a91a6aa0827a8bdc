//! Hands the changes of links to the threads that make them.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use emud_medium::Change;
use emud_world::Time;

use crate::lock;

#[derive(Default)]
pub(super) struct Feed {
    inboxes: Vec<Weak<Inbox>>,
    /// In nanoseconds. Unless a live event comes, every change before it has been published.
    complete_before: Arc<AtomicU64>,
    is_closed: bool,
}

struct Inbox {
    queue: Mutex<Queue>,
    /// Spares the subscriber the lock.
    has_changes: AtomicBool,
    wake: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

struct Queue {
    changes: Vec<Change>,
    /// The time of the first change that the subscriber has taken and not made.
    unmade: Time,
}

impl Feed {
    pub(super) fn subscribe(&mut self) -> Subscription {
        let inbox = Arc::new(Inbox {
            queue: Mutex::new(Queue { changes: Vec::new(), unmade: Time::NEVER }),
            has_changes: AtomicBool::new(false),
            wake: OnceLock::new(),
        });
        self.inboxes.push(Arc::downgrade(&inbox));
        Subscription { inbox, complete_before: self.complete_before.clone(), unmade: Time::NEVER }
    }

    pub(super) fn publish(&mut self, mut changes: Vec<Change>, complete_before: Time) {
        if self.is_closed {
            return;
        }
        if !changes.is_empty() {
            let mut inboxes = self.inboxes.iter().filter_map(Weak::upgrade).peekable();
            while let Some(inbox) = inboxes.next() {
                let mut queue = lock(&inbox.queue);
                if queue.changes.is_empty() && inboxes.peek().is_none() {
                    queue.changes = std::mem::take(&mut changes);
                } else {
                    queue.changes.extend(&changes);
                }
                drop(queue);
                inbox.has_changes.store(true, SeqCst);
                if let Some(wake) = inbox.wake.get() {
                    wake();
                }
            }
        }
        self.complete_before.store(complete_before.nanos(), SeqCst);
    }

    /// No more changes will come.
    pub(super) fn close(&mut self) {
        self.publish(Vec::new(), Time::NEVER);
        self.is_closed = true;
    }

    /// The time of the first change that some subscriber has yet to make.
    pub(super) fn next_due(&self) -> Time {
        let due = |inbox: Arc<Inbox>| {
            let queue = lock(&inbox.queue);
            queue.changes.first().map_or(Time::NEVER, Change::at).min(queue.unmade)
        };
        self.inboxes.iter().filter_map(Weak::upgrade).map(due).min().unwrap_or(Time::NEVER)
    }
}

/// One thread's end of the stream of changes.
pub struct Subscription {
    inbox: Arc<Inbox>,
    complete_before: Arc<AtomicU64>,
    /// What the inbox has been told.
    unmade: Time,
}

impl Subscription {
    /// Has `wake` called whenever changes come.
    pub fn on_changes(&self, wake: impl Fn() + Send + Sync + 'static) {
        _ = self.inbox.wake.set(Box::new(wake));
    }

    /// The latest time whose changes have all come. Ask before [taking](Self::take) them.
    #[inline]
    pub fn complete_until(&self) -> Time {
        Time::from_nanos(self.complete_before.load(SeqCst)) - Duration::from_nanos(1)
    }

    /// Takes the changes that have come, in order of time.
    #[inline]
    pub fn take(&mut self) -> Vec<Change> {
        if !self.inbox.has_changes.load(SeqCst) {
            return Vec::new();
        }
        let mut queue = lock(&self.inbox.queue);
        self.inbox.has_changes.store(false, SeqCst);
        let changes = std::mem::take(&mut queue.changes);
        self.unmade = changes.first().map_or(Time::NEVER, Change::at).min(self.unmade);
        queue.unmade = self.unmade;
        changes
    }

    /// Says when the first of the changes is due that have been taken and not made.
    #[inline]
    pub fn set_unmade(&mut self, due: Time) {
        if std::mem::replace(&mut self.unmade, due) != due {
            lock(&self.inbox.queue).unmade = due;
        }
    }
}
