//! When a node is present at all.

use emud_world::Time;
use serde::{Deserialize, Serialize};

/// An unbroken stretch of time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stay {
    /// When it begins.
    pub from: Time,
    /// When it ends, which may be [`Time::NEVER`].
    pub until: Time,
}

impl Stay {
    /// From time 0 on.
    pub const ALWAYS: Self = Self { from: Time::ZERO, until: Time::NEVER };

    /// The time that it shares with `other`, if that has any length.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let from = self.from.max(other.from);
        let until = self.until.min(other.until);
        (from < until).then_some(Self { from, until })
    }
}

/// A node's stays, in order of time. No two touch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Presence(Vec<Stay>);

/// Always there.
impl Default for Presence {
    fn default() -> Self {
        Self(vec![Stay::ALWAYS])
    }
}

impl FromIterator<Stay> for Presence {
    fn from_iter<I: IntoIterator<Item = Stay>>(stays: I) -> Self {
        let mut stays = Vec::from_iter(stays);
        stays.sort_unstable();
        stays.dedup_by(|later, earlier| {
            let touches = later.from <= earlier.until;
            if touches {
                earlier.until = earlier.until.max(later.until);
            }
            touches
        });
        Self(stays)
    }
}

impl Presence {
    /// The stays.
    pub fn stays(&self) -> &[Stay] {
        &self.0
    }

    /// Whether the node never comes or goes.
    pub fn is_constant(&self) -> bool {
        self.0 == [Stay::ALWAYS]
    }

    /// Whether the node is present at `time`, and does not leave just then.
    pub fn holds(&self, time: Time) -> bool {
        self.latest_begun(time).is_some_and(|stay| time < stay.until)
    }

    /// Whether it is present at `time`, if only to leave.
    pub fn touches(&self, time: Time) -> bool {
        self.latest_begun(time).is_some_and(|stay| time <= stay.until)
    }

    /// Has the node present from a time on, or absent. That is not before any change so far.
    pub fn set_from(&mut self, time: Time, is_present: bool) {
        match (self.0.last_mut(), is_present) {
            (Some(last), true) if last.until >= time => last.until = Time::NEVER,
            (_, true) => self.0.push(Stay { from: time, until: Time::NEVER }),
            (Some(last), false) => last.until = last.until.min(time),
            (None, false) => {}
        }
        self.0.pop_if(|last| last.until <= last.from);
    }

    /// The parts of its stays that lie within a stretch of time.
    pub(crate) fn within(&self, span: Stay) -> impl Iterator<Item = Stay> {
        let later = &self.0[self.0.partition_point(|stay| stay.until <= span.from)..];
        let begun = later.iter().take_while(move |stay| stay.from < span.until);
        begun.filter_map(move |stay| stay.overlap(span))
    }

    fn latest_begun(&self, time: Time) -> Option<&Stay> {
        self.0[..self.0.partition_point(|stay| stay.from <= time)].last()
    }
}
