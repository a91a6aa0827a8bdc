//! From a profile's desires to implicit queries.

use std::time::Duration;

use emud_scenario::{Located, Scenario};
use emud_world::{Fault, Period, Point, Time, TimeOfDay};

use super::settings::Desire;
use crate::holdings::Ontology;
use crate::inputs::{Area, Interest};
use crate::query::{Deadline, Query};

const AHEAD: Duration = Duration::from_secs(15 * 60);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// Reads a query that was written in a scenario.
pub(super) fn query(text: &Located<String>, ontology: &Ontology) -> Result<Query, Fault> {
    Query::parse(text, ontology).map_err(|error| error.into_fault(|cause| text.fault(cause)))
}

pub(super) fn compile(
    desire: &Desire,
    ontology: &Ontology,
    scenario: &Scenario,
) -> Result<Interest, Fault> {
    let area = (desire.area.as_ref())
        .map(|area| Area { centre: Point::new(area.at[0], area.at[1]), radius: area.radius.0 });
    let ahead = desire.ahead.map_or(AHEAD, |ahead| ahead.0);
    let query = query(&desire.query, ontology)?;
    let needs = match (&desire.during, query.deadline) {
        (Some(during), Deadline::After(_)) => needs(during, ahead, scenario)?,
        (Some(_), Deadline::At(_)) => {
            let fault = desire.query.fault("`during` and `TIME` both say by when it is needed");
            return Err(fault.help("give `TIME` a length, as in `TIME 30s`"));
        }
        (None, Deadline::After(_)) => vec![(Time::ZERO, Time::NEVER)],
        (None, deadline) => {
            let left =
                deadline.left(scenario.clock.0).map_err(|cause| desire.query.fault(cause))?;
            vec![(Time::ZERO, Time::ZERO + left)]
        }
    };
    let probability = desire.probability.map_or(1.0, |probability| probability.0);
    Ok(Interest::new(query, area, needs, ahead, probability))
}

/// Times of day come round daily, and may run past midnight.
fn needs(
    [from, until]: &[Located<String>; 2],
    ahead: Duration,
    scenario: &Scenario,
) -> Result<Vec<(Time, Time)>, Fault> {
    if !from.contains(':') {
        let read =
            |text: &Located<String>| text.parse::<Period>().map_err(|cause| text.fault(cause));
        let start = Time::ZERO + read(from)?.0;
        let end = Time::ZERO + read(until)?.0;
        return if start < end {
            Ok(vec![(start, end)])
        } else {
            Err(until.fault("`during` must end after it begins"))
        };
    }
    let read =
        |text: &Located<String>| text.parse::<TimeOfDay>().map_err(|cause| text.fault(cause));
    let start = read(from)?.0;
    let end = read(until)?.0;
    let end = if end > start { end } else { end + DAY };
    // Counting starts from the day before, whose window may still be open.
    let on = |day: u32, time: Duration| Time::ZERO + DAY * day + time - (DAY + scenario.clock.0);
    let daily = (0..).map(|day| (on(day, start), on(day, end)));
    let within = daily.take_while(|(from, _)| *from - ahead < scenario.end());
    Ok(within.filter(|(_, until)| *until > Time::ZERO).collect())
}
