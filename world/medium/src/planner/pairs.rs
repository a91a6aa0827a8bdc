//! The links and gates between each pair of interfaces that hear each other, or would if no event
//! kept them apart.

use std::collections::hash_map::Entry;

use emud_mobility::proximity::pair;
use emud_world::{InterfaceId, Ratio, Time};
use rustc_hash::FxHashMap;

use super::moving::Moving;
use crate::jamming::Noise;
use crate::listed::ListedLinks;
use crate::ranges::Ranges;
use crate::reception::PairMemory;
use crate::{
    Change, Conditions, ContactChange, Gate, LinkChange, LinkQuality, LinkSignal, Reception,
};

/// How many moving pairs may keep their shadows, at a kilobyte each.
const MAX_SHADOWS: usize = 50_000;
/// Signals are rounded to this many decibels.
const SIGNAL_GRAIN: f64 = 0.05;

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
        self.conditions.moves(a) || self.conditions.moves(b)
    }
}

/// What propagation does in one direction, if anything gets there.
#[derive(Clone, Copy)]
struct Path {
    loss: f64,
    /// If it can interfere.
    signal: Option<LinkSignal>,
}

impl Path {
    const CLEAR: Self = Self { loss: 0.0, signal: None };

    fn of(conditions: &Conditions, from: InterfaceId, reception: Reception) -> Option<Self> {
        let sender = conditions.senders.of(from);
        let is_jammer = conditions.scenario.interface(from).jammer.is_some();
        if !is_jammer && sender.sending.phy.is_none() {
            return reception.loss.map(|loss| Self { loss, signal: None });
        }
        let loss = reception.loss.filter(|_| !is_jammer);
        let level = ((reception.signal / SIGNAL_GRAIN).round() * SIGNAL_GRAIN) as f32;
        let signal = LinkSignal { level, other_loss: Ratio(0.0), is_faint: loss.is_none() };
        let is_kept = loss.is_some() || sender.has_faint_links();
        let is_felt = is_kept && reception.signal >= sender.budget.as_ref()?.floor;
        is_felt.then_some(Self { loss: loss.unwrap_or(1.0), signal: Some(signal) })
    }
}

#[derive(Default, Clone, Copy, PartialEq)]
struct Direction {
    link: Option<LinkQuality>,
    is_gate_open: bool,
}

impl Direction {
    fn is_up(&self) -> bool {
        self.link.is_some_and(|link| !link.is_faint()) || self.is_gate_open
    }
}

#[derive(Default)]
struct PairState {
    /// From the lower id, and then from the higher.
    directions: [Direction; 2],
    memory: PairMemory,
}

pub(super) struct Pairs {
    states: FxHashMap<InterfacePair, Box<PairState>>,
    moving: Moving,
    /// By interface, the other ends of its pairs.
    others: Vec<Vec<InterfaceId>>,
    pub(super) changes: Vec<Change>,
    /// The receivers whose jamming has changed since their links were worked out.
    pub(super) jammed: Vec<InterfaceId>,
    pub(super) reviewed: u64,
}

impl Pairs {
    pub(super) fn new(interfaces: usize) -> Self {
        Self {
            states: FxHashMap::default(),
            moving: Moving::default(),
            others: vec![Vec::new(); interfaces],
            changes: Vec::new(),
            jammed: Vec::new(),
            reviewed: 0,
        }
    }

    /// Makes room for so many interfaces.
    pub(super) fn admit(&mut self, interfaces: usize) {
        self.others.resize(interfaces, Vec::new());
    }

    pub(super) fn any_move(&self) -> bool {
        !self.moving.is_empty()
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
        let all = self.states.iter().flat_map(|(&(a, b), state)| {
            let both = state.directions.into_iter().zip([(a, b), (b, a)]);
            both.filter(|(way, _)| way.is_up()).map(|(way, (from, to))| (from, to, way.link))
        });
        let mut up = Vec::from_iter(all);
        up.sort_unstable_by_key(|&(from, to, _)| (pair(from, to), from));
        up.into_iter()
    }

