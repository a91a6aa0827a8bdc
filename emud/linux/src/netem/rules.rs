//! Makes the changes of links in the kernel, each at its time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Acquire};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use emud_host::{Bursts, Impairment, NetemLinks};
use emud_medium::{Change, LinkChange, LinkQuality};
use emud_node::Clock;
use emud_report::{Counter, MediumCounts, Record};
use emud_runner::status::Error;
use emud_runner::{RunHandle, Subscription};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, NodeId, Time};

use crate::cadence::Cadence;
use crate::data_plane::PlaneStatus;
use crate::namespaces::Namespaces;
use crate::samples::Samples;
use crate::writer_thread::ResultsSender;

/// How often it looks again for a node or for changes that are late.
const RETRY: Duration = Duration::from_millis(1);

/// What this thread shares with the session's, which makes and removes the nodes of events.
pub(super) struct KernelLinks {
    pub(super) netem: NetemLinks,
    /// The interfaces of those nodes that have no veth at present.
    pub(super) missing: BTreeSet<InterfaceId>,
}

pub(super) fn lock(links: &Mutex<KernelLinks>) -> MutexGuard<'_, KernelLinks> {
    links.lock().unwrap_or_else(PoisonError::into_inner)
}

impl KernelLinks {
    fn can_take(&self, change: &LinkChange) -> bool {
        change.quality.is_none()
            || ![change.from, change.to].iter().any(|it| self.missing.contains(it))
    }

    fn set(&mut self, LinkChange { from, to, quality, .. }: LinkChange) {
        let impairment = |link: LinkQuality| Impairment {
            delay: link.delay,
            jitter: link.jitter,
            loss: link.loss.0,
            bursts: link.bursts().map(|chances| Bursts { chances, sender: from }),
        };
        self.netem.set(from, to, quality.map(impairment));
    }
}

pub(super) struct Rules {
    links: Arc<Mutex<KernelLinks>>,
    scenario: Arc<Scenario>,
    subscription: Subscription,
    changes: VecDeque<LinkChange>,
    /// When each namespace is first needed, in order of making. A rule needs both its veths.
    arrivals: Vec<Time>,
    /// How many of those have been made.
    made: Arc<AtomicUsize>,
    departures: VecDeque<(Time, NodeId)>,
}

impl Rules {
    pub(super) fn new(
        links: Arc<Mutex<KernelLinks>>,
        namespaces: &Namespaces,
        handle: &RunHandle,
    ) -> Self {
        let lifetimes = &namespaces.lifetimes;
        let mut departures = Vec::from_iter(lifetimes.iter().map(|one| (one.stay.until, one.node)));
        departures.sort_unstable();
        Self {
            links,
            scenario: handle.plan.scenario.clone(),
            subscription: handle.subscribe(),
            changes: VecDeque::new(),
            arrivals: lifetimes.iter().map(|one| one.stay.from).collect(),
            made: namespaces.made.clone(),
            departures: departures.into(),
        }
    }

    fn next_change(&self) -> Time {
        self.changes.front().map_or(Time::NEVER, |change| change.at)
    }

    fn next_departure(&self) -> Time {
        self.departures.front().map_or(Time::NEVER, |(at, _)| *at)
    }

    /// Makes a batch of the changes that are due, and returns when each was.
    pub(super) fn apply(&mut self, now: Time) -> Result<Vec<Time>, Error> {
        let now = now.min(self.subscription.complete_until());
        self.changes.extend(self.subscription.take().iter().filter_map(Change::link));
        // Nothing goes on past the arrival of a node that has no namespace yet.
        let missing = self.arrivals.get(self.made.load(Acquire)).copied().unwrap_or(Time::NEVER);
        let is_due = |at: Time| at <= now && at < missing;
        let mut links = lock(&self.links);
        let mut due = Vec::new();
        while due.len() < NetemLinks::BATCH {
            let departure = self.next_departure();
            if let Some(&change) =
                self.changes.front().filter(|it| is_due(it.at) && it.at <= departure)
            {
                if !links.can_take(&change) {
                    break;
                }
                self.changes.pop_front();
                links.set(change);
                due.push(change.at);
            } else if let Some((_, node)) = self.departures.pop_front_if(|(at, _)| is_due(*at)) {
                for interface in &self.scenario.node(node).interfaces {
                    links.netem.retire(*interface)?;
                }
            } else {
                break;
            }
        }
        links.netem.flush()?;
        drop(links);
        self.subscription.set_unmade(self.next_change());
        Ok(due)
    }

    pub(super) fn run(
        mut self,
        clock: Clock,
        mut end: Time,
        results: &ResultsSender,
        status: &PlaneStatus,
    ) -> Result<(), Error> {
        emud_host::raise_priority();
        let thread = std::thread::current();
        self.subscription.on_changes(move || thread.unpark());
        let mut samples = Samples::default();
        let mut cadence = Cadence::default();
        loop {
            let now = clock.now();
            end = status.end(end, now);
            if now >= end {
                break;
            }
            let due = self.apply(now)?;
            let done = clock.now();
            samples.link_lags.extend(due.iter().map(|at| (*at, done - *at)));
            samples.pass_to(results);
            if cadence.is_due(now) {
                let began = Instant::now();
                self.record_losses(results)?;
                cadence.allow_for(began.elapsed());
            }
            let next = self.next_change().min(self.next_departure()).min(end);
            let is_held_up = due.is_empty() && next <= now;
            std::thread::park_timeout(if is_held_up {
                RETRY
            } else {
                clock.until(next.min(cadence.next()))
            });
        }
        // A change that was never made was late by at least the rest of the run.
        let unmade = self.changes.iter().filter(|change| change.at < end);
        samples.link_lags.extend(unmade.map(|change| (change.at, end - change.at)));
        samples.pass_to(results);
        self.record_losses(results)
    }

    fn record_losses(&self, results: &ResultsSender) -> Result<(), Error> {
        let mut counts = MediumCounts::default();
        let drops = lock(&self.links).netem.drops()?;
        counts.dropped.loss = drops.lost;
        counts.dropped.queue = drops.overflowed;
        results.record(Record::Medium(Counter::Links, counts.into()));
        Ok(())
    }
}
