//! What a replay cannot work out from positions: loss, cuts, and the links under any model but a disk.

use std::collections::BTreeMap;

use emud_mobility::Stay;
use emud_world::{NetworkId, NodeId, Time};
use serde::{Deserialize, Serialize};

/// The changes in how pairs of nodes are linked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkHistory {
    /// Whether it has the default network's sound links too, so that a pair without a state has no
    /// link there. Otherwise positions and contacts tell which pairs are linked.
    pub has_sound_links: bool,
    /// Each pair's are in order of time.
    pub transitions: Vec<Transition>,
    /// When they became too many. Only cuts are recorded from then on.
    pub full_at: Option<Time>,
}

/// A pair on a network, with the lower id first, enters a state.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Transition(pub Time, pub NetworkId, pub [NodeId; 2], pub LinkState);

/// How a pair is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum LinkState {
    /// None of the next three.
    Clear,
    /// Linked both ways, with less than 10% loss.
    Sound,
    /// Linked both ways, with 10% loss or more in either.
    Lossy,
    /// Linked in one direction.
    OneWay,
    /// Cut by an event. It lasts until `Restored`, whatever other states come between.
    Cut,
    /// No longer cut.
    Restored,
}

/// The stretches of time for which pairs are in one state on one network.
pub(crate) type Spans = BTreeMap<(NetworkId, LinkState), Vec<([NodeId; 2], Stay)>>;

impl LinkHistory {
    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Adds the part that follows.
    pub(crate) fn append(&mut self, later: Self) {
        self.has_sound_links |= later.has_sound_links;
        self.transitions.extend(later.transitions);
        self.full_at = self.full_at.or(later.full_at);
    }

    /// Those of a run that ends at `end`.
    pub(crate) fn spans(&self, end: Time) -> Spans {
        let mut spans = Spans::new();
        let mut open = BTreeMap::<_, (LinkState, usize)>::new();
        for &Transition(at, network, nodes, state) in &self.transitions {
            if at > end {
                continue;
            }
            let is_cut = matches!(state, LinkState::Cut | LinkState::Restored);
            if let Some((earlier, place)) = open.remove(&(network, nodes, is_cut)) {
                let own = spans.entry((network, earlier)).or_default();
                own[place].1.until = at;
            }
            if !matches!(state, LinkState::Clear | LinkState::Restored) {
                let own = spans.entry((network, state)).or_default();
                open.insert((network, nodes, is_cut), (state, own.len()));
                own.push((nodes, Stay { from: at, until: end }));
            }
        }
        spans
    }
}
