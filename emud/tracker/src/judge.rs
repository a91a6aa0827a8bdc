//! Follows each datagram from node to node, and compares its fate with the links that there were.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use emud_core::traffic::{DatagramId, Sighting, Step};
use emud_mobility::Stay;
use emud_report::{Durations, Fates, Loss, Outage};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, NodeId, Time};

use crate::backlogs::Backlogs;
use crate::edges::Grade;
use crate::flow::FollowedFlow;
use crate::journey::Journey;
use crate::outages::Found;
use crate::topology::Topology;

/// A datagram is first judged at this age at least.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
/// With more than so many under way, the oldest is judged early.
const MOST_UNJUDGED: usize = 1 << 20;
/// So many that count as lost are remembered, in case they turn up.
const MOST_MISSING: usize = 1 << 18;
/// A datagram that a node holds for this long has waited in a queue there.
const LEAST_WAIT: Duration = Duration::from_millis(2);
const MOST_LISTED_OUTAGES: usize = 10_000;

pub(crate) struct Judge {
    scenario: Arc<Scenario>,
    pub(crate) topology: Topology,
    flows: Vec<FollowedFlow>,
    /// When each that is yet to be judged was sent, and its flow.
    unjudged: VecDeque<(Time, u32)>,
    /// The flow of each that counts as lost, oldest first.
    missing: VecDeque<u32>,
    /// The age at which a datagram is judged. By then it is overdue, on any flow.
    patience: Duration,
    backlogs: Backlogs,
    recoveries: Durations,
}

