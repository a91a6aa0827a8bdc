//! The links and gates between each pair of interfaces that hear each other, or would if no event
//! kept them apart.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use emud_mobility::proximity::pair;
use emud_world::{InterfaceId, Time};

use crate::listed::ListedLinks;
use crate::ranges::Ranges;
use crate::shadow::Shadow;
use crate::{Change, Conditions, ContactChange, Gate, LinkChange, LinkQuality};

/// How many moving pairs may keep their shadows, at a kilobyte each.
const MAX_SHADOWS: usize = 50_000;

/// The lower id first.
pub(super) type InterfacePair = (InterfaceId, InterfaceId);

/// What decides a pair's links.
pub(super) struct Inputs<'a> {
    pub(super) conditions: &'a mut Conditions,
    pub(super) ranges: &'a Ranges,
    pub(super) listed: &'a ListedLinks,
}

impl Inputs<'_> {
    fn moves(&self, (a, b): InterfacePair) -> bool {
        let track = |end| &self.conditions.tracks[self.conditions.node_of(end).index()];
        !(track(a).is_fixed() && track(b).is_fixed())
    }
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Direction {
    link: Option<LinkQuality>,
    is_gate_open: bool,
}

impl Direction {
    fn is_up(&self) -> bool {
        self.link.is_some() || self.is_gate_open
    }
}

#[derive(Default)]
struct PairState {
    /// From the lower id, and then from the higher.
    directions: [Direction; 2],
    shadow: Option<Box<Shadow>>,
}

pub(super) struct Pairs {
    states: BTreeMap<InterfacePair, PairState>,
    /// By interface, the other ends of its pairs.
    others: Vec<Vec<InterfaceId>>,
    pub(super) changes: Vec<Change>,
    pub(super) reviewed: u64,
}

impl Pairs {
    pub(super) fn new(interfaces: usize) -> Self {
        Self {
            states: BTreeMap::new(),
            others: vec![Vec::new(); interfaces],
            changes: Vec::new(),
            reviewed: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.states.is_empty()
    }

    pub(super) fn contains(&self, pair: InterfacePair) -> bool {
        self.states.contains_key(&pair)
    }

    pub(super) fn involving(&self, interfaces: &[InterfaceId]) -> Vec<InterfacePair> {
        let own =
            |&one: &InterfaceId| self.others[one.index()].iter().map(move |it| pair(one, *it));
        interfaces.iter().flat_map(own).collect()
    }

    pub(super) fn links(
        &self,
    ) -> impl Iterator<Item = (InterfaceId, InterfaceId, Option<LinkQuality>)> {
        self.states.iter().flat_map(|(&(a, b), state)| {
            let both = state.directions.into_iter().zip([(a, b), (b, a)]);
            both.filter(|(way, _)| way.is_up()).map(|(way, (from, to))| (from, to, way.link))
        })
    }

    /// Works out the losses of the pairs that have a moving end.
    pub(super) fn sample(&mut self, inputs: &mut Inputs<'_>, at: Time) {
        let mut moving = 0;
        for (&pair, state) in &mut self.states {
            if inputs.moves(pair) {
                state.update(inputs, at, pair, &mut self.changes);
                moving += 1;
                if moving > MAX_SHADOWS {
                    state.shadow = None;
                }
            }
        }
        self.reviewed += moving as u64;
    }

    /// Changes a pair's links and gates if they are not as they should be, and forgets the pair if
    /// there is nothing between them.
    pub(super) fn review(&mut self, inputs: &mut Inputs<'_>, at: Time, (a, b): InterfacePair) {
        self.reviewed += 1;
        let is_crowded = self.states.len() > MAX_SHADOWS;
        let mut entry = match self.states.entry((a, b)) {
            Entry::Occupied(known) => known,
            Entry::Vacant(new) => {
                self.others[a.index()].push(b);
                self.others[b.index()].push(a);
                new.insert_entry(PairState::default())
            }
        };
        if !entry.get_mut().update(inputs, at, (a, b), &mut self.changes) {
            entry.remove();
            self.others[a.index()].retain(|other| *other != b);
            self.others[b.index()].retain(|other| *other != a);
        } else if is_crowded || !inputs.moves((a, b)) {
            entry.get_mut().shadow = None;
        }
    }
}

impl PairState {
    /// Returns whether anything joins the pair, or would if no event kept them apart.
    fn update(
        &mut self,
        Inputs { conditions, ranges, listed }: &mut Inputs<'_>,
        at: Time,
        (a, b): InterfacePair,
        changes: &mut Vec<Change>,
    ) -> bool {
        let nodes = [a, b].map(|end| conditions.node_of(end));
        let scenario = &conditions.scenario;
        let ends = [a, b].map(|end| &scenario.interface(end).attachment);
        let network = scenario.network_of(a).id;
        let is_wired = scenario.network_of(a).medium.wired;
        let are_emulated = ends.iter().all(|end| end.is_emulated());
        let share_cards = ends[0].shares_cards_with(ends[1]);
        // The real air decides whether these hear each other.
        let is_physical = share_cards && nodes.iter().any(|node| scenario.is_physical(*node));
        let is_free = conditions.state().barrier(nodes[0], nodes[1], network).is_none();
        let was_in_contact = self.directions.iter().all(Direction::is_up);

        let mut is_joined = is_physical || is_wired;
        for (direction, (from, to)) in self.directions.iter_mut().zip([(a, b), (b, a)]) {
            let [sender, receiver] = [from, to].map(|end| conditions.node_of(end));
            let settings = listed.settings(&conditions.scenario, sender, receiver, network);
            let is_near = ranges.reaches(from, sender, receiver);
            is_joined |= settings.is_some() || is_near;
            // What propagation loses, if the signal gets there.
            let faded = if settings.is_some() || is_wired {
                Some(0.0)
            } else if is_near {
                let reception = conditions.kept_reception(&mut self.shadow, at, from, to);
                reception.map_or(Some(0.0), |reception| reception.loss)
            } else {
                None
            };
            let carried = faded.filter(|_| is_free && are_emulated);
            let quality = carried.map(|faded| conditions.quality((from, to), settings, faded));
            if std::mem::replace(&mut direction.link, quality) != quality {
                changes.push(Change::Link(LinkChange { at, from, to, quality }));
            }
            // A gate cannot lose a share, so it goes by the half.
            let is_heard = is_physical || faded.is_some_and(|faded| faded <= 0.5);
            let open = is_free && share_cards && is_heard;
            if std::mem::replace(&mut direction.is_gate_open, open) != open {
                changes.push(Change::Gate(Gate { at, from, to, open }));
            }
        }
        let begins = self.directions.iter().all(Direction::is_up);
        if begins != was_in_contact {
            changes.push(Change::Contact(ContactChange {
                at,
                nodes: pair(nodes[0], nodes[1]),
                network,
                begins,
            }));
        }
        is_joined
    }
}
