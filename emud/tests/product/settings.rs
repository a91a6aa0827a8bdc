//! Settings, flows and metric lines that would silently do nothing.

use crate::desk::Desk;

/// A sender that offers twice its rate keeps its queue full, so a datagram waits for all of it.
#[test]
fn the_default_queue_holds_half_a_second_at_the_senders_rate() {
    let waits = |offered: &str, more: &str| {
        let desk = Desk::new();
        desk.up(&format!(
            "{{backend: sim, duration: 40s, warmup: 25s, capture: none, {more},
              traffic: [{{from: a, to: b, rate: {offered}, size: 1472B, start: 0s}}]}}"
        ))
        .exits(0);
        desk.metric("traffic.latency.p50")
    };
    let pair = "nodes: {a: {}, b: {}}";
    let cases = [
        ("4Mbit", pair.to_owned(), 0.5),
        ("22Mbit", "nodes: {a: {medium: {rate: 11Mbit}}, b: {}}".into(), 0.5),
        ("4Mbit", format!("{pair}, events: [{{at: 2s, medium: {{rate: 500kbit}}}}]"), 0.5),
        ("12Mbit", format!("{pair}, events: [{{at: 2s, node: a, medium: {{rate: 6Mbit}}}}]"), 0.5),
        // Ten frames of 189 ms each.
        ("640kbit", format!("{pair}, medium: {{rate: 64kbit}}"), 1.89),
        // A hundred frames of 12 ms each.
        (
            "4Mbit",
            format!(
                "{pair}, medium: {{queue: 100}}, events: [{{at: 2s, medium: {{rate: 1Mbit}}}}]"
            ),
            1.21,
        ),
    ];
    for (offered, more, seconds) in cases {
        let waited = waits(offered, &more);
        assert!((waited / seconds - 1.0).abs() < 0.03, "{waited} with {more}");
    }
}

const PAIR: &str = "nodes: {a: {at: [0, 0]}, b: {at: [50, 0]}}";

#[test]
fn a_setting_that_does_nothing_is_refused_with_its_place_and_cause() {
    let desk = Desk::new();
    let beside_a_pair = [
        ("capture: {mode: full, one_in: 10}", "3:31: `one_in` has no effect: it needs `mode: sam"),
        ("capture: {mode: none, limit: 1MB}", "3:30: `limit` has no effect"),
        ("medium: {channel: {rts: 0B}}", "3:19: `channel` has no effect: it needs `access: sha"),
        ("medium: {burst: 4}", "3:17: `burst` has no effect: it needs a `loss`"),
        ("medium: {burst: 4, loss: 0%}", "3:17: `burst` has no effect"),
        ("events: [{at: 1s, medium: {burst: 4}}]", "3:35: `burst` has no effect"),
        ("events: [{at: 1s, id: x, kill: a}]", "3:23: `id` has no effect"),
        ("medium: {propagation: {model: nakagami, decorrelation: 5m}}", "needs `shadowing`"),
        ("network: {hello: 5s}", "3:18: `hello` has no effect: it needs a node with `protocols`"),
        ("clock: '09:00'", "3:8: `clock` has no effect"),
        ("wifi: {ssid: mine}", "3:7: `wifi` has no effect"),
        ("drain: 2s", "3:8: `drain` has no effect: it needs `traffic`"),
        ("traffic: [{from: a, to: b, start: 9.5s}]", "3:35: this would start at 9.5"),
        ("traffic: [{from: a, to: b, start: 3s, stop: 3s}]", "3:35: this would start at 3"),
        ("traffic: [{from: a, to: b, stop: 1m}]", "3:34: this comes after the end"),
        ("links: [{between: [a, b], start: 10s}]", "3:34: this link would not come up"),
    ];
    let whole = [
        ("nodes: {a: {may_fail: true}}", "2:23: `may_fail` has no effect: it needs a `command`"),
        ("nodes: {a: {directory: .}}", "2:24: `directory` has no effect"),
        ("nodes: {a: {environment: {A: b}}}\nbackend: sim", "`environment` has no effect"),
        ("nodes: {a: {protocols: {cqp: {}}}}\nipv6: true", "3:7: `ipv6` has no effect"),
        ("nodes: {a: {medium: {loss: 1%}}}\nmedium: {loss: 9%}", "3:16: `loss` has no effect"),
        ("nodes: {a: {medium: {burst: 3}}, b: {medium: {loss: 1%}}}", "`burst` has no effect"),
        ("nodes: {a: {radio: auto, medium: {queue: 5}}}", "these are on cards"),
        ("nodes: {a: {links: [[x, y]], medium: {range: 9m}}}", "`range` has no effect"),
        ("nodes: {a: {links: [[x, y]]}}\nmedium: {propagation: {range: 9m}}", "listed links only"),
        ("nodes: {a: {mobility: {speed: 1m/s, waypoints: [[0s, 0, 0], [5s, 9, 0]]}}}", "`speed`"),
    ];
    let beside_a_pair = beside_a_pair.map(|(more, cause)| (format!("{PAIR}\n{more}"), cause));
    for (text, cause) in beside_a_pair.into_iter().chain(whole.map(|(a, b)| (a.to_owned(), b))) {
        desk.write("test.yaml", &format!("duration: 10s\n{text}"));
        // A flag that has nothing to do with it is no excuse.
        desk.emud("check test.yaml --seed 2").exits(2).complains("test.yaml:").complains(cause);
    }
}