impl Judge {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        let flows =
            (0..).zip(&scenario.traffic).map(|(index, flow)| FollowedFlow::new(index, flow));
        Self {
            topology: Topology::new(&scenario),
            flows: flows.collect(),
            unjudged: VecDeque::new(),
            missing: VecDeque::new(),
            patience: LEAST_PATIENCE.max(scenario.stop - scenario.measured.until),
            backlogs: Backlogs::default(),
            recoveries: Durations::among(1),
            scenario,
        }
    }

    pub(crate) fn add_backlog(&mut self, interface: InterfaceId, stay: Stay, fates: &Fates) {
        self.backlogs.add((self.scenario.interface(interface).node, None), stay, fates.until);
    }

    /// Takes the next sighting of a datagram that has one receiver.
    pub(crate) fn follow(&mut self, Sighting { at, datagram, step }: Sighting, fates: &mut Fates) {
        self.advance(at, fates);
        let DatagramId { flow, number } = datagram;
        match step {
            Step::Sent => self.begin(at, datagram),
            Step::Queued { from, to, ttl } => {
                let risk = self.dead_end(flow, from, to).unwrap_or(Loss::Queue);
                if let Some((node, journey)) = self.offer(at, datagram, from, ttl, fates.until) {
                    journey.queue(at, (node, from), ttl, risk);
                }
            }
            Step::Transmitted { from, to, ttl } => {
                let risk = self.dead_end(flow, from, to);
                let risk = risk.unwrap_or_else(|| self.risk_on_link(from, to));
                if let Some((node, journey)) = self.offer(at, datagram, from, ttl, fates.until) {
                    journey.transmit(at, (node, from), ttl, risk);
                }
            }
            Step::Received { by, ttl } => {
                let Some(node) = self.topology.owner(by) else { return };
                let risk = self.topology.is_isolated(node).then(|| self.blame(flow));
                if let Some(journey) = self.flows[flow as usize].find(number) {
                    journey.receive(at, node, ttl, risk);
                }
            }
            Step::Arrived { sent, hops } => self.arrive(at, datagram, sent, hops),
            Step::Answered(_) => {}
        }
        self.flows[flow as usize].revise(number, &self.backlogs, fates);
    }

    fn begin(&mut self, sent: Time, DatagramId { flow, number }: DatagramId) {
        let source = self.scenario.traffic[flow as usize].from;
        let journey = Journey::new(number, sent, source, self.shortest(flow));
        self.flows[flow as usize].begin(journey);
        self.unjudged.push_back((sent, flow));
    }

    /// The node that has a datagram to send, and its journey.
    fn offer(
        &mut self,
        at: Time,
        datagram: DatagramId,
        from: InterfaceId,
        ttl: u16,
        judged_until: Time,
    ) -> Option<(NodeId, &mut Journey)> {
        let node = self.topology.owner(from)?;
        let flow = &mut self.flows[datagram.flow as usize];
        let (journey, held_since) =
            flow.find_with(datagram.number, node, |journey| journey.is_new_hop(from, ttl))?;
        if let Some(from) = held_since.filter(|since| at - *since >= LEAST_WAIT) {
            self.backlogs.add((node, Some(datagram.flow)), Stay { from, until: at }, judged_until);
        }
        Some((node, journey))
    }

    fn arrive(&mut self, at: Time, datagram: DatagramId, sent: Time, hops: u8) {
        let index = datagram.flow as usize;
        let flow = &mut self.flows[index];
        if let Some(receiver) = self.scenario.traffic[index].to
            && let Some((journey, _)) = flow.find_with(datagram.number, receiver, |_| true)
        {
            journey.arrival = Some((at, hops));
        }
        flow.outages.arrive(at, sent);
        self.patience = self.patience.max(2 * flow.outages.least_latency());
    }

    fn shortest(&mut self, flow: u32) -> Option<u32> {
        let (hops, revision) = &mut self.flows[flow as usize].shortest;
        if *revision != self.topology.revision {
            let flow = &self.scenario.traffic[flow as usize];
            *hops = self.topology.fewest_hops(flow.from, flow.to?);
            *revision = self.topology.revision;
        }
        *hops
    }

    /// Whose fault it is, if a frame is for a neighbour that its sender does not reach.
    fn dead_end(&mut self, flow: u32, from: InterfaceId, to: Option<InterfaceId>) -> Option<Loss> {
        if self.topology.grade(from, to?).is_some() {
            return None;
        }
        Some(self.blame(flow))
    }

    fn blame(&mut self, flow: u32) -> Loss {
        if self.shortest(flow).is_some() { Loss::NoRoute } else { Loss::NoPath }
    }

    /// A wire without loss drops frames only in the queue of the switch's port.
    fn risk_on_link(&self, from: InterfaceId, to: Option<InterfaceId>) -> Loss {
        let is_sound = || to.and_then(|to| self.topology.grade(from, to)) == Some(Grade::Sound);
        if self.scenario.network_of(from).medium.wired && is_sound() {
            Loss::Queue
        } else {
            Loss::Air
        }
    }

    /// Judges those that have had their time by `now`.
    #[inline]
    pub(crate) fn advance(&mut self, now: Time, fates: &mut Fates) {
        self.topology.advance(now);
        self.judge_before(now - self.patience, now, fates);
    }

    /// Ends the run at `end`. It judges all that were sent before `time`, and ends the outages that last.
    pub(crate) fn finish(&mut self, time: Time, end: Time, fates: &mut Fates) {
        self.judge_before(time, end, fates);
        for flow in 0..self.flows.len() {
            if let Some(found) = self.flows[flow].outages.finish() {
                self.add_outage(flow as u32, found, fates);
            }
        }
    }

    pub(crate) fn median_recovery(&self) -> Option<Duration> {
        self.recoveries.quantile(0.5)
    }

    fn judge_before(&mut self, time: Time, now: Time, fates: &mut Fates) {
        while let Some(&(sent, flow)) = self.unjudged.front()
            && (sent < time || self.unjudged.len() > MOST_UNJUDGED)
        {
            self.unjudged.pop_front();
            let (is_missing, found) =
                self.flows[flow as usize].judge_next(now, &self.backlogs, fates);
            if let Some(found) = found {
                self.add_outage(flow, found, fates);
            }
            if is_missing {
                self.missing.push_back(flow);
            }
            if self.missing.len() > MOST_MISSING
                && let Some(oldest) = self.missing.pop_front()
            {
                self.flows[oldest as usize].forget_oldest_missing();
            }
        }
        fates.until = fates.until.max(time);
    }

    fn add_outage(&mut self, flow: u32, (start, recovery): Found, fates: &mut Fates) {
        let judged = &mut fates.judged[flow as usize];
        judged.outages += 1;
        judged.longest_recovery = judged.longest_recovery.max(recovery);
        self.recoveries.add(recovery);
        if fates.outages.len() < MOST_LISTED_OUTAGES {
            fates.outages.push(Outage { flow, start, recovery });
        }
    }
}
