//! Sends and counts a scenario's `traffic`, without I/O.

mod departures;
mod sighting;
mod window;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use emud_mobility::Stay;
use emud_scenario::{Flow, FlowKind, Scenario};
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

pub use self::departures::Departures;
pub use self::sighting::{DatagramId, Sighting, Step};
use self::window::ArrivalWindow;

/// The UDP port at both ends, and the TCP port of a receiver.
pub const PORT: u16 = 3684;
/// Datagrams start with this, so what is left of it tells their hops.
pub const TTL: u8 = 255;
/// The first part of its metrics' names.
pub const NAME: &str = "traffic";
/// The tag of its one-way latencies.
pub const LATENCY: &str = "traffic.latency";
/// The tag of the times from a request to its reply.
pub const ROUND_TRIP: &str = "traffic.round_trip";
/// The tag of the times that TCP transfers take.
pub const TRANSFER_TIME: &str = "traffic.tcp.time";

/// What became of one flow's datagrams, of those sent after the warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowRecord {
    /// What it consists of. A flow of TCP has no counts here.
    #[serde(default)]
    pub kind: FlowKind,
    /// The sender.
    pub from: NodeId,
    /// The receiver, unless they were broadcast.
    pub to: Option<NodeId>,
    /// The bytes of each, without headers.
    pub size: u64,
    /// How many were sent, whether or not there was a route.
    pub sent: u64,
    /// How many arrived: each once, or for a broadcast once for each receiver.
    pub delivered: u64,
    /// The links that those crossed, added up.
    pub hops: u64,
    /// The part of those counts that has not had a whole drain's time to arrive.
    #[serde(default)]
    pub recent: Delivery,
    /// When the first and the last of them arrived.
    #[serde(default)]
    pub arrivals: Option<[Time; 2]>,
    /// When it starts and stops.
    #[serde(default)]
    pub lasts: Option<[Time; 2]>,
}

/// How many of some datagrams to one receiver have arrived.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// How many were sent.
    pub sent: u64,
    /// How many of them arrived.
    pub delivered: u64,
}

/// A datagram that came from another machine, whose clock is not this one's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Arrival {
    /// The node that sent it.
    pub sender: NodeId,
    /// Its flow's place in the scenario. The first release did not store that.
    pub flow: Option<u32>,
    /// When it left, in that machine's run.
    pub sent: Time,
    /// When it came, in this machine's.
    pub arrived: Time,
}

/// What has to be done about a datagram that has arrived.
#[derive(Debug, Default, PartialEq)]
pub struct Receipt {
    /// Its latency, if it counts and was sent from this machine.
    pub latency: Option<Duration>,
    /// The time since its request was sent, if it is a reply that counts.
    pub round_trip: Option<Duration>,
    /// The datagram to send at once, with its flow, if it is a request.
    pub reply: Option<(Flow, Vec<u8>)>,
}

impl Receipt {
    /// The times that it has, each with the tag of its histogram.
    pub fn times(&self) -> impl Iterator<Item = (&'static str, Duration)> + use<> {
        let times = [(LATENCY, self.latency), (ROUND_TRIP, self.round_trip)];
        times.into_iter().filter_map(|(tag, time)| Some((tag, time?)))
    }
}

/// All the flows of datagrams of a run, as far as one machine sends and receives them.
pub struct Generator {
    flows: Vec<FlowState>,
    /// By node, whether this machine runs it.
    is_local: Vec<bool>,
    /// Those that have yet to be taken.
    remote_arrivals: Vec<Arrival>,
    sightings: Vec<Sighting>,
    /// When the next datagram of each flow is due.
    due: BinaryHeap<Reverse<(Time, u32)>>,
    /// Those that were sent within the last drain's time, each with when.
    recent: VecDeque<(Time, DatagramId)>,
    drain: Duration,
    measured: Stay,
    end: Time,
}

struct FlowState {
    flow: Flow,
    departures: Departures,
    /// How many datagrams it has sent.
    numbered: u32,
    record: FlowRecord,
    arrived: ArrivalWindow,
}

impl Generator {
    /// As it stands at time 0.
    pub fn new(scenario: &Scenario) -> Self {
        Self::of_machine(scenario, |_| true)
    }

    /// For a machine that `runs` only some of the nodes.
    pub fn of_machine(scenario: &Scenario, runs: impl Fn(NodeId) -> bool) -> Self {
        let drain = scenario.stop - scenario.measured.until;
        let mut flows = Vec::new();
        let mut due = BinaryHeap::new();
        for (index, &flow) in (0..).zip(&scenario.traffic) {
            let Flow { kind, from, to, size, .. } = flow;
            let mut departures = Departures::of(flow);
            if matches!(kind, FlowKind::Datagrams | FlowKind::Requests)
                && runs(from)
                && let Some(first) = departures.next()
            {
                due.push(Reverse((first, index)));
            }
            let record = FlowRecord {
                kind,
                from,
                to,
                size: size as u64,
                sent: 0,
                delivered: 0,
                hops: 0,
                recent: Delivery::default(),
                arrivals: None,
                lasts: Some([flow.begins, flow.stop]),
            };
            let arrived = ArrivalWindow::spanning(drain, flow.interval);
            flows.push(FlowState { flow, departures, numbered: 0, record, arrived });
        }
        Self {
            flows,
            due,
            recent: VecDeque::new(),
            drain,
            measured: scenario.measured,
            end: scenario.stop,
            is_local: scenario.all_nodes().map(|node| runs(node.id)).collect(),
            remote_arrivals: Vec::new(),
            sightings: Vec::new(),
        }
    }

