//! From a scenario's text to its links and its air, and frames to put in that.

use emud_medium::{Air, Frame, Happening, LinkPlan};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

pub(crate) fn scenario(text: &str) -> Scenario {
    emud_scenario::load_text("t", text, &[]).unwrap()
}

pub(crate) fn plan(text: &str) -> LinkPlan {
    LinkPlan::of(&scenario(text)).unwrap()
}

pub(crate) fn air(text: &str) -> Air {
    Air::new(&scenario(text), &plan(text))
}

/// A frame of 250 bytes, which takes 1 ms at the default 2 Mbit/s under `access: links`.
pub(crate) fn frame(to: Option<u32>) -> Frame {
    to.map_or([0xff; 6], |id| NodeId(id).mac()).into_iter().chain([0; 244]).collect()
}

pub(crate) fn millis(count: u64) -> Time {
    micros(count * 1000)
}

pub(crate) fn micros(count: u64) -> Time {
    Time::from_nanos(count * 1000)
}

/// Who gets a copy, and at which microsecond, until the air is empty.
pub(crate) fn arrivals(air: &mut Air) -> Vec<(u32, u64)> {
    arrivals_by(air, Time::NEVER)
}

/// The same, up to and including a time.
pub(crate) fn arrivals_by(air: &mut Air, time: Time) -> Vec<(u32, u64)> {
    let happenings = std::iter::from_fn(|| air.poll(time));
    happenings
        .filter_map(|(at, happening)| match happening {
            Happening::Arrived(node, _) => Some((node.0, at.nanos() / 1000)),
            _ => None,
        })
        .collect()
}

#[track_caller]
pub(crate) fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
