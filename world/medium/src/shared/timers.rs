//! When transmissions end, and when stations have to be looked at.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use emud_world::{InterfaceId, Time};

/// At equal times ends come first, so that frames which only touch do not collide.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    End,
    Alarm,
}

/// An alarm is never put off. A station whose turn has been delayed is woken in vain and sets
/// another, which is cheaper than moving every neighbour's alarm at every frame.
#[derive(Default)]
pub(super) struct Timers {
    queue: BinaryHeap<Reverse<(Time, Timer, InterfaceId)>>,
    /// By station, the alarm that counts. Any other of its own has been overtaken.
    alarms: Vec<Time>,
}

impl Timers {
    /// Adds the next station.
    pub(super) fn admit(&mut self) {
        self.alarms.push(Time::NEVER);
    }

    pub(super) fn next(&self) -> Time {
        self.queue.peek().map_or(Time::NEVER, |Reverse((at, ..))| *at)
    }

    pub(super) fn end_at(&mut self, at: Time, sender: InterfaceId) {
        self.queue.push(Reverse((at, Timer::End, sender)));
    }

    /// Sees to it that a station is woken at this time or before.
    pub(super) fn wake_by(&mut self, at: Time, station: InterfaceId) {
        if at < self.alarms[station.index()] {
            self.alarms[station.index()] = at;
            self.queue.push(Reverse((at, Timer::Alarm, station)));
        }
    }

    /// Takes the first timer out, and returns it unless it has been overtaken.
    pub(super) fn pop(&mut self) -> Option<(Timer, InterfaceId)> {
        let Reverse((at, timer, node)) = self.queue.pop()?;
        if timer == Timer::Alarm {
            if self.alarms[node.index()] != at {
                return None;
            }
            self.alarms[node.index()] = Time::NEVER;
        }
        Some((timer, node))
    }
}
