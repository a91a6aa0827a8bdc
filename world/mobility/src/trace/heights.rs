//! A trace's heights, which some of its positions may lack.

use emud_world::{Point, Time};

use super::Options;
use crate::{Heights, Position, Waypoint};

/// The height of a waypoint whose file gives none, until the trace is whole.
const UNKNOWN: f64 = f64::NEG_INFINITY;
/// What loggers and data sets write for that.
const MARKS: [f64; 4] = [-777.0, -999.0, -9999.0, -32_768.0];

/// A waypoint of a draft.
#[inline]
pub(super) fn fix(time: Time, Position { point, height }: Position) -> Waypoint {
    let known = height.filter(|metres| metres.abs() <= Point::LIMIT && !MARKS.contains(metres));
    Waypoint { time, point, height: known.unwrap_or(UNKNOWN) }
}

/// Gives every waypoint of these courses a height, and returns the kind that each course has.
///
/// Many files in two dimensions have a third number that is always 0.
pub(super) fn settle(courses: &mut [&mut Vec<Waypoint>], options: &Options) -> Vec<Heights> {
    let is_given = |waypoint: &Waypoint| waypoint.height != UNKNOWN && waypoint.height != 0.0;
    let count = options.heights != Some(false) && courses.iter().any(|it| it.iter().any(is_given));
    let kind = if options.ground.is_some() { Heights::AboveGround } else { Heights::Traced };
    let ground = options.ground.map_or(0.0, |ground| ground.0);
    let settle_one = |course: &mut &mut Vec<Waypoint>| {
        let has_heights = count && fill_gaps(course);
        for waypoint in course.iter_mut() {
            waypoint.height = if has_heights { waypoint.height - ground } else { 0.0 };
        }
        if has_heights { kind } else { Heights::Absent }
    };
    courses.iter_mut().map(settle_one).collect()
}

/// Between two heights a node climbs evenly. Returns whether the course has any.
fn fill_gaps(course: &mut [Waypoint]) -> bool {
    let Some(mut last) = course.iter().position(|it| it.height != UNKNOWN) else { return false };
    let first = course[last].height;
    for waypoint in &mut course[..last] {
        waypoint.height = first;
    }
    for next in last + 1..course.len() {
        if course[next].height == UNKNOWN {
            course[next].height = course[last].height;
            continue;
        }
        let [from, to] = [course[last], course[next]];
        for between in course[last + 1..next].iter_mut().filter(|_| from.time < to.time) {
            between.height = from.towards(to, between.time).height;
        }
        last = next;
    }
    true
}
