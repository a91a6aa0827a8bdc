//! The steps of the contract net, seen on the air.

use std::cell::RefCell;

use emud_world::{NodeId, Time};

use crate::stage::{Stage, frames, kind, metric, numbers};

/// A car whose profile wants `limit` rows, and two beacons with three rows and two.
fn market(limit: &str, duration: &str) -> Stage {
    let text = format!(
        "duration: {duration}\nnodes:
  car:
    at: [0, 0]
    protocols: {{cqp: {{QUIET, timers: {{pause: 10s, repeats: 3}}, profile: [{{query: 'SELECT n FROM t LIMIT {limit}', during: [2s, 1h], ahead: 0s}}]}}}}
  small: {{at: [50, 0], protocols: {{cqp: {{role: beacon, QUIET, timers: {{repeats: 4}}, data: {{t: small.csv}}}}}}}}
  large: {{at: [0, 50], protocols: {{cqp: {{role: beacon, QUIET, data: {{t: large.csv}}}}}}}}"
    );
    Stage::new(&text, &[("small.csv", &numbers(0..2)), ("large.csv", &numbers(10..13))])
}

#[test]
fn the_best_bid_wins_and_is_acknowledged_twice_and_pulled_row_by_row() {
    let stage = market("[3, 9]", "30s");
    let heard = RefCell::new(Vec::new());
    let mut run = stage.harness();
    run.tamper(|from, to, datagram| {
        if from == NodeId(2) && to == NodeId(0) || from == NodeId(0) && to == NodeId(2) {
            heard.borrow_mut().extend(kind(datagram));
        }
        vec![datagram.to_vec()]
    });
    run.run();
    let expected = "call bid award winner_ack contractor_ack pull row pull row pull row pull end";
    assert_eq!(heard.borrow().join(" "), expected);
    // The loser bids once and repeats it four times.
    assert_eq!(frames(&run, "bid"), 1 + 5);
}

#[test]
fn an_award_that_is_never_heard_is_repeated_and_then_given_up() {
    let stage = market("[3, 9]", "8s");
    let mut run = stage.harness();
    run.tamper(|_, _, datagram| {
        Vec::from_iter((kind(datagram) != Some("award")).then(|| datagram.to_vec()))
    });
    run.run();
    assert_eq!((frames(&run, "award"), frames(&run, "pull")), (1 + 3, 0));
}

#[test]
fn no_row_flows_until_the_winner_has_the_contractors_ack() {
    let stage = market("[3, 9]", "8s");
    let mut run = stage.harness();
    run.tamper(|_, _, datagram| {
        Vec::from_iter((kind(datagram) != Some("contractor_ack")).then(|| datagram.to_vec()))
    });
    run.run();
    assert_eq!((frames(&run, "winner_ack"), frames(&run, "row")), (1 + 2, 0));
}

#[test]
fn the_loss_of_any_one_message_is_made_good_within_the_round() {
    for lost in ["bid", "award", "winner_ack", "contractor_ack", "pull", "row", "end"] {
        let stage = market("[1, 9]", "8s");
        let mut run = stage.harness();
        let mut spared = std::collections::BTreeSet::new();
        run.tamper(move |from, _, datagram| {
            let drop = kind(datagram) == Some(lost) && spared.insert(from);
            Vec::from_iter((!drop).then(|| datagram.to_vec()))
        });
        run.run();
        let counts = ["calls", "contracts.finished", "rows.pulled"].map(|name| metric(&run, name));
        assert_eq!(counts, [1.0, 1.0, 3.0], "{lost}");
    }
}

#[test]
fn a_silent_winner_is_given_up_after_the_silence() {
    let stage = market("[3, 9]", "9s");
    let mut run = stage.harness();
    run.tamper(|_, _, datagram| {
        Vec::from_iter((kind(datagram) != Some("row")).then(|| datagram.to_vec()))
    });
    run.run_until(Time::from_seconds(4.0));
    let pulls = frames(&run, "pull");
    run.run();
    assert!((4..15).contains(&pulls), "{pulls}");
    assert_eq!(frames(&run, "pull"), pulls);
}

