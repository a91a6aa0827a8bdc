//! Written waypoints.

use std::time::Duration;

use emud_mobility::{Heights, Position, Trajectory, Waypoint};
use emud_world::{Fault, Period, Speed, Time};

use super::geography::{Geography, heights_of, in_metres};
use crate::Setting;
use crate::document::movement::Mobility;

pub(super) struct Course {
    pub(super) path: Trajectory,
    /// The time that it takes.
    pub(super) length: Duration,
    pub(super) heights: Heights,
}

/// Whether the lists of three numbers are `[x, y, z]`, and not `[time, x, y]`. A time has a unit,
/// unless it is 0.
fn triples_are_places(list: &[Setting]) -> bool {
    let firsts = list.iter().filter_map(|stop| stop.items().filter(|it| it.len() == 3)?.first());
    let times = Vec::from_iter(firsts.map(|first| first.decode::<Period>().ok()));
    // Beside pairs or degrees, which `speed` may be for, three numbers that begin with 0 have a time.
    let has_others = list.iter().any(|stop| stop.items().is_none_or(|parts| parts.len() == 2));
    times.iter().flatten().all(|time| time.0.is_zero()) && (times.contains(&None) || !has_others)
}

/// A waypoint's time, if it has one, and its place.
fn read(
    stop: &Setting,
    triples_are_places: bool,
    geography: &mut Geography<'_>,
) -> Result<(Option<Period>, Position), Fault> {
    match stop.items() {
        Some([time, place @ ..])
            if place.len() == 3 || (place.len() == 2 && !triples_are_places) =>
        {
            let help = |fault: Fault| fault.help("for `[x, y, z]`, give the model a `speed`");
            let time = time.decode().map_err(|it| if place.len() == 2 { help(it) } else { it })?;
            Ok((Some(time), in_metres(place)?))
        }
        Some([time, place]) if place.text().is_none() => {
            Ok((Some(time.decode()?), geography.position(place)?))
        }
        _ => {
            let mut place = stop.clone();
            let time = place.take("time").map(|time| time.decode()).transpose()?;
            Ok((time, geography.position(&place)?))
        }
    }
}

/// A waypoint without a height has that of the one before it, or at the start the first that is given.
pub(super) fn course(
    written: &Setting,
    settings: &Mobility,
    geography: &mut Geography<'_>,
) -> Result<Course, Fault> {
    let list = settings.waypoints.as_ref().filter(|list| !list.is_empty());
    let list = list.ok_or_else(|| {
        written.fault("this model needs `waypoints`, such as `[[0s, 0, 0], [30s, 100, 0]]`")
    })?;
    let speed = settings.speed.as_ref().map(Setting::decode::<Speed>).transpose()?;
    let speed = speed.filter(|speed| speed.0 > 0.0);
    let are_places = speed.is_some() && triples_are_places(list);
    let mut stops = Vec::new();
    for stop in list.iter() {
        stops.push((stop, read(stop, are_places, geography)?));
    }
    let raised = stops.iter().find(|(_, (_, place))| place.height.is_some());
    let heights = raised.map_or(Heights::Absent, |(stop, (_, place))| heights_of(stop, *place));
    let mut height = raised.and_then(|(_, (_, place))| place.height).unwrap_or(0.0);
    if let (stop, (None, start)) = stops[0]
        && settings.repeats == Some(true)
    {
        stops.push((stop, (None, Position { height: Some(height), ..start })));
    }

    let mut waypoints: Vec<Waypoint> = Vec::new();
    for (stop, (time, place)) in stops {
        height = place.height.unwrap_or(height);
        let mut next = Waypoint { time: Time::ZERO, point: place.point, height };
        next.time = match (time, waypoints.last(), speed) {
            (Some(time), ..) => Time::ZERO + time.0,
            (None, None, _) => Time::ZERO,
            (None, Some(last), Some(Speed(speed))) => {
                Time::from_seconds(last.time.seconds() + last.distance(next) / speed)
            }
            (None, Some(_), None) => {
                let fault = stop.fault("a waypoint without a time needs a `speed` above 0");
                return Err(fault.help("or write `[30s, x, y]`"));
            }
        };
        if waypoints.last().is_some_and(|last| last.time > next.time) {
            return Err(stop.fault("this waypoint's time is earlier than the last one's"));
        }
        waypoints.push(next);
    }
    let length = waypoints.last().map(|last| last.time - Time::ZERO).unwrap_or_default();
    let path = Trajectory::through(Trajectory::through(waypoints).between(Time::ZERO, Time::NEVER));
    Ok(Course { path, length, heights })
}