    /// When the next datagram is to be sent.
    pub fn next_due(&self) -> Time {
        self.due.peek().map_or(Time::NEVER, |Reverse((due, _))| *due)
    }

    /// Sends no more, except replies.
    pub fn stop(&mut self) {
        self.due.clear();
    }

    /// Takes the next datagram, with its flow, to be sent `now`. A node that is off sends none.
    pub fn take(&mut self, now: Time, is_on: impl Fn(NodeId) -> bool) -> Option<(Flow, Vec<u8>)> {
        let Reverse((_, index)) = self.due.pop()?;
        let state = &mut self.flows[index as usize];
        if let Some(next) = state.departures.next() {
            self.due.push(Reverse((next, index)));
        }
        if is_on(state.flow.from) { self.send(now, index, None) } else { None }
    }

    /// A reply bears the time of its `request`, and counts if that does.
    fn send(&mut self, now: Time, index: u32, request: Option<Time>) -> Option<(Flow, Vec<u8>)> {
        let state = &mut self.flows[index as usize];
        let flow = state.flow;
        let id = DatagramId { flow: index, number: state.numbered };
        state.numbered = state.numbered.checked_add(1)?;
        if request.unwrap_or(now) >= self.measured.from {
            state.record.sent += 1;
            self.sightings.push(Sighting { at: now, datagram: id, step: Step::Sent });
            if flow.to.is_some_and(|to| self.is_local[to.index()]) {
                self.recent.push_back((now, id));
                while self.recent.pop_front_if(|(sent, _)| *sent + self.drain <= now).is_some() {}
            }
        }
        let mut datagram = Vec::with_capacity(flow.size);
        datagram.extend([id.flow, id.number].map(u32::to_be_bytes).as_flattened());
        datagram.extend(now.nanos().to_be_bytes());
        if let Some(request) = request {
            datagram.extend(request.nanos().to_be_bytes());
        }
        datagram.resize(flow.size, 0);
        Some((flow, datagram))
    }

    /// Notes a datagram that has crossed `hops` links.
    pub fn receive(&mut self, now: Time, node: NodeId, datagram: &[u8], hops: u8) -> Receipt {
        let mut receipt = Receipt::default();
        let Some((id, [sent, request])) = self.admit(now, node, datagram) else { return receipt };
        let FlowState { flow, record, .. } = &mut self.flows[id.flow as usize];
        let kind = flow.kind;
        if (if kind == FlowKind::Replies { request } else { sent }) >= self.measured.from {
            record.delivered += 1;
            record.hops += u64::from(hops);
            record.arrivals.get_or_insert([now; 2])[1] = now;
            if kind == FlowKind::Replies {
                receipt.round_trip = Some(now - request);
                let step = Step::Answered(request);
                self.sightings.push(Sighting { at: now, datagram: id, step });
            }
            if self.is_local[flow.from.index()] {
                receipt.latency = Some(now - sent);
                let step = Step::Arrived { sent, hops };
                self.sightings.push(Sighting { at: now, datagram: id, step });
            } else if now > Time::ZERO {
                // Whatever comes before this machine's time 0 is stamped with that.
                let arrival =
                    Arrival { sender: flow.from, flow: Some(id.flow), sent, arrived: now };
                self.remote_arrivals.push(arrival);
            }
        }
        if kind == FlowKind::Requests {
            receipt.reply = self.send(now, id.flow + 1, Some(sent));
        }
        receipt
    }

    /// A datagram's id, its time and that of any request, unless it is a duplicate. A program on the
    /// port could send anything, so only what could have been sent is admitted.
    fn admit(
        &mut self,
        now: Time,
        node: NodeId,
        datagram: &[u8],
    ) -> Option<(DatagramId, [Time; 2])> {
        let (id, times) = DatagramId::read(datagram)?;
        let mut times =
            times.as_chunks().0.iter().map(|it| Time::from_nanos(u64::from_be_bytes(*it)));
        let sent = times.next()?;
        let FlowState { flow, numbered, arrived, .. } = self.flows.get_mut(id.flow as usize)?;
        let could_be = if self.is_local[flow.from.index()] {
            id.number < *numbered && sent <= now
        } else {
            // Another machine's clock may be ahead of this one's, and its gaps short by chance.
            let expected = (sent.min(self.end) - flow.start).div_duration_f64(flow.interval);
            f64::from(id.number) <= 2.0 * expected + 100.0
        };
        let is_for_it =
            self.is_local[node.index()] && flow.to.map_or(node != flow.from, |to| to == node);
        let is_sound = could_be && is_for_it && datagram.len() == flow.size;
        let is_new = is_sound && (flow.to.is_none() || arrived.insert(id.number as usize));
        is_new.then(|| (id, [sent, times.next().unwrap_or(sent)]))
    }

