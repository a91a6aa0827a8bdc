//! When transfers begin, and when unlimited ones stop.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Duration;

use emud_core::traffic::Departures;
use emud_scenario::{FlowKind, Scenario};
use emud_world::Time;

/// How long an unlimited transfer waits before it connects again.
const RETRY: Duration = Duration::from_secs(1);

/// Flows go by their places in the scenario.
pub(super) struct Schedule {
    departures: BTreeMap<usize, Departures>,
    /// Those of the unlimited flows.
    stops: BTreeMap<usize, Time>,
    due: BinaryHeap<Reverse<(Time, usize)>>,
}

impl Schedule {
    pub(super) fn new(scenario: &Scenario, flows: &[usize]) -> Self {
        let mut schedule =
            Self { departures: BTreeMap::new(), stops: BTreeMap::new(), due: BinaryHeap::new() };
        for &index in flows {
            let flow = scenario.traffic[index];
            if flow.kind == FlowKind::Transfers(None) {
                schedule.stops.insert(index, flow.stop);
            }
            schedule.departures.insert(index, Departures::of(flow));
            schedule.plan_next(index);
        }
        schedule
    }

    fn plan_next(&mut self, flow: usize) {
        if let Some(next) = self.departures.get_mut(&flow).and_then(Iterator::next) {
            self.due.push(Reverse((next, flow)));
        }
    }

    pub(super) fn next_due(&self) -> Time {
        self.due.peek().map_or(Time::NEVER, |Reverse((due, _))| *due)
    }

    /// The next that is due by `now`: when, and of which flow.
    pub(super) fn pop(&mut self, now: Time) -> Option<(Time, usize)> {
        let Reverse((due, flow)) = *self.due.peek().filter(|Reverse((due, _))| *due <= now)?;
        self.due.pop();
        self.plan_next(flow);
        Some((due, flow))
    }

    /// Has a flow that is without a connection try again, if it is unlimited and has time left.
    pub(super) fn retry(&mut self, flow: usize, now: Time) {
        if let Some(stop) = self.stop_of(flow).filter(|stop| now < *stop) {
            // One that is due at its stop only marks how long the flow has lasted.
            self.due.push(Reverse((stop.min(now + RETRY), flow)));
        }
    }

    pub(super) fn stop_of(&self, flow: usize) -> Option<Time> {
        self.stops.get(&flow).copied()
    }

    /// No more begin, and the unlimited ones end.
    pub(super) fn stop(&mut self, now: Time) {
        self.due.clear();
        for stop in self.stops.values_mut() {
            *stop = now.min(*stop);
        }
    }
}
