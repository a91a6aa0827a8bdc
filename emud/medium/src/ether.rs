//! What both kinds of access act on: the radios with their links, and the copies in flight.

use std::time::Duration;

use emud_scenario::{Node, Scenario};
use emud_world::{BitRate, NodeId, Seed};

use crate::LinkChange;
use crate::agenda::Agenda;
use crate::counts::Tally;
use crate::link::Link;

pub(crate) struct Radio {
    pub(crate) rate: BitRate,
    pub(crate) queue_limit: usize,
    /// To those who hear it, in order of hearer.
    pub(crate) links: Vec<Link>,
    overhears: bool,
    is_down: bool,
    pub(crate) overflowed: u64,
    pub(crate) airtime: Duration,
}

pub(crate) struct Ether<F> {
    seed: Seed,
    pub(crate) radios: Vec<Radio>,
    /// Copies with their receivers, by when they arrive.
    pub(crate) in_flight: Agenda<(NodeId, F)>,
    pub(crate) tally: Tally,
}

impl<F> Ether<F> {
    /// With no link up yet.
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let radio = |node: &Node| {
            let sending = &scenario.group_of(node.id).sending;
            Radio {
                rate: sending.rate,
                queue_limit: sending.queue_at(sending.rate) as usize,
                links: Vec::new(),
                overhears: scenario.overhears(node.id),
                is_down: false,
                overflowed: 0,
                airtime: Duration::ZERO,
            }
        };
        Self {
            seed: scenario.seed.named("links"),
            radios: scenario.nodes.iter().map(radio).collect(),
            in_flight: Agenda::default(),
            tally: Tally::default(),
        }
    }

    /// Changes a link, and returns whether it was up before.
    pub(crate) fn apply(&mut self, LinkChange { at, from, to, quality }: LinkChange) -> bool {
        let Radio { overhears: overheard, is_down, .. } = self.radios[to.index()];
        let links = &mut self.radios[from.index()].links;
        let place = links.partition_point(|link| link.hearer < to);
        let old = links.get(place).filter(|link| link.hearer == to);
        let seed = self.seed.numbered(from.0.into()).numbered(to.0.into()).numbered(at.nanos());
        let new = quality.map(|quality| Link::new(to, overheard, quality, seed, old));
        let new = new.map(|mut link| {
            link.is_unheard = is_down;
            link
        });
        let was_up = old.is_some();
        match new {
            Some(new) if was_up => links[place] = new,
            Some(new) => links.insert(place, new),
            None if was_up => drop(links.remove(place)),
            None => {}
        }
        was_up
    }

    pub(crate) fn set_down(&mut self, node: NodeId, is_down: bool) {
        let Some(radio) = self.radios.get_mut(node.index()) else { return };
        radio.is_down = is_down;
        let links = self.radios.iter_mut().flat_map(|radio| &mut radio.links);
        links.filter(|link| link.hearer == node).for_each(|link| link.is_unheard = is_down);
    }

    /// Counts a frame that found its sender's queue full.
    pub(crate) fn overflow(&mut self, sender: NodeId) {
        self.tally.counts.overflowed += 1;
        self.radios[sender.index()].overflowed += 1;
    }
}
