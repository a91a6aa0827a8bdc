//! What happens to a frame under `access: links`.
//!
//! A frame waits in its sender's queue and takes its airtime. The links that are up at the moment
//! it has been sent decide who gets a copy. Each copy then meets its link's loss and delay, and
//! arrives even if the link goes down meanwhile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use emud_scenario::Scenario;
use emud_world::{BitRate, NodeId, Seed, Stream, Time};
use rand::RngExt;

use crate::agenda::Agenda;
use crate::{LinkChange, LinkQuality};

/// An Ethernet frame, shared by its copies.
pub type Frame = Arc<[u8]>;

/// All that the air has to know of a frame. A simulator need not spell its headers out.
pub trait Airborne: Clone {
    /// Its bytes, with all its headers.
    fn size(&self) -> usize;

    /// The node that it is for. One that is for no node, such as a group's, goes to everyone.
    fn addressee(&self) -> Option<NodeId>;
}

impl Airborne for Frame {
    fn size(&self) -> usize {
        self.len()
    }

    fn addressee(&self) -> Option<NodeId> {
        self.first_chunk().copied().and_then(NodeId::from_mac)
    }
}

/// Something that has come due.
#[derive(Debug, Clone, PartialEq)]
pub enum Happening<F = Frame> {
    /// A link has changed.
    LinkChanged,
    /// A node has finished sending a frame.
    Sent(NodeId, F),
    /// A copy is to be handed to a node.
    Arrived(NodeId, F),
}

/// What the model has done so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Transmissions.
    pub sent: u64,
    /// Copies that have arrived.
    pub arrived: u64,
    /// Copies that their links lost.
    pub lost: u64,
    /// Frames that found their sender's queue full.
    pub overflowed: u64,
}

/// It is read for every copy, so it is kept small.
struct Link {
    hearer: NodeId,
    /// Whether the hearer takes unicast frames that are meant for others.
    overheard: bool,
    delay_nanos: u64,
    /// Only a link with loss or jitter has it.
    chance: Option<Box<(LinkQuality, Stream)>>,
}

impl Link {
    /// When a copy that has been sent `now` arrives, unless it is lost.
    fn carry(&mut self, now: Time) -> Option<Time> {
        let Some((LinkQuality { delay, jitter, loss }, random)) = self.chance.as_deref_mut() else {
            return Some(Time::from_nanos(now.nanos().saturating_add(self.delay_nanos)));
        };
        (!random.random_bool(loss.0)).then(|| {
            now + (*delay + jitter.mul_f64(2.0 * random.random::<f64>())).saturating_sub(*jitter)
        })
    }
}

struct Radio {
    rate: BitRate,
    queue_limit: usize,
    /// In order of hearer.
    links: Vec<Link>,
    /// When the last frame in the queue will have been sent, and when each before it.
    idle: Time,
    ahead: VecDeque<Time>,
    overhears: bool,
}

/// The frames that are queued or in flight.
pub struct Air<F = Frame> {
    seed: Seed,
    radios: Vec<Radio>,
    changes: VecDeque<LinkChange>,
    /// Frames with their senders, by when they will have been sent.
    queued: Agenda<(NodeId, F)>,
    /// Copies with their receivers, by when they arrive.
    in_flight: Agenda<(NodeId, F)>,
    /// No link of the run is ever quicker than this.
    least_delay: Duration,
    counts: Counts,
}

impl<F: Airborne> Air<F> {
    /// The air as it is at time 0, which will follow `changes`.
    pub fn new(scenario: &Scenario, changes: Vec<LinkChange>) -> Self {
        let radio = |node: &emud_scenario::Node| Radio {
            rate: scenario.group_of(node.id).sending.rate,
            queue_limit: scenario.group_of(node.id).sending.queue as usize,
            links: Vec::new(),
            idle: Time::ZERO,
            ahead: VecDeque::new(),
            overhears: scenario.overhears(node.id),
        };
        let qualities = changes.iter().filter_map(|change| change.quality);
        let delays = qualities.map(|quality| quality.delay.saturating_sub(quality.jitter));
        let mut air = Self {
            seed: scenario.seed.named("links"),
            radios: scenario.nodes.iter().map(radio).collect(),
            least_delay: delays.min().unwrap_or_default(),
            changes: changes.into(),
            queued: Agenda::default(),
            in_flight: Agenda::default(),
            counts: Counts::default(),
        };
        while air.poll(Time::ZERO).is_some() {}
        air
    }

