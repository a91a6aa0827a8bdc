//! What a running node reads: datagrams and queries.

use emud_core::{AnswerStatus, wire};
use emud_node::REGISTRY;
use emud_scenario::{BuiltIns, Scenario};
use emud_sim::Harness;
use emud_world::{NodeId, Time};

const HELLO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../topologies/hello.yaml");

const SIB: &str = "{duration: 1s, nodes: {a: {protocols: {sib: {heartbeat: 100ms}}}}}";

thread_local! {
    static SCENARIO: Scenario = emud_scenario::load(HELLO, &[], BuiltIns::default()).expect("it loads");
    static SPACE: Scenario = emud_scenario::load_text("space", SIB, &[]).expect("it loads");
}

/// Datagrams, each after a byte that gives its length. They reach the nodes among the true ones.
pub(crate) fn wire(mut bytes: &[u8]) -> bool {
    let mut datagrams = Vec::new();
    while let Some((length, rest)) = bytes.split_first() {
        let datagram;
        (datagram, bytes) = rest.split_at(rest.len().min(usize::from(*length)));
        assert!(wire::message_bytes(datagram).is_none_or(|length| length <= datagram.len()));
        datagrams.push(datagram.to_vec());
    }
    let is_any_ours = datagrams.iter().any(|datagram| wire::label(datagram).is_some());
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        let mut pairs = datagrams.chunks(2);
        harness.tamper(move |_, _, real| {
            [pairs.next().unwrap_or_default(), &[real.to_vec()]].concat()
        });
        harness.run();
    });
    is_any_ours
}

pub(crate) fn query(bytes: &[u8]) -> bool {
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.run_until(Time::from_seconds(1.5));
        harness.ask(NodeId(2), "cqp", "fuzz", &String::from_utf8_lossy(bytes));
        harness.run();
        let answer = harness.answers.iter().find(|answer| answer.id == "fuzz");
        answer.expect("every query is answered").status != AnswerStatus::Failed
    })
}

pub(crate) fn sib_statement(bytes: &[u8]) -> bool {
    SPACE.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.run_until(Time::from_seconds(0.5));
        harness.ask(NodeId(0), "sib", "data", "INSERT DATA { <x:a> <x:p> 1, [ <x:q> 'b' ] }");
        harness.ask(NodeId(0), "sib", "join", "JOIN ana");
        harness.run_until(Time::from_seconds(0.6));
        harness.ask(NodeId(0), "sib", "fuzz", &String::from_utf8_lossy(bytes));
        harness.run();
        let answer = harness.answers.iter().find(|answer| answer.id == "fuzz");
        answer.expect("every statement is answered").status != AnswerStatus::Failed
    })
}