    /// The datagrams that have come from other machines since the last call, and that count.
    pub fn take_remote_arrivals(&mut self) -> Vec<Arrival> {
        std::mem::take(&mut self.remote_arrivals)
    }

    /// The sending and the arrival of those that count and are this machine's, since the last call.
    #[inline]
    pub fn take_sightings(&mut self) -> impl Iterator<Item = Sighting> {
        self.sightings.drain(..)
    }

    /// The counts as they stand `now`, in the scenario's order.
    pub fn records(&self, now: Time) -> Vec<FlowRecord> {
        let mut records = Vec::from_iter(self.flows.iter().map(|state| state.record));
        for &(_, id) in self.recent.iter().filter(|(sent, _)| *sent + self.drain > now) {
            let index = id.flow as usize;
            let recent = &mut records[index].recent;
            recent.sent += 1;
            recent.delivered += u64::from(self.flows[index].arrived.contains(id.number as usize));
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_copy_of_what_was_sent_after_the_warm_up_counts() {
        let text = "{duration: 10s, warmup: 4s, drain: 2s, nodes: {a: {}, b: {}},
                     traffic: [{from: a, to: b, rate: 8kbit, size: 100B, start: 0s}]}";
        let mut generator = Generator::new(&emud_scenario::load_text("t", text, &[]).unwrap());
        let (flight, mut all) = (Duration::from_millis(7), 0);
        while let now = generator.next_due()
            && let Some((_, datagram)) = generator.take(now, |_| true)
        {
            all += 1;
            assert_eq!(
                generator.receive(now + flight, NodeId(0), &datagram, 1),
                Receipt::default()
            );
            let counted = generator.receive(now + flight, NodeId(1), &datagram, 3).latency;
            assert_eq!(counted, (now.seconds() >= 4.0).then_some(flight));
            assert_eq!(
                generator.receive(now + flight, NodeId(1), &datagram, 3),
                Receipt::default()
            );
        }
        let FlowRecord { sent, delivered, hops, .. } = generator.records(Time::NEVER)[0];
        assert_eq!((all, sent, delivered, hops), (80, 40, 40, 120));
    }

    #[test]
    fn each_request_is_answered_once_and_its_reply_counts_if_it_does() {
        let text = "{duration: 10s, warmup: 4s, drain: 2s, nodes: {a: {}, b: {}},
                     traffic: [{from: a, to: b, reply: 900B, start: 0s}]}";
        let mut generator = Generator::new(&emud_scenario::load_text("t", text, &[]).unwrap());
        let flight = Duration::from_millis(300);
        while let now = generator.next_due()
            && let Some((_, request)) = generator.take(now, |_| true)
        {
            let (back, reply) =
                generator.receive(now + flight, NodeId(1), &request, 1).reply.unwrap();
            assert_eq!((back.to, reply.len()), (Some(NodeId(0)), 900));
            assert_eq!(generator.receive(now + flight, NodeId(1), &request, 1).reply, None);
            let receipt = generator.receive(now + 3 * flight, NodeId(0), &reply, 1);
            assert_eq!(receipt.round_trip, (now.seconds() >= 4.0).then_some(3 * flight));
        }
        let counts = generator.records(Time::NEVER).into_iter().map(|it| [it.sent, it.delivered]);
        assert_eq!(Vec::from_iter(counts), [[40, 40]; 2]);
    }

    #[test]
    fn a_machine_counts_what_comes_from_one_whose_clock_is_ahead() {
        let text = "{duration: 10s, warmup: 4s, drain: 2s, nodes: {a: {}, b: {}},
                     traffic: [{from: a, to: b}]}";
        let scenario = emud_scenario::load_text("t", text, &[]).unwrap();
        let [mut here, mut there] =
            [0, 1].map(|own| Generator::of_machine(&scenario, |node| node == NodeId(own)));
        assert_eq!(there.next_due(), Time::NEVER);
        while let sent = here.next_due()
            && let Some((_, datagram)) = here.take(sent, |_| true)
        {
            let arrived = sent - Duration::from_secs(3);
            assert_eq!(there.receive(arrived, NodeId(1), &datagram, 2), Receipt::default());
            assert_eq!(
                there.take_remote_arrivals(),
                [Arrival { sender: NodeId(0), flow: Some(0), sent, arrived }]
            );
        }
        let counts = |FlowRecord { sent, delivered, hops, .. }| [sent, delivered, hops];
        assert_eq!(
            [here, there].map(|it| counts(it.records(Time::NEVER)[0])),
            [[40, 0, 0], [0, 40, 80]]
        );
    }
}
