//! When each member was last heard, by this one or by any that has told it.

use std::time::Duration;

use emud_world::{MAX_NODES, NodeId, Stream, Time};
use rand::seq::IteratorRandom;

/// So many fit into one frame. Of more, each message has a sample.
pub(crate) const MAX_SIGHTINGS: usize = 150;

/// Members, each with the second of the run in which it was last heard.
pub(crate) type Sightings = Vec<(NodeId, u32)>;

#[derive(Default)]
pub(crate) struct Presence {
    /// By node. Each message updates many of them.
    heard: Vec<Option<u32>>,
    /// Before this it was not listening, so it holds nobody's silence against them.
    start: Time,
    /// How long a member may be silent.
    limit: Duration,
}

impl Presence {
    pub(crate) fn new(start: Time, limit: Duration) -> Self {
        Self { heard: Vec::new(), start, limit }
    }

    pub(crate) fn is_absent(&self, member: NodeId, now: Time) -> bool {
        self.is_long_ago(self.heard.get(member.index()).copied().flatten(), now)
    }

    fn is_long_ago(&self, second: Option<u32>, now: Time) -> bool {
        let heard = second.map(|second| Time::ZERO + Duration::from_secs(second.into()));
        heard.unwrap_or(self.start) + self.limit < now
    }

    /// Returns whether that member is back after an absence.
    pub(crate) fn hear(&mut self, member: NodeId, now: Time) -> bool {
        self.merge(&[(member, now.seconds().ceil() as u32)], now)
    }

    /// Returns whether any member is back after an absence.
    pub(crate) fn merge(&mut self, sightings: &[(NodeId, u32)], now: Time) -> bool {
        let mut is_any_back = false;
        for &(member, second) in sightings.iter().filter(|it| it.0.index() < MAX_NODES) {
            if self.heard.len() <= member.index() {
                self.heard.resize(member.index() + 1, None);
            }
            let before = self.heard[member.index()];
            if before < Some(second) {
                self.heard[member.index()] = Some(second);
                is_any_back |= self.is_long_ago(before, now) && !self.is_absent(member, now);
            }
        }
        is_any_back
    }

    pub(crate) fn sightings(&self, most: usize, random: &mut Stream) -> Sightings {
        let all = (0..).zip(&self.heard).filter_map(|(id, second)| Some((NodeId(id), (*second)?)));
        if all.clone().count() <= most { all.collect() } else { all.sample(random, most) }
    }
}
