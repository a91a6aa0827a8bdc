//! What a member of a community reads: queries, and XML.

use emud_core::AnswerStatus;
use emud_node::REGISTRY;
use emud_scenario::Scenario;
use emud_sim::Harness;
use emud_world::NodeId;
use emud_xquery::xml;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../topologies/field-clinic");

thread_local! {
    static SCENARIO: Scenario = {
        let member = format!("{{sources: {{s: {DATA}/stock.csv, g: {DATA}/guide.xml}}}}");
        let text = format!("{{duration: 5s, nodes: {{a: {{protocols: {{agents: {member}}}}}}}}}");
        emud_scenario::load_text("community", &text, &[]).expect("it loads")
    };
}

pub(crate) fn query(bytes: &[u8]) -> bool {
    SCENARIO.with(|scenario| {
        let mut harness = Harness::new(scenario, REGISTRY).expect("it is prepared");
        harness.run_until(emud_world::Time::from_seconds(1.5));
        harness.ask(NodeId(0), "agents", "fuzz", &String::from_utf8_lossy(bytes));
        harness.run();
        harness.answers.first().expect("every query is answered").status != AnswerStatus::Failed
    })
}

/// What can be read can be written, and is then read as the same.
pub(crate) fn document(bytes: &[u8]) -> bool {
    let Ok(text) = emud_world::Input::new("f", bytes).text() else { return false };
    let Ok(file) = xml::declare_utf8(text).and_then(|text| xml::read(&text)) else { return false };
    let written = xml::write(&file.document);
    assert_eq!(xml::write(&xml::read(&written).expect("it is well formed").document), written);
    true
}
