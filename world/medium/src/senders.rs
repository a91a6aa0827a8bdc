//! What each interface sends with, as events change it.

use std::sync::Arc;

use emud_scenario::{MediumEdit, Propagation, Scenario, Sending};
use emud_world::{BitRate, InterfaceId};

use crate::LinkBudget;

#[derive(Clone)]
pub(crate) struct Sender {
    pub(crate) sending: Sending,
    /// A disk has none.
    pub(crate) budget: Option<Arc<LinkBudget>>,
    /// The distance beyond which it is never heard.
    pub(crate) horizon: f64,
    pub(crate) nominal_range: f64,
}

impl Sender {
    /// A link budget takes a while to work out, so any that fits is shared with one of the `others`.
    fn new<'a>(sending: Sending, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let radio = |sending: &Sending| (sending.propagation, sending.rate);
        if let Some(alike) = others.into_iter().find(|it| radio(&it.sending) == radio(&sending)) {
            return Self { sending, ..alike.clone() };
        }
        let budget = LinkBudget::of(&sending.propagation, sending.rate);
        let horizon = budget.as_ref().map_or(sending.propagation.radius().0, LinkBudget::horizon);
        let nominal_range = range_of(&sending.propagation, budget.as_ref());
        Self { sending, budget: budget.map(Arc::new), horizon, nominal_range }
    }
}

/// In order of interface. Neighbours in the list that are alike share their entry.
pub(crate) struct Senders(Vec<Arc<Sender>>);

impl Senders {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let mut distinct: Vec<Arc<Sender>> = Vec::new();
        let mut senders = Vec::new();
        for interface in &scenario.interfaces {
            if distinct.last().is_none_or(|last| last.sending != interface.sending) {
                let others = distinct.iter().rev().map(Arc::as_ref);
                distinct.push(Sender::new(interface.sending, others).into());
            }
            senders.extend(distinct.last().cloned());
        }
        Self(senders)
    }

    pub(crate) fn of(&self, interface: InterfaceId) -> &Sender {
        &self.0[interface.index()]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Sender> {
        self.0.iter().map(Arc::as_ref)
    }

    /// Carries out a `medium` event.
    pub(crate) fn edit(&mut self, interfaces: &[InterfaceId], edit: MediumEdit) {
        let mut last: Option<Arc<Sender>> = None;
        for interface in interfaces {
            let sending = self.of(*interface).sending.edited(edit);
            let alike = last.take().filter(|last| last.sending == sending);
            let new = alike.unwrap_or_else(|| Sender::new(sending, self.all()).into());
            self.0[interface.index()] = new.clone();
            last = Some(new);
        }
    }
}

/// The distance that stands for how far a sender is heard: a disk's radius, or where half is lost.
pub fn nominal_range(propagation: &Propagation, rate: BitRate) -> f64 {
    range_of(propagation, LinkBudget::of(propagation, rate).as_ref())
}

fn range_of(propagation: &Propagation, budget: Option<&LinkBudget>) -> f64 {
    let derived = || budget.map(LinkBudget::range);
    propagation.range.map(|range| range.0).or_else(derived).unwrap_or(propagation.radius().0)
}
