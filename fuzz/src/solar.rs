//! What a Solar node reads: trees.

use emud_node::REGISTRY;
use emud_scenario::Scenario;
use emud_sim::Harness;
use emud_world::{NodeId, Time};

const PLANET: &str = "{duration: 3s, nodes: {a: {protocols: {solar: {sources: {/l/t: {every: 400ms, attributes: {a: b}}}}}}}}";

thread_local! {
    static SCENARIO: Scenario = emud_scenario::load_text("planet", PLANET, &[]).expect("it loads");
}

pub(crate) fn tree(bytes: &[u8]) -> bool {
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.run_until(Time::from_seconds(1.1));
        harness.ask(NodeId(0), "solar", "fuzz", &String::from_utf8_lossy(bytes));
        harness.run();
        assert!(!harness.answers.is_empty(), "every tree is answered");
        harness.answers.iter().all(|answer| answer.error.is_none())
    })
}
