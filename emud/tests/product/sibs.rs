//! SIBs as real processes.

use serde_json::json;

use crate::desk::{desk_with, wait_until};

const CLIENT: &str = r#"
from SPARQLWrapper import JSON, POST, SPARQLWrapper

space = SPARQLWrapper("http://localhost:8080/sparql")
space.setMethod(POST)
space.setQuery('INSERT DATA { <x:python> <x:says> "grüß dich" }')
space.query()
space = SPARQLWrapper("http://far:8080/sparql", returnFormat=JSON)
space.setQuery("SELECT ?words { ?who <x:says> ?words } ORDER BY ?who")
print([row["words"]["value"] for row in space.queryAndConvert()["results"]["bindings"]])
"#;

#[test]
fn curl_and_sparqlwrapper_query_and_update_a_space_from_inside_a_node() {
    let Some(desk) = desk_with(&["curl"]) else { return };
    desk.write("client.py", CLIENT);
    desk.write(
        "client.sh",
        "set -e
ask() { curl -sS --retry 9 --retry-connrefused \"$@\" http://localhost:8080/sparql; }
ask --fail --data-urlencode 'update=INSERT DATA { <x:curl> <x:says> \"hello\" }'
/usr/bin/python3 client.py
ask -H 'Accept: text/csv' --get --data-urlencode 'query=SELECT (COUNT(*) AS ?facts) { ?s ?p ?o }'
ask -w '%{http_code}\\n' --data-urlencode 'query=SELECT nonsense'
echo done",
    );
    let run = desk.start(
        "nodes:
  near: {at: [0, 0], protocols: {sib: {http: 8080}}, command: sh client.sh}
  far: {at: [100, 0], protocols: {sib: {http: 8080}}}
  further: {at: [200, 0], protocols: {sib: {}}}",
    );
    desk.wait_for("out/logs/near.log", "done");
    run.interrupt();
    let log = desk.read("out/logs/near.log");
    for wanted in ["['hello', 'grüß dich']", "facts\r\n2\r\n", "of the query)\n400"] {
        assert!(log.contains(wanted), "{log}");
    }
}

#[test]
fn a_written_key_is_asked_of_other_nodes_and_not_of_the_nodes_own_programs() {
    let Some(desk) = desk_with(&["curl"]) else { return };
    desk.write(
        "ask.sh",
        r#"ask() {
  name=$1 host=$2; shift 2
  curl -sS --noproxy '*' --retry 9 --retry-connrefused -o /dev/null -w "$name %{http_code}\n" "$@" "http://$host:8080/sparql"
}
read='query=ASK {}'
"#,
    );
    desk.write(
        "own.sh",
        r#". ./ask.sh
ask loopback localhost -d "$read"
ask named hall -d "$read"
echo done"#,
    );
    desk.write(
        "stranger.sh",
        r#". ./ask.sh
ask bearer hall -H 'Authorization: Bearer sesame' -d 'update=INSERT DATA { <x:a> <x:p> 1 }'
ask read hall -D - -d "$read"
ask clear hall -d 'update=CLEAR ALL'
ask guess hall -u ana:guess -d 'update=CLEAR ALL'
ask challenged hall --anyauth -u ana:sesame -d "$read"
curl -sS --noproxy '*' -u :sesame -H 'Accept: text/csv' -d 'query=SELECT ?s { ?s ?p ?o }' http://hall:8080/sparql
echo done"#,
    );
    let run = desk.start(
        "nodes:
  hall: {at: [0, 0], protocols: {sib: {key: sesame, http: 8080}}, command: sh own.sh}
  stranger: {at: [50, 0], command: sh stranger.sh}",
    );
    desk.wait_for("out/logs/hall.log", "done");
    desk.wait_for("out/logs/stranger.log", "done");
    run.interrupt();
    let logs = [desk.read("out/logs/hall.log"), desk.read("out/logs/stranger.log")];
    let log = logs.concat().to_lowercase();
    let served = ["loopback 200", "named 200", "bearer 200", "challenged 200", "s\r\nx:a\r\n"];
    let refused = ["read 401", "clear 401", "guess 401"];
    let challenges = ["www-authenticate: basic", "www-authenticate: bearer"];
    for wanted in [&served[..], &refused, &challenges].concat() {
        assert!(log.contains(wanted), "{wanted}: {log}");
    }
}

#[test]
fn an_acknowledged_update_survives_kill_9() {
    let Some(desk) = desk_with(&[]) else { return };
    // On a slow host the first inserts may come too late, so whichever are acknowledged count.
    let insert = |n: u32| {
        format!(
            "  - {{at: {}ms, node: a, id: i{n}, ask: {{sib: 'INSERT DATA {{ <x:a> <x:p> {n} }}'}}}}\n",
            3000 + n * 20
        )
    };
    let scenario = format!(
        "nodes:\n  a: {{protocols: {{sib: {{heartbeat: 200ms}}}}}}\nevents:\n{}  - {{at: 5s, kill: a}}\n  - {{at: 6s, start: a}}\n  - {{at: 7s, node: a, id: all, ask: {{sib: 'SELECT ?o {{ ?s ?p ?o }}'}}}}",
        String::from_iter((0..100).map(insert))
    );
    let run = desk.start(&scenario);
    wait_until("the query is answered", || desk.read("out/answers.jsonl").contains("\"all\""));
    run.interrupt();
    let answers = desk.answers();
    let all =
        answers.iter().find(|answer| answer["id"] == "all").unwrap()["rows"].as_array().unwrap();
    let is_kept = |n: &u32| {
        answers.iter().any(|it| it["id"] == format!("i{n}") && it["status"] == "complete")
    };
    let acknowledged = Vec::from_iter((0..100).filter(is_kept));
    assert!(
        !acknowledged.is_empty() && acknowledged.iter().all(|n| all.contains(&json!({"o": n}))),
        "{all:?}"
    );
    assert!(desk.path("out/state/a/sib.journal").exists());
}

#[test]
fn the_smart_space_meets_its_expectations_which_fail_without_a_network() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.emud("up smart-space --backend sim --out out").exits(0);
    assert!(desk.read("out/report.html").contains("Completeness against a central store"));
    desk.emud("up smart-space --backend sim --set medium.loss=100%").exits(1).prints("NOT MET");
}
