//! The part of a run that is measured: after the warm-up, and before the drain.

use std::time::Duration;

use emud_mobility::Stay;
use emud_world::{Fault, Period, Time};

use crate::{Located, Scenario};

/// Time enough for the last datagrams of `traffic` to arrive, unless the run is very short.
const USUAL_DRAIN: Duration = Duration::from_secs(1);

/// It is empty if the warm-up and the drain take up the whole run.
pub(crate) fn measured(
    duration: Duration,
    [warmup, drain]: [Option<Duration>; 2],
    has_traffic: bool,
) -> Stay {
    let end = Time::ZERO + duration;
    let from = Time::ZERO + warmup.unwrap_or_default();
    let usual = if has_traffic { USUAL_DRAIN.min((end - from) / 10) } else { Duration::ZERO };
    let until = end - drain.unwrap_or(usual);
    Stay { from, until: until.max(from) }
}

impl Scenario {
    /// `margins` are the warm-up and the drain.
    pub(crate) fn set_window(
        &mut self,
        margins: [Option<&Located<Period>>; 2],
        has_traffic: bool,
    ) -> Result<(), Fault> {
        let mut periods = margins.map(|margin| margin.map(|period| period.0));
        // The repeat of a run without end drains for as long as that did, however short it was.
        if self.is_endless && has_traffic {
            periods[1].get_or_insert(USUAL_DRAIN);
        }
        self.measured = measured(self.stop - Time::ZERO, periods, has_traffic);
        if self.measured.from < self.measured.until {
            return Ok(());
        }
        let cause = format!(
            "`warmup` and `drain` leave nothing of {} to measure",
            Period(self.stop - Time::ZERO)
        );
        let mut written = margins.into_iter().flatten();
        if let Some(margin) = written.find(|margin| !self.was_shortened(&margin.place)) {
            return Err(margin.fault(cause).help("both are part of `duration`; set a longer one"));
        }
        self.warnings.push(cause);
        Ok(())
    }
}
