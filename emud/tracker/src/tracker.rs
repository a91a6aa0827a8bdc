//! Sums each flow's datagrams over time, and has them judged.

use std::sync::Arc;
use std::time::Duration;

use emud_core::traffic::{Sighting, Step};
use emud_medium::Change;
use emud_mobility::Stay;
use emud_report::{Durations, Fates, FlowSum};
use emud_scenario::{Flow, Scenario};
use emud_world::{InterfaceId, Time};

use crate::judge::Judge;

/// Keeps a run's [`Fates`].
pub struct Tracker {
    scenario: Arc<Scenario>,
    fates: Fates,
    /// By flow, unless the scenario asks for no tables.
    latencies: Vec<Durations>,
    round_trips: Vec<Durations>,
    /// By flow, whether its timings are out of date.
    changed: Vec<bool>,
    /// There is none if no flow needs one, or if the true links are not known.
    judge: Option<Judge>,
}

impl Tracker {
    /// At time 0. A run `is_part` of a field test if other machines have some of its nodes.
    pub fn new(scenario: &Arc<Scenario>, is_part: bool) -> Self {
        let is_left_to_the_air = scenario.nodes.iter().any(|node| scenario.is_physical(node.id));
        let knows_links = !is_part && !is_left_to_the_air;
        let followed = if scenario.has_tables { &scenario.traffic[..] } else { &[] };
        let flows = followed.len();
        let judges = knows_links && followed.iter().any(is_judged);
        Self {
            scenario: scenario.clone(),
            fates: Fates::new(flows, judges.then_some(scenario.node_count())),
            latencies: vec![Durations::among(flows); flows],
            round_trips: vec![Durations::among(flows); flows],
            changed: vec![false; flows],
            judge: judges.then(|| Judge::new(scenario.clone())),
        }
    }

    /// Takes in the nodes that the scenario has gained, before any change or sighting of theirs.
    pub fn admit(&mut self) {
        if let Some(judge) = &mut self.judge {
            self.fates.admit(self.scenario.node_count());
            judge.topology.admit(&self.scenario);
        }
    }

    /// Takes the next changes of links, before any sighting that comes after them.
    pub fn schedule(&mut self, changes: &[Change]) {
        if let Some(judge) = &mut self.judge {
            judge.topology.schedule(changes);
        }
    }

    /// Says when an interface's queue was full, on a backend that has no [`Step::Queued`].
    pub fn add_backlog(&mut self, interface: InterfaceId, stay: Stay) {
        if let Some(judge) = &mut self.judge {
            judge.add_backlog(interface, stay, &self.fates);
        }
    }

    /// Takes the next sighting, in order of time.
    pub fn follow(&mut self, sighting: Sighting) {
        let index = sighting.datagram.flow as usize;
        // A program may send anything to the port.
        let followed = &self.scenario.traffic[..self.latencies.len()];
        let Some(flow) = followed.get(index).filter(|it| !it.kind.is_tcp()) else { return };
        let add = if flow.to.is_some() { Fates::add } else { Fates::add_to_flow };
        match sighting.step {
            Step::Sent => add(&mut self.fates, sighting.at, index, FlowSum::Sent, 1),
            Step::Arrived { sent, .. } => {
                let latency = sighting.at - sent;
                add(&mut self.fates, sent, index, FlowSum::Delivered, 1);
                add(&mut self.fates, sent, index, FlowSum::Latency, latency.as_nanos() as u64);
                self.latencies[index].add(latency);
                self.changed[index] = true;
            }
            Step::Answered(request) => {
                // Replies are the flow after their requests.
                self.round_trips[index - 1].add(sighting.at - request);
                self.changed[index - 1] = true;
            }
            Step::Queued { .. } | Step::Transmitted { .. } | Step::Received { .. } => {}
        }
        if let Some(judge) = self.judge.as_mut().filter(|_| is_judged(flow)) {
            judge.follow(sighting, &mut self.fates);
        }
    }

    /// Counts bytes of a TCP flow that have just been acknowledged.
    pub fn add_transferred(&mut self, at: Time, flow: usize, bytes: u64) {
        self.fates.add_to_flow(at, flow, FlowSum::Delivered, bytes);
    }

    /// Takes how long one of its transfers has taken.
    pub fn add_transfer_time(&mut self, flow: usize, time: Duration) {
        if let Some(times) = self.latencies.get_mut(flow) {
            times.add(time);
            self.changed[flow] = true;
        }
    }

    /// Says that every sighting before `time` has come.
    pub fn advance(&mut self, time: Time) {
        match &mut self.judge {
            Some(judge) => judge.advance(time, &mut self.fates),
            None => self.fates.until = time - self.drain(),
        }
    }

    /// Ends the run. One that has not come to its end has had no drain, so its last datagrams are left out.
    pub fn finish(&mut self, end: Time, is_complete: bool) {
        let until = if is_complete { Time::NEVER } else { end - self.drain() };
        if let Some(judge) = &mut self.judge {
            judge.finish(until, end, &mut self.fates);
        }
        self.fates.until = until.min(end);
    }

    fn drain(&self) -> Duration {
        self.scenario.stop - self.scenario.measured.until
    }

    /// As far as they are known.
    pub fn fates(&mut self) -> &Fates {
        for (flow, has_changed) in self.changed.iter_mut().enumerate() {
            if std::mem::take(has_changed) {
                self.fates.timings[flow] = self.latencies[flow].timing();
                self.fates.round_trips[flow] = self.round_trips[flow].timing();
            }
        }
        self.fates.median_recovery = self.judge.as_ref().and_then(Judge::median_recovery);
        &self.fates
    }
}

fn is_judged(flow: &Flow) -> bool {
    flow.to.is_some() && !flow.kind.is_tcp()
}
