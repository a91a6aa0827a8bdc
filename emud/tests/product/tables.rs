//! `flows.csv`, `nodes.csv`, `series.csv` and `events.csv`, and the kinds of `traffic`.

use crate::desk::{Desk, desk_with, wait_until};
use crate::loss_cases::{self, series, table};

const TABLES: [&str; 4] = ["flows.csv", "nodes.csv", "series.csv", "events.csv"];

fn simulate(scenario: &str) -> Desk {
    let desk = Desk::new();
    desk.write("test.yaml", scenario);
    desk.emud("up test.yaml --backend sim --out out").exits(0);
    desk
}

#[test]
fn losses_have_their_causes_from_paper() {
    for case in loss_cases::ALL {
        case(&Desk::new(), "sim");
    }
}

/// The mean distance between two draws from a uniform distribution is a third of its width.
#[test]
fn jitter_is_a_third_of_the_spread_and_a_round_trip_is_both_ways() {
    let desk = simulate(
        "duration: 1001s
medium: {rate: 1Mbit, delay: 20ms, jitter: 6ms, loss: 10%}
nodes: {a: {}, b: {}}
traffic: [{from: a, to: b, size: 83B, reply: 458B}]",
    );
    assert!((desk.metric("traffic.jitter") / 0.004 - 1.0).abs() < 0.02);
    // With their 42 bytes of headers, they take 1 ms and 4 ms to send.
    assert!((desk.metric("traffic.round_trip.p50") / 0.045 - 1.0).abs() < 0.005);
    assert!((desk.metric("traffic.reply_ratio") - 0.81).abs() < 0.012);
    let [requests, replies] = &table(&desk, "flows.csv")[..] else { panic!() };
    assert_eq!(
        [&*requests["kind"], &*replies["kind"], &*replies["flow"]],
        ["request", "reply", "b->a"]
    );
    assert_eq!((&*requests["sent"], &requests["delivered"]), ("10000", &replies["sent"]));
    assert!((requests["round_trip_p50"].parse::<f64>().unwrap() / 0.045 - 1.0).abs() < 0.005);
    assert_eq!(desk.metric("traffic.outages"), 0.0);
}

/// Pollaczek and Khinchine: at a load of 0.8, a frame of 4 ms waits for twice that on average.
#[test]
fn poisson_arrivals_wait_as_in_an_m_d_1_queue() {
    let desk = simulate(
        "duration: 1001s
capture: none
medium: {rate: 1Mbit, delay: 0s, queue: 1000}
nodes: {a: {}, b: {}}
traffic: [{from: a, to: b, size: 458B, rate: 200/s, spacing: poisson}]",
    );
    let [counts, means] =
        ["delivered", "latency.mean"].map(|it| series(&desk, &format!("traffic.{it}"), ""));
    let total: f64 = counts.iter().zip(&means).map(|(count, mean)| count * mean).sum();
    let mean = total / desk.metric("traffic.delivered");
    assert!((mean / 0.012 - 1.0).abs() < 0.04, "{mean}");
}

/// `a` and `c` do not hear each other, so their RTSs collide at `b`. No queue is ever full.
#[test]
fn a_frame_that_never_gets_the_channel_is_lost_in_the_air() {
    let desk = simulate(
        "duration: 30s
medium: {access: shared, range: 100m, channel: {rts: 0B, retries: 0}}
nodes: {a: {at: [-80, 0]}, b: {at: [0, 0]}, c: {at: [80, 0]}}
traffic: [{from: a, to: b, rate: 50/s, spacing: poisson}, {from: c, to: b, rate: 50/s, spacing: poisson}]",
    );
    assert!(desk.metric("traffic.sent") > desk.metric("medium.frames_sent") + 20.0);
    let lost = desk.metric("traffic.sent") - desk.metric("traffic.delivered");
    assert_eq!(desk.metric("traffic.lost.air"), lost);
}

#[test]
fn a_silence_in_the_air_is_an_outage_and_one_without_a_path_to_the_end_is_none() {
    let desk = simulate(
        "duration: 21s
links: [[a, b], [a, c]]
nodes: {a: {}, b: {}, c: {}}
traffic: [{from: a, to: b}, {from: a, to: c}]
events:
  - {at: 5s, link: {between: [a, b], loss: 99.9999%}}
  - {at: 8s, link: {between: [a, b], loss: 0%}}
  - {at: 15s, kill: c}",
    );
    let columns = ["outages", "recovery_time_max", "lost_air", "lost_no_path"];
    let flows = table(&desk, "flows.csv");
    let flows = Vec::from_iter(flows.iter().map(|row| columns.map(|it| &*row[it]).join(",")));
    assert_eq!(flows, ["1,3.0,30,0", "0,0.0,0,50"]);
}

