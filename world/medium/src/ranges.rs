//! Who is within whose horizon: one search for each network and each horizon on it.

use std::collections::BTreeMap;

use emud_mobility::proximity::{Crossing, Proximity, Role};
use emud_world::{InterfaceId, NodeId, Time};

use crate::Conditions;

#[derive(Default)]
pub(crate) struct Ranges {
    searches: Vec<Proximity>,
    /// By interface, its place among those, if its node has a position.
    search_of: Vec<Option<usize>>,
    /// What searches that have been given up had examined.
    examined: u64,
}

impl Ranges {
    /// Follows the senders' horizons from `now` on. A search that still fits goes on undisturbed.
    ///
    /// Returns the nodes whose searches begin afresh, and so have no pair near until they are polled.
    pub(crate) fn update(&mut self, conditions: &mut Conditions, now: Time) -> Vec<NodeId> {
        let scenario = conditions.scenario.clone();
        let count = conditions.senders.len();
        let interfaces = || scenario.all_interfaces().take(count);
        let placed = || interfaces().filter(|interface| interface.goes_by_distance);
        let mut senders = BTreeMap::<_, Vec<_>>::new();
        for interface in placed() {
            let horizon = conditions.horizon(interface.id).to_bits();
            senders.entry((interface.network, horizon)).or_default().push(interface);
        }
        // Windows are cut at the end, which must not depend on when an endless run is stopped.
        let end = if scenario.is_endless { Time::NEVER } else { scenario.stop };

        let mut old = std::mem::take(&mut self.searches);
        let mut restarted = Vec::new();
        self.search_of = vec![None; count];
        for ((network, range), interfaces) in senders {
            let range = f64::from_bits(range);
            let mut roles = vec![Role::Unplaced; conditions.tracks.len()];
            for receiver in placed().filter(|interface| interface.network == network) {
                roles[receiver.node.index()] = Role::Receiver;
            }
            for interface in &interfaces {
                roles[interface.node.index()] = Role::Sender;
                self.search_of[interface.id.index()] = Some(self.searches.len());
            }
            match old.iter_mut().position(|it| it.range() == range && it.adopt(&roles)) {
                Some(index) => self.searches.push(old.swap_remove(index)),
                None => {
                    restarted.extend(interfaces.iter().map(|interface| interface.node));
                    self.searches.push(Proximity::new(
                        &mut conditions.tracks,
                        roles,
                        range,
                        now,
                        end,
                    ));
                }
            }
        }
        self.examined += old.iter().map(Proximity::examined).sum::<u64>();
        restarted
    }

    /// Whether two nodes are within the horizon of a sender that one of them has.
    pub(crate) fn reaches(&self, sender: InterfaceId, a: NodeId, b: NodeId) -> bool {
        let search = self.search_of.get(sender.index()).copied().flatten();
        search.is_some_and(|search| self.searches[search].is_near(a, b))
    }

    pub(crate) fn redirect(&mut self, conditions: &mut Conditions, node: NodeId, now: Time) {
        for search in &mut self.searches {
            search.redirect(&mut conditions.tracks, node, now);
        }
    }

    /// For a node that has been added or removed. The searches have been updated since.
    pub(crate) fn follow_presence(&mut self, conditions: &mut Conditions, node: NodeId, now: Time) {
        for search in &mut self.searches {
            search.follow_presence(&mut conditions.tracks, node, now);
        }
    }

    pub(crate) fn next_due(&self) -> Time {
        self.searches.iter().map(Proximity::next_due).min().unwrap_or(Time::NEVER)
    }

    pub(crate) fn poll(&mut self, conditions: &mut Conditions, now: Time) -> Option<Crossing> {
        self.searches.iter_mut().find_map(|search| search.poll(&mut conditions.tracks, now))
    }

    pub(crate) fn examined(&self) -> u64 {
        self.examined + self.searches.iter().map(Proximity::examined).sum::<u64>()
    }

    pub(crate) fn is_overloaded(&self) -> bool {
        self.searches.iter().any(Proximity::is_overloaded)
    }
}
