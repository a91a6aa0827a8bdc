//! What clients see: inference, joins, subscriptions, sessions and the HTTP protocol.

use emud_core::AnswerStatus::{Complete, Failed};
use serde_json::{Value, json};

use crate::stage::{PREFIXES, Stage, Talk, rows};

fn two(a: &str, b: &str, settings: &str) -> Stage {
    let text = format!(
        "duration: 1h\nnodes:\n  a: {{protocols: {{sib: {{load: [a], {settings}}}}}}}\n  b: {{protocols: {{sib: {{load: [b]}}}}}}"
    );
    Stage::new(&text, &[("a", a), ("b", b)])
}

fn changes(talk: &Talk<'_>, id: &str) -> Value {
    let notified = talk.answers(id).into_iter().filter(|it| it.details.contains_key("change"));
    notified.map(|it| json!([it.node, it.details["change"], rows(it)])).collect()
}

#[test]
fn schema_on_one_sib_applies_to_data_on_another_until_it_is_removed() {
    let xml = "<?xml version='1.0'?><r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns='x:'>
        <r:Description r:about='x:ana'><owns r:resource='x:rex'/></r:Description></r:RDF>";
    let stage = two(
        &format!(
            "{PREFIXES} :owns rdfs:subPropertyOf :has . :has rdfs:range :Pet . :Pet rdfs:subClassOf :Animal ."
        ),
        xml,
        "",
    );
    let mut talk = stage.start();
    let kinds = "SELECT ?kind { :rex a ?kind }";
    assert_eq!(rows(&talk.sparql(0, kinds)), json!([["x:Animal"], ["x:Pet"]]));
    talk.sparql(1, "INSERT DATA { :rex a :Animal } ; DELETE DATA { :has rdfs:range :Pet }");
    assert_eq!(rows(&talk.sparql(0, kinds)), json!([["x:Animal"]]));
}

#[test]
fn a_rule_needs_its_premises_on_one_sib_and_a_query_does_not() {
    let rule =
        "rules: ['CONSTRUCT { ?a <x:grand> ?c } WHERE { ?a <x:parent> ?b . ?b <x:parent> ?c }']";
    let stage =
        two("<x:1> <x:parent> <x:2> . <x:2> <x:parent> <x:3> .", "<x:3> <x:parent> <x:4> .", rule);
    let mut talk = stage.start();
    assert_eq!(rows(&talk.sparql(1, "SELECT ?a { ?a :grand [] }")), json!([["x:1"]]));
    assert_eq!(
        rows(&talk.sparql(1, "SELECT ?a { ?a :parent/:parent [] }")),
        json!([["x:1"], ["x:2"]])
    );
}

#[test]
fn blank_nodes_keep_their_identity_across_sibs_and_do_not_collide() {
    let stage = two("_:n <x:name> 'ana' .", "_:n <x:name> 'ben'@en .", "");
    let mut talk = stage.start();
    talk.sparql(1, "INSERT { ?who :age 30 ; :pet [ :name 'rex' ] } WHERE { ?who :name 'ana' }");
    let all = talk.sparql(
        0,
        "SELECT ?name ?age ?pet { ?who :name ?name OPTIONAL { ?who :age ?age ; :pet/:name ?pet } }",
    );
    assert_eq!(rows(&all), json!([["ana", 30, "rex"], ["ben", null, null], ["rex", null, null]]));
    assert_eq!(talk.sparql(1, "DESCRIBE ?who { ?who :age 30 }").rows.len(), 4);
}

#[test]
fn a_selective_join_ships_bindings_and_not_stores() {
    let people = String::from_iter(
        (0..3000).map(|n| format!("<x:p{n}> <x:city> <x:c{}> ; <x:badge> {n} .", n % 2)),
    );
    let names = String::from_iter((0..3000).map(|n| format!("<x:p{n}> <x:name> 'n{n}' .")));
    let stage = two(&people, &names, "");
    let mut talk = stage.start();
    for node in [0, 1] {
        let answer = talk.sparql(node, "SELECT ?name { ?p :name ?name ; :city :c1 ; :badge 77 }");
        assert_eq!(rows(&answer), json!([["n77"]]));
    }
    assert_eq!(talk.run.total("sib", "quads_shipped"), 3);
}

#[test]
fn a_subscription_gives_the_current_rows_and_then_the_changes() {
    let stage = Stage::grid(4, "", "");
    let mut talk = stage.start();
    talk.sparql(1, "INSERT DATA { :a :p 1 }");
    let id = talk.say(0, &format!("SUBSCRIBE {PREFIXES} SELECT ?o {{ ?s :p ?o }}"));
    for text in [
        "INSERT DATA { :b :p 1 . :b :other 2 }",
        "INSERT DATA { :c :other 3 }",
        "DELETE { :a :p 1 } INSERT { :a :p 5 } WHERE {}",
    ] {
        talk.until(talk.now + 0.3);
        talk.sparql(3, text);
    }
    talk.until(talk.now + 0.3);
    assert_eq!(talk.ask(0, &format!("UNSUBSCRIBE {id}")).status, Complete);
    talk.sparql(3, "CLEAR ALL");
    talk.until(talk.now + 3.0);
    let expected = json!([
        ["s-0", "current", [[1]]],
        ["s-0", "added", [[1]]],
        ["s-0", "removed", [[1]]],
        ["s-0", "added", [[5]]]
    ]);
    assert_eq!(changes(&talk, &id), expected);
}

