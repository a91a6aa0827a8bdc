//! What is recorded of links for the replay.

use emud_engine::Output;
use emud_report::LinkState::{self, Clear, Cut, Lossy, OneWay, Restored, Sound};
use emud_report::{LinkHistory, Record};
use emud_world::Time;

use crate::rig::{engine, millis};

/// The records of a run's first ten seconds.
fn records(scenario: &str) -> Vec<LinkHistory> {
    let mut engine = engine(scenario);
    engine.plan_until(millis(10_000));
    let links = |output| match output {
        Output::Record(Record::Links(history)) => Some(history),
        _ => None,
    };
    engine.take_outputs().into_iter().filter_map(links).collect()
}

/// Each transition's second and state.
fn states(scenario: &str) -> Vec<(f64, LinkState)> {
    let all = records(scenario).into_iter().flat_map(|history| history.transitions);
    all.map(|transition| (transition.0.seconds(), transition.3)).collect()
}

const PAIR: &str = "nodes: {a: {at: [0, 0]}, b: {at: [100, 0]}}\n";

#[test]
fn sound_links_under_a_disk_are_left_to_the_positions() {
    let leaving = "events: [{at: 1s, move: {node: b, to: [500, 0], speed: 50m/s}}]";
    assert_eq!(records(&format!("{PAIR}{leaving}")), []);
}

#[test]
fn loss_from_a_tenth_on_and_a_link_that_goes_one_way_are_recorded() {
    let events = "events:
      - {at: 1s, medium: {loss: 9%}}
      - {at: 2s, link: {from: b, to: a, loss: 10%}}
      - {at: 3s, medium: {range: 50m}, node: a}
      - {at: 4s, kill: b}";
    assert_eq!(states(&format!("{PAIR}{events}")), [(2.0, Lossy), (3.0, OneWay), (4.0, Clear)]);
}

#[test]
fn under_a_signal_every_link_is_recorded_and_a_cut_beside_it() {
    let rest = "medium: {propagation: {model: free_space, range: 125m}}\n\
                events: [{at: 1s, cut: [a, b]}, {at: 2s, restore: [a, b]}]";
    let mut states = states(&format!("{PAIR}{rest}"));
    states.sort_by(|a, b| a.partial_cmp(b).unwrap());
    assert_eq!(states, [(0.0, Sound), (1.0, Clear), (1.0, Cut), (2.0, Sound), (2.0, Restored)]);
}

#[test]
fn a_history_stops_at_its_bound_and_says_when() {
    // 300 nodes in one place make 44,850 pairs, so the fourth change of all passes 150,000.
    let places = vec!["[0, 0]"; 300].join(", ");
    let events = "events:
      - {at: 1s, medium: {loss: 50%}}
      - {at: 2s, medium: {loss: 0%}}
      - {at: 3s, medium: {loss: 50%}}
      - {at: 4s, medium: {loss: 0%}}
      - {at: 5s, medium: {loss: 50%}}";
    let records = records(&format!("nodes: {{n: {{at: [{places}]}}}}\n{events}"));
    assert_eq!(records.iter().map(|it| it.transitions.len()).sum::<usize>(), 150_000);
    assert_eq!(records.iter().find_map(|it| it.full_at), Some(Time::from_seconds(4.0)));
}