#[test]
fn an_unmet_query_calls_again_after_each_pause_and_contracts_once_with_each_peer() {
    let stage = market("[9, 9]", "103s");
    let run = stage.run();
    let calls = metric(&run, "calls");
    assert!((9.0..=12.0).contains(&calls), "{calls}");
    assert_eq!([metric(&run, "contracts.awarded"), metric(&run, "rows.pulled")], [2.0, 5.0]);
}

/// A car that wants more rows than there are, beside a shop with three.
fn unmet(car: &str, shop: &str, events: &str) -> Stage {
    let text = format!(
        "duration: 100s\nnodes:
  car: {{protocols: {{cqp: {{QUIET, {car} profile: [{{query: 'SELECT n FROM t LIMIT [9, 9]'}}]}}}}}}
  shop: {{at: [50, 0], protocols: {{cqp: {{QUIET, {shop} data: {{t: t.csv}}}}}}}}
events: [{events}]"
    );
    Stage::new(&text, &[("t.csv", &numbers(0..3))])
}

#[test]
fn a_peer_that_has_been_away_is_heard_again_and_told_what_is_in_hand() {
    let stage = unmet("", "", "{at: 30s, cut: [car, shop]}, {at: 60s, restore: [car, shop]}");
    let run = stage.run();
    // One row shows that the winner's are known, and the other two stay put.
    let counts = ["contracts.awarded", "rows.pulled", "rows.filtered"].map(|it| metric(&run, it));
    assert_eq!(counts, [2.0, 3.0 + 1.0, 2.0]);
}

#[test]
fn rows_that_the_cache_could_not_keep_are_bought_again() {
    let stage = unmet("cache: 0B,", "", "");
    let run = stage.run();
    assert_eq!(metric(&run, "contracts.awarded"), metric(&run, "calls"));
}

#[test]
fn a_peer_finds_out_whether_it_can_answer_before_it_draws_its_willingness() {
    let work_per_call = |willingness: &str| {
        let stage = unmet("", &format!("willingness: {willingness},"), "");
        let run = stage.run();
        assert_eq!(frames(&run, "bid"), 0);
        run.total("cqp", "cost.others.computing") as f64 / metric(&run, "calls")
    };
    // Reading a call costs 10, and scanning a row 1.
    assert_eq!([work_per_call("0%"), work_per_call("0.001%")], [10.0, 13.0]);
}

#[test]
fn a_peer_bids_on_the_share_of_calls_that_its_willingness_says() {
    for (willingness, expected) in [("0%", 0.0..0.001), ("25%", 0.19..0.31), ("100%", 0.99..1.001)]
    {
        let text = format!(
            "duration: 200s\nnodes:
  car: {{at: [0, 0], protocols: {{cqp: {{cache: 0B, timers: {{pause: 200ms}}, profile: [{{query: 'SELECT n FROM t LIMIT [9, 9]'}}]}}}}}}
  van: {{at: [50, 0], protocols: {{cqp: {{willingness: {willingness}, data: {{t: t.csv}}}}}}}}"
        );
        let stage = Stage::new(&text, &[("t.csv", &numbers(0..1))]);
        let run = stage.run();
        let share = frames(&run, "bid") as f64 / metric(&run, "calls");
        assert!(expected.contains(&share), "{willingness}: {share}");
    }
}

#[test]
fn beacons_with_no_car_near_send_nothing_but_hellos() {
    let text = "duration: 60s\nnodes: {pole: {at: [[0, 0], [50, 0]], protocols: {cqp: {role: beacon, data: {t: t.csv}}}}}";
    let stage = Stage::new(text, &[("t.csv", &numbers(0..9))]);
    let run = stage.run();
    assert_eq!(Vec::from_iter(run.traffic.keys()), [&emud_core::wire::Label::Net("hello")]);
}
