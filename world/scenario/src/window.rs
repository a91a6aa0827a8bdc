//! The part of a run that is measured: after the warm-up, and before the drain.

use std::time::Duration;

use emud_mobility::Stay;
use emud_world::{Fault, Period, Time};

use crate::{Located, Scenario};

/// Time enough for the last datagrams of `traffic` to arrive, unless the run is very short.
const USUAL_DRAIN: Duration = Duration::from_secs(1);

impl Scenario {
    pub(crate) fn set_window(
        &mut self,
        [warmup, drain]: [Option<&Located<Period>>; 2],
        has_traffic: bool,
    ) -> Result<(), Fault> {
        let from = Time::ZERO + warmup.map(|period| period.0).unwrap_or_default();
        let usual =
            if has_traffic { USUAL_DRAIN.min((self.end() - from) / 10) } else { Duration::ZERO };
        let until = self.end() - drain.map_or(usual, |period| period.0);
        self.measured = Stay { from, until: until.max(from) };
        let Some(written) = warmup.or(drain).filter(|_| until <= from) else { return Ok(()) };
        let cause =
            format!("`warmup` and `drain` leave nothing of {} to measure", Period(self.duration));
        if !self.was_shortened(&written.place) {
            return Err(written.fault(cause).help("both are part of `duration`; set a longer one"));
        }
        self.warnings.push(cause);
        Ok(())
    }
}
