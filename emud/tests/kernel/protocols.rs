//! Each protocol gives the same answers on netem, on userspace and over simulated radios.

use serde_json::{Value, json};

use crate::guest::Guest;

/// Runs three nodes in a row on each backend, with these settings of a protocol. The ends are out of
/// each other's range. Every answer must be complete, and each id must get the rows `expected`.
#[track_caller]
fn answers_alike(
    protocol: &str,
    settings: [&str; 3],
    files: &[(&str, &str)],
    asks: &[(&str, &str, &str, &str)],
    expected: &Value,
) {
    let guest = Guest::with_radios(3);
    for (name, content) in files {
        guest.write(name, content);
    }
    let ask = |(at, node, id, text): &(&str, &str, &str, &str)| json!({"at": at, "node": node, "id": id, "ask": {protocol: text}});
    let events = Value::from_iter(asks.iter().map(ask));
    for (backend, choice, radio) in
        [("userspace", "userspace", ""), ("netem", "netem", ""), ("cards", "auto", ", radio: auto")]
    {
        let mut scenario = format!("duration: 9s\nbackend: {choice}\nevents: {events}\nnodes:\n");
        for ((name, x), settings) in [("a", 0), ("b", 100), ("c", 200)].into_iter().zip(settings) {
            let protocols = format!("{{{protocol}: {{{settings}}}}}");
            scenario += &format!("  {name}: {{at: [{x}, 0]{radio}, protocols: {protocols}}}\n");
        }
        guest.sh("rm -rf out");
        guest.up(&scenario).exits(0);
        assert_eq!(guest.json("out/summary.json")["backend"], backend);
        let answers = guest.answers();
        assert!(answers.iter().all(|it| it["status"] == "complete"), "{backend}: {answers:?}");
        for (id, rows) in expected.as_object().unwrap() {
            let own = answers.iter().filter(|answer| answer["id"] == *id);
            let given = own.flat_map(|answer| answer["rows"].as_array().unwrap().clone());
            assert_eq!(Value::from_iter(given), *rows, "`{id}` on {backend}");
        }
    }
}

#[test]
fn cqp_joins_the_classes_of_two_neighbours() {
    let query = "SELECT cafe.name, closes FROM cafe, shop \
        WHERE cafe.street = shop.street ORDER BY 1 TIME 3s";
    answers_alike(
        "cqp",
        ["role: beacon, data: {cafe: cafe.csv}", "", "role: beacon, data: {shop: shop.csv}"],
        &[
            ("cafe.csv", "name,street\nOlive,1\nPlum,2\nFig,3\n"),
            ("shop.csv", "street,closes\n1,18:00\n3,20:00\n"),
        ],
        &[("3s", "b", "pairs", query)],
        &json!({"pairs": [
            {"cafe.name": "Fig", "closes": "20:00"},
            {"cafe.name": "Olive", "closes": "18:00"},
        ]}),
    );
}

#[test]
fn brokers_sum_a_stream_over_two_hops() {
    answers_alike(
        "broker",
        ["streams: {s: s.csv}"; 3],
        &[("s.csv", "time,n\n0,1\n1,2\n2,4\n")],
        &[("4s", "a", "sum", "SELECT sum(n) AS total FROM s WINDOW 0s TO 2s")],
        &json!({"sum": [{"total": 9}]}),
    );
}

#[test]
fn sibs_join_loaded_and_inserted_triples_over_two_hops() {
    let query = "SELECT (SUM(?n) AS ?sum) { <urn:a> <urn:has> ?thing . ?thing <urn:weighs> ?n }";
    answers_alike(
        "sib",
        ["load: [a.ttl]", "", "load: [c.ttl]"],
        &[
            ("a.ttl", "<urn:a> <urn:has> <urn:x>, <urn:y> ."),
            ("c.ttl", "<urn:x> <urn:weighs> 3 . <urn:z> <urn:weighs> 50 ."),
        ],
        &[
            ("5s", "c", "insert", "INSERT DATA { <urn:y> <urn:weighs> 4 }"),
            ("7s", "a", "sum", query),
        ],
        &json!({"insert": [], "sum": [{"sum": 7}]}),
    );
}

#[test]
fn agents_commit_on_two_members_and_join_them_over_two_hops() {
    let transfer = r#"replace value of node doc("near")/t/row/n with 6,
        replace value of node doc("far")/t/row/n with 7"#;
    let product = r#"for $a in doc("near")/t/row, $b in doc("far")/t/row
        where $a/id = $b/id return <product>{$a/n * $b/n}</product>"#;
    answers_alike(
        "agents",
        ["sources: {near: t.sql}", "", "sources: {far: t.sql}"],
        &[(
            "t.sql",
            "create table t (id integer primary key, n integer); insert into t values (1, 1);",
        )],
        &[("4s", "a", "transfer", transfer), ("7s", "a", "product", product)],
        &json!({"product": [{"item": "<product>42</product>"}]}),
    );
}

#[test]
fn solar_filters_a_source_two_hops_away() {
    answers_alike(
        "solar",
        ["planet: false", "star: true", "sources: {/lab/temperature: t.csv}"],
        &[("t.csv", "time,value\n5,19\n5.5,23\n6,18\n6.5,25\n")],
        &[(
            "2s",
            "a",
            "hot",
            "{transform: {hot: value}, from: {filter: value > 20, from: /lab/*}}",
        )],
        &json!({"hot": [{"hot": 23}, {"hot": 25}]}),
    );
}
