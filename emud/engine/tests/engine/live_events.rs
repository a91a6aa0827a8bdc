//! An event that is given live has to do what it would have done if it had been written.

use emud_engine::Engine;
use emud_medium::Change;
use emud_world::{Seed, Time};
use rand::RngExt;
use serde_json::{Value, json};

use crate::rig::{engine, millis, orders, submit};

const EVENTS: [&str; 13] = [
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
    "move: {node: walker-3, to: [10, 10], speed: 9m/s}",
];
const MODELS: [&str; 3] = ["disk", "nakagami", "log_distance, shadowing: 4dB"];
/// When they are given, and when the run ends.
const NOW: Time = Time::from_nanos(4_100_000_000);
const END: Time = Time::from_nanos(12_000_000_000);

/// Three nodes stand, while others pass them.
fn text(model: &str, more: &[String]) -> String {
    let more = String::from_iter(more.iter().map(|event| format!("\n          - {event}")));
    format!(
        "
        duration: 12s
        medium: {{propagation: {{model: {model}, range: 125m}}}}
        nodes:
          a: {{at: [0, 0]}}
          b: {{at: [80, 0]}}
          c: {{at: [0, 110]}}
          car: {{at: [-200, 10]}}
          van: {{at: [300, 40]}}
          walker: {{count: 5, mobility: {{model: random_walk, area: [300, 300], speed: 30m/s, interval: 2s}}}}
        events:
          - {{at: 0s, move: {{node: car, to: [400, 10], speed: 47m/s}}}}
          - {{at: 0s, move: {{node: van, to: [-300, 40], speed: 53m/s}}}}
          - {{at: 1s, cut: [a, c]}}
          - {{at: 2s, partition: [van]}}
          - {{at: 7s, link: {{from: b, to: car, delay: 9ms}}}}{more}"
    )
}

fn rest(mut engine: Engine) -> (Vec<String>, Vec<Change>) {
    (orders(&mut engine, END), engine.take_changes())
}

#[test]
fn a_live_event_gives_the_links_and_orders_of_a_written_one_and_leaves_the_past_as_it_was() {
    for model in MODELS {
        let (_, unamended) = rest(engine(&text(model, &[])));
        let past = |changes: &[Change]| {
            Vec::from_iter(changes.iter().copied().take_while(|it| it.at() < NOW))
        };
        for event in EVENTS {
            let written = rest(engine(&text(model, &[format!("{{at: 4.1s, {event}}}")])));
            assert!(written.1 != unamended, "`{event}` changes nothing");
            assert!(
                past(&written.1) == past(&unamended),
                "`{event}` changes the past under {model}"
            );

            let mut live = engine(&text(model, &[]));
            live.plan_until(millis(4099));
            submit(&mut live, NOW, &format!("{{{event}}}")).unwrap();
            assert!(rest(live) == written, "`{event}` is not as written under {model}");
        }
    }
}

#[test]
fn the_record_of_a_stream_of_events_repeats_its_changes_however_far_ahead_the_planner_was() {
    for (model, seed) in MODELS.into_iter().zip(1..) {
        let mut random = Seed(seed).stream();
        let mut live = engine(&text(model, &[]));
        let mut recorded = Vec::new();
        for now in (0..11_900).step_by(37) {
            live.plan_until(millis(now + random.random_range(0..60)));
            live.record_movement(millis(now));
            let to = [(); 2].map(|()| random.random_range(0..300));
            let node = format!("walker-{}", random.random_range(0..3));
            let event = match random.random_range(0..4) {
                0 => format!("{{{}}}", EVENTS[random.random_range(0..EVENTS.len())]),
                1 => json!({"move": {"node": node, "to": to, "speed": "40m/s"}}).to_string(),
                _ => json!({"move": {"node": node, "to": to}}).to_string(),
            };
            let at = millis(now.max(live.horizon().nanos().div_ceil(1_000_000)));
            recorded.extend(
                submit(&mut live, at, &event).map(|receipt| receipt.event.json.to_string()),
            );
        }
        assert!(recorded.len() > 250);
        let found = rest(live);
        assert!(found.1.len() > 500 && found == rest(engine(&text(model, &recorded))), "{model}");
    }
}

#[test]
fn a_live_event_drops_the_later_ones_that_it_makes_senseless() {
    let events = "[{at: 5s, kill: a}, {at: 6s, start: a}, {at: 7s, pause: b}, {at: 8s, start: b}]";
    let mut engine = engine(&format!("{{nodes: {{a: {{}}, b: {{}}}}, events: {events}}}"));
    assert_eq!(orders(&mut engine, millis(1000)).len(), 2);
    let killed = submit(&mut engine, millis(2000), "kill: a").unwrap().event;
    assert_eq!(killed.dropped, [json!({"at": "5s", "kill": "a"})]);
    assert_eq!(killed.warnings, ["the event at 5s is dropped: `a` has been killed already"]);
    let later = submit(&mut engine, millis(2000), "{at: 7.5s, kill: b}").unwrap().event;
    assert_eq!(later.dropped, Vec::<Value>::new());
    let refused = submit(&mut engine, millis(3000), "resume: a").err().unwrap();
    assert_eq!(refused.cause(), "`a` has been killed");
    let expected = [
        "2000 kill 10.0.0.1",
        "6000 start 10.0.0.1",
        "7000 pause 10.0.0.2",
        "7500 kill 10.0.0.2",
        "8000 start 10.0.0.2",
    ];
    assert_eq!(orders(&mut engine, millis(60_000)), expected);
}

#[test]
fn no_event_comes_before_what_has_been_planned_or_after_the_end() {
    let mut engine = engine("{nodes: {a: {}, b: {}}, events: [{at: 5s, cut: [a, b]}]}");
    engine.plan_until(millis(5000));
    assert!(submit(&mut engine, millis(4000), "restore: [a, b]").unwrap().event.at > millis(5000));
    for (event, cause) in [("{at: 3s, kill: a}", "already"), ("{at: 61s, kill: a}", "ends at 60s")]
    {
        assert!(submit(&mut engine, millis(6000), event).err().unwrap().cause().contains(cause));
    }
}

#[test]
fn a_run_that_lasts_forever_has_the_links_of_a_long_one_for_as_long_as_that_lasts() {
    let changes = |duration: &str| {
        let walkers = "{count: 6, mobility: {model: random_waypoint, area: [400, 400]}}";
        let mut engine = engine(&format!("{{duration: {duration}, nodes: {{w: {walkers}}}}}"));
        engine.plan_until(Time::from_seconds(3.0 * 3600.0));
        engine.take_changes()
    };
    let endless = changes("forever");
    assert!(endless.last().is_some_and(|last| last.at().seconds() > 2.9 * 3600.0));
    assert!(endless == changes("4h"));
}
