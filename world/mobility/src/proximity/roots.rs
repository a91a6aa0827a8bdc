//! One pair's crossings. Nodes move in straight legs, so each is the root of a quadratic.

use emud_world::Time;

use super::INSTANT;
use crate::legs::Legs;
use crate::{Stay, Track};

/// Reports whether two nodes are near: at the start of a window, and whenever that may change in it.
pub(super) fn follow(
    a: &Track,
    b: &Track,
    range: f64,
    window: Stay,
    mut report: impl FnMut(Time, bool),
) {
    if !(a.presence().holds(window.from) && b.presence().holds(window.from)) {
        report(window.from, false);
    }
    for own in a.presence().within(window) {
        for together in b.presence().within(own) {
            follow_legs(a, b, range, together, &mut report);
            if together.until < window.until {
                report(together.until, false);
            }
        }
    }
}

/// The same while both are present.
fn follow_legs(a: &Track, b: &Track, range: f64, stay: Stay, mut report: impl FnMut(Time, bool)) {
    let offset = |time| {
        let ends = [a, b].map(|track| track.legs().waypoint(time));
        (ends[0].point.x - ends[1].point.x, ends[0].point.y - ends[1].point.y, a.rise(b, ends))
    };
    let mut start = stay.from;
    while start < stay.until {
        let turn = |legs: Legs<'_>| legs.after(start).first().map_or(Time::NEVER, |next| next.time);
        let end = stay.until.min(turn(a.legs())).min(turn(b.legs()));
        // The stretch ends just short of the next waypoint, which may be a jump.
        let last = end - INSTANT;
        let (x, y, z) = offset(start);
        let (last_x, last_y, last_z) = offset(last);
        let dx = last_x - x;
        let dy = last_y - y;
        let dz = last_z - z;
        // At a share s of the stretch, distance² - range² = square·s² + 2·half·s + constant.
        let square = dx * dx + dy * dy + dz * dz;
        let half = x * dx + y * dy + z * dz;
        let constant = x * x + y * y + z * z - range * range;
        let starts_near = constant <= 0.0;
        let ends_near = last_x * last_x + last_y * last_y + last_z * last_z <= range * range;
        report(start, starts_near);
        let root = (half * half - square * constant).max(0.0).sqrt();
        let dips = root > 0.0 && (0.0..square).contains(&-half);
        let at = |share: f64| {
            start + (last - start).mul_f64(if share > 0.0 { share.min(1.0) } else { 0.0 })
        };
        if !starts_near && (ends_near || dips) {
            report(at((-half - root) / square), true);
        }
        if !ends_near && (starts_near || dips) {
            report(at((-half + root) / square), false);
        }
        start = end;
    }
}
