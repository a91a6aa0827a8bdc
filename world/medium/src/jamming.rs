//! The jammers that reach each receiver, and what they make its links lose on average.

use std::collections::BTreeMap;

use emud_world::InterfaceId;

use crate::LinkBudget;
use crate::decibels::{decibels, ratio};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Noise {
    /// At the receiver, in dBm.
    pub(crate) level: f64,
    /// The share of the time for which it is on.
    pub(crate) duty: f64,
}

/// By receiver and jammer.
#[derive(Default)]
pub(crate) struct Jamming(BTreeMap<(InterfaceId, InterfaceId), Noise>);

impl Jamming {
    /// Returns whether that is a change.
    pub(crate) fn set(
        &mut self,
        jammer: InterfaceId,
        to: InterfaceId,
        noise: Option<Noise>,
    ) -> bool {
        let before = match noise {
            Some(noise) => self.0.insert((to, jammer), noise),
            None => self.0.remove(&(to, jammer)),
        };
        before != noise
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn at(&self, receiver: InterfaceId) -> impl Iterator<Item = &Noise> {
        let own = self.0.range((receiver, InterfaceId(0))..);
        own.take_while(move |((to, _), _)| *to == receiver).map(|(_, noise)| noise)
    }

    /// Their power at a receiver while all are on, in dBm, if any reaches it.
    pub(crate) fn level(&self, receiver: InterfaceId) -> Option<f64> {
        self.at(receiver).map(|noise| ratio(noise.level)).reduce(|a, b| a + b).map(decibels)
    }

    /// The chance that a frame with this mean signal is lost there. The strongest jammer that is on
    /// counts in full, and the weaker ones by their mean.
    pub(crate) fn loss(&self, receiver: InterfaceId, budget: &LinkBudget, signal: f64) -> f64 {
        let mut jammers = Vec::from_iter(self.at(receiver));
        jammers.sort_by(|a, b| b.level.total_cmp(&a.level));
        let over_noise = |noise: &Noise| ratio(noise.level - budget.noise);
        let mut loss = 0.0;
        let mut all_are_off = 1.0;
        for (place, strongest) in jammers.iter().enumerate() {
            let weaker: f64 = jammers[place + 1..].iter().map(|it| it.duty * over_noise(it)).sum();
            let jammed = budget.loss(signal - decibels(1.0 + over_noise(strongest) + weaker));
            loss += all_are_off * strongest.duty * jammed;
            all_are_off *= 1.0 - strongest.duty;
        }
        loss + all_are_off * budget.loss(signal)
    }
}
