//! Numbers for operations, rounds and blank nodes.

use emud_core::Context;
use emud_world::Time;

use crate::term::BlankNamer;

#[derive(Default)]
pub(super) struct Serials {
    last: u64,
}

impl Serials {
    /// A number above all earlier ones. It follows the clock, so that this holds across a restart.
    pub(super) fn next(&mut self, now: Time) -> u64 {
        self.last = (self.last + 1).max(now.nanos() / 1000);
        self.last
    }

    pub(super) fn namer(&mut self, cx: &Context<'_>) -> BlankNamer {
        BlankNamer::new(format!("s{}u{}", cx.id().0, self.next(cx.now())))
    }
}