#[test]
fn a_datagram_that_takes_far_longer_than_the_drain_is_not_lost_as_well() {
    let desk = simulate(
        "{duration: 60s, medium: {delay: 11s}, nodes: {a: {}, b: {}},
          traffic: [{from: a, to: b, stop: 5s, rate: 100kbit, size: 125B}, {from: b, to: a}]}",
    );
    let columns =
        ["sent", "delivered", "delivery_when_reachable", "lost_air", "outages", "stretch"];
    let flows = table(&desk, "flows.csv");
    assert_eq!(columns.map(|it| &*flows[0][it]), ["500", "500", "1.0", "0", "0", "1.0"]);
    assert_eq!(flows[0]["throughput"], "100000.0");
    // What is in flight at the end is lost, but was not due.
    assert_eq!([&*flows[1]["lost_air"], &*flows[1]["outages"]], ["100", "0"]);
}

#[test]
fn a_cut_is_one_outage_though_a_shared_channel_has_frames_queued_across_it() {
    let desk = simulate(
        "{duration: 15s, medium: {access: shared}, nodes: {a: {}, b: {at: [50, 0]}},
          traffic: [{from: a, to: b, rate: 100/s}],
          events: [{at: 3s, cut: [a, b]}, {at: 8s, restore: [a, b]}]}",
    );
    let figures = ["outages", "recovery_time.max", "stretch"];
    assert_eq!(figures.map(|name| desk.metric(&format!("traffic.{name}"))), [1.0, 0.0, 1.0]);
}

#[test]
fn a_link_that_hardly_works_is_a_path_but_no_shortcut() {
    let desk = simulate(
        "duration: 11s
routes: shortest
links: [[a, b], [b, c], {between: [a, c], loss: 90%}, {between: [a, d], loss: 60%}]
nodes: {a: {}, b: {}, c: {}, d: {}}
traffic: [{from: a, to: c}, {from: a, to: d}]",
    );
    for flow in table(&desk, "flows.csv") {
        assert_eq!([&*flow["reachable_ratio"], &*flow["stretch"]], ["1.0"; 2], "{flow:?}");
    }
}

#[test]
fn the_tables_of_a_long_run_with_many_flows_stay_small_and_add_up() {
    let desk = simulate(
        "duration: 30h
capture: none
medium: {loss: 30%}
nodes: {n: {count: 40}}
traffic: [{from: n, to: n, rate: 0.002/s}]",
    );
    let sizes = TABLES.map(|name| desk.read(&format!("out/{name}")).len());
    assert!(sizes.iter().sum::<usize>() < 12 << 20, "{sizes:?}");
    assert_eq!(table(&desk, "flows.csv").len(), 40 * 39);
    let sent = series(&desk, "traffic.sent", "");
    assert!(
        (512..=1024).contains(&sent.len())
            && sent.iter().sum::<f64>() == desk.metric("traffic.sent")
    );
    assert_eq!(series(&desk, "traffic.sent", "n-3->n-7").iter().sum::<f64>(), 216.0);
}

#[test]
fn report_redoes_the_tables_and_leaves_a_users_own_alone() {
    let desk = Desk::new();
    desk.emud("up hello --backend sim --out out").exits(0);
    let first = TABLES.map(|name| desk.read(&format!("out/{name}")));
    assert_eq!(first[0].lines().count(), 1, "a run without traffic has the header alone");
    let asked = table(&desk, "nodes.csv")
        .into_iter()
        .filter(|row| row["metric"] == "cqp.first_answer.count");
    let asked: f64 = asked.map(|row| row["value"].parse::<f64>().unwrap()).sum();
    assert_eq!(asked, desk.answers().len() as f64);

    std::fs::remove_file(desk.path("out/series.csv")).unwrap();
    desk.write("out/events.csv", "time,event\n1,mine\n");
    desk.emud("report out").exits(0).prints("events.csv is not a file that emud wrote");
    let again = TABLES.map(|name| desk.read(&format!("out/{name}")));
    assert!(again[..3] == first[..3] && again[3].ends_with("mine\n"));
}

#[test]
fn without_tables_a_run_has_the_same_counts_and_none_of_their_figures() {
    let scenario =
        "{duration: 9s, medium: {loss: 9%}, nodes: {a: {}, b: {}}, traffic: [{from: a, to: b}]}";
    let desk = Desk::new();
    desk.write("test.yaml", scenario);
    let [with, without] = [true, false].map(|tables| {
        let line =
            format!("up test.yaml --backend sim --json --set tables={tables} --out {tables}");
        desk.emud(&line).exits(0).json()["metrics"].clone()
    });
    assert_eq!(with["traffic.delivery_ratio"], without["traffic.delivery_ratio"]);
    assert!(with["traffic.lost.air"]["value"] != 0 && without.get("traffic.lost.air").is_none());
    assert!(TABLES.iter().all(|name| !desk.path("false").join(name).exists()));
}

