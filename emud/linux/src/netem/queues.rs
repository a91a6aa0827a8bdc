//! The queues that the kernel has for each interface, as events and links change their rates.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_host::{LinkQueues, Queue, Shaping};
use emud_medium::{Change, LinkChange, group_rate};
use emud_mobility::Link;
use emud_scenario::{Action, Scenario};
use emud_world::{BitRate, InterfaceId};

use super::limits::bytes_per_second;

pub(super) struct Queues {
    scenario: Arc<Scenario>,
    /// By sender.
    rates: Vec<BitRate>,
    /// By sender, its links that are up, each with any rate of its own.
    links: Vec<BTreeMap<InterfaceId, Option<BitRate>>>,
    /// The senders that have a queue for each such link. Changing over delays the frames that are
    /// waiting, so those that the scenario tells of have them from the start.
    with_link_queues: BTreeSet<InterfaceId>,
}

impl Queues {
    pub(super) fn new(scenario: Arc<Scenario>) -> Self {
        let mut with_link_queues = BTreeSet::new();
        for Link { from, to, is_mutual, network, quality, .. } in &scenario.links {
            if quality.as_ref().is_some_and(|edit| edit.rate.is_some()) {
                let senders = [Some(from), is_mutual.then_some(to)].into_iter().flatten();
                let senders = senders.filter_map(|node| scenario.interface_on(*node, *network));
                with_link_queues.extend(senders.map(|interface| interface.id));
            }
        }
        for event in &scenario.events {
            if let Action::Link(from, _, edit) = event.action
                && edit.rate.is_some()
            {
                with_link_queues.insert(from);
            }
        }
        Self {
            rates: scenario.all_interfaces().map(|interface| interface.sending.rate).collect(),
            links: vec![BTreeMap::new(); scenario.interface_count()],
            with_link_queues,
            scenario,
        }
    }

    /// Takes in the interfaces that the scenario has gained.
    pub(super) fn admit(&mut self) {
        for interface in self.scenario.all_interfaces().skip(self.rates.len()) {
            self.rates.push(interface.sending.rate);
            self.links.push(BTreeMap::new());
        }
    }

    /// Takes a change, and returns the interface whose queues it may concern.
    pub(super) fn follow(&mut self, change: &Change) -> Option<InterfaceId> {
        match *change {
            Change::Rate(change) => {
                self.rates[change.interface.index()] = change.rate;
                Some(change.interface)
            }
            Change::Link(LinkChange { from, to, quality, .. }) => {
                let links = &mut self.links[from.index()];
                match quality {
                    Some(quality) => links.insert(to, quality.rate),
                    None => links.remove(&to),
                };
                if quality.is_some_and(|quality| quality.rate.is_some()) {
                    self.with_link_queues.insert(from);
                }
                self.with_link_queues.contains(&from).then_some(from)
            }
            Change::Gate(_) | Change::Contact(_) => None,
        }
    }

    /// Whether a change is one that must be made at its time, and not just be noted by then.
    pub(super) fn is_urgent(&self, change: &Change) -> bool {
        match change {
            Change::Rate(_) => true,
            Change::Link(LinkChange { from, quality, .. }) => {
                self.with_link_queues.contains(from) || quality.is_some_and(|it| it.rate.is_some())
            }
            Change::Gate(_) | Change::Contact(_) => false,
        }
    }

    pub(super) fn of(&self, id: InterfaceId) -> Shaping {
        let sending = self.scenario.interface(id).sending;
        let queue = |rate| Queue {
            bytes_per_second: bytes_per_second(rate),
            frames: sending.queue_at(rate),
        };
        let own = self.rates[id.index()];
        let links = &self.links[id.index()];
        let link_queues = || {
            let rated = Vec::from_iter(links.iter().filter_map(|(to, rate)| Some((*to, (*rate)?))));
            LinkQueues {
                unicast: rated.iter().map(|(to, rate)| (*to, queue(*rate))).collect(),
                group: group_rate(own, links.len(), rated.iter().map(|(_, rate)| *rate)).map(queue),
            }
        };
        Shaping {
            queue: queue(own),
            links: self.with_link_queues.contains(&id).then(link_queues),
            port: self.scenario.network_of(id).medium.wired.then(|| queue(own)),
            overhears: self.scenario.overhears(id),
        }
    }
}
