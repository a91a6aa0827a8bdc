//! An event that is given live has to do what it would have done if it had been written.

use emud_medium::{Air, LinkPlan};
use emud_world::NodeId;

use crate::rig::{self, arrivals_by, frame, millis, scenario};

const EVENTS: [&str; 12] = [
    "cut: [a, b]",
    "restore: [a, c]",
    "partition: [a, car]",
    "heal: true",
    "pause: b",
    "kill: c",
    "link: {between: [a, b], loss: 40%, delay: 5ms}",
    "medium: {range: 90m}",
    "medium: {range: 150m, rate: 1Mbit}",
    "medium: {loss: 30%, burst: 3}, node: car",
    "move: {node: a, to: [300, 0], speed: 30m/s}",
    "move: {node: car, to: [0, 30]}",
];
/// When they are given, in milliseconds, and when the run ends.
const NOW: u64 = 4100;
const END: u64 = 10_000;
const NODES: u32 = 6;

/// Three nodes stand, while three pass them.
fn text(medium: &str, more: &str) -> String {
    format!(
        "
        duration: {END}ms
        medium: {{{medium}}}
        nodes:
          a: {{at: [0, 0]}}
          b: {{at: [80, 0]}}
          c: {{at: [0, 110]}}
          car: {{at: [-200, 10]}}
          van: {{at: [300, 40]}}
          bus: {{at: [20, -10]}}
        events:
          - {{at: 0s, move: {{node: car, to: [400, 10], speed: 47m/s}}}}
          - {{at: 0s, move: {{node: van, to: [-300, 40], speed: 53m/s}}}}
          - {{at: 0s, move: {{node: bus, to: [20, -500], speed: 31m/s}}}}
          - {{at: 1s, cut: [a, c]}}
          - {{at: 2s, partition: [van]}}
          - {{at: 7s, link: {{from: b, to: car, delay: 9ms}}}}
          {more}"
    )
}

/// What a step of 10 ms brings: every node's hearers, and the copies of one broadcast.
type Step = (Vec<Vec<NodeId>>, Vec<(u32, u64)>);

fn run(air: &mut Air, from: u64, until: u64) -> Vec<Step> {
    let step = |at: u64| {
        air.send(millis(at), NodeId((at / 10) as u32 % NODES), frame(None));
        let copies = arrivals_by(air, millis(at + 9));
        ((0..NODES).map(|node| air.hearers(NodeId(node)).collect()).collect(), copies)
    };
    (from..until).step_by(10).map(step).collect()
}

fn check(medium: &str) {
    let original = text(medium, "");
    let unamended = run(&mut rig::air(&original), 0, END);
    for event in EVENTS {
        let written = text(medium, &format!("- {{at: {NOW}ms, {event}}}"));
        let expected = run(&mut rig::air(&written), 0, END);
        assert!(expected != unamended, "`{event}` changes nothing");

        let mut air = rig::air(&original);
        let mut found = run(&mut air, 0, NOW);
        let now = millis(NOW);
        let amendment = scenario(&original).amended("live", &format!("{{{event}}}"), now).unwrap();
        air.revise(now, &LinkPlan::of(&amendment.scenario).unwrap());
        found.extend(run(&mut air, NOW, END));
        let differs = found.iter().zip(&expected).position(|(found, expected)| found != expected);
        assert_eq!(differs, None, "the step at which `{event}` is not as written");
    }
}

#[test]
fn a_live_event_gives_the_links_and_copies_of_a_written_one() {
    check("loss: 10%");
}

#[test]
fn it_does_so_on_a_shared_channel() {
    check("loss: 10%, access: shared");
}

#[test]
fn it_does_so_where_losses_follow_the_distance() {
    check("propagation: {model: log_distance, range: 125m, shadowing: 4dB}");
}

/// A backend keeps the old plan's past, so a tail that built on another past would leave links stale.
#[test]
fn a_live_event_leaves_the_planned_past_as_it_was() {
    let past = |plan: LinkPlan| {
        let changes = plan.changes.into_iter().take_while(|change| change.at < millis(NOW));
        Vec::from_iter(changes.map(|it| (it.at.nanos() / 100_000, it.from, it.to, it.quality)))
    };
    for model in ["disk", "nakagami", "log_distance, shadowing: 4dB"] {
        let original =
            scenario(&text(&format!("propagation: {{model: {model}, range: 125m}}"), ""));
        let expected = past(LinkPlan::of(&original).unwrap());
        for event in EVENTS {
            let amendment = original.amended("live", &format!("{{{event}}}"), millis(NOW)).unwrap();
            let found = past(LinkPlan::of(&amendment.scenario).unwrap());
            assert!(found == expected, "`{event}` under {model}");
        }
    }
}
