//! What both kinds of access act on: the radios with their links, and the frames in flight.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use emud_scenario::{Access, Interface, Scenario, Sending};
use emud_world::{BitRate, InterfaceId, NetworkId, Seed};

use crate::LinkChange;
use crate::counts::Counters;
use crate::event_queue::EventQueue;
use crate::link::Link;

pub(crate) struct Radio {
    pub(crate) rate: BitRate,
    /// Whether that is only the lowest of those that it chooses from.
    pub(crate) adapts: bool,
    pub(crate) queue_limit: usize,
    /// To those who hear it, in order of receiver.
    pub(crate) links: Vec<Link>,
    /// By receiver, the rates of those that have their own.
    pub(crate) link_rates: BTreeMap<InterfaceId, BitRate>,
    /// The length of its queues, if the scenario says.
    written_queue: Option<u32>,
    pub(crate) network: NetworkId,
    pub(crate) is_wired: bool,
    pub(crate) access: Access,
    overhears: bool,
    is_down: bool,
    pub(crate) overflowed: u64,
    pub(crate) airtime: Duration,
}

impl Radio {
    /// The rate of a frame with this addressee, if links decide it: that of its own link, or for a
    /// group's frame the slowest, which every neighbour can take.
    #[inline]
    pub(crate) fn link_rate(&self, addressee: Option<InterfaceId>) -> Option<BitRate> {
        if self.link_rates.is_empty() {
            return None;
        }
        match addressee {
            Some(receiver) => self.link_rates.get(&receiver).copied(),
            None => group_rate(self.rate, self.links.len(), self.link_rates.values().copied()),
        }
    }

    /// The queue in which a frame with this addressee waits, with its rate and how many it holds.
    #[inline]
    pub(crate) fn queue_for(&self, addressee: Option<InterfaceId>) -> (Lane, BitRate, usize) {
        let Some(rate) = self.link_rate(addressee) else {
            return (Lane::Own, self.rate, self.queue_limit);
        };
        let frames = self.written_queue.unwrap_or(Sending::usual_queue(rate));
        (Lane::Link(addressee), rate, frames as usize)
    }
}

/// Which of a sender's queues a frame waits in, unless it shares a channel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    Own,
    /// That of a link with a rate, or without an addressee that of group frames beside such links.
    Link(Option<InterfaceId>),
}

/// The rate of a sender's group frames, if any of its `links` that are up have `rates` of their own.
pub fn group_rate(
    own: BitRate,
    links: usize,
    rates: impl ExactSizeIterator<Item = BitRate>,
) -> Option<BitRate> {
    let has_others = rates.len() < links;
    let slowest = rates.map(|rate| rate.0).min()?;
    Some(BitRate(if has_others { slowest.min(own.0) } else { slowest }))
}

pub(crate) struct Radios<F> {
    seed: Seed,
    /// By interface.
    pub(crate) all: Vec<Radio>,
    /// Frames with their receivers, by when they arrive.
    pub(crate) in_flight: EventQueue<(InterfaceId, F)>,
    pub(crate) counters: Counters,
    /// Whether any takes unicast frames that are meant for others.
    any_overhears: bool,
}

impl<F> Radios<F> {
    /// With no interface yet.
    pub(crate) fn new(scenario: &Scenario) -> Self {
        Self {
            seed: scenario.seed.named("links"),
            all: Vec::new(),
            in_flight: EventQueue::default(),
            counters: Counters::default(),
            any_overhears: false,
        }
    }

    /// Adds the next interface, with no link up.
    pub(crate) fn admit(&mut self, scenario: &Scenario, interface: &Interface) {
        let Interface { id, network, sending, .. } = interface;
        self.any_overhears |= scenario.overhears(*id);
        self.all.push(Radio {
            rate: sending.rate,
            adapts: sending.adapts,
            queue_limit: sending.queue_at(sending.rate) as usize,
            links: Vec::new(),
            link_rates: BTreeMap::new(),
            written_queue: sending.queue,
            network: *network,
            is_wired: scenario.network_of(*id).medium.wired,
            access: scenario.network_of(*id).medium.access,
            overhears: scenario.overhears(*id),
            is_down: false,
            overflowed: 0,
            airtime: Duration::ZERO,
        });
    }

    /// The places of those of a sender's links that may take a frame with this addressee.
    #[inline]
    pub(crate) fn links_towards(
        &self,
        sender: InterfaceId,
        addressee: Option<InterfaceId>,
    ) -> Range<usize> {
        let links = &self.all[sender.index()].links;
        let Some(addressee) = addressee.filter(|_| !self.any_overhears) else {
            return 0..links.len();
        };
        let place = links.partition_point(|link| link.receiver < addressee);
        place..links.len().min(place + 1)
    }

    /// Changes a link, and returns the power that was arriving over it if it was up before.
    pub(crate) fn apply(
        &mut self,
        LinkChange { at, from, to, quality }: LinkChange,
    ) -> Option<f32> {
        let Radio { overhears: overheard, is_down, .. } = self.all[to.index()];
        let Radio { links, link_rates, .. } = &mut self.all[from.index()];
        match quality.and_then(|quality| quality.rate) {
            Some(rate) => link_rates.insert(to, rate),
            None => link_rates.remove(&to),
        };
        let place = links.partition_point(|link| link.receiver < to);
        let mut old = links.get_mut(place).filter(|link| link.receiver == to);
        let arriving = old.as_ref().map(|link| link.arriving);
        if old.as_mut().zip(quality).is_some_and(|(link, quality)| link.retune(quality)) {
            return arriving;
        }
        let old = old.as_deref();
        let seed = self.seed.numbered(from.0.into()).numbered(to.0.into()).numbered(at.nanos());
        let new = quality.map(|quality| Link::new(to, overheard, quality, seed, old));
        let new = new.map(|mut link| {
            link.is_receiver_down = is_down;
            link
        });
        let was_up = old.is_some();
        match new {
            Some(new) if was_up => links[place] = new,
            Some(new) => links.insert(place, new),
            None if was_up => drop(links.remove(place)),
            None => {}
        }
        arriving
    }

    pub(crate) fn set_down(&mut self, interface: InterfaceId, is_down: bool) {
        let Some(radio) = self.all.get_mut(interface.index()) else { return };
        radio.is_down = is_down;
        let links = self.all.iter_mut().flat_map(|radio| &mut radio.links);
        for link in links.filter(|link| link.receiver == interface) {
            link.is_receiver_down = is_down;
        }
    }

    /// Counts a frame that found its sender's queue full.
    pub(crate) fn overflow(&mut self, sender: InterfaceId) {
        self.counters.totals.overflowed += 1;
        self.all[sender.index()].overflowed += 1;
    }
}
