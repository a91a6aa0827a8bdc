//! The `netem` backend: the kernel carries the frames. One thread changes its links, and another
//! watches what it does.

mod limits;
mod observer;
mod replayer;

use std::sync::Arc;

use emud_host::{Hub, Interrupts, Shaping};
use emud_medium::Audit;
use emud_node::Clock;
use emud_scenario::Scenario;
use emud_world::{BitRate, NodeId, Time};

pub(crate) use self::limits::check;
pub(super) use self::limits::objection;
use self::observer::Observer;
use self::replayer::Replayer;
use super::carrier::{Carrier, Gauge, Shift};
use super::housing::Housing;
use crate::live::Lab;
use crate::plan::Plan;
use crate::realtime::journal::Pen;
use crate::status::Error;

/// A node's queue, and what it is given. `rate` is any that an event has set.
pub(super) fn shaping(scenario: &Scenario, node: NodeId, rate: Option<BitRate>) -> Shaping {
    let sending = &scenario.group_of(node).sending;
    let rate = rate.unwrap_or(sending.rate);
    let bytes_per_second = limits::bytes_per_second(rate);
    Shaping { bytes_per_second, queue: sending.queue_at(rate), overhears: scenario.overhears(node) }
}

pub(super) struct Netem {
    waiting: Option<(Replayer, Observer)>,
    running: Option<(Shift<()>, Shift<()>)>,
    gauge: Arc<Gauge>,
}

impl Netem {
    pub(super) fn new(
        hub: &mut Hub,
        plan: &Plan,
        housing: &Housing,
        lab: &Arc<Lab>,
    ) -> Result<Self, Error> {
        let wiring = hub.open_wiring(plan.scenario.seed.named("links"))?;
        let replayer =
            Replayer::new(wiring, &plan.links.changes, housing, lab.editions.follow_punctually());
        let observer = Observer::new(
            hub.open_tap()?,
            hub.open_copy_tap()?,
            Audit::new(&plan.links.changes),
            lab,
        );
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

    fn stop(&mut self, _: &Pen) -> Result<(), Error> {
        let Some((replayer, observer)) = self.running.take() else { return Ok(()) };
        replayer.finish().and(observer.finish())
    }
}
