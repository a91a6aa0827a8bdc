//! Warnings of heights and buildings that may not be where the user thinks.

use std::time::Duration;

use emud_mobility::Heights;
use emud_scenario::Scenario;
use emud_world::{Point, Time};

use crate::senders::{Scope, Senders};

/// Heights within so many metres of each other are the same to a satellite receiver.
const LEVEL: f64 = 10.0;
/// A node that is more metres than this below the ground has its heights wrong.
const DEEP: f64 = 100.0;
/// So much of the nodes' movement is searched for buildings.
const LOOK_AHEAD: Duration = Duration::from_secs(600);

/// The nodes of a group that have one kind of height.
struct Span<'a> {
    group: &'a str,
    kind: Heights,
    lowest: f64,
    highest: f64,
}

impl Span<'_> {
    fn words(&self) -> String {
        match (self.lowest.round(), self.highest.round()) {
            (low, high) if low == high => format!("`{}` is at {low} m", self.group),
            (low, high) => format!("`{}` is from {low} m to {high} m high", self.group),
        }
    }
}

/// What is in doubt about a scenario's geometry, and would change its links.
pub fn doubts(scenario: &Scenario) -> Vec<String> {
    if scenario.buildings.is_none() && scenario.nodes.iter().all(|node| node.heights.is_absent()) {
        return Vec::new();
    }
    let mut senders = Senders::new(scenario, Scope::WithoutFaint);
    senders.admit(scenario, &Vec::from_iter(&scenario.interfaces));
    let placed = scenario.interfaces.iter().filter(|interface| interface.goes_by_distance);
    let ranges = placed.map(|interface| senders.of(interface.id).nominal_range);
    let Some(range) = ranges.reduce(f64::max) else { return Vec::new() };
    let spans = spans(scenario);
    let found = [
        without_height(&spans, scenario.ground.is_some(), range),
        out_of_reach(&spans, range),
        unknown_ground(&spans, scenario),
        underground(&spans),
        far_buildings(scenario, range),
    ];
    found.into_iter().flatten().collect()
}

fn spans(scenario: &Scenario) -> Vec<Span<'_>> {
    let mut spans: Vec<Span<'_>> = Vec::new();
    for node in scenario.nodes.iter().filter(|node| scenario.group_of(node.id).goes_by_distance) {
        let group = scenario.group_of(node.id).name.as_str();
        let [lowest, highest] = node.height_span;
        let mut own = spans.iter_mut().rev().take_while(|span| span.group == group);
        match own.find(|span| span.kind == node.heights) {
            Some(span) => {
                span.lowest = span.lowest.min(lowest);
                span.highest = span.highest.max(highest);
            }
            None => spans.push(Span { group, kind: node.heights, lowest, highest }),
        }
    }
    spans
}

fn without_height(spans: &[Span<'_>], are_altitudes: bool, range: f64) -> Option<String> {
    let name = spans.iter().find(|span| span.kind.is_absent())?.group;
    // A rise of a quarter of the range shortens that by 3%.
    let matters = |rise: f64| rise > LEVEL.max(range / 4.0);
    spans.iter().find_map(|span| match span.kind {
        Heights::Traced => {
            let ground = if are_altitudes { span.lowest } else { span.lowest.min(0.0) };
            matters(span.highest - ground).then(|| {
                format!(
                    "{}, and `{name}` has no height, so it counts as level with each of those; give \
                     it a height, or give the trace a `ground`",
                    span.words()
                )
            })
        }
        Heights::Altitude if span.lowest > range => Some(format!(
            "{}, and `{name}` has no height, so it is at 0 m and out of range; if altitudes are above \
             the sea, give it one too",
            span.words()
        )),
        _ => None,
    })
}

fn out_of_reach(spans: &[Span<'_>], range: f64) -> Option<String> {
    spans.iter().filter(|span| span.kind == Heights::Traced).find_map(|traced| {
        let mut others = spans.iter().filter(|other| !other.kind.is_absent());
        let gap = |other: &Span<'_>| (other.lowest - traced.highest).max(traced.lowest - other.highest);
        let other = others.find(|other| gap(other) > range / 2.0)?;
        Some(format!(
            "{}, and {}; if those heights are measured from different levels, give the trace a `ground`",
            traced.words(),
            other.words()
        ))
    })
}

fn unknown_ground(spans: &[Span<'_>], scenario: &Scenario) -> Option<String> {
    let ground = scenario.ground.filter(|_| scenario.buildings.is_some())?;
    let span = spans.iter().find(|it| it.kind == Heights::Traced && it.highest > ground + LEVEL)?;
    Some(format!(
        "{}, and passes over buildings as if they stood at {ground:.0} m; give the trace a `ground`, \
         or `heights: false` if it keeps to the ground",
        span.words()
    ))
}

fn underground(spans: &[Span<'_>]) -> Option<String> {
    let span = spans.iter().find(|it| it.kind == Heights::AboveGround && it.lowest < -DEEP)?;
    Some(format!("{}, which is below the ground; check its heights and any `ground`", span.words()))
}

fn far_buildings(scenario: &Scenario, range: f64) -> Option<String> {
    let buildings = scenario.buildings.as_ref()?;
    let until = scenario.stop.min(Time::ZERO + LOOK_AHEAD);
    let mut first = None;
    for node in scenario.nodes.iter().filter(|node| scenario.group_of(node.id).goes_by_distance) {
        let course = scenario.track(node.id).section(Time::ZERO, until);
        let mut last = course.position(Time::ZERO);
        first.get_or_insert(last);
        for next in course.waypoints() {
            if buildings.any_near([std::mem::replace(&mut last, next.point), next.point], range) {
                return None;
            }
        }
    }
    let Point { x, y } = first?;
    let corner = buildings.all().first()?.rings[0][0];
    Some(format!(
        "no building is near any node: for example, a building is at [{:.0}, {:.0}], and a node at [{x:.0}, {y:.0}]",
        corner.x, corner.y
    ))
}
