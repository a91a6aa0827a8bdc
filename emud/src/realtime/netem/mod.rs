//! The `netem` backend: the kernel carries the frames. One thread changes its links, and another
//! watches what it does.

mod limits;
mod observer;

use std::collections::VecDeque;
use std::sync::Arc;

use emud_host::{Hub, Impairment, Interrupts, Shaping, Wiring};
use emud_medium::{Audit, LinkChange, LinkQuality};
use emud_node::Clock;
use emud_report::{Dropped, Evidence, MediumCounts};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

pub(crate) use self::limits::check;
pub(super) use self::limits::objection;
use self::observer::{Observed, Observer};
use super::carrier::{Carrier, Gauge, Shift, undeliver};
use super::seen::Seen;
use crate::plan::Plan;
use crate::realtime::journal::Pen;
use crate::status::Error;

/// A node's queue, and what it is given.
pub(super) fn shaping(scenario: &Scenario, node: NodeId) -> Shaping {
    let sending = &scenario.group_of(node).sending;
    let bytes_per_second = limits::bytes_per_second(sending.rate);
    Shaping { bytes_per_second, queue: sending.queue, overhears: scenario.overhears(node) }
}

pub(super) struct Netem {
    waiting: Option<(Replayer, Observer)>,
    /// The first gives the number of copies that the links lost.
    running: Option<(Shift<u64>, Shift<Observed>)>,
    gauge: Arc<Gauge>,
}

impl Netem {
    pub(super) fn new(hub: &mut Hub, plan: &Plan) -> Result<Self, Error> {
        let wiring = hub.open_wiring(plan.scenario.seed.named("links"))?;
        let replayer = Replayer { wiring, changes: plan.links.changes.iter().copied().collect() };
        let observer =
            Observer::new(hub.open_tap()?, hub.open_copy_tap()?, Audit::new(&plan.links.changes));
        Ok(Self { waiting: Some((replayer, observer)), running: None, gauge: Arc::default() })
    }
}

impl Carrier for Netem {
    fn prepare(&mut self, interrupts: &Interrupts) -> Result<bool, Error> {
        while let Some((replayer, _)) = &mut self.waiting
            && !replayer.apply(Time::ZERO)?.is_empty()
        {
            if interrupts.take() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn start(&mut self, clock: Clock, end: Time, pen: Pen) -> Result<(), Error> {
        let Some((replayer, observer)) = self.waiting.take() else { return Ok(()) };
        let second_pen = pen.clone();
        self.running = Some((
            Shift::start("emud-links", &self.gauge, move |gauge| {
                replayer.run(clock, end, &pen, gauge)
            })?,
            Shift::start("emud-observer", &self.gauge, move |gauge| {
                observer.run(clock, end, &second_pen, gauge)
            })?,
        ));
        Ok(())
    }

    fn gauge(&self) -> &Gauge {
        &self.gauge
    }

    fn stop(&mut self, hub: &mut Hub, evidence: &mut Evidence) -> Result<(), Error> {
        let Some((replayer, observer)) = self.running.take() else { return Ok(()) };
        let (lost, observed) = (replayer.finish(), observer.finish()?);
        // If the hub is gone, the run has broken already.
        let drops = hub.drops().unwrap_or_default();
        let dropped = Dropped {
            loss: lost.as_ref().copied().unwrap_or(0),
            queue: drops.overflowed,
            collision: 0,
            host: drops.inbound,
        };
        let Observed { sent, delivered, unseen } = observed;
        let mut counts =
            MediumCounts { frames_sent: sent + unseen, frames_delivered: delivered, dropped };
        undeliver(&mut counts, drops.outbound);
        evidence.medium += counts;
        if unseen > 0 {
            evidence.doubts.push(format!("{unseen} frames were carried too fast to be captured"));
        }
        for node in drops.unshaped {
            let name = &evidence.nodes[node.index()].name;
            evidence.warnings.push(format!(
                "{name} lost the netem queue on its wlan0, and its `rate` and `queue` with it; a \
                 program that sets its own needs `backend: userspace`"
            ));
        }
        lost.map(drop)
    }
}

struct Replayer {
    wiring: Wiring,
    changes: VecDeque<LinkChange>,
}

impl Replayer {
    /// Makes a batch of the changes that are due, and returns when each was.
    fn apply(&mut self, now: Time) -> Result<Vec<Time>, Error> {
        let mut due = Vec::new();
        while due.len() < Wiring::BATCH
            && let Some(LinkChange { at, from, to, quality }) =
                self.changes.pop_front_if(|change| change.at <= now)
        {
            let impairment =
                |LinkQuality { delay, jitter, loss }| Impairment { delay, jitter, loss: loss.0 };
            self.wiring.set(from, to, quality.map(impairment));
            due.push(at);
        }
        self.wiring.flush()?;
        Ok(due)
    }

    fn run(mut self, clock: Clock, mut end: Time, pen: &Pen, gauge: &Gauge) -> Result<u64, Error> {
        emud_host::be_punctual();
        let mut seen = Seen::default();
        loop {
            let now = clock.now();
            end = gauge.end(end, now);
            if now >= end {
                break;
            }
            let due = self.apply(now)?;
            let done = clock.now();
            seen.link_lags.extend(due.iter().map(|at| (*at, done - *at)));
            seen.pass_to(pen);
            let next = self.changes.front().map_or(end, |change| change.at.min(end));
            std::thread::park_timeout(clock.until(next));
        }
        // A change that was never made was late by at least the rest of the run.
        let unmade = self.changes.iter().take_while(|change| change.at < end);
        seen.link_lags.extend(unmade.map(|change| (change.at, end - change.at)));
        seen.pass_to(pen);
        Ok(self.wiring.lost()?)
    }
}
