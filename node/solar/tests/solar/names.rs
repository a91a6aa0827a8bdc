//! Wildcards, aliases, dynamic directories and selection by attributes.

use emud_core::AnswerStatus::Failed;
use serde_json::json;

use crate::stage::{Stage, Talk};

/// n1 tells where people are, and has a dynamic directory for each of the rooms a and b.
fn building() -> Stage {
    let people = |room| {
        format!(
            "/lab/{room}/people: {{directory: who, while: \"room = '{room}'\", target: '/people/{{who}}', from: /moves}}"
        )
    };
    let names = format!(
        "sources: {{/moves: {{}}}}, names: {{{}, {}, /bob: &bob {{table: who, from: {{filter: \"who = 'bob'\", from: /moves}}}},
            /people/bob/location: {{alias: '/lab/{{room}}', from: /bob}}}}",
        people("a"),
        people("b")
    );
    let room = |room| {
        format!("sources: {{/lab/{room}/heat: {{attributes: {{sensor: heat, room: {room}}}}}}}")
    };
    let worn = "sources: {/people/bob/pulse: {attributes: {sensor: pulse, room: room@/bob}}, /people/eve/pulse: {}}";
    Stage::of(&["", &names, &room("a"), &room("b"), worn, "planet: false"])
}

/// Every sensor reads `value`, with the room or the person after it.
fn read_all(talk: &mut Talk<'_>, value: u32) {
    for (node, name, what) in [
        (2, "/lab/a/heat", "a"),
        (3, "/lab/b/heat", "b"),
        (4, "/people/bob/pulse", "bob"),
        (4, "/people/eve/pulse", "eve"),
    ] {
        talk.publish(node, name, &[&format!("it: {value}{what}")]);
    }
}

#[test]
fn planets_rebind_names_as_bob_moves_while_the_star_is_down() {
    let stage = building();
    let mut talk = stage.start();
    let cases = [
        ("/lab/*/heat", "0a 0b 1a 1b 2a 2b"),
        ("/people/bob/location/heat", "1a 2b"),
        ("/lab/b/people/*/pulse", "1eve 2bob 2eve"),
        ("/people/bob/location/people/e*/pulse", "2eve"),
        ("[sensor=heat, room=b]", "0b 1b 2b"),
        ("[room=room@/bob, sensor=heat]", "1a 2b"),
        ("{from: '[room=a]'}", "0a 1a 1bob 2a"),
    ];
    let ids = cases.map(|(tree, _)| talk.subscribe(5, tree));
    talk.outage(0, 0.0, 200.0);
    read_all(&mut talk, 0);
    talk.publish(1, "/moves", &["who: bob, room: a", "who: eve, room: b"]);
    read_all(&mut talk, 1);
    talk.publish(1, "/moves", &["who: bob, room: b"]);
    read_all(&mut talk, 2);
    for ((tree, wanted), id) in cases.iter().zip(ids) {
        assert_eq!(
            talk.rows(&id, "event"),
            wanted.split(' ').map(|it| json!([it])).collect::<serde_json::Value>(),
            "{tree}"
        );
    }
    assert!(!talk.run.latencies["solar.time_to.rebind"].is_empty());
}

#[test]
fn a_rebinding_pushes_the_new_state_and_every_name_publishes_its_changes() {
    let stage = building();
    let mut talk = stage.start();
    let company = talk.subscribe(5, "{transform: {child: child, count: count}, from: /people/bob/location/people, subscription: state}");
    let [alias, directory, plain] = ["/people/bob/location", "/lab/b/people", "/lab"]
        .map(|name| talk.subscribe(5, &format!("{{watch: {name}, subscription: state}}")));
    talk.publish(
        1,
        "/moves",
        &["who: eve, room: b", "who: bob, room: nowhere", "who: bob, room: b", "who: eve, room: a"],
    );
    talk.publish(2, "/lab/c/heat", &["it: 1"]);
    assert_eq!(talk.rows(&company, "state"), json!([["eve", 2], ["bob", 2]]));
    assert_eq!(talk.rows(&company, "event"), json!([["eve", 1]]));
    assert_eq!(
        talk.rows(&alias, "event"),
        json!([
            ["/people/bob/location", "rebound", "/lab/nowhere"],
            ["/people/bob/location", "rebound", "/lab/b"]
        ])
    );
    let changes = json!([
        ["/lab/b/people/eve", "added", "/people/eve"],
        ["/lab/b/people/bob", "added", "/people/bob"],
        ["/lab/b/people/eve", "removed"]
    ]);
    assert_eq!(talk.rows(&directory, "event"), changes);
    assert_eq!(
        (talk.rows(&plain, "state"), talk.rows(&plain, "event")),
        (json!([["/lab/a", "added"], ["/lab/b", "added"]]), json!([["/lab/c", "added"]]))
    );
}

#[test]
fn an_events_text_cannot_become_a_wildcard_or_a_path() {
    let stage = building();
    let mut talk = stage.start();
    let id = talk.subscribe(5, "[/people/bob/location/heat, /people/bob/location]");
    for room in ["*", "a/heat"] {
        talk.publish(1, "/moves", &[&format!("who: bob, room: '{room}'")]);
        read_all(&mut talk, 0);
    }
    assert_eq!(talk.rows(&id, "event"), json!([]));
}

