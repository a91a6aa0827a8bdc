//! Distances in three dimensions, and how a node without a height stands to those with one.

use emud_medium::doubts;
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

use crate::rig::{assert_near, plan, plan_of, reception, scenario, scenario_with};

/// The start and the end of each contact, in milliseconds.
fn contacts(scenario: &Scenario) -> Vec<[u64; 2]> {
    let spans = plan_of(scenario).contacts.into_iter().map(|it| [it.from, it.until]);
    spans.map(|span| span.map(|time| (time.seconds() * 1e3).round() as u64)).collect()
}

/// A drone over the origin that is at these heights at 0 s and 100 s, and another node.
fn flight([first, last]: [u32; 2], options: &str, other: &str) -> Scenario {
    let text = format!(
        "duration: 100s\nnodes: {{drone: {{mobility: {{trace: FILE, {options}}}}}, mast: {{at: {other}}}}}"
    );
    scenario_with(
        &text,
        "flight.csv",
        &format!("node,time,x,y,z\nd,0,0,0,{first}\nd,100,0,0,{last}\n"),
    )
}

#[test]
fn nodes_above_each_other_are_as_far_apart_as_their_heights() {
    let links = |height: u32| {
        plan(&format!("nodes: {{a: {{at: [0, 0]}}, b: {{at: [75, 0, {height}]}}}}")).changes.len()
    };
    assert_eq!([99, 101, 2000].map(links), [2, 0, 0]);
    let free = scenario(
        "nodes: {a: {at: [0, 0, 20]}, b: {at: [60, 0, 100]}}\nmedium: {propagation: {model: free_space}}",
    );
    assert_near(reception(&free, 1, 0.0).signal, -65.095, 0.001);
}

#[test]
fn a_climb_ends_a_contact_at_the_exact_moment() {
    let climbing = scenario(
        "duration: 60s\nnodes: {a: {at: [75, 0]}, b: {mobility: {waypoints: [[0, 0, 0], [0, 0, 400]], speed: 8m/s}}}",
    );
    assert_eq!(contacts(&climbing), [[0, 12_500]]);
    assert_eq!(contacts(&flight([0, 400], "", "[75, 0, 0]")), [[0, 25_000]]);
}

#[test]
fn a_move_takes_a_node_up() {
    let text = "duration: 60s\nnodes: {a: {at: [0, 0]}, b: {at: [10, 0]}}\nevents: [{at: 5s, move: {node: b, to: [10, 0, 500]}}]";
    assert_eq!(contacts(&scenario(text)), [[0, 5000]]);
}

#[test]
fn heights_above_the_sea_do_not_cut_off_a_node_that_has_none() {
    let in_the_hills = flight([540, 545], "", "[75, 0]");
    assert_eq!(contacts(&in_the_hills), [[0, 100_000]]);
    assert_eq!(contacts(&flight([540, 940], "ground: 540m", "[75, 0]")), [[0, 25_000]]);
    assert_eq!(contacts(&flight([0, 400], "ground: -20m", "[75, 0]")), [[0, 20_000]]);
    assert_eq!(contacts(&flight([0, 400], "heights: false", "[75, 0, 0]")), [[0, 100_000]]);
}

#[test]
fn heights_that_are_in_doubt_and_matter_get_a_warning() {
    let warned = |scenario: Scenario| doubts(&scenario).concat();
    assert!(warned(flight([540, 940], "", "[75, 0]")).contains("`mast` has no height"));
    assert!(
        warned(flight([540, 545], "", "[75, 0, 10]")).contains("measured from different levels")
    );
    assert!(warned(flight([540, 545], "ground: 2km", "[75, 0]")).contains("below the ground"));
    for certain in [flight([2, 8], "", "[75, 0]"), flight([540, 940], "ground: 540m", "[75, 0]")] {
        assert_eq!(warned(certain), "");
    }
}

#[test]
fn two_rays_reach_further_from_a_mast() {
    let text =
        "nodes: {a: {at: [0, 0, 15]}, b: {at: [9000, 0]}}\nmedium: {propagation: {model: two_ray}}";
    // 15 + 20 log(15 × 1.5) − 40 log 9000
    assert_near(reception(&scenario(text), 1, 0.0).signal, -116.126, 0.001);
}

#[test]
fn three_numbers_that_begin_with_0_have_a_time_beside_a_waypoint_in_degrees() {
    let text = "origin: {latitude: 49, longitude: 11}
nodes: {a: {mobility: {waypoints: [[0, 30, 40], {latitude: 49, longitude: 11}], speed: 1m/s}}}";
    let start = scenario(text).track(NodeId(0)).waypoint(Time::ZERO);
    assert_eq!([start.point.x, start.point.y, start.height], [30.0, 40.0, 0.0]);
}
