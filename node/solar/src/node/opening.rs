//! The start of a run. Sources hold their events back until the subscriptions of time 0 are in
//! place on all nodes, which no event could otherwise wait for.

use std::time::Duration;

use emud_world::Time;

use crate::event::Event;
use crate::wire::StreamId;

/// A real process starts a moment after time 0.
const MOMENT: Duration = Duration::from_millis(500);
/// Sources wait no longer than this, whatever the `patience`.
const LONGEST: Duration = Duration::from_secs(5);

/// Whether what happened at this time, such as a node's start, counts as of time 0.
pub(super) fn is_first(time: Time) -> bool {
    time < Time::ZERO + MOMENT
}

pub(super) struct Opening {
    /// When it ends though the Star has not said so.
    pub(super) until: Time,
    /// What applications have published meanwhile.
    pub(super) events: Vec<(StreamId, Event)>,
    /// The one-time subscriptions, which must find those events in the state.
    pub(super) subscriptions: Vec<StreamId>,
}

impl Opening {
    pub(super) fn new(life: Time, patience: Duration) -> Self {
        let until = life + patience.min(LONGEST);
        Self { until, events: Vec::new(), subscriptions: Vec::new() }
    }
}
