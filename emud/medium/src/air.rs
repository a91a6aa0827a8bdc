//! Takes frames in and hands copies out, in order of time with the planned changes of links.

use std::collections::VecDeque;
use std::time::Duration;

use emud_scenario::{Access, Scenario};
use emud_world::{NodeId, Time};

use crate::ether::Ether;
use crate::queues::Queues;
use crate::shared::Shared;
use crate::{Airborne, Counts, Frame, Happening, LinkChange, LinkCounts, LinkPlan, RateChange};

/// Where frames wait for their turn.
enum Waiting<F> {
    Links(Queues<F>),
    Shared(Box<Shared<F>>),
}

/// The frames that are queued or in flight.
pub struct Air<F = Frame> {
    ether: Ether<F>,
    waiting: Waiting<F>,
    changes: VecDeque<LinkChange>,
    rates: VecDeque<RateChange>,
    /// No link of the run is ever quicker than this.
    least_delay: Duration,
}

impl<F: Airborne> Air<F> {
    /// The air as it is at time 0, which will follow `plan`.
    pub fn new(scenario: &Scenario, plan: &LinkPlan) -> Self {
        let mut air = Self {
            ether: Ether::new(scenario),
            waiting: match scenario.medium.access {
                Access::Links => Waiting::Links(Queues::new(scenario.nodes.len())),
                Access::Shared => Waiting::Shared(Box::new(Shared::new(scenario))),
            },
            changes: VecDeque::new(),
            rates: VecDeque::new(),
            least_delay: Duration::MAX,
        };
        air.revise(Time::ZERO, plan);
        while air.poll(Time::ZERO).is_some() {}
        air
    }

    /// Follows `plan` from a time on, which it has not been polled up to, in place of the old one.
    pub fn revise(&mut self, from: Time, plan: &LinkPlan) {
        let changes = plan.changes_from(from);
        self.changes.truncate(self.changes.partition_point(|change| change.at < from));
        self.changes.extend(changes);
        self.rates.truncate(self.rates.partition_point(|change| change.at < from));
        self.rates.extend(plan.rates.iter().skip_while(|change| change.at < from));
        let qualities = changes.iter().filter_map(|change| change.quality);
        let delays = qualities.map(|quality| quality.delay.saturating_sub(quality.jitter));
        self.least_delay = delays.fold(self.least_delay, Duration::min);
    }

    /// Has it count for each link from now on.
    pub fn keep_ledger(&mut self) {
        self.ether.tally.ledger.get_or_insert_default();
    }

    /// What has become of one node's copies to another, since [`Self::keep_ledger`].
    pub fn link_counts(&self, from: NodeId, to: NodeId) -> LinkCounts {
        let counts = self.ether.tally.ledger.as_ref().and_then(|ledger| ledger.get(&(from, to)));
        let overflowed = self.ether.radios[from.index()].overflowed;
        LinkCounts { overflowed, ..counts.copied().unwrap_or_default() }
    }

    /// How long each node's finished transmissions took, ACKs and the like included, in order of id.
    pub fn airtimes(&self) -> Vec<Duration> {
        self.ether.radios.iter().map(|radio| radio.airtime).collect()
    }

    /// Puts a frame in its sender's queue, which it joined at `time`.
    ///
    /// That may lie before what has been polled. What has happened since is not undone.
    pub fn send(&mut self, time: Time, sender: NodeId, frame: F) {
        while let Some(change) = self.rates.pop_front_if(|change| change.at <= time) {
            let radio = &mut self.ether.radios[change.node.index()];
            radio.rate = change.rate;
            radio.queue_limit = change.queue as usize;
        }
        if sender.index() < self.ether.radios.len() {
            match &mut self.waiting {
                Waiting::Links(queues) => queues.send(&mut self.ether, time, sender, frame),
                Waiting::Shared(shared) => shared.send(&mut self.ether, time, sender, frame),
            }
        }
    }

    /// While a node's interface is down, it gets no copies and acknowledges nothing.
    pub fn set_down(&mut self, node: NodeId, is_down: bool) {
        self.ether.set_down(node, is_down);
    }

    /// The nodes that a sender has links to at present.
    pub fn hearers(&self, sender: NodeId) -> impl Iterator<Item = NodeId> {
        self.ether.radios[sender.index()].links.iter().map(|link| link.hearer)
    }

    /// When a link next changes.
    pub fn next_change(&self) -> Time {
        self.changes.front().map_or(Time::NEVER, |change| change.at)
    }

    /// No copy of the frames that have been given so far is due before this.
    ///
    /// Only arrivals can be seen from outside, so a real-time backend may sleep until then.
    pub fn next_arrival(&self) -> Time {
        let sent = match &self.waiting {
            Waiting::Links(queues) => queues.next(),
            // A link that goes down can free the channel for a frame that is held back.
            Waiting::Shared(shared) if shared.next() < Time::NEVER => {
                shared.next().min(self.next_change())
            }
            Waiting::Shared(_) => Time::NEVER,
        };
        self.ether.in_flight.next().min(sent + self.least_delay)
    }

    /// The earliest thing that is due by `now`, with its modelled time.
    pub fn poll(&mut self, now: Time) -> Option<(Time, Happening<F>)> {
        loop {
            let (change, arrival) = (self.next_change(), self.ether.in_flight.next());
            let due = change.min(arrival).min(self.next_step());
            if due > now || due == Time::NEVER {
                return None;
            } else if change == due {
                let change = self.changes.pop_front()?;
                self.apply(change);
                return Some((due, Happening::LinkChanged));
            } else if arrival == due {
                let (hearer, frame) = self.ether.in_flight.pop()?;
                self.ether.tally.counts.arrived += 1;
                return Some((due, Happening::Arrived(hearer, frame)));
            }
            let sent = match &mut self.waiting {
                Waiting::Links(queues) => queues.step(&mut self.ether),
                Waiting::Shared(shared) => shared.step(&mut self.ether),
            };
            if let Some((sender, frame)) = sent {
                return Some((due, Happening::Sent(sender, frame)));
            }
        }
    }

    /// What has happened so far.
    pub fn counts(&self) -> Counts {
        self.ether.tally.counts
    }

    fn next_step(&self) -> Time {
        match &self.waiting {
            Waiting::Links(queues) => queues.next(),
            Waiting::Shared(shared) => shared.next(),
        }
    }

    fn apply(&mut self, change: LinkChange) {
        let was_up = self.ether.apply(change);
        if let Waiting::Shared(shared) = &mut self.waiting {
            shared.relink(change, was_up);
        }
    }
}
