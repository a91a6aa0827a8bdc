//! What a stream has published while its name was on the way to the readers that wait for it.

use std::collections::VecDeque;

use emud_world::Time;

use crate::event::{Event, Item, Push};

const CAPACITY: usize = 1000;

pub(super) struct Backlog {
    /// Each with when it was published.
    events: VecDeque<(Time, Event)>,
    /// When the latest event that it no longer has was published.
    dropped: Option<Time>,
    /// From then on it keeps none.
    pub(super) until: Time,
}

impl Backlog {
    pub(super) fn until(until: Time) -> Self {
        Self { events: VecDeque::new(), dropped: None, until }
    }

    pub(super) fn note(&mut self, event: &Event, now: Time) {
        if now >= self.until {
            self.events = VecDeque::new();
            self.dropped = Some(now);
            return;
        }
        if self.events.len() == CAPACITY {
            self.dropped = self.events.pop_front().map(|it| it.0);
        }
        self.events.push_back((now, event.clone()));
    }

    /// Gives a reader the events from `since` on, with a gap for those that it no longer has.
    pub(super) fn replay(&self, since: Time, push: &mut Push, node: impl FnOnce() -> String) {
        if self.dropped >= Some(since) {
            let cause = format!("a stream on {} published before its name was known", node());
            push.since.push(Item::Gap(cause));
        }
        for (_, event) in self.events.iter().filter(|it| it.0 >= since) {
            // A source's state is the last of these.
            push.state.clear();
            push.since.push(Item::Event(event.clone()));
        }
    }
}