    pub(super) fn link(&self, from: InterfaceId, to: InterfaceId) -> Option<Option<LinkQuality>> {
        let way = self.states.get(&pair(from, to))?.directions[usize::from(from > to)];
        way.is_up().then_some(way.link)
    }

    /// Works out the losses of the pairs that have a moving end.
    pub(super) fn sample(&mut self, inputs: &mut Inputs<'_>, at: Time) {
        let due = self.moving.take_due(inputs.conditions, at);
        self.reviewed += due.len() as u64;
        let is_crowded = self.moving.len() > MAX_SHADOWS;
        for pair in due {
            let Some(state) = self.states.get_mut(&pair) else { continue };
            state.update(inputs, at, pair, &mut self.changes, &mut self.jammed);
            if is_crowded {
                state.memory = PairMemory::default();
            }
        }
    }

    /// Changes a pair's links and gates if they are not as they should be, and forgets the pair if
    /// there is nothing between them.
    pub(super) fn review(&mut self, inputs: &mut Inputs<'_>, at: Time, (a, b): InterfacePair) {
        self.reviewed += 1;
        let mut entry = match self.states.entry((a, b)) {
            Entry::Occupied(known) => known,
            Entry::Vacant(new) => {
                self.others[a.index()].push(b);
                self.others[b.index()].push(a);
                new.insert_entry(Box::default())
            }
        };
        if !entry.get_mut().update(inputs, at, (a, b), &mut self.changes, &mut self.jammed) {
            entry.remove();
            self.others[a.index()].retain(|other| *other != b);
            self.others[b.index()].retain(|other| *other != a);
            self.moving.remove((a, b));
            return;
        }
        let moves = inputs.moves((a, b));
        if moves {
            self.moving.insert(inputs.conditions, (a, b));
        }
        if !moves || self.moving.len() > MAX_SHADOWS {
            entry.get_mut().memory = PairMemory::default();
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
        jammed: &mut Vec<InterfaceId>,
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

        let is_reciprocal = conditions.is_reciprocal(a, b);
        let mut propagated = None;
        let mut is_joined = is_physical || is_wired;
        for (direction, (from, to)) in self.directions.iter_mut().zip([(a, b), (b, a)]) {
            let [sender, receiver] = [from, to].map(|end| conditions.node_of(end));
            let settings = listed.settings(&conditions.scenario, sender, receiver, network);
            let is_near =
                propagated.is_some_and(|_| is_reciprocal) || ranges.reaches(from, sender, receiver);
            is_joined |= settings.is_some() || is_near;
            let is_given = settings.is_some() || is_wired;
            let [jammer, deaf] = [from, to].map(|end| conditions.scenario.interface(end).jammer);
            let path = if deaf.is_some() || (jammer.is_some() && is_given) {
                None
            } else if is_given {
                Some(Path::CLEAR)
            } else if is_near {
                let known = propagated.filter(|_| is_reciprocal);
                *propagated.insert(known.unwrap_or_else(|| {
                    let reception = conditions.kept_reception(&mut self.memory, at, from, to);
                    reception.map_or(Some(Path::CLEAR), |it| Path::of(conditions, from, it))
                }))
            } else {
                None
            };
            if let Some(jammer) = jammer {
                let level = path.filter(|_| is_free).and_then(|path| path.signal);
                let noise = level.map(|it| Noise { level: it.level.into(), duty: jammer.duty() });
                if conditions.jamming.set(from, to, noise) {
                    jammed.push(to);
                }
            }
            // Only a shared channel carries a jammer's noise. Elsewhere it is in the others' losses.
            let is_carried = jammer.is_none() || conditions.sending(from).phy.is_some();
            let carried = path.filter(|_| is_free && are_emulated && is_carried);
            let quality =
                carried.map(|it| conditions.quality((from, to), settings, it.loss, it.signal));
            if std::mem::replace(&mut direction.link, quality) != quality {
                changes.push(Change::Link(LinkChange { at, from, to, quality }));
            }
            // A gate cannot lose a share, so it goes by the half.
            let is_heard = is_physical || path.is_some_and(|path| path.loss <= 0.5);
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