#[test]
fn a_flag_that_does_nothing_is_refused_too() {
    let desk = Desk::new();
    desk.write(
        "test.yaml",
        &format!("duration: 8s\ndrain: 2s\n{PAIR}\ntraffic: [{{from: a, to: b}}]"),
    );
    for (flags, cause) in [
        ("--set traffic.0.start=7.5s --backend sim", "--set traffic.0.start:1:1: this would start"),
        ("--set capture.mode=full --set capture.one_in=10", "`one_in` has no effect"),
        ("--set medium.burst=3", "`burst` has no effect"),
        ("--set warmup=7s", "leave nothing"),
        ("--set 'events=[{at: 9s, kill: a}]'", "after the end"),
    ] {
        desk.shell(&format!("$EMUD check test.yaml {flags}")).exits(2).complains(cause);
    }
}

#[test]
fn a_later_file_or_flag_may_switch_a_setting_off_and_the_run_can_be_repeated() {
    let desk = Desk::new();
    desk.write(
        "test.yaml",
        "duration: 20s
capture: {one_in: 10, limit: 1MB}
medium: {access: shared, channel: {rts: 0B}, loss: 5%, burst: 3}
nodes: {a: {command: 'true', may_fail: true, environment: {A: b}}, b: {}}
links: [[a, b], {between: [a, b], start: 15s, delay: 9ms}]
traffic: [{from: a, to: b}, {from: b, to: a, start: 10s, stop: 18s}]",
    );
    desk.write("child.yaml", "extends: test.yaml\nmedium: {access: links, loss: null}");
    assert_eq!(desk.emud("check child.yaml").exits(0).stderr(), "");

    let flags = "--set capture=none --set medium.access=links --set medium.loss=0%
        --set nodes.a.command=null --backend sim --duration 5s";
    let warning = "1 of 2 flows of `traffic` would stop before their first datagram";
    desk.emud(&format!("up test.yaml --out first {flags}")).exits(0).complains(warning);
    desk.emud("up first/run.json --out out").exits(0).complains(warning);
    assert_eq!(desk.metric("traffic.delivered"), 45.0);
}

#[test]
fn a_sweep_may_pass_through_a_point_at_which_a_setting_does_nothing() {
    let desk = Desk::new();
    desk.write(
        "test.yaml",
        &format!("{{backend: sim, duration: 2s, {PAIR}, traffic: [{{from: a, to: b}}]}}"),
    );
    let sweep = |vary: &str| format!("{{scenario: test.yaml, seeds: 1, vary: {{{vary}}}}}");
    desk.write("sweep.yaml", &sweep("medium.burst: [2, 4], medium.loss: [0%, 10%]"));
    desk.emud("sweep sweep.yaml --out swept").exits(0);
    desk.write("sweep.yaml", &sweep("medium.burst: [2, 4], medium.delay: [1ms, 2ms]"));
    desk.emud("check sweep.yaml").exits(2).complains("`burst` has no effect");
}

#[test]
fn a_flow_against_a_one_way_link_is_not_told_to_find_a_route() {
    Desk::new()
        .up("{backend: sim, duration: 5s, traffic: [{from: a, to: b}], nodes: {a: {}, b: {}},
              links: [{from: b, to: a}]}")
        .exits(0)
        .complains("nobody ever hears a, so its links go one way");
}

#[test]
fn a_flow_that_needs_two_hops_is_warned_of_by_check_by_up_and_in_the_summary() {
    let desk = Desk::new();
    let warning = "the flow from n-0 to n-2 needs two hops or more, and nothing routes it";
    desk.up("{backend: sim, duration: 5s, traffic: [{from: n-0, to: n-2}],
              nodes: {n: {at: [[0, 0], [100, 0], [200, 0]], protocols: {cqp: {}}}}}")
        .exits(0)
        .complains(warning);
    assert!(desk.json("out/summary.json")["warnings"][0].as_str().unwrap().contains(warning));
    desk.emud("check test.yaml").exits(0).complains(warning);
}

