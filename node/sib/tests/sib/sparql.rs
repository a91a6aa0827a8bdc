//! What the standard says of queries that Oxigraph's evaluator gets wrong by itself.

use emud_core::AnswerStatus::Complete;
use serde_json::{Value, json};

use crate::stage::{Stage, Talk, rows};

const PREFIXES: &str = "PREFIX : <x:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> ";

const GRAPHS: [&str; 2] = [
    ":g1 { :a :p 1 . :a :q 9 } :g2 { :b :q 5 . :c :in :g2 } :a :n 1 .",
    ":g1 { :b :p 2 } :g2 { :c :p 3 . :a :q 9 } :g3 { :z :r 0 } :b :n 2 .",
];

/// Two SIBs with these TriG files, and a third that holds nothing and is the one asked.
fn space(files: [&str; 2]) -> Stage {
    let [a, b] = files.map(|file| format!("{PREFIXES}{file}"));
    let nodes = "duration: 1h
nodes:
  asked: {protocols: {sib: {}}}
  a: {protocols: {sib: {load: [a]}}}
  b: {protocols: {sib: {load: [b]}}}";
    Stage::new(nodes, &[("a", &a), ("b", &b)])
}

fn ask(talk: &mut Talk<'_>, text: &str) -> Value {
    let answer = talk.ask(0, &format!("{PREFIXES}{text}"));
    assert_eq!(answer.status, Complete, "{text}: {:?}", answer.error);
    rows(&answer)
}

