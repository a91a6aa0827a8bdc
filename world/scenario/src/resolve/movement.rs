//! Movement that has to wait until the traces have decided how long the run is.

use std::f64::consts::TAU;
use std::time::Duration;

use emud_mobility::{Driver, Driving, Field, Roaming, StreetMap, Trajectory};
use emud_world::{Fault, Point, Seed, Time};

use crate::Located;

/// A workload may need all the driving before the run, at roughly 50 kB a car-hour.
const MAX_CAR_HOURS: f64 = 50_000.0;
/// And that of the other models, at 24 bytes a waypoint.
const MAX_WAYPOINTS: f64 = 100e6;
/// How far apart a picture puts nodes that have no position, in metres.
const SEAT: f64 = 50.0;

#[derive(Clone)]
pub(super) enum Movement<'a> {
    /// It has no position.
    Nowhere,
    Known(Trajectory),
    Driven(&'a StreetMap, Driver, Driving),
    Scattered(Field),
    Roaming(Roaming),
    /// Within some metres of the centre of the party with this number.
    Escort(Roaming, f64, u64),
    /// Again and again, with a round of some length.
    Looped(Trajectory, Duration),
}

impl Movement<'_> {
    /// The least height and the greatest that it may have.
    pub(super) fn height_span(&self) -> [f64; 2] {
        match self {
            Self::Nowhere | Self::Driven(..) => [0.0; 2],
            Self::Known(path) | Self::Looped(path, _) => {
                let heights = || path.waypoints().iter().map(|waypoint| waypoint.height);
                [f64::min, f64::max].map(|extreme| heights().reduce(extreme).unwrap_or(0.0))
            }
            Self::Scattered(field) => field.heights,
            Self::Roaming(model) | Self::Escort(model, ..) => model.field.heights,
        }
    }

    /// Seeded by the node's name or its group's, so that adding other nodes changes nobody's route.
    pub(super) fn unfold(self, [node, group]: [&str; 2], end: Time, seed: Seed) -> Trajectory {
        let own = seed.named("roaming").named(node);
        match self {
            Self::Nowhere => Trajectory::fixed(Point::default()),
            Self::Known(trajectory) => trajectory,
            Self::Driven(map, driver, driving) => {
                map.drive(driver, &driving, end, seed.named("driving").named(node))
            }
            Self::Scattered(field) => Trajectory::through(vec![field.anywhere(&mut own.stream())]),
            Self::Roaming(model) => model.roam(end, own),
            Self::Escort(model, radius, party) => {
                let centre = model.roam(end, seed.named("parties").named(group).numbered(party));
                model.escort(&centre, radius, end, own)
            }
            Self::Looped(round, length) => round.looped(length, end),
        }
    }
}

/// Refuses more movement than could be held in memory for a `duration`. Each comes with its group's name.
pub(super) fn check_size<'a>(
    movements: impl Iterator<Item = (&'a Located<String>, &'a Movement<'a>)>,
    duration: Duration,
) -> Result<(), Fault> {
    let seconds = duration.as_secs_f64();
    let mut car_hours = 0.0;
    let mut waypoints = 0.0;
    for (group, movement) in movements {
        match movement {
            Movement::Driven(..) => car_hours += seconds / 3600.0,
            Movement::Roaming(model) => waypoints += seconds * model.pace(),
            Movement::Escort(model, ..) => {
                waypoints += seconds * (model.pace() + model.interval.as_secs_f64().recip())
            }
            Movement::Looped(round, length) => {
                waypoints += round.waypoints().len() as f64 * duration.div_duration_f64(*length)
            }
            Movement::Nowhere | Movement::Known(_) | Movement::Scattered(_) => {}
        }
        if car_hours > MAX_CAR_HOURS {
            let cause =
                format!("the cars would drive for more than {MAX_CAR_HOURS} hours between them");
            return Err(group.fault(cause).help("use fewer cars or a shorter `duration`"));
        } else if waypoints > MAX_WAYPOINTS {
            let cause =
                format!("the nodes would turn more than {MAX_WAYPOINTS} times between them");
            return Err(group
                .fault(cause)
                .help("use fewer or slower nodes, or a shorter `duration`"));
        }
    }
    Ok(())
}

/// Puts those that have no position on a circle around the others, for the report's sake.
pub(super) fn seat<'a, 'b: 'a>(movements: impl Iterator<Item = &'a mut Movement<'b>>) {
    let (unseated, seated): (Vec<_>, Vec<_>) =
        movements.partition(|one| matches!(one, Movement::Nowhere));
    let start = |one: &&mut Movement<'_>| {
        if let Movement::Known(path) = one { Some(path.position(Time::ZERO)) } else { None }
    };
    let points: Vec<Point> = seated.iter().filter_map(start).collect();
    let mean =
        |of: fn(&Point) -> f64| points.iter().map(of).sum::<f64>() / points.len().max(1) as f64;
    let middle = Point::new(mean(|point| point.x), mean(|point| point.y));
    let count = unseated.len() as f64;
    let radius = points.iter().map(|point| point.distance(middle)).fold(0.0, f64::max)
        + SEAT * (count / TAU).max(1.0);
    for (movement, index) in unseated.into_iter().zip(0..) {
        let (east, north) = (TAU * f64::from(index) / count).sin_cos();
        *movement = Movement::Known(Trajectory::fixed(Point::new(
            middle.x + radius * east,
            middle.y + radius * north,
        )));
    }
}