    /// Puts a frame in its sender's queue, which it joined at `time`.
    pub fn send(&mut self, time: Time, sender: NodeId, frame: F) {
        let Some(Radio { idle, ahead, queue_limit, rate, .. }) =
            self.radios.get_mut(sender.index())
        else {
            return;
        };
        while ahead.pop_front_if(|sent| *sent <= time).is_some() {}
        if *idle > time {
            if ahead.len() + 1 >= *queue_limit {
                self.counts.overflowed += 1;
                return;
            }
            ahead.push_back(*idle);
        }
        *idle = time.max(*idle) + rate.airtime(frame.size());
        self.queued.push(*idle, (sender, frame));
    }

    /// The nodes that a sender has links to at present.
    pub fn hearers(&self, sender: NodeId) -> impl Iterator<Item = NodeId> {
        self.radios[sender.index()].links.iter().map(|link| link.hearer)
    }

    /// When a link next changes.
    pub fn next_change(&self) -> Time {
        self.changes.front().map_or(Time::NEVER, |change| change.at)
    }

    /// No copy of the frames that have been given so far is due before this.
    ///
    /// Only arrivals can be seen from outside, so a real-time backend may sleep until then.
    pub fn next_arrival(&self) -> Time {
        self.in_flight.next().min(self.queued.next() + self.least_delay)
    }

    /// The earliest thing that is due by `now`, with its modelled time.
    pub fn poll(&mut self, now: Time) -> Option<(Time, Happening<F>)> {
        let due = self.next_change().min(self.queued.next()).min(self.in_flight.next());
        if due > now {
            None
        } else if let Some(change) = self.changes.pop_front_if(|change| change.at == due) {
            self.apply(change);
            Some((due, Happening::LinkChanged))
        } else if self.in_flight.next() == due {
            let (hearer, frame) = self.in_flight.pop()?;
            self.counts.arrived += 1;
            Some((due, Happening::Arrived(hearer, frame)))
        } else {
            let (sender, frame) = self.queued.pop()?;
            self.spread(due, sender, &frame);
            Some((due, Happening::Sent(sender, frame)))
        }
    }

    /// What has happened so far.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    fn apply(&mut self, LinkChange { at, from, to, quality }: LinkChange) {
        let overheard = self.radios[to.index()].overhears;
        let links = &mut self.radios[from.index()].links;
        let place = links.partition_point(|link| link.hearer < to);
        let old = links.get(place).is_some_and(|link| link.hearer == to);
        let seed = self.seed.numbered(from.0.into()).numbered(to.0.into()).numbered(at.nanos());
        let link = |quality: LinkQuality| {
            let is_certain = quality.loss.0 == 0.0 && quality.jitter.is_zero();
            let chance = (!is_certain).then(|| Box::new((quality, seed.stream())));
            Link { hearer: to, overheard, delay_nanos: quality.delay.as_nanos() as u64, chance }
        };
        links.splice(place..place + usize::from(old), quality.map(link));
    }

    fn spread(&mut self, now: Time, sender: NodeId, frame: &F) {
        self.counts.sent += 1;
        let addressee = frame.addressee();
        for link in &mut self.radios[sender.index()].links {
            if link.overheard || addressee.is_none_or(|addressee| addressee == link.hearer) {
                match link.carry(now) {
                    Some(arrival) => self.in_flight.push(arrival, (link.hearer, frame.clone())),
                    None => self.counts.lost += 1,
                }
            }
        }
    }
}
