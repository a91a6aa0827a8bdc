//! Sends and counts a scenario's `traffic`, without I/O.

mod window;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use emud_mobility::Stay;
use emud_scenario::{Flow, Scenario};
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

use self::window::ArrivalWindow;

/// The UDP port at both ends.
pub const PORT: u16 = 3684;
/// Datagrams start with this, so what is left of it tells their hops.
pub const TTL: u8 = 255;
/// The first part of its metrics' names.
pub const NAME: &str = "traffic";
/// The tag of its one-way latencies.
pub const LATENCY: &str = "traffic.latency";

/// What became of one flow's datagrams, of those sent after the warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowRecord {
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
    /// When it left, in that machine's run.
    pub sent: Time,
    /// When it came, in this machine's.
    pub arrived: Time,
}

/// All the flows of a run, as far as one machine sends and receives them.
pub struct Generator {
    flows: Vec<Flow>,
    /// By node, whether this machine runs it.
    is_local: Vec<bool>,
    /// Those that have yet to be taken.
    remote_arrivals: Vec<Arrival>,
    records: Vec<FlowRecord>,
    /// By flow.
    arrived: Vec<ArrivalWindow>,
    /// The next datagram of each: when it is due, its flow and its number.
    due: BinaryHeap<Reverse<(Time, u32, u32)>>,
    /// When each was sent within the last drain's time, with its flow and its number.
    recent: VecDeque<(Time, u32, u32)>,
    drain: Duration,
    measured: Stay,
    end: Time,
}

impl Generator {
    /// As it stands at time 0.
    pub fn new(scenario: &Scenario) -> Self {
        Self::of_machine(scenario, |_| true)
    }

    /// For a machine that `runs` only some of the nodes.
    pub fn of_machine(scenario: &Scenario, runs: impl Fn(NodeId) -> bool) -> Self {
        let flows = scenario.traffic.clone();
        let record = |&Flow { from, to, size, .. }: &Flow| FlowRecord {
            from,
            to,
            size: size as u64,
            sent: 0,
            delivered: 0,
            hops: 0,
            recent: Delivery::default(),
            arrivals: None,
        };
        let drain = scenario.stop - scenario.measured.until;
        let started =
            (0..).zip(&flows).filter(|(_, flow)| flow.start < flow.stop && runs(flow.from));
        Self {
            records: flows.iter().map(record).collect(),
            arrived: flows
                .iter()
                .map(|flow| ArrivalWindow::spanning(drain, flow.interval))
                .collect(),
            due: started.map(|(index, flow)| Reverse((flow.start, index, 0))).collect(),
            recent: VecDeque::new(),
            drain,
            measured: scenario.measured,
            end: scenario.stop,
            is_local: scenario.nodes.iter().map(|node| runs(node.id)).collect(),
            remote_arrivals: Vec::new(),
            flows,
        }
    }

    /// When the next datagram is to be sent.
    pub fn next_due(&self) -> Time {
        self.due.peek().map_or(Time::NEVER, |Reverse((due, ..))| *due)
    }

    /// Sends no more.
    pub fn stop(&mut self) {
        self.due.clear();
    }

    /// Takes the next datagram, with its flow, to be sent `now`. A node that is off sends none.
    pub fn take(&mut self, now: Time, is_on: impl Fn(NodeId) -> bool) -> Option<(Flow, Vec<u8>)> {
        let Reverse((due, index, number)) = self.due.pop()?;
        let flow = self.flows[index as usize];
        let next = number.checked_add(1).filter(|_| due + flow.interval < flow.stop);
        self.due.extend(next.map(|next| Reverse((due + flow.interval, index, next))));
        if !is_on(flow.from) {
            return None;
        }
        if now >= self.measured.from {
            self.records[index as usize].sent += 1;
            if flow.to.is_some_and(|to| self.is_local[to.index()]) {
                self.recent.push_back((now, index, number));
                while self.recent.pop_front_if(|(sent, ..)| *sent + self.drain <= now).is_some() {}
            }
        }
        let mut datagram = Vec::with_capacity(flow.size);
        datagram.extend([index, number].map(u32::to_be_bytes).as_flattened());
        datagram.extend(now.nanos().to_be_bytes());
        datagram.resize(flow.size, 0);
        Some((flow, datagram))
    }

    /// Notes a datagram that has crossed `hops` links. Returns its latency, if it counts and
    /// was sent from this machine.
    pub fn receive(
        &mut self,
        now: Time,
        node: NodeId,
        datagram: &[u8],
        hops: u8,
    ) -> Option<Duration> {
        let (index, rest) = datagram.split_first_chunk()?;
        let (number, rest) = rest.split_first_chunk()?;
        let [index, number] = [index, number].map(|word| u32::from_be_bytes(*word) as usize);
        let sent = Time::from_nanos(u64::from_be_bytes(*rest.first_chunk()?));
        let flow = self.flows.get(index)?;
        let is_remote = !self.is_local[flow.from.index()];
        // A program on the port could send anything, so only what could have been sent counts.
        // Another machine's clock may be ahead of this one's.
        let latest = if is_remote { sent.min(self.end) } else { now };
        let could_be =
            flow.interval.as_nanos() * number as u128 <= (latest - flow.start).as_nanos();
        let is_for_it =
            self.is_local[node.index()] && flow.to.map_or(node != flow.from, |to| to == node);
        if !(could_be && is_for_it && datagram.len() == flow.size && sent >= self.measured.from) {
            return None;
        }
        if flow.to.is_some() && !self.arrived[index].insert(number) {
            return None;
        }
        let record = &mut self.records[index];
        record.delivered += 1;
        record.hops += u64::from(hops);
        record.arrivals.get_or_insert([now; 2])[1] = now;
        if !is_remote {
            return Some(now - sent);
        }
        // Whatever comes before this machine's time 0 is stamped with that.
        if now > Time::ZERO {
            self.remote_arrivals.push(Arrival { sender: flow.from, sent, arrived: now });
        }
        None
    }

    /// The datagrams that have come from other machines since the last call, and that count.
    pub fn take_remote_arrivals(&mut self) -> Vec<Arrival> {
        std::mem::take(&mut self.remote_arrivals)
    }

    /// The counts as they stand `now`, in the scenario's order.
    pub fn records(&self, now: Time) -> Vec<FlowRecord> {
        let mut records = self.records.clone();
        for &(_, index, number) in self.recent.iter().filter(|(sent, ..)| *sent + self.drain > now)
        {
            let recent = &mut records[index as usize].recent;
            recent.sent += 1;
            recent.delivered += u64::from(self.arrived[index as usize].contains(number as usize));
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
            assert_eq!(generator.receive(now + flight, NodeId(0), &datagram, 1), None);
            let counted = generator.receive(now + flight, NodeId(1), &datagram, 3);
            assert_eq!(counted, (now.seconds() >= 4.0).then_some(flight));
            assert_eq!(generator.receive(now + flight, NodeId(1), &datagram, 3), None);
        }
        let FlowRecord { sent, delivered, hops, .. } = generator.records(Time::NEVER)[0];
        assert_eq!((all, sent, delivered, hops), (80, 40, 40, 120));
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
            assert_eq!(there.receive(arrived, NodeId(1), &datagram, 2), None);
            assert_eq!(
                there.take_remote_arrivals(),
                [Arrival { sender: NodeId(0), sent, arrived }]
            );
        }
        let counts = |FlowRecord { sent, delivered, hops, .. }| [sent, delivered, hops];
        assert_eq!(
            [here, there].map(|it| counts(it.records(Time::NEVER)[0])),
            [[40, 0, 0], [0, 40, 80]]
        );
    }
}
