//! How full a queue is that drains in order.

use std::collections::VecDeque;
use std::time::Duration;

use emud_world::Time;

#[derive(Default, Clone)]
pub(crate) struct Backlog {
    /// When the last frame in it will have been sent, and when each before it.
    idle: Time,
    ahead: VecDeque<Time>,
}

impl Backlog {
    #[inline]
    pub(crate) fn idle_from(&self) -> Time {
        self.idle
    }

    /// Takes a frame at `time`, and says when it will have been sent, unless there is no room.
    #[inline]
    pub(crate) fn admit(&mut self, time: Time, airtime: Duration, limit: usize) -> Option<Time> {
        while self.ahead.pop_front_if(|sent| *sent <= time).is_some() {}
        if self.idle > time {
            if self.ahead.len() + 1 >= limit {
                return None;
            }
            self.ahead.push_back(self.idle);
        }
        self.idle = time.max(self.idle) + airtime;
        Some(self.idle)
    }

    /// Takes a frame that passes the others, and so needs no room among them.
    pub(crate) fn delay(&mut self, time: Time, airtime: Duration) {
        self.idle = time.max(self.idle) + airtime;
    }
}
