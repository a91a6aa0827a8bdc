//! What a run is scored against.

use emud_core::Roster;

use crate::stage::{SIB, Stage};

fn roster(more: &str) -> Roster<'static> {
    Roster::prepare(&Stage::grid(3, "", more).scenario, SIB, || Ok(Vec::new())).unwrap()
}

#[test]
fn a_query_with_several_right_answers_is_not_held_to_one_of_them() {
    for (query, is_scored) in [
        ("SELECT ?o { ?s ?p ?o }", true),
        ("SELECT DISTINCT ?o { ?s ?p ?o } ORDER BY ?o LIMIT 1", true),
        ("SELECT ?o { ?s ?p ?o } LIMIT 1", false),
        ("SELECT (GROUP_CONCAT(?o) AS ?all) { ?s ?p ?o }", false),
        ("ASK { FILTER EXISTS { FILTER(RAND() < 0.5) } }", false),
    ] {
        let roster = roster(&format!("events: [{{at: 5s, node: s-0, ask: {{sib: '{query}'}}}}]"));
        let ideals = roster.protocols[0].1["ideals"].as_array().unwrap();
        assert_eq!(ideals.len(), usize::from(is_scored), "{query}");
    }
}

#[test]
fn killing_a_sib_leaves_the_workload_as_it_was() {
    let checksum = |more: &str| roster(more).checksum("sib");
    let workload = "workload: {sib: {every: 5m}}";
    let with_kill = format!("{workload}\nevents: [{{at: 5s, kill: s-0}}]");
    assert_eq!(checksum(workload), checksum(&with_kill));
    assert_ne!(checksum(workload), checksum("workload: {sib: {every: 6m}}"));
}
