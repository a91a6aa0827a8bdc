//! Keeps only the waypoints that a replay needs, so that a long run's report stays small.

use emud_mobility::{Trajectory, Waypoint};
use emud_world::{Point, Time};

use crate::NodeRecord;

/// The most waypoints in a report, which then take some 3 MB.
const BUDGET: usize = 150_000;
/// How far from its true position a replay may put a node, in metres, while the budget lasts.
const FINEST: f64 = 0.5;
/// Waypoints are simplified this many at a time, which bounds the quadratic worst case.
const WINDOW: usize = 1024;

pub(crate) fn thin(nodes: &mut [NodeRecord], end: Time) {
    let whole: Vec<_> = nodes.iter().map(|node| node.trajectory.between(Time::ZERO, end)).collect();
    let mut tolerance = FINEST;
    let thinned = loop {
        let thinned: Vec<_> = whole.iter().map(|course| simplify(course, tolerance)).collect();
        if thinned.iter().map(Vec::len).sum::<usize>() <= BUDGET || tolerance > Point::LIMIT {
            break thinned;
        }
        tolerance *= 2.0;
    };
    for (node, waypoints) in nodes.iter_mut().zip(thinned) {
        node.trajectory = Trajectory::through(waypoints);
    }
}

/// The Douglas–Peucker method, with each error measured at the waypoint's own time.
fn simplify(waypoints: &[Waypoint], tolerance: f64) -> Vec<Waypoint> {
    let last = waypoints.len().saturating_sub(1);
    let mut spans: Vec<_> =
        (0..last).step_by(WINDOW).map(|at| (at, last.min(at + WINDOW))).collect();
    spans.reverse();
    let mut kept = Vec::from_iter(waypoints.first().copied());
    while let Some((start, end)) = spans.pop() {
        let (from, to) = (waypoints[start], waypoints[end]);
        let error = |index: usize| {
            let Waypoint { time, point } = waypoints[index];
            let share = (time - from.time).div_duration_f64(to.time - from.time);
            (index, point.distance(from.point.towards(to.point, share)))
        };
        match (start + 1..end).map(error).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((worst, error)) if error > tolerance => {
                spans.extend([(worst, end), (start, worst)])
            }
            _ => kept.push(to),
        }
    }
    let to_centimetre = |metres: f64| (metres * 100.0).round() / 100.0;
    for Waypoint { point, .. } in &mut kept {
        *point = Point::new(to_centimetre(point.x), to_centimetre(point.y));
    }
    kept
}

#[cfg(test)]
mod tests {
    use emud_mobility::{Driver, Driving, StreetMap};
    use emud_world::Seed;

    use super::*;

    /// The waypoints left of `cars` cars over `seconds`, and the worst error at a whole second.
    fn thinned(cars: u64, seconds: u32) -> (usize, f64) {
        let (map, end) = (StreetMap::manhattan(), Time::from_seconds(seconds.into()));
        let car = |seed| NodeRecord {
            name: String::new(),
            group: String::new(),
            presence: Default::default(),
            trajectory: map.drive(Driver::Tourist, &Driving::default(), end, Seed(seed)),
        };
        let whole: Vec<_> = (0..cars).map(car).collect();
        let mut nodes = whole.clone();
        thin(&mut nodes, end);
        let times = (0..=seconds).map(|second| Time::from_seconds(second.into()));
        let errors = times.map(|time| {
            whole[0].trajectory.position(time).distance(nodes[0].trajectory.position(time))
        });
        (
            nodes.iter().map(|node| node.trajectory.waypoints().len()).sum(),
            errors.fold(0.0, f64::max),
        )
    }

    #[test]
    fn a_short_run_is_replayed_to_half_a_metre() {
        assert!(thinned(1, 180).1 < 0.51);
    }

    #[test]
    fn four_hours_of_a_hundred_cars_fit_the_budget_and_stay_near_their_streets() {
        let (waypoints, error) = thinned(100, 14_400);
        assert!(waypoints <= 150_000 && error < 33.0, "{waypoints}, {error}");
    }
}