#[test]
fn a_client_moves_with_its_secret_and_keeps_its_subscriptions() {
    let stage = Stage::grid(4, "", "");
    let mut talk = stage.start();
    let insert = |n: u32| format!("AS ana: INSERT DATA {{ <x:a> <x:p> {n} }}");
    assert_eq!(talk.ask(0, &insert(0)).status, Failed);
    talk.ask(0, "JOIN ana 'secret'");
    let id = talk.say(0, "AS ana: SUBSCRIBE SELECT ?o { ?s ?p ?o }");
    talk.until(talk.now + 1.0);
    assert!(talk.ask(3, "JOIN ana 'guess'").error.unwrap().contains("another secret"));
    talk.ask(3, "JOIN ana 'secret'");
    talk.until(talk.now + 1.0);
    assert_eq!([0, 3].map(|node| talk.ask(node, &insert(node)).status), [Failed, Complete]);
    talk.until(talk.now + 1.0);
    talk.ask(3, "LEAVE ana");
    talk.sparql(1, "CLEAR ALL");
    talk.until(talk.now + 3.0);
    assert_eq!(
        changes(&talk, &id),
        json!([["s-0", "current", []], ["s-3", "current", []], ["s-3", "added", [[3]]]])
    );
}

#[test]
fn the_protocol_has_all_its_ways_to_ask_and_to_be_answered() {
    let stage = two("<x:g> { <x:a> <x:p> 'named' }", "<x:a> <x:p> 'plain' .", "http: 80");
    let mut talk = stage.start();
    let (form, csv) = (
        ("Content-Type", "application/x-www-form-urlencoded"),
        ("Accept", "text/html, */*;q=0.1, text/csv;q=0.5"),
    );
    let query = "query=SELECT+%3Fo+%7B%3Fs+%3Fp+%3Fo%7D";
    for (line, headers, body, status, has) in [
        (&*format!("GET /sparql?{query}"), &[][..], "", 200, r#""value":"plain""#),
        (
            &format!("GET /sparql?{query}&default-graph-uri=x%3Ag"),
            &[csv],
            "",
            200,
            "o\r\nnamed\r\n",
        ),
        ("POST /sparql", &[form], "update=INSERT+DATA+%7B%3Cx:b%3E+%3Cx:p%3E+7%7D", 200, ""),
        ("POST /sparql", &[form, csv], query, 200, "o\r\n7\r\nplain\r\n"),
        (
            "POST /sparql",
            &[("content-type", "application/sparql-query; charset=utf-8")],
            "CONSTRUCT WHERE { ?s ?p 7 }",
            200,
            "<x:b> <x:p> 7",
        ),
        ("POST /sparql", &[form], "query=SELECT+%7B", 400, "line 1, column"),
        ("POST /sparql", &[form], "", 400, "one `query` or one `update`"),
        ("GET /sparql?update=CLEAR+ALL", &[], "", 405, "POST"),
        ("POST /sparql", &[("Content-Type", "text/plain")], "ASK {}", 415, "form"),
        ("POST /sparql", &[form, ("Accept", "image/png")], query, 406, "Accept"),
        ("POST /sparql", &[form], "query=ASK+%7B%7D+%23caf%E9", 400, "not UTF-8"),
        ("GET /", &[], "", 404, "/sparql"),
    ] {
        let response = talk.http(0, line, headers, body);
        let text = String::from_utf8(response.body).unwrap();
        assert!(
            response.status == status && text.contains(has),
            "{line} {body}: {} {text}",
            response.status
        );
    }
}

#[test]
fn an_update_whose_graphs_are_named_twice_gets_400_and_changes_nothing() {
    let stage = two("<x:a> { <x:s> <x:p> 1, 2 }", "<x:b> { <x:s> <x:p> 2 }", "http: 80");
    let mut talk = stage.start();
    let headers = [("Content-Type", "application/sparql-update")];
    let delete = "DELETE { GRAPH <x:a> { ?s ?p ?o } }";
    let left = "SELECT ?o { GRAPH :a { ?s ?p ?o } }";
    for parameter in ["using-graph-uri", "using-named-graph-uri"] {
        for update in [
            format!("{delete} USING <x:b> WHERE {{ ?s ?p ?o }}"),
            format!("{delete} USING NAMED <x:b> WHERE {{ GRAPH ?g {{ ?s ?p ?o }} }}"),
            format!("CLEAR ALL ; WITH <x:b> {delete} WHERE {{ ?s ?p ?o }}"),
        ] {
            let line = format!("POST /sparql?{parameter}=x:a");
            assert_eq!(talk.http(0, &line, &headers, &update).status, 400, "{update}");
        }
    }
    assert_eq!(rows(&talk.sparql(0, left)), json!([[1], [2]]));
    let update = format!("{delete} WHERE {{ ?s ?p ?o }}");
    assert_eq!(talk.http(0, "POST /sparql?using-graph-uri=x:b", &headers, &update).status, 200);
    assert_eq!(rows(&talk.sparql(0, left)), json!([[1]]));
}
