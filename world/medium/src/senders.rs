//! What each interface sends with, as events change it.

use std::sync::Arc;

use emud_scenario::{Interface, MediumEdit, Scenario, Sending};
use emud_world::{InterfaceId, Point};

use crate::LinkBudget;

/// Which signals are worked out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    All,
    /// Not the faint ones, which are most of the work and make no contact.
    WithoutFaint,
}

/// What decides a sender's horizon, beside its settings.
#[derive(Clone, Copy, PartialEq)]
struct Prospects {
    /// The most that its antenna and a receiver's can add, in decibels.
    gain: f64,
    /// Whether any node may leave the ground.
    are_aloft: bool,
    is_jammer: bool,
    scope: Scope,
}

#[derive(Clone)]
pub(crate) struct Sender {
    pub(crate) sending: Sending,
    prospects: Prospects,
    /// A disk has none.
    pub(crate) budget: Option<Arc<LinkBudget>>,
    /// The distance beyond which it is never heard.
    pub(crate) horizon: f64,
    /// The distance beyond which its links are faint at best.
    pub(crate) faint_beyond: f64,
    pub(crate) nominal_range: f64,
}

impl Sender {
    /// A link budget takes a while to work out, so any that fits is shared with one of the `others`.
    fn new<'a>(
        sending: Sending,
        prospects: Prospects,
        others: impl IntoIterator<Item = &'a Self>,
    ) -> Self {
        let radio = |sending: &Sending| (sending.propagation, sending.rate, sending.phy);
        let alike = others.into_iter().find(|it| radio(&it.sending) == radio(&sending));
        if let Some(alike) = alike.filter(|alike| alike.prospects == prospects) {
            return Self { sending, ..alike.clone() };
        }
        let budget =
            alike.map_or_else(|| LinkBudget::of(&sending).map(Arc::new), |it| it.budget.clone());
        let horizon = |interferes: bool| {
            budget.as_ref().map_or(sending.propagation.radius().0, |budget| {
                let height = if prospects.are_aloft { Point::LIMIT } else { 0.0 };
                budget.horizon(prospects.gain, height, interferes || prospects.is_jammer)
            })
        };
        Self {
            sending,
            prospects,
            horizon: horizon(sending.phy.is_some() && prospects.scope == Scope::All),
            faint_beyond: horizon(false),
            nominal_range: range_of(&sending, budget.as_deref()),
            budget,
        }
    }

    /// Whether its links are kept when they are faint.
    pub(crate) fn has_faint_links(&self) -> bool {
        self.prospects.is_jammer || self.prospects.scope == Scope::All
    }

    fn is(&self, sending: &Sending, prospects: Prospects) -> bool {
        self.sending == *sending && self.prospects == prospects
    }
}

pub(crate) struct Senders {
    /// In order of interface. Neighbours in the list that are alike share their entry.
    all: Vec<Arc<Sender>>,
    /// By network, the highest gain of any antenna on it.
    best_gains: Vec<f64>,
    are_aloft: bool,
    scope: Scope,
}

impl Senders {
    /// With no interface yet.
    pub(crate) fn new(scenario: &Scenario, scope: Scope) -> Self {
        let best_gains = vec![0.0; scenario.networks.len()];
        Self { all: Vec::new(), best_gains, are_aloft: false, scope }
    }

    pub(crate) fn len(&self) -> usize {
        self.all.len()
    }

    /// Takes the next interfaces, in order of id. They may widen the others' horizons.
    pub(crate) fn admit(&mut self, scenario: &Scenario, interfaces: &[&Interface]) {
        let gain = |interface: &Interface| interface.antenna.as_ref().map_or(0.0, |it| it.gain);
        let mut best_gains = self.best_gains.clone();
        for interface in interfaces {
            let best = &mut best_gains[interface.network.index()];
            *best = best.max(gain(interface));
        }
        let reach = |interface: &Interface| gain(interface) + best_gains[interface.network.index()];
        if best_gains != self.best_gains {
            self.change(0..self.len(), |id, old| {
                (old.sending, Prospects { gain: reach(scenario.interface(id)), ..old.prospects })
            });
        }
        if interfaces.iter().any(|it| !scenario.node(it.node).heights.is_absent()) {
            self.allow_for_heights();
        }
        let mut distinct = self.all.clone();
        distinct.dedup_by(|a, b| Arc::ptr_eq(a, b));
        for interface in interfaces {
            let prospects = Prospects {
                gain: reach(interface),
                are_aloft: self.are_aloft,
                is_jammer: interface.jammer.is_some(),
                scope: self.scope,
            };
            if distinct.last().is_none_or(|last| !last.is(&interface.sending, prospects)) {
                let others = distinct.iter().rev().map(Arc::as_ref);
                distinct.push(Sender::new(interface.sending, prospects, others).into());
            }
            self.all.extend(distinct.last().cloned());
        }
        self.best_gains = best_gains;
    }

    pub(crate) fn of(&self, interface: InterfaceId) -> &Sender {
        &self.all[interface.index()]
    }

    pub(crate) fn are_alike(&self, a: InterfaceId, b: InterfaceId) -> bool {
        Arc::ptr_eq(&self.all[a.index()], &self.all[b.index()])
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Sender> {
        self.all.iter().map(Arc::as_ref)
    }

    /// Carries out a `medium` event.
    pub(crate) fn edit(&mut self, interfaces: &[InterfaceId], edit: MediumEdit) {
        let places = interfaces.iter().map(|interface| interface.index());
        self.change(places, |_, old| (old.sending.edited(edit), old.prospects));
    }

    /// Allows for nodes that leave the ground. Returns false if that has been done before.
    pub(crate) fn allow_for_heights(&mut self) -> bool {
        let is_new = !std::mem::replace(&mut self.are_aloft, true);
        if is_new {
            self.change(0..self.len(), |_, old| {
                (old.sending, Prospects { are_aloft: true, ..old.prospects })
            });
        }
        is_new
    }

    fn change(
        &mut self,
        places: impl Iterator<Item = usize>,
        new: impl Fn(InterfaceId, &Sender) -> (Sending, Prospects),
    ) {
        let mut last: Option<Arc<Sender>> = None;
        for place in places {
            let (sending, prospects) = new(InterfaceId::from_index(place), &self.all[place]);
            let alike = last.take().filter(|last| last.is(&sending, prospects));
            let new = alike.unwrap_or_else(|| Sender::new(sending, prospects, self.all()).into());
            self.all[place] = new.clone();
            last = Some(new);
        }
    }
}

/// The distance that stands for how far a sender is heard: a disk's radius, or where half is lost.
pub fn nominal_range(sending: &Sending) -> f64 {
    range_of(sending, LinkBudget::of(sending).as_ref())
}

fn range_of(Sending { propagation, .. }: &Sending, budget: Option<&LinkBudget>) -> f64 {
    let derived = || budget.map(LinkBudget::range);
    propagation.range.map(|range| range.0).or_else(derived).unwrap_or(propagation.radius().0)
}
