//! What a node's receiver knows at one instant.

use std::time::SystemTime;

use emud_mobility::{Degrees, Projection, Waypoint};
use emud_runner::{Phase, RunHandle};
use emud_world::{NodeId, Point};

/// The satellites in view, each with its number, elevation and azimuth. Positions are exact and do
/// not come from them, but clients wait for enough of them before they trust one.
pub(super) const SATELLITES: [[u16; 3]; 8] = [
    [1, 80, 0],
    [2, 50, 45],
    [3, 20, 90],
    [4, 50, 135],
    [5, 20, 180],
    [6, 50, 225],
    [7, 20, 270],
    [8, 50, 315],
];
/// That of each, in dB-Hz.
pub(super) const SIGNAL: u16 = 45;

#[derive(Debug, Clone, Copy)]
pub(super) struct Fix {
    pub(super) time: jiff::Timestamp,
    /// There is none where the projection does not reach.
    pub(super) place: Option<Degrees>,
    /// In metres.
    pub(super) height: f64,
    /// Over the ground, in metres a second.
    pub(super) speed: f64,
    /// In degrees from true north, clockwise.
    pub(super) course: f64,
}

impl Fix {
    /// By the tracks that the links are worked out from.
    pub(super) fn take(handle: &RunHandle, projection: &Projection, node: NodeId) -> Self {
        let (at, leg) = handle
            .inspect(|engine, at| (at, engine.planner().conditions().track(node).section(at, at)));
        // The engine is a little ahead of the clock, and the fix is dated by the engine.
        let time = SystemTime::now() + (at - handle.now());
        let Waypoint { point, height, .. } = leg.waypoint(at);
        let velocity = if handle.phase() == Phase::Starting { [0.0; 2] } else { leg.velocity(at) };
        Self {
            time: time.try_into().unwrap_or(jiff::Timestamp::UNIX_EPOCH),
            place: projection.unproject(point),
            height,
            speed: velocity[0].hypot(velocity[1]),
            course: course(projection, point, velocity).unwrap_or(0.0),
        }
    }
}

/// The plane's y axis points to true north only on one meridian.
fn course(projection: &Projection, point: Point, [x, y]: [f64; 2]) -> Option<f64> {
    let speed = Some(x.hypot(y)).filter(|speed| *speed > 0.0)?;
    let here = projection.unproject(point)?;
    let ahead = projection.unproject(Point::new(point.x + x / speed, point.y + y / speed))?;
    let step = Projection::around(&[here])?.project(ahead)?;
    Some(step.x.atan2(step.y).to_degrees().rem_euclid(360.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_course_is_from_true_north_and_not_from_the_planes() {
        let projection = Projection::around(&[Degrees { latitude: 60.0, longitude: 0.0 }]).unwrap();
        let at_origin = |velocity| course(&projection, Point::default(), velocity);
        assert!((at_origin([-3.0, 0.0]).unwrap() - 270.0).abs() < 1e-3);
        assert_eq!(at_origin([0.0, 0.0]), None);
        // Meridians converge by the difference in longitude, times the sine of the latitude.
        let east = projection.project(Degrees { latitude: 60.0, longitude: 1.0 }).unwrap();
        assert!((course(&projection, east, [0.0, 5.0]).unwrap() - 0.866).abs() < 0.01);
    }
}