#[test]
fn a_named_stream_can_be_imported_before_it_is_there_and_its_end_is_announced() {
    let stage = Stage::of(&["", "sources: {/in: {}}", ""]);
    let mut talk = stage.start();
    let importer = talk.ask(2, "/apps/double");
    assert_eq!(importer.details["warning"], "at the root: nothing publishes as `/apps/double` yet");
    let owner = talk.subscribe(
        1,
        "{filter: v > 9, from: {transform: {v: v * 2}, from: /in, name: /apps/double}}",
    );
    talk.publish(1, "/in", &["v: 1"]);
    talk.subscribe(1, &format!("UNSUBSCRIBE {owner}"));
    talk.wait(1.0);
    talk.publish(1, "/in", &["v: 2"]);
    assert_eq!(
        (talk.rows(&importer.id, "event"), talk.story(&importer.id)),
        (json!([[2]]), "subscribed event gap".into())
    );
}

#[test]
fn a_cycle_or_a_taken_name_is_refused_with_its_place_and_the_running_graph_is_untouched() {
    let stage = Stage::of(&["", "sources: {/in: {}}", ""]);
    let mut talk = stage.start();
    let running = talk.subscribe(2, "{name: /a, filter: v > 0, from: [/in, /b]}");
    talk.subscribe(2, "{name: /x, alias: /y, from: /in}");
    let before = talk.graph();
    for (tree, words) in [
        (
            "{name: /b, filter: v > 1, from: {merge: [/in, /a]}}",
            "at `from.merge.1`: `/a` can lead to this tree's own events",
        ),
        ("{name: /c, filter: v > 1, from: /*}", "at `from`: `/*` can lead"),
        ("{name: /y, table: v, from: /x}", "at `from`: `/x` can lead"),
        ("{name: /y, alias: /x, from: /in}", "at `alias`: `/y` would make a cycle of aliases"),
        ("{name: /b, alias: '/{v}', from: /in}", "would make a cycle in a tree that is running"),
        ("{name: /in, filter: v, from: /nothing}", "the name `/in` is taken"),
        (
            "{from: {fliter: v, from: /in}}",
            "at `from.fliter`: unknown operator `fliter`; did you mean `filter`?",
        ),
        ("{from: [/in, {filter: 'v >', from: /in}]}", "at `from.1.filter`: "),
    ] {
        let answer = talk.ask(1, tree);
        assert!(
            answer.status == Failed && answer.error.as_ref().unwrap().contains(words),
            "{tree}: {answer:?}"
        );
    }
    talk.publish(1, "/in", &["v: 2"]);
    assert_eq!(
        (talk.graph(), talk.story(&running), talk.total("operators_removed")),
        (before, "subscribed event".into(), 0)
    );
}

#[test]
fn a_slip_in_a_name_or_an_attribute_is_warned_of() {
    let stage = Stage::of(&["", "sources: {/lab/heat: {every: 1s}}"]);
    let mut talk = stage.start();
    for (tree, words) in [
        ("/lab/haet", "did you mean `/lab/heat`?"),
        ("/lab", "it is a directory"),
        ("{filter: valeu > 1, from: /lab/*}", "no attribute `valeu`; did you mean `value`?"),
    ] {
        assert!(talk.ask(1, tree).details["warning"].as_str().unwrap().contains(words), "{tree}");
    }
    assert!(
        !talk
            .ask(1, "{filter: value > 1 AND now > 0 AND source LIKE '/lab%', from: /lab/*}")
            .details
            .contains_key("warning")
    );
}

#[test]
fn attributes_are_compared_as_numbers_or_as_text() {
    let floors = ["1", "2", "10", "roof"];
    let sources = floors.map(|it| format!("/f/{it}: {{attributes: {{floor: {it}}}}}")).join(", ");
    let stage = Stage::of(&["", &format!("sources: {{{sources}, /bare: {{}}, /me: {{}}}}")]);
    let mut talk = stage.start();
    talk.publish(1, "/me", &["floor: 2"]);
    let cases = [
        ("[floor>=2]", json!([[2], [10]])),
        ("[floor > 2]", json!([[10]])),
        ("[floor<2]", json!([[1]])),
        ("{from: '[floor<=2, floor>1]'}", json!([[2]])),
        ("[floor!=2]", json!([[1], [10], ["roof"]])),
        ("[floor>cellar]", json!([["roof"]])),
        ("[floor>floor@/me/]", json!([[10]])),
    ];
    let ids = cases.each_ref().map(|(tree, _)| talk.subscribe(1, tree));
    talk.publish(1, "/bare", &["it: 0"]);
    for floor in floors {
        talk.publish(1, &format!("/f/{floor}"), &[&format!("it: {floor}")]);
    }
    for ((tree, wanted), id) in cases.iter().zip(ids) {
        assert_eq!(talk.rows(&id, "event"), *wanted, "{tree}");
    }
}

#[test]
fn a_trailing_slash_makes_no_difference_to_a_name() {
    let names = "sources: {/lab/a/: {}}, names: {/copy/: /lab/a, /here/: {alias: '/lab/{room}/', from: /moves/}}";
    let stage = Stage::of(&["", names]);
    let mut talk = stage.start();
    talk.publish(1, "/moves", &["room: a"]);
    let trees =
        ["/lab/a", "/lab/a/", "/lab/*/", "/copy", "/here/", "{from: /lab/a, name: /own/}", "/own"];
    let ids = trees.map(|tree| talk.subscribe(1, tree));
    let watch = talk.subscribe(1, "{watch: /lab/, subscription: once}");
    talk.publish(1, "/lab/a/", &["v: 1"]);
    for (tree, id) in trees.iter().zip(ids) {
        assert_eq!(talk.rows(&id, "event"), json!([[1]]), "{tree}");
    }
    assert_eq!(talk.rows(&watch, "state"), json!([["/lab/a", "added"]]));
}
