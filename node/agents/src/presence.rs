//! When each member was last heard, by this one or by any that has told it.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Stream, Time};
use rand::seq::IteratorRandom;

/// So many fit into one frame. Of more, each message has a sample.
const MAX_SIGHTINGS: usize = 150;

/// Members, each with the second of the run in which it was last heard.
pub(crate) type Sightings = Vec<(NodeId, u32)>;

#[derive(Default)]
pub(crate) struct Presence {
    heard: BTreeMap<NodeId, u32>,
    /// Before this it was not listening, so it holds nobody's silence against them.
    start: Time,
    /// How long a member may be silent.
    limit: Duration,
}

impl Presence {
    pub(crate) fn new(start: Time, limit: Duration) -> Self {
        Self { heard: BTreeMap::new(), start, limit }
    }

    pub(crate) fn is_absent(&self, member: NodeId, now: Time) -> bool {
        let heard = self.heard.get(&member).map(|second| Time::from_seconds((*second).into()));
        heard.unwrap_or(self.start) + self.limit < now
    }

    /// Returns whether that member is back after an absence.
    pub(crate) fn hear(&mut self, member: NodeId, now: Time) -> bool {
        self.merge(&[(member, now.seconds().ceil() as u32)], now)
    }

    /// Returns whether any member is back after an absence.
    pub(crate) fn merge(&mut self, sightings: &[(NodeId, u32)], now: Time) -> bool {
        let mut is_any_back = false;
        for &(member, second) in sightings {
            let was_absent = self.is_absent(member, now);
            let own = self.heard.entry(member).or_default();
            *own = second.max(*own);
            is_any_back |= was_absent && !self.is_absent(member, now);
        }
        is_any_back
    }

    pub(crate) fn sightings(&self, random: &mut Stream) -> Sightings {
        let all = self.heard.iter().map(|(member, second)| (*member, *second));
        if self.heard.len() <= MAX_SIGHTINGS {
            all.collect()
        } else {
            all.sample(random, MAX_SIGHTINGS)
        }
    }
}
