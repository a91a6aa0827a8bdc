//! How much a tuple matters to a device, here and now.
//!
//! A new function implements [`Relevance`], and gets a variant of [`Function`].

pub(crate) mod encounter;
pub(crate) mod formula;
pub(crate) mod nearby;

use std::time::Duration;

use emud_query::Situation;
use emud_world::{Point, Time};
use serde::{Deserialize, Serialize};

use crate::batch::Tuple;
use crate::catalogue::StreamId;

/// All that relevance may depend on, besides the tuple.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Circumstances {
    pub(crate) now: Time,
    pub(crate) time_of_day: f64,
    pub(crate) here: Point,
    pub(crate) velocity: [f64; 2],
    /// The shares of battery and of memory that are left.
    pub(crate) energy: f64,
    pub(crate) free: f64,
    /// The query's. For storing, that of the most urgent query over the stream.
    pub(crate) priority: u8,
}

impl Circumstances {
    pub(crate) fn situation(&self) -> Situation {
        Situation { here: self.here, now: self.now.seconds(), time_of_day: self.time_of_day }
    }
}

/// Why a tuple is of no use to a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    TooFar,
    TooOld,
    WrongWay,
    /// No one thing is to blame, so there is no cheap way to check again.
    LowScore,
}

pub(crate) trait Relevance {
    /// From 0 to 100. What scores highest is sent first and evicted last.
    fn score(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64;

    /// Whether it is above the storage threshold.
    fn is_worth_storing(&self, tuple: &Tuple<'_>, at: &Circumstances) -> bool;

    /// Whether it is too old to be stored anywhere.
    fn is_expired(&self, _tuple: &Tuple<'_>, _now: Time) -> bool {
        false
    }

    /// What keeps it from a query, if anything does.
    fn objection(&self, tuple: &Tuple<'_>, at: &Circumstances) -> Option<Cause>;

    /// Whether one recorded cause still holds. If it cannot be told cheaply, this is false.
    fn still(&self, _cause: Cause, _tuple: &Tuple<'_>, _at: &Circumstances) -> bool {
        false
    }

    /// The distance and the age beyond which no tuple is relevant, for the indexes.
    fn bounds(&self) -> (Option<f64>, Option<Duration>) {
        (None, None)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Function {
    Encounter(encounter::Encounter),
    Nearby(nearby::Nearby),
    Formula(formula::Formula),
}

impl std::ops::Deref for Function {
    type Target = dyn Relevance;
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Encounter(function) => function,
            Self::Nearby(function) => function,
            Self::Formula(function) => function,
        }
    }
}

/// A device's function for each stream that has one. All of any other stream is relevant.
pub(crate) type Rules = std::collections::BTreeMap<StreamId, Function>;