#[test]
fn a_flow_is_warned_of_only_if_nothing_could_route_it() {
    let desk = Desk::new();
    let warnings = |b: &str, more: &str| {
        desk.write(
            "test.yaml",
            &format!(
                "{{duration: 10s, drain: 0s, traffic: [{{from: a, to: b}}], {more}
                  nodes: {{a: {{at: [0, 0]}}, relay: {{at: [100, 0]}}, b: {{{b}}}}}}}"
            ),
        );
        desk.emud("check test.yaml").exits(0).stderr()
    };
    let daemon = "events: [{at: 0s, node: a, run: 'true'}],";
    let leaving = "mobility: {waypoints: [[0s, 50, 0], [10s, 150, 0]]}";
    assert!(warnings(leaving, "").contains("has no direct link for 25% of its time"));
    assert!(warnings("at: [900, 0]", "").contains("never in range"));
    assert!(warnings("at: [900, 0]", daemon).contains("never in range"));
    assert_eq!(warnings(leaving, daemon), "");
    assert_eq!(warnings("at: [200, 0]", daemon), "");
    let one_way = "at: [50, 0], medium: {range: 5m}";
    assert!(warnings(one_way, daemon).contains("goes one way"));
    assert_eq!(warnings(one_way, &format!("{daemon} neighbours: static,")), "");
    assert_eq!(warnings("at: [50, 0]", "events: [{at: 2s, kill: b}, {at: 5s, start: b}],"), "");
    assert_eq!(warnings("at: [50, 0]", "medium: {propagation: {model: nakagami}},"), "");

    desk.write(
        "test.yaml",
        "{nodes: {n: {at: [[0, 0], [500, 0], [900, 0]]}}, traffic: [{from: n, to: broadcast}]}",
    );
    desk.emud("check test.yaml").complains("n-0 to broadcast (and 2 more flows) reaches nobody");
}

#[test]
fn a_flow_that_its_programs_did_not_route_is_warned_of_afterwards() {
    let Some(desk) = crate::desk::desk_with(&[]) else { return };
    desk.up(
        "{duration: 2s, traffic: [{from: a, to: b}],
              nodes: {a: {at: [0, 0], command: 'true'}, relay: {at: [100, 0]}, b: {at: [200, 0]}}}",
    )
    .prints("the flow from a to b delivered nothing");
}

#[test]
fn a_programs_doubtful_metric_is_read_rightly_or_warned_of_by_name() {
    let Some(desk) = crate::desk::desk_with(&[]) else { return };
    desk.write(
        "lines",
        "{name: w, value: 1,5}\n{name: t, value: 1500, unit: msec}\n{name: big, value: 1,500}\n\
         {name: slip, value: 2, unit: miliseconds}\n",
    );
    let run = desk.start("nodes: {a: {command: 'cat lines >> $EMUD_METRICS; echo done'}}");
    desk.wait_for("out/logs/a.log", "done");
    run.interrupt().prints("jsonl:3: in `big`, the comma").prints("in `slip`, `miliseconds` may");
    assert_eq!([desk.metric("w"), desk.metric("t")], [1.5, 1.5]);
    let metrics = &desk.json("out/summary.json")["metrics"];
    assert!(metrics["t"]["unit"] == "seconds" && metrics.get("big").is_none());
}

#[test]
fn a_protocols_setting_that_does_nothing_is_refused_unless_a_flag_switched_it_off() {
    let desk = Desk::new();
    let write = |protocol: &str| {
        desk.write("test.yaml", &format!("nodes: {{a: {{protocols: {{{protocol}}}}}}}"));
    };
    for (protocol, key) in [
        ("cqp: {tuning: {early: false}}", "tuning"),
        ("cqp: {accuracy: 50%}", "accuracy"),
        ("cqp: {gossip: {every: 1s, batch: 0}}", "gossip.every"),
        ("broker: {summaries: {energy: 20%}}", "summaries.energy"),
        ("agents: {in_place: true}", "in_place"),
        ("solar: {sources: {door: {every: 1s, within: 9m}}}", "sources.door.within"),
    ] {
        write(protocol);
        let cause = format!("`{key}` has no effect");
        desk.emud("check test.yaml --seed 2").exits(2).complains("test.yaml:1:").complains(&cause);
    }
    write("cqp: {policy: tuned, tuning: {early: false}}");
    let flags = "--set nodes.a.protocols.cqp.policy=published --backend sim --duration 1s";
    desk.emud(&format!("up test.yaml --out out {flags}")).exits(0);
    desk.emud("check out/run.json").exits(0);
}