#[track_caller]
fn assert_rows(files: [&str; 2], cases: &[(&str, Value)]) {
    let stage = space(files);
    let mut talk = stage.start();
    let mut wrong = Vec::new();
    for (query, expected) in cases {
        let given = ask(&mut talk, query);
        if given != *expected {
            wrong.push(format!("{query}\n  gives {given}\n  and not {expected}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Null is an error.
#[track_caller]
fn assert_values(cases: &[(&str, Value)]) {
    let queries =
        Vec::from_iter(cases.iter().map(|(text, _)| format!("SELECT ({text} AS ?x) {{}}")));
    let cases = queries.iter().zip(cases).map(|(query, (_, value))| (&**query, json!([[value]])));
    assert_rows(["", ""], &Vec::from_iter(cases));
}

#[test]
fn dates_times_and_durations_compare_and_have_their_parts() {
    assert_values(&[
        ("'2025-06-01'^^xsd:date > '2024-01-01'^^xsd:date", json!(true)),
        ("'2025-06-01Z'^^xsd:date = '2025-06-01+00:00'^^xsd:date", json!(true)),
        ("'2025-06-01Z'^^xsd:date != '2025-06-01'^^xsd:date", json!(null)),
        ("'2025-06-02Z'^^xsd:date != '2025-06-01'^^xsd:date", json!(true)),
        ("'2025-06-01'^^xsd:date = '2025-06-01T00:00:00'^^xsd:dateTime", json!(false)),
        ("'10:00:00+02:00'^^xsd:time < '09:00:00Z'^^xsd:time", json!(true)),
        ("'0999'^^xsd:gYear < '2000'^^xsd:gYear", json!(true)),
        ("'2000-02'^^xsd:gYearMonth >= '2000-10'^^xsd:gYearMonth", json!(false)),
        ("'--02-29'^^xsd:gMonthDay < '--03-01'^^xsd:gMonthDay", json!(true)),
        ("'--02-29'^^xsd:gMonthDay > '--02-28'^^xsd:gMonthDay", json!(true)),
        ("DAY('--02-29Z'^^xsd:gMonthDay)", json!(29)),
        ("YEAR('--02-29'^^xsd:gMonthDay)", json!(null)),
        ("'PT90M'^^xsd:dayTimeDuration > 'PT1H'^^xsd:duration", json!(true)),
        ("'P12M'^^xsd:yearMonthDuration = 'P1Y'^^xsd:duration", json!(true)),
        ("YEAR('2025-06-01'^^xsd:date)", json!(2025)),
        ("DAY('2025-06-07+00:00'^^xsd:date)", json!(7)),
        ("MONTH('2025-06'^^xsd:gYearMonth)", json!(6)),
        ("HOURS('10:30:00'^^xsd:time)", json!(10)),
        ("xsd:date(' 2025-06-01 ')", json!("2025-06-01")),
        ("'2024-03-01'^^xsd:date - '2024-02-28'^^xsd:date", json!("P2D")),
        ("'2024-02-28'^^xsd:date + 'P2D'^^xsd:dayTimeDuration", json!("2024-03-01")),
        ("'2024-02-28'^^xsd:date + 'P1M'^^xsd:yearMonthDuration", json!("2024-03-28")),
        ("'10:00:00'^^xsd:time + 'PT90M'^^xsd:dayTimeDuration", json!("11:30:00")),
    ]);
}

#[test]
fn order_by_sorts_each_kind_of_value_whatever_else_is_among_them() {
    let sorted =
        |values: &str| format!("SELECT (STR(?v) AS ?t) {{ VALUES ?v {{ {values} }} }} ORDER BY ?v");
    let column = |texts: &str| Value::from_iter(texts.split(' ').map(|it| json!([it])));
    assert_rows(
        ["", ""],
        &[
            (
                &sorted("10 '5' 9 -2.5 -2.55 1e1000 08 -30 0.5e0 100000000000000000000 :a"),
                column("x:a -30 -2.55 -2.5 0.5e0 08 9 10 100000000000000000000 1e1000 5"),
            ),
            (
                &sorted("'10000-01-01'^^xsd:date '2025-01-01Z'^^xsd:date '-0044-03-15'^^xsd:date"),
                column("-0044-03-15 2025-01-01Z 10000-01-01"),
            ),
            (
                &sorted("'P1Y'^^xsd:duration 'PT90M'^^xsd:duration 'P2D'^^xsd:dayTimeDuration"),
                column("PT90M P2D P1Y"),
            ),
            (
                "SELECT ?n { VALUES (?v ?n) { (1.0 2) (1 3) (1e0 1) (2 0) } } ORDER BY DESC(?v) ?n",
                json!([[0], [1], [2], [3]]),
            ),
        ],
    );
}

#[test]
fn a_literal_stays_as_it_was_written_wherever_it_passes() {
    let files =
        [":a :code '01'^^xsd:integer ; :price 1.50 .", ":b :code 1 . :c :code '+7'^^xsd:byte ."];
    assert_rows(
        files,
        &[
            ("SELECT ?s { ?s :code ?v FILTER(STR(?v) = '01') }", json!([["x:a"]])),
            ("SELECT ?s { ?s :code ?v FILTER(?v = 1) }", json!([["x:a"], ["x:b"]])),
            ("SELECT ?s { ?s :code ?v FILTER(?v IN (7, 8)) }", json!([["x:c"]])),
            ("SELECT ?s { ?s :code ?v FILTER(sameTerm(?v, 0 + 1)) }", json!([["x:b"]])),
            ("SELECT ?s { ?s ?p ?v FILTER(REGEX(STR(?v), '0$')) }", json!([["x:a"]])),
            ("SELECT ?s { ?s :code ?v FILTER(DATATYPE(?v) = xsd:byte) }", json!([["x:c"]])),
            ("SELECT (STR(COALESCE(?no, ?v, 1 + 1)) AS ?t) { ?s :price ?v }", json!([["1.50"]])),
            (
                "SELECT (STR(?w) AS ?t) { ?s :price ?v BIND(IF(?v, ?v, -?v) AS ?w) }",
                json!([["1.50"]]),
            ),
            ("SELECT ?s { BIND(COALESCE(1 / 0, 01) AS ?v) ?s :code ?v }", json!([["x:a"]])),
            ("SELECT (STR(SAMPLE(?v)) AS ?t) { ?s :price ?v }", json!([["1.50"]])),
            ("SELECT (STR(MIN(?v)) AS ?t) { :a ?p ?v }", json!([["01"]])),
            ("SELECT (STR(MAX(?v)) AS ?t) (MAX(?v) AS ?m) { ?s ?p ?v }", json!([["+7", 7]])),
            (
                "SELECT (GROUP_CONCAT(?v; SEPARATOR='|') AS ?t) { VALUES ?v { 01 1.50 :a 'b'@en } }",
                json!([["01|1.50|x:a|b"]]),
            ),
            (
                "SELECT (SUM(?v) AS ?a) (SUM(DISTINCT ?v) AS ?b) (AVG(DISTINCT ?v) AS ?c) { VALUES ?v { 01 1 1 7 } }",
                json!([[10, 9, 3.0]]),
            ),
            ("SELECT (COUNT(DISTINCT COALESCE(?v, -1)) AS ?n) { ?s :code ?v }", json!([[3]])),
        ],
    );
    assert_values(&[
        ("STR(1.0e0)", json!("1.0e0")),
        ("STR('1'^^xsd:boolean)", json!("1")),
        ("STR('2025-06-01T24:00:00+00:00'^^xsd:dateTime)", json!("2025-06-01T24:00:00+00:00")),
        ("STR(STRDT('007', xsd:integer))", json!("007")),
        ("STRDT('007', xsd:integer) + 1", json!(8)),
        ("DATATYPE('1'^^xsd:short + 1) = xsd:integer", json!(true)),
        ("sameTerm(01, 1)", json!(false)),
        ("isNumeric('1200'^^xsd:byte)", json!(false)),
    ]);
}

#[test]
fn a_sign_is_part_of_the_number_that_it_stands_before() {
    assert_values(&[
        ("STR(-1.50)", json!("-1.50")),
        ("STR(+5)", json!("+5")),
        ("STR(-1E3)", json!("-1E3")),
        ("2 -1.50", json!(0.5)),
        ("2 * -3", json!(-6)),
        ("-(-3)", json!(3)),
        ("-'1.5'^^xsd:integer", json!(null)),
    ]);
    let found = json!([["x:a"]]);
    assert_rows(
        [":a :n -1.50 .", ":b :n -1.5 ."],
        &[
            ("SELECT ?s { BIND(-1.50 AS ?n) ?s :n ?n }", found.clone()),
            ("SELECT ?s { ?s :n ?n FILTER(sameTerm(?n, -1.50)) }", found),
        ],
    );
}

#[test]
fn operators_have_the_standards_answers_at_their_edges() {
    assert_values(&[
        ("'NaN'^^xsd:double <= 'NaN'^^xsd:double", json!(false)),
        (":a <= :a", json!(null)),
        (":a IN ()", json!(false)),
        ("2 IN (1 / 0, 2)", json!(true)),
        ("IF('word'@en, 1, 0)", json!(1)),
        ("IF('word'^^xsd:integer, 1, 0)", json!(0)),
        ("100000000000000000001 > 100000000000000000000", json!(true)),
        ("0.12345678901234567890123 < 1", json!(true)),
        ("CONCAT(STR(TRUE), STR(False), 'TRUE', STR(:a.TRUE))", json!("truefalseTRUEx:a.TRUE")),
        ("REGEX('a #', 'a [ ] #$', 'x')", json!(true)),
        ("REGEX('a', CONCAT('a', '#b'), 'x')", json!(false)),
        (r"REGEX('a\rb', 'a.b')", json!(false)),
        ("REPLACE('21', '(1)', '$1st')", json!("21st")),
        (r"REPLACE('USD 5', 'USD ', '\\$')", json!("$5")),
    ]);
}

#[test]
fn what_cannot_be_answered_rightly_is_refused_with_the_reason() {
    let stage = space([":a :n 100000000000000000000 .", ":a :name 'anna' ."]);
    let mut talk = stage.start();
    for (query, reason) in [
        ("SELECT (?n + 1 AS ?m) { ?s :n ?n }", "too many digits"),
        ("SELECT (SUM(?n) AS ?m) { ?s :n ?n }", "too many digits"),
        (r"ASK { ?s :name ?name FILTER(REGEX(?name, '(n)\\1')) }", "back-references"),
        ("ASK { ?s :name ?name FILTER(REGEX(?name, '[a-z-[n]]')) }", "subtracted"),
    ] {
        let error = talk.ask(0, &format!("{PREFIXES}{query}")).error;
        assert!(error.as_ref().is_some_and(|it| it.contains(reason)), "{query}: {error:?}");
    }
}

#[test]
fn graph_scopes_its_whole_group() {
    assert_rows(
        GRAPHS,
        &[
            ("SELECT ?g { GRAPH ?g {} }", json!([["x:g1"], ["x:g2"], ["x:g3"]])),
            (
                "SELECT ?g ?n { GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s :p ?o } } }",
                json!([["x:g1", 2], ["x:g2", 1], ["x:g3", 0]]),
            ),
            (
                "SELECT ?g ?o { GRAPH ?g { SELECT ?o { ?s :p ?o } ORDER BY DESC(?o) LIMIT 1 } }",
                json!([["x:g1", 2], ["x:g2", 3]]),
            ),
            ("SELECT ?o { GRAPH ?g { ?s :p ?o MINUS { ?x :q ?y } } }", json!([[1], [2], [3]])),
            ("SELECT ?o { GRAPH ?g { ?s :p ?o MINUS { ?s :q ?y } } }", json!([[2], [3]])),
            ("SELECT ?o { GRAPH ?g { ?s :p ?o FILTER NOT EXISTS { ?s :q [] } } }", json!([[2], [3]])),
            (
                "SELECT ?o ?y { GRAPH ?g { ?s :p ?o OPTIONAL { ?s :q ?y } } }",
                json!([[1, 9], [2, null], [3, null]]),
            ),
            (
                "SELECT ?g ?o { GRAPH ?g { OPTIONAL { :b :p ?o } } }",
                json!([["x:g1", 2], ["x:g2", null], ["x:g3", null]]),
            ),
            // The group does not see the graph's name, which is joined to its rows afterwards.
            ("SELECT ?s { GRAPH ?g { ?s :p ?o FILTER(BOUND(?g)) } }", json!([])),
            ("SELECT ?o { GRAPH ?g { ?s :p ?o OPTIONAL { ?s :q ?g } } }", json!([[2], [3]])),
            ("SELECT ?s { GRAPH ?g { ?s :in ?g } }", json!([["x:c"]])),
            ("SELECT ?g { GRAPH ?g { VALUES ?g { :g2 :none } } }", json!([["x:g2"]])),
            ("SELECT ?g { GRAPH ?g { BIND(:g3 AS ?g) } }", json!([["x:g3"]])),
            ("SELECT ?g { GRAPH ?g { GRAPH :g3 { ?s ?p ?o } } }", json!([["x:g1"], ["x:g2"], ["x:g3"]])),
            ("SELECT ?x { GRAPH :none { VALUES ?x { 1 } } }", json!([])),
            ("SELECT ?x { GRAPH :g3 { VALUES ?x { 1 } } }", json!([[1]])),
            (
                "SELECT ?g ?n FROM NAMED :g2 { GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s :q ?o } } }",
                json!([["x:g2", 2]]),
            ),
            (
                "SELECT ?g { VALUES ?g { :g1 :g2 }
                   FILTER EXISTS { GRAPH ?g { { SELECT (COUNT(*) AS ?n) { ?s :p ?o } } FILTER(?n = 1) } } }",
                json!([["x:g2"]]),
            ),
        ],
    );
    let counts = "SELECT ?n { GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } } }";
    assert_rows(["_:g { :a :p 1, 2 }", ":g { :a :p 1 }"], &[(counts, json!([[1], [2]]))]);
}

#[test]
fn a_default_graph_that_is_merged_from_several_has_each_triple_once() {
    assert_rows(GRAPHS, &[("SELECT ?o FROM :g1 FROM :g2 { ?s :q ?o }", json!([[5], [9]]))]);
}

#[test]
fn a_path_of_no_steps_needs_no_triple_and_each_alternative_gives_its_rows() {
    assert_rows(
        [":a :p :b . :g { :a :p :c }", ":a :q :b ."],
        &[
            ("SELECT ?c { :Cat :p* ?c }", json!([["x:Cat"]])),
            ("SELECT ?c { ?c :p? 7 }", json!([[7]])),
            ("SELECT ?c { :Cat (:p*|^:q?) ?c }", json!([["x:Cat"], ["x:Cat"]])),
            ("SELECT ?c { :Cat (:p?)+ ?c }", json!([["x:Cat"]])),
            ("SELECT ?c { :Cat :p+ ?c }", json!([])),
            ("SELECT ?c { :a :p* ?c }", json!([["x:a"], ["x:b"]])),
            ("ASK { :Cat :p* :Cat ; :p* [] }", json!([[true]])),
            ("ASK { VALUES ?c { :Cat } FILTER EXISTS { ?c :p* ?d } }", json!([[true]])),
            (
                "SELECT ?d { VALUES (?c ?d) { (:Cat :Cat) (:Cat :Dog) } FILTER EXISTS { ?c :p? ?d } }",
                json!([["x:Cat"]]),
            ),
            ("ASK { :Cat :p* :Dog }", json!([[false]])),
            ("SELECT ?g ?c { GRAPH ?g { :Cat :p* ?c } }", json!([["x:g", "x:Cat"]])),
            ("SELECT ?c { :a :p|:q ?c }", json!([["x:b"], ["x:b"]])),
        ],
    );
}

#[test]
fn a_labelled_blank_node_is_the_same_within_a_row_and_new_in_each() {
    assert_rows(
        GRAPHS,
        &[
            ("SELECT (COUNT(DISTINCT ?b) AS ?n) { ?s :n ?o BIND(BNODE('x') AS ?b) }", json!([[2]])),
            ("SELECT (COUNT(DISTINCT BNODE('a b')) AS ?n) { VALUES ?o { 1 1 1 } }", json!([[3]])),
            (
                "SELECT (?a = ?b AS ?same) (?a = ?c AS ?other) {
                   BIND(BNODE('x') AS ?a) BIND(BNODE('x') AS ?b) BIND(BNODE('y') AS ?c) }",
                json!([[true, false]]),
            ),
        ],
    );
}

#[test]
fn counts_and_minus_go_by_what_the_query_can_see() {
    assert_rows(
        GRAPHS,
        &[
            ("SELECT (COUNT(DISTINCT *) AS ?n) { [] ?p [] }", json!([[1]])),
            ("SELECT (COUNT(1 / ?o) AS ?n) { VALUES ?o { 0 1 2 } }", json!([[2]])),
            (
                "SELECT ?o { ?s :n ?o FILTER EXISTS { ?a :n 1 MINUS { ?b :n 2 } } }",
                json!([[1], [2]]),
            ),
        ],
    );
}

#[test]
fn updates_and_subscriptions_evaluate_as_queries_do() {
    let due = ":old :due '2023-01-01'^^xsd:date . :new :due '2025-06-01'^^xsd:date ; :price 1.50 .";
    let stage = space([GRAPHS[0], &format!("{} {due}", GRAPHS[1])]);
    let mut talk = stage.start();
    ask(
        &mut talk,
        "DELETE { ?s :due ?d } WHERE { ?s :due ?d FILTER(?d < '2024-01-01'^^xsd:date) }",
    );
    assert_eq!(ask(&mut talk, "SELECT ?s { ?s :due ?d }"), json!([["x:new"]]));
    ask(&mut talk, "DELETE { :new :price ?m } WHERE { SELECT (MAX(?v) AS ?m) { ?s :price ?v } }");
    assert_eq!(ask(&mut talk, "ASK { ?s :price ?v }"), json!([[false]]));
    ask(&mut talk, "INSERT { ?b :of ?s } WHERE { ?s :n ?o BIND(BNODE('x') AS ?b) }");
    assert_eq!(ask(&mut talk, "SELECT (COUNT(DISTINCT ?b) AS ?n) { ?b :of ?s }"), json!([[2]]));

    let counts = "SELECT ?g ?n { GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s :p ?o } } }";
    let id = talk.say(0, &format!("SUBSCRIBE {PREFIXES}{counts}"));
    talk.until(talk.now + 1.0);
    ask(&mut talk, "INSERT DATA { GRAPH :g4 { :a :other 1 } }");
    talk.until(talk.now + 1.0);
    assert_eq!(
        Value::from_iter(talk.answers(&id).into_iter().map(rows)),
        json!([[["x:g1", 2], ["x:g2", 1], ["x:g3", 0]], [["x:g4", 0]]])
    );
}
