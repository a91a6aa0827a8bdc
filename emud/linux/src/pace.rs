//! How often a run's threads wake of their own accord.
//!
//! In real time they have to keep up with a clock and with a user. In the guest of the `virtual`
//! backend the clock waits for them, and each waking is work for the host.

use std::time::Duration;

use emud_scenario::{Backend, Scenario};
use emud_world::{NodeId, Time};

use crate::cadence::whole_second;

/// About what it takes a real host to start a daemon.
const START_SPACING: Duration = Duration::from_millis(4);
const LATEST_START: Duration = Duration::from_millis(100);
/// A thread of high priority oversleeps this by 20 µs at most.
const SHORT_WAIT: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    RealTime,
    VirtualTime,
}

impl Pace {
    pub(crate) fn of(scenario: &Scenario) -> Self {
        if scenario.backend == Backend::Virtual { Self::VirtualTime } else { Self::RealTime }
    }

    /// When a chore is next due that real time needs at this `interval`. In virtual time it is
    /// done at whole seconds, which is enough for the checkpoints.
    pub(crate) fn next(self, now: Time, interval: Duration) -> Time {
        match self {
            Self::RealTime => now + interval,
            Self::VirtualTime => whole_second(now) + Duration::from_secs(1),
        }
    }

    /// When to wake so as not to miss a `deadline`. Linux lets a wait for descriptors run up to 0.5%
    /// over, so a long one is followed by a short one.
    pub(crate) fn ahead_of(self, deadline: Time, now: Time) -> Time {
        let wait = deadline - now;
        if self == Self::RealTime && wait > SHORT_WAIT { deadline - wait / 128 } else { deadline }
    }

    /// When the command of a node that is present at time 0 starts. Daemons that all started in the
    /// same instant would all hear each other's first packets, which real ones never do.
    pub(crate) fn first_start(self, scenario: &Scenario, node: NodeId) -> Time {
        if self == Self::RealTime {
            return Time::ZERO;
        }
        let commanded =
            scenario.nodes.iter().filter(|it| scenario.group_of(it.id).command.is_some());
        let count = commanded.clone().count() as u32;
        let rank = commanded.take_while(|it| it.id != node).count() as u32;
        Time::ZERO + START_SPACING.min(LATEST_START / count.max(1)) * rank
    }

    /// Has the calling thread woken at the times that it asks for.
    pub(crate) fn raise_priority(self) {
        match self {
            Self::RealTime => emud_host::raise_priority(),
            Self::VirtualTime => emud_host::go_first(),
        }
    }
}
