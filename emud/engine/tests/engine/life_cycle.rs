//! What events ask of the nodes, and what becomes of their queries.

use emud_core::Answer;
use emud_engine::{Cause, Engine, News, Order, Output};
use emud_world::{NodeId, Time};

use crate::rig::{engine, millis, orders, submit};

/// Each answer's id and error.
fn answers(engine: &mut Engine) -> Vec<String> {
    let answer = |output| match output {
        Output::Answer(answer) => {
            Some(format!("{}: {}", answer.id, answer.error.unwrap_or_default()))
        }
        Output::Record(_) => None,
    };
    engine.take_outputs().into_iter().filter_map(answer).collect()
}

#[test]
fn a_command_starts_with_its_node_but_not_if_that_is_killed_at_time_0() {
    let text = "{nodes: {n: {count: 2, command: 'true'}}, events: [{at: 0s, kill: n-1}, {at: 2s, start: n-1}]}";
    let expected = [
        "0 start 10.0.0.1",
        "0 start 10.0.0.2",
        "0 run a program in 10.0.0.1",
        "0 kill 10.0.0.2",
        "2000 start 10.0.0.2",
        "2000 run a program in 10.0.0.2",
    ];
    assert_eq!(orders(&mut engine(text), millis(9000)), expected);
}

#[test]
fn every_query_gets_one_answer_whatever_becomes_of_its_node() {
    let mut engine = engine("nodes: {a: {protocols: {cqp: {}}}}");
    let ask = |engine: &mut Engine, at| {
        submit(engine, millis(at), "{node: a, ask: {cqp: x}}").unwrap();
        orders(engine, millis(at));
    };
    ask(&mut engine, 1);
    ask(&mut engine, 2);
    let answer = Answer::failed("ask-0", millis(1), "by itself");
    engine.handle(News::Answered(millis(3), NodeId(0), "cqp".into(), answer.into()));
    submit(&mut engine, millis(4), "pause: a").unwrap();
    ask(&mut engine, 5);
    assert_eq!(answers(&mut engine), ["ask-0: by itself", "ask-3: the node was paused"]);

    submit(&mut engine, millis(6), "kill: a").unwrap();
    assert_eq!(orders(&mut engine, millis(6)), ["6 kill 10.0.0.1"]);
    engine.handle(News::Down(millis(6), NodeId(0), Cause::Killed));
    ask(&mut engine, 7);
    submit(&mut engine, millis(8), "start: a").unwrap();
    ask(&mut engine, 9);
    engine.finish(millis(10));
    let expected = [
        "ask-1: the node was killed",
        "ask-5: the node was not running",
        "ask-7: the run ended before the node answered",
    ];
    assert_eq!(answers(&mut engine), expected);
}

#[test]
fn protocols_always_know_where_their_node_is_and_hold_little_of_its_route() {
    let walker = "{protocols: {cqp: {}}, mobility: {model: random_walk, interval: 5s}}";
    let events = "[{at: 50m, pause: a}, {at: 90m, resume: a}, {at: 2h, move: {node: a, to: [0, 0], speed: 1m/s}}]";
    let mut engine = engine(&format!("{{duration: 3h, nodes: {{a: {walker}}}, events: {events}}}"));
    let whole = engine.scenario().nodes[0].trajectory.clone();
    let mut known = None;
    for second in (0..3 * 3600).filter(|second| !(3000..5400).contains(second)) {
        let now = Time::from_seconds(second.into());
        engine.plan_until(now);
        while let Some((_, order)) = engine.poll_order(now) {
            if let Order::Start { route: Some(route), .. } | Order::Route(_, route) = order {
                assert!(route.waypoints().len() < 200);
                known = Some(route);
            }
        }
        assert!(
            known.as_ref().unwrap().position(now).distance(whole.position(now)) < 1e-6,
            "{now}"
        );
    }
}
