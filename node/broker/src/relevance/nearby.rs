//! Relevance by limits on distance and age, with looser ones for what is carried for others.

use std::time::Duration;

use emud_world::Time;
use serde::{Deserialize, Serialize};

use super::{Cause, Circumstances, Relevance};
use crate::batch::Tuple;
use crate::catalogue::Layout;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub(crate) within: Option<f64>,
    pub(crate) age: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Nearby {
    pub(crate) layout: Layout,
    pub(crate) show: Limits,
    pub(crate) carry: Limits,
}

impl Nearby {
    /// Sets the user's limits. Those for carrying are never the tighter ones.
    pub(crate) fn alter(&mut self, within: Option<f64>, age: Option<Duration>) {
        self.show = Limits { within: within.or(self.show.within), age: age.or(self.show.age) };
        self.carry.within = self.carry.within.map(|it| it.max(within.unwrap_or(it)));
        self.carry.age = self.carry.age.map(|it| it.max(age.unwrap_or(it)));
    }

    /// A tuple without a place is near everywhere.
    fn distance(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64 {
        self.layout.place(tuple.values).map_or(0.0, |place| place.distance(at.here))
    }

    fn is_beyond(&self, limits: Limits, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        limits.within.is_some_and(|within| self.distance(tuple, at) > within)
    }
}

impl Relevance for Nearby {
    /// 100 less the larger share of a carrying limit that it has used up.
    fn score(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64 {
        let far = self.carry.within.map_or(0.0, |within| self.distance(tuple, at) / within);
        let old = self.carry.age.map_or(0.0, |age| tuple.age(at.now) / age.as_secs_f64());
        100.0 * (1.0 - far.max(old)).max(0.0)
    }

    fn is_worth_storing(&self, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        !self.is_expired(tuple, at.now) && !self.is_beyond(self.carry, tuple, at)
    }

    fn is_expired(&self, tuple: &Tuple<'_>, now: Time) -> bool {
        self.carry.age.is_some_and(|age| now - tuple.time > age)
    }

    fn objection(&self, tuple: &Tuple<'_>, at: &Circumstances) -> Option<Cause> {
        [Cause::TooOld, Cause::TooFar].into_iter().find(|cause| self.still(*cause, tuple, at))
    }

    fn still(&self, cause: Cause, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        match cause {
            Cause::TooOld => self.show.age.is_some_and(|age| at.now - tuple.time > age),
            Cause::TooFar => self.is_beyond(self.show, tuple, at),
            Cause::WrongWay | Cause::LowScore => false,
        }
    }

    fn bounds(&self) -> (Option<f64>, Option<Duration>) {
        (self.show.within, self.show.age)
    }
}
