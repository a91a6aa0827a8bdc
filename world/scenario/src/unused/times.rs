//! Which of the times that a scenario names fall within its run.

use std::time::Duration;

use emud_world::{Fault, Period, Time};

use super::Branch;
use crate::resolve::MAX_DURATION;
use crate::{Place, Scenario, window};

fn period(written: Branch<'_>) -> Option<Duration> {
    written.value().map(|Period(period)| period)
}

/// The links that the scenario and its groups list.
fn listed_links(root: Branch<'_>) -> impl Iterator<Item = Branch<'_>> {
    let groups = root.get("nodes").entries().map(|(_, group)| group);
    groups.chain([root]).flat_map(|owner| owner.get("links").items())
}

/// Without a written duration any time may be, since the traces have not been read.
pub(super) fn within_the_run(root: Branch<'_>) -> Vec<&Place> {
    let duration = period(root.get("duration")).unwrap_or(MAX_DURATION);
    let mut within = Vec::new();

    let events = root.get("events").items().map(|event| event.get("at"));
    within.extend(events.filter(|at| period(*at).is_some_and(|at| at <= duration)));
    let links = listed_links(root).map(|link| link.get("start"));
    within.extend(links.filter(|start| period(*start).is_some_and(|start| start < duration)));

    let margins = ["warmup", "drain"].map(|key| root.get(key));
    let measured = window::measured(duration, margins.map(period), root.get("traffic").is_given());
    if measured.from < measured.until {
        within.extend(margins);
    }
    for flow in root.get("traffic").items() {
        let times = ["start", "stop"].map(|key| flow.get(key));
        let [start, stop] = times.map(|time| Some(Time::ZERO + period(time)?));
        let stop = stop.unwrap_or(measured.until);
        let sends = start.unwrap_or(measured.from) < stop.min(measured.until);
        if sends && stop <= Time::ZERO + duration {
            within.extend(times);
        }
    }
    within.into_iter().filter_map(Branch::place).collect()
}

pub(super) fn refuse_late_links(scenario: &Scenario) -> Result<(), Fault> {
    for start in listed_links(Branch::of(&scenario.tree)).map(|link| link.get("start")) {
        if period(start).is_some_and(|start| Time::ZERO + start >= scenario.stop)
            && let Some(place) = start.place().filter(|place| !scenario.was_shortened(place))
        {
            let end = Period(scenario.stop - Time::ZERO);
            let fault = place.fault(format!("this link would not come up before the end at {end}"));
            return Err(fault.help("set a longer `duration`"));
        }
    }
    Ok(())
}
