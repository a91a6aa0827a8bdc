//! Makes the plan's link changes in the kernel, each at its time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire};
use std::time::{Duration, Instant};

use emud_host::{Bursts, Impairment, Wiring};
use emud_medium::{LinkChange, LinkQuality};
use emud_node::Clock;
use emud_report::{Counter, MediumCounts, Record};
use emud_world::{NodeId, Time};

use crate::live::Follower;
use crate::realtime::cadence::Cadence;
use crate::realtime::carrier::Gauge;
use crate::realtime::housing::Housing;
use crate::realtime::journal::Pen;
use crate::realtime::seen::Seen;
use crate::status::Error;

/// How often it looks again for a node that is late.
const RETRY: Duration = Duration::from_millis(1);
/// How often it looks for live events.
const GLANCE: Duration = Duration::from_millis(20);

enum Step {
    /// Nothing goes on until so many namespaces have been made. A rule needs both its veths.
    Await(usize),
    Change(LinkChange),
    Retire(NodeId),
}

fn order((at, step): &(Time, Step)) -> (Time, u8) {
    match step {
        Step::Await(_) => (*at, 0),
        Step::Change(_) => (*at, 1),
        Step::Retire(_) => (*at, 2),
    }
}

pub(super) struct Replayer {
    wiring: Wiring,
    steps: VecDeque<(Time, Step)>,
    made: Arc<AtomicUsize>,
    follower: Follower,
}

impl Replayer {
    pub(super) fn new(
        wiring: Wiring,
        changes: &[LinkChange],
        housing: &Housing,
        follower: Follower,
    ) -> Self {
        let arrivals = housing
            .tenancies
            .iter()
            .zip(1..)
            .map(|(one, count)| (one.stay.from, Step::Await(count)));
        let changes = changes.iter().map(|change| (change.at, Step::Change(*change)));
        let departures =
            housing.tenancies.iter().map(|one| (one.stay.until, Step::Retire(one.node)));
        let mut steps: Vec<_> = arrivals.chain(changes).chain(departures).collect();
        steps.sort_by_key(order);
        Self { wiring, steps: steps.into(), made: housing.made.clone(), follower }
    }

    fn revise(&mut self, from: Time, changes: &[LinkChange]) {
        self.steps.retain(|(at, step)| *at < from || !matches!(step, Step::Change(_)));
        self.steps.extend(changes.iter().map(|change| (change.at, Step::Change(*change))));
        self.steps.make_contiguous().sort_by_key(order);
    }

    fn is_held_up(&self) -> bool {
        matches!(self.steps.front(), Some((_, Step::Await(count))) if self.made.load(Acquire) < *count)
    }

    /// Makes a batch of the changes that are due, and returns when each was.
    pub(super) fn apply(&mut self, now: Time) -> Result<Vec<Time>, Error> {
        let mut due = Vec::new();
        while due.len() < Wiring::BATCH
            && !self.is_held_up()
            && let Some((at, step)) = self.steps.pop_front_if(|(at, _)| *at <= now)
        {
            match step {
                Step::Await(_) => {}
                Step::Change(LinkChange { from, to, quality, .. }) => {
                    let impairment = |link: LinkQuality| Impairment {
                        delay: link.delay,
                        jitter: link.jitter,
                        loss: link.loss.0,
                        bursts: link.bursts().map(|chances| Bursts { chances, sender: from }),
                    };
                    self.wiring.set(from, to, quality.map(impairment));
                    due.push(at);
                }
                Step::Retire(node) => self.wiring.retire(node)?,
            }
        }
        self.wiring.flush()?;
        Ok(due)
    }

    pub(super) fn run(
        mut self,
        clock: Clock,
        mut end: Time,
        pen: &Pen,
        gauge: &Gauge,
    ) -> Result<(), Error> {
        emud_host::be_punctual();
        let mut seen = Seen::default();
        let mut cadence = Cadence::default();
        loop {
            let now = clock.now();
            end = gauge.end(end, now);
            if now >= end {
                break;
            }
            if let Some((from, links)) = self.follower.other_links() {
                self.revise(from, links.changes_from(from));
            }
            let due = self.apply(now)?;
            if self.steps.front().is_none_or(|(at, _)| *at > now) {
                self.follower.reach(now);
            }
            let done = clock.now();
            seen.link_lags.extend(due.iter().map(|at| (*at, done - *at)));
            seen.pass_to(pen);
            if cadence.is_due(now) {
                let began = Instant::now();
                self.record_losses(pen)?;
                cadence.allow_for(began.elapsed());
            }
            let wait =
                clock.until(self.steps.front().map_or(end, |(at, _)| end.min(*at))).min(GLANCE);
            std::thread::park_timeout(if self.is_held_up() { wait.max(RETRY) } else { wait });
        }
        // A change that was never made was late by at least the rest of the run.
        let unmade =
            self.steps.iter().filter(|(at, step)| *at < end && matches!(step, Step::Change(_)));
        seen.link_lags.extend(unmade.map(|(at, _)| (*at, end - *at)));
        seen.pass_to(pen);
        self.record_losses(pen)
    }

    fn record_losses(&self, pen: &Pen) -> Result<(), Error> {
        let mut counts = MediumCounts::default();
        counts.dropped.loss = self.wiring.lost()?;
        pen.record(Record::Medium(Counter::Links, counts.into()));
        Ok(())
    }
}
