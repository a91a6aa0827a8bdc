//! The scenario and its links, as live events have left them.
//!
//! A new edition differs from the one before only from some time on, and it is published before
//! that time. So a thread that reads the clock, then looks for news, and then acts only up to that
//! reading, does exactly what it would have done had the event been written in the scenario.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use emud_medium::LinkPlan;
use emud_node::Clock;
use emud_scenario::Scenario;
use emud_world::{Fault, Time};

use super::lab::ending;
use super::lock;

/// How long a thread that has fallen behind is waited for.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct Edition {
    /// 0 is the scenario as it was written.
    pub(crate) number: usize,
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) links: Arc<LinkPlan>,
}

struct Shelf {
    latest: Arc<Edition>,
    /// From when each edition after the first differs.
    beginnings: Vec<Time>,
    /// How far each punctual follower has got, in nanoseconds.
    progress: Vec<Weak<AtomicU64>>,
    is_closed: bool,
}

struct Shared {
    shelf: Mutex<Shelf>,
    /// Counts the tries to publish, so that followers need the lock only after one.
    tries: AtomicU64,
}

pub(crate) struct Editions(Arc<Shared>);

impl Editions {
    pub(super) fn new(scenario: Arc<Scenario>, links: Arc<LinkPlan>) -> Self {
        let latest = Arc::new(Edition { number: 0, scenario, links });
        let shelf =
            Shelf { latest, beginnings: Vec::new(), progress: Vec::new(), is_closed: false };
        Self(Arc::new(Shared { shelf: Mutex::new(shelf), tries: AtomicU64::new(0) }))
    }

    pub(crate) fn latest(&self) -> Arc<Edition> {
        lock(&self.0.shelf).latest.clone()
    }

    /// Call it before time 0.
    pub(crate) fn follow(&self) -> Follower {
        Follower {
            shared: self.0.clone(),
            tries: 0,
            known: self.latest(),
            progress: Arc::default(),
        }
    }

    /// The same, for a thread without which an event does not hold yet.
    pub(crate) fn follow_punctually(&self) -> Follower {
        let follower = self.follow();
        lock(&self.0.shelf).progress.push(Arc::downgrade(&follower.progress));
        follower
    }

    /// Returns false if it is too late for an edition that differs from `from` on.
    pub(super) fn publish(
        &self,
        (scenario, links): (Arc<Scenario>, Arc<LinkPlan>),
        from: Time,
        clock: Clock,
    ) -> Result<bool, Fault> {
        let mut shelf = lock(&self.0.shelf);
        if shelf.is_closed {
            return Err(ending());
        }
        self.0.tries.fetch_add(1, SeqCst);
        let is_in_time = clock.now() < from;
        if is_in_time {
            shelf.beginnings.push(from);
            shelf.latest = Arc::new(Edition { number: shelf.beginnings.len(), scenario, links });
        }
        Ok(is_in_time)
    }

    /// Waits until what is due at `time` has been done.
    pub(super) fn await_followers(&self, time: Time, clock: Clock) {
        std::thread::sleep(clock.until(time));
        let (followers, began) = (lock(&self.0.shelf).progress.clone(), Instant::now());
        let is_behind = |reached: Arc<AtomicU64>| reached.load(SeqCst) < time.nanos();
        while followers.iter().filter_map(Weak::upgrade).any(is_behind)
            && began.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub(super) fn close(&self) -> Arc<Edition> {
        let mut shelf = lock(&self.0.shelf);
        shelf.is_closed = true;
        shelf.latest.clone()
    }
}

/// One thread's place among the editions.
pub(crate) struct Follower {
    shared: Arc<Shared>,
    tries: u64,
    known: Arc<Edition>,
    progress: Arc<AtomicU64>,
}

impl Follower {
    /// Any later edition, and from when it differs from the last that this has given.
    #[inline]
    pub(crate) fn news(&mut self) -> Option<(Time, Arc<Edition>)> {
        let tries = self.shared.tries.load(SeqCst);
        if std::mem::replace(&mut self.tries, tries) == tries {
            return None;
        }
        let shelf = lock(&self.shared.shelf);
        let from = *shelf.beginnings[self.known.number..].iter().min()?;
        self.known = shelf.latest.clone();
        Some((from, shelf.latest.clone()))
    }

    /// The same, if its links are others.
    #[inline]
    pub(crate) fn other_links(&mut self) -> Option<(Time, Arc<LinkPlan>)> {
        let old = Arc::as_ptr(&self.known.links);
        let (from, edition) = self.news()?;
        (Arc::as_ptr(&edition.links) != old).then(|| (from, edition.links.clone()))
    }

    /// Says that all has been done that was due by `time`.
    pub(crate) fn reach(&self, time: Time) {
        self.progress.store(time.nanos(), SeqCst);
    }
}