#[test]
fn programs_metrics_are_listed_by_node_and_over_time_and_their_text_stays_text() {
    let Some(desk) = desk_with(&[]) else { return };
    let run = desk.start_live(
        "nodes: {a: {command: 'echo \"{name: x, value: 3}\" >>$EMUD_METRICS; echo \"{name: x, value: 5}\" >>$EMUD_METRICS; echo done; sleep 600'}}",
    );
    desk.wait_for("out/logs/a.log", "done");
    desk.live("event 'node: a\nrun: \"true ,\\\"=1\"'").exits(0);
    run.interrupt();
    let row = table(&desk, "nodes.csv").into_iter().find(|row| row["metric"] == "x").unwrap();
    assert_eq!([&*row["node"], &*row["value"]], ["a", "4.0"]);
    assert!(series(&desk, "x", "a").iter().all(|mean| (3.0..=5.0).contains(mean)));
    assert!(!series(&desk, "x", "").is_empty());
    let events = table(&desk, "events.csv");
    assert!(events[0]["event"].contains("true ,\"=1") && events[0]["number"] == "1", "{events:?}");
}

/// A run that is killed has judged only its older datagrams, and must not flatter the rest.
#[test]
fn a_run_that_is_killed_has_tables_as_far_as_its_datagrams_had_their_time() {
    let desk = Desk::new();
    desk.write(
        "test.yaml",
        "{backend: sim, duration: 1000h, capture: none, medium: {loss: 50%}, nodes: {a: {}, b: {}}, traffic: [{from: a, to: b, rate: 100/s}]}",
    );
    let run = desk.spawn("up test.yaml --out out");
    wait_until("there is a checkpoint after time 0", || {
        desk.read("out/records.jsonl").matches("\"checkpoint\"").count() > 1
    });
    run.signal(nix::sys::signal::Signal::SIGKILL);
    run.wait();
    desk.emud("report out");
    let sent = series(&desk, "traffic.sent", "");
    let lost = series(&desk, "traffic.lost.air", "");
    assert!((lost.iter().sum::<f64>() / sent.iter().sum::<f64>() - 0.5).abs() < 0.03);
    assert!((desk.metric("traffic.delivery_when_reachable") - 0.5).abs() < 0.03);
}

#[test]
fn requests_and_transfers_work_in_real_time() {
    let Some(desk) = desk_with(&[]).and_then(Desk::without_root) else { return };
    let run = desk.start_live(
        "{medium: {rate: 20Mbit}, nodes: {a: {}, b: {}},
          traffic: [{from: a, to: b, reply: 100B}, {from: b, to: a, transfer: 200kB, rate: 2/s}]}",
    );
    wait_until("some of each have ended", || {
        let records = desk.read("out/records.jsonl");
        let last = records.lines().rfind(|line| line.starts_with("{\"transfers\""));
        let last = last.and_then(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        last.is_some_and(|record| record["transfers"][0]["completed"].as_u64() > Some(2))
    });
    run.interrupt();
    assert!(
        (3.0..=desk.metric("traffic.tcp.transfers"))
            .contains(&desk.metric("traffic.tcp.completed"))
    );
    assert!(
        desk.metric("traffic.tcp.time.p50") > 0.08 && desk.metric("traffic.round_trip.p50") > 0.004
    );
    assert!(desk.metric("traffic.requests") > 10.0 && desk.metric("traffic.delivered") > 20.0);
}

#[test]
fn a_flow_that_makes_no_sense_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (keys, cause) in [
        ("to: b, transfer: 1MB, size: 100B", "this is for datagrams"),
        ("to: b, transfer: 1MB, rate: 1Mbit", "as fast as TCP allows"),
        ("to: b, transfer: unlimited, rate: 1/s", "as fast as TCP allows"),
        ("to: b, transfer: lots", "or write `unlimited`"),
        ("to: b, transfer: 0B", "at least one byte"),
        ("to: b, transfer: 1MB, spacing: poisson", "transfers that repeat"),
        ("to: b, transfer: 1MB", "the sim backend has no TCP"),
        ("to: broadcast, reply: 100B", "a broadcast can have no"),
        ("to: b, reply: 16B", "from 24B"),
        ("to: b, spacing: poison", "poisson"),
        ("to: b, on_off: {on: 10ms, off: 1s}", "shorter than the flow's interval of 100ms"),
    ] {
        let scenario =
            format!("backend: sim\nnodes: {{a: {{}}, b: {{}}}}\ntraffic: [{{from: a, {keys}}}]");
        desk.up(&scenario).exits(2).complains(cause).complains("test.yaml:3");
    }
}

#[test]
fn a_flow_that_events_keep_apart_is_not_told_to_get_routes_or_to_move_closer() {
    let desk = Desk::new();
    for (rest, advice) in [
        ("events: [{at: 5s, cut: [a, b]}]", "of its time\n"),
        (
            "routes: shortest\nevents: [{at: 5s, cut: [a, b]}]",
            "its static route keeps to that link",
        ),
        ("events: [{at: 0s, cut: [a, b]}]", "a cut or a partition holds from time 0"),
    ] {
        let third = if rest.starts_with("routes") { ", c: {}" } else { "" };
        let nodes = format!("nodes: {{a: {{}}, b: {{}}{third}}}");
        desk.write("test.yaml", &format!("{nodes}\ntraffic: [{{from: a, to: b}}]\n{rest}"));
        desk.emud("check test.yaml").exits(0).complains(advice);
    }
}
