//! Faulty SPARQL, RDF and settings.

use serde_json::json;

use crate::stage::{Stage, rows};

#[test]
fn a_faulty_request_gets_its_cause_and_changes_nothing() {
    let stage = Stage::grid(2, "", "");
    let mut talk = stage.start();
    let values = |name: char| {
        format!("VALUES ?{name} {{ {} }}", String::from_iter((0..100).map(|n| format!("{n} "))))
    };
    for (text, cause) in [
        ("SELECT ?s\nWHERE { ?s ?p }", "(at line 2, column"),
        ("PREFIX a: <x:> SELECT * { a:b no:such ?o }", "the prefix `no:` has not been declared"),
        ("SELECT ?s { ?s ?p ?o } GROUP BY ?p", "a variable that is unbound"),
        (
            "INSERT DATA { <x:a> <x:p> 1 } ; INSERT { ?s ?p 2 } WHERE { ?s ?p ?o FILTER <x:f>(?o) }",
            "<x:f>",
        ),
        ("AS ana: SUBSCRIBE\n\nSELECT {", "(at line 3, column"),
        ("SUBSCRIBE ASK {}", "takes a `SELECT`"),
        ("INSERT DATA { <x:a> <x:p> 1 } ; INSERT DATA { ?s <x:p> 2 }", "(at line 1, column"),
        (
            "INSERT DATA { <x:a> <x:p> 1 } ; LOAD <http://localhost/data.ttl>",
            "`LOAD` fetches nothing",
        ),
        (
            "SELECT * { SERVICE <http://localhost/sparql> { ?s ?p ?o } }",
            "`SERVICE` fetches nothing",
        ),
        ("CLEAR GRAPH <urn:emud:register>", "the SIBs' own"),
        (
            &format!("ASK {{ FILTER ({}1{}) }}", "!(".repeat(20), ")".repeat(20)),
            "nested more than 8",
        ),
        ("UNSUBSCRIBE nothing", "no such subscription"),
        (&format!("ASK {{ FILTER {}1{} }}", "(".repeat(500), ")".repeat(500)), "nested more than"),
        (&format!("ASK {{ FILTER (1{}) }}", "+1".repeat(50_000)), "more than 2000"),
        (
            &format!(
                "SELECT (COUNT(*) AS ?n) {{ {} }}",
                String::from_iter("abcdef".chars().map(values))
            ),
            "stopped at the limit",
        ),
    ] {
        let error = talk.ask(0, text).error.unwrap_or_default();
        assert!(error.contains(cause), "{}: {error}", &text[..text.len().min(70)]);
    }
    assert_eq!(rows(&talk.ask(1, "ASK { ?s ?p ?o }")), json!([[false]]));
}

#[test]
fn what_is_nested_as_deep_as_is_allowed_is_answered() {
    let stage = Stage::grid(1, "", "");
    let mut talk = stage.start();
    for (open, close) in [
        ("(", ")"),
        ("abs(", ")"),
        ("-(", ")"),
        ("coalesce(", ",1)"),
        ("substr(", ",1)"),
        ("if(true,", ",1)"),
    ] {
        let text = format!("ASK {{ BIND ({}1{} AS ?x) }}", open.repeat(8), close.repeat(8));
        assert_eq!(rows(&talk.ask(0, &text)), json!([[true]]), "{open}");
    }
    assert_eq!(
        rows(&talk.ask(0, &format!("ASK {{ FILTER (1{}) }}", "+1".repeat(1900)))),
        json!([[true]])
    );
}

#[test]
fn faulty_rdf_is_reported_with_its_line() {
    let xml = "<r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>\n<r:Description>\n</r:Other>\n\n</r:RDF>";
    for (data, place) in [
        ("<x:a> <x:p> 1 .\n<x:a> <x:p> .\n", "data:2"),
        ("\n\nno:such <x:p> 1 .", "data:3"),
        ("<x:a> <x:p> <x:o> <x:g> .\n<x:a> <x:p> <x:o> <x:g> <x:h> .\n", "data:2"),
        (xml, "data:3"),
        (&xml[..xml.find("</r:Other").unwrap()], "data:2: the file ends"),
    ] {
        let fault =
            Stage::new("nodes: {a: {protocols: {sib: {load: [data]}}}}", &[("data", data)]).fault();
        assert!(fault.contains(place), "{data}: {fault}");
    }
}

#[test]
fn settings_that_cannot_be_honoured_are_refused() {
    for (settings, more, cause) in [
        ("masters: 0", "", "needs a master"),
        ("masters: 2", "  t: {protocols: {sib: {masters: 3}}}", "says otherwise"),
        ("http: 80", "backend: sim", "no sockets"),
        ("rules: ['SELECT * {}']", "", "a rule is `CONSTRUCT"),
        ("rules: ['CONSTRUCT { ?a <x:p> [] } { ?a <x:q> ?b }']", "", "can conclude only"),
        ("", "events: [{at: 1s, node: s-0, ask: {sib: 'SELECT'}}]", "of the query"),
    ] {
        let fault = Stage::grid(1, settings, more).fault();
        assert!(fault.contains("scenario.yaml:") && fault.contains(cause), "{settings}: {fault}");
    }
}
