//! Nodes with a `key`.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::stage::{Stage, numbers};

const KEY: &str = "key: open-sesame";

#[test]
fn nodes_without_the_key_are_kept_out_and_it_never_crosses_the_air() {
    let stage = Stage::of(&[KEY, KEY, KEY, "key: other", ""]);
    let mut talk = stage.start();
    let air = Arc::new(Mutex::new(Vec::new()));
    let heard = air.clone();
    talk.run.tamper(move |_, _, frame| {
        heard.lock().unwrap().extend_from_slice(frame);
        vec![frame.to_vec()]
    });
    let member = talk.subscribe(2, "/in");
    let strangers = [3, 4].map(|node| talk.say(node, "/in"));
    for node in [3, 4, 1] {
        talk.publish(node, "/in", &[&format!("by: {node}")]);
    }
    assert_eq!(talk.rows(&member, "event"), json!([[1]]));
    assert!(strangers.iter().all(|id| talk.notices(id).is_empty()));
    assert!(talk.total("unauthentic") > 0);
    let air = String::from_utf8_lossy(&air.lock().unwrap()).into_owned();
    assert!(air.contains("/in") && !air.contains("sesame"));
}

#[test]
fn an_event_that_is_altered_on_its_way_becomes_a_gap() {
    let stage = Stage::of(&[KEY, KEY, KEY]);
    let mut talk = stage.start();
    let id = talk.subscribe(2, "/in");
    talk.publish(1, "/in", &["v: first"]);
    talk.run.tamper(|_, _, frame| {
        let mut frame = frame.to_vec();
        if let Some(at) = frame.windows(4).position(|it| it == b"true") {
            frame[at] = b'T';
        }
        vec![frame]
    });
    talk.publish(1, "/in", &["v: truest", "v: next"]);
    talk.wait(5.0);
    assert!(talk.story(&id).starts_with("subscribed event gap"), "{}", talk.story(&id));
    assert!(!talk.rows(&id, "event").to_string().contains("ruest"));
}

#[test]
fn a_sealed_flow_outlasts_a_partition_that_no_seal_does() {
    let source = format!("{KEY}, sources: {{/t: {{every: 1s}}}}");
    let stage = Stage::of(&[&format!("{KEY}, patience: 4m"), &source, KEY]);
    let mut talk = stage.start();
    let id = talk.subscribe(2, "/t");
    talk.cut(2, 0..2, 5.0, 150.0);
    talk.wait(200.5);
    assert_eq!(numbers(&talk.rows(&id, "event")), Vec::from_iter(0..=200));
}
