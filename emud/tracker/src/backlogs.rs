//! When nodes had frames waiting where no backend sees a drop.

use std::collections::{BTreeMap, VecDeque};

use emud_mobility::Stay;
use emud_world::{NodeId, Time};

/// A node, and the flow if the backlog is known only of that.
pub(crate) type Place = (NodeId, Option<u32>);

/// Each list is in order.
#[derive(Default)]
pub(crate) struct Backlogs(BTreeMap<Place, VecDeque<Stay>>);

impl Backlogs {
    /// Those that ended before `oldest` are of no more use.
    pub(crate) fn add(&mut self, place: Place, stay: Stay, oldest: Time) {
        let stays = self.0.entry(place).or_default();
        match stays.back_mut().filter(|last| stay.from <= last.until) {
            Some(last) => *last = Stay { from: last.from.min(stay.from), until: stay.until },
            None => stays.push_back(stay),
        }
        while stays.pop_front_if(|stay| stay.until < oldest).is_some() {}
    }

    pub(crate) fn has(&self, node: NodeId, flow: u32, time: Time) -> bool {
        let mut lists = [None, Some(flow)].into_iter().filter_map(|flow| self.0.get(&(node, flow)));
        lists.any(|stays| {
            let place = stays.partition_point(|stay| stay.until < time);
            stays.get(place).is_some_and(|stay| stay.from <= time)
        })
    }
}
