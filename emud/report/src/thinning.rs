//! Keeps only the waypoints that a replay needs, so that a long run's report stays small.

use std::collections::BTreeMap;

use emud_mobility::{Trajectory, Waypoint};
use emud_world::{NodeId, Point, Time};

use crate::{Movement, NodeRecord};

/// The most waypoints in a report, which then take some 3 MB.
const BUDGET: usize = 150_000;
/// How far from its true position a replay may put a node, in metres, while the budget lasts.
const FINEST: f64 = 0.5;
/// Waypoints are simplified this many at a time, which bounds the quadratic worst case.
const WINDOW: usize = 1024;

/// The courses of the nodes that move, thinned as they grow.
pub(crate) struct Courses {
    courses: BTreeMap<NodeId, Course>,
    /// It doubles whenever the budget is spent, so the errors add up to less than twice the last.
    tolerance: f64,
    unthinned: usize,
}

struct Course {
    waypoints: Vec<Waypoint>,
    /// The place of the last that has been thinned.
    thinned: usize,
    /// Where the node was at the last record, on its way to the next waypoint.
    latest: Waypoint,
}

impl Course {
    fn thin_from(&mut self, first: usize, tolerance: f64) {
        let kept = simplify(&self.waypoints[first..], tolerance);
        self.waypoints.truncate(first);
        self.waypoints.extend(kept);
        self.thinned = self.waypoints.len() - 1;
    }
}

impl Default for Courses {
    fn default() -> Self {
        Self { courses: BTreeMap::new(), tolerance: FINEST, unthinned: 0 }
    }
}

impl Courses {
    /// `nodes` say where each was at time 0.
    pub(crate) fn add(&mut self, nodes: &[NodeRecord], until: Time, movements: Vec<Movement>) {
        for Movement { node, waypoints, position, height } in movements {
            // A damaged file may name any node.
            let Some(record) = nodes.get(node.index()) else { continue };
            let course = self.courses.entry(node).or_insert_with(|| {
                let start = record.trajectory.waypoint(Time::ZERO);
                Course { waypoints: vec![start], thinned: 0, latest: start }
            });
            self.unthinned += waypoints.len();
            course.waypoints.extend(waypoints);
            course.latest = Waypoint { time: until, point: position, height };
        }
        if self.unthinned > BUDGET {
            self.thin();
        }
    }

    fn thin(&mut self) {
        self.unthinned = 0;
        for course in self.courses.values_mut() {
            course.thin_from(course.thinned, self.tolerance);
        }
        while self.courses.values().map(|course| course.waypoints.len()).sum::<usize>() > BUDGET
            && self.tolerance <= Point::LIMIT
        {
            self.tolerance *= 2.0;
            for course in self.courses.values_mut() {
                course.thin_from(0, self.tolerance);
            }
        }
    }

    /// Gives the nodes their courses until `end`.
    pub(crate) fn finish(mut self, nodes: &mut [NodeRecord], end: Time) {
        for course in self.courses.values_mut() {
            course.waypoints.push(course.latest);
        }
        self.thin();
        for (node, course) in self.courses {
            let course = Trajectory::through(course.waypoints).between(Time::ZERO, end);
            nodes[node.index()].trajectory = Trajectory::through(course);
        }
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
        let from = waypoints[start];
        let to = waypoints[end];
        let error = |index: usize| {
            (index, waypoints[index].distance(from.towards(to, waypoints[index].time)))
        };
        match (start + 1..end).map(error).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((worst, error)) if error > tolerance => {
                spans.extend([(worst, end), (start, worst)])
            }
            _ => kept.push(to),
        }
    }
    let to_centimetre = |metres: f64| (metres * 100.0).round() / 100.0;
    for Waypoint { point, height, .. } in &mut kept {
        *height = to_centimetre(*height);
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
        let map = StreetMap::manhattan();
        let end = Time::from_seconds(seconds.into());
        let car = |seed| NodeRecord {
            name: String::new(),
            group: String::new(),
            presence: Default::default(),
            heights: Default::default(),
            trajectory: map.drive(Driver::Tourist, &Driving::default(), end, Seed(seed)),
        };
        let whole: Vec<_> = (0..cars).map(car).collect();
        let mut nodes = whole.clone();
        let mut courses = Courses::default();
        for minute in 0..seconds / 60 {
            let [from, until] = [minute, minute + 1].map(|it| Time::from_seconds((60 * it).into()));
            let movement = |(node, NodeRecord { trajectory, .. }): (u32, &NodeRecord)| {
                let passed = trajectory.after(from).iter().take_while(|it| it.time <= until);
                let position = trajectory.position(until);
                Movement {
                    node: NodeId(node),
                    waypoints: passed.copied().collect(),
                    position,
                    height: 0.0,
                }
            };
            courses.add(&whole, until, (0..).zip(&whole).map(movement).collect());
            let held = courses.courses.values().map(|course| course.waypoints.len());
            assert!(held.sum::<usize>() <= 2 * BUDGET);
        }
        courses.finish(&mut nodes, end);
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
