//! The routes that the client library uses.

use emud_core::{HttpRequest, RequestId};
use emud_world::NodeId;
use serde_json::{Value, json};

use crate::stage::{Stage, Talk};

fn http(talk: &mut Talk<'_>, line: &str, body: &str) -> (u16, Value) {
    let ((method, target), id) =
        (line.split_once(' ').unwrap(), RequestId(talk.run.responses.len() as u64));
    talk.wait(0.0);
    talk.run.request(
        NodeId(2),
        80,
        id,
        &HttpRequest {
            method: method.into(),
            target: target.into(),
            headers: Vec::new(),
            body: body.into(),
        },
    );
    while !talk.run.responses.contains_key(&id) {
        talk.wait(0.01);
    }
    (talk.run.responses[&id].status, serde_json::from_slice(&talk.run.responses[&id].body).unwrap())
}

fn kinds(page: &Value) -> Vec<&str> {
    page["notices"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap()).collect()
}

#[test]
fn a_client_keeps_its_notices_until_it_has_them_and_a_slow_one_gets_a_gap() {
    let stage = Stage::of(&["", "sources: {/in: {}}", "http: 80, queue: 3"]);
    let mut talk = stage.start();
    let route =
        format!("/solar/{}", http(&mut talk, "POST /solar", "/in").1["id"].as_str().unwrap());
    let other = talk.subscribe(2, "/in");
    talk.publish(1, "/in", &["v: 1"]);
    let page = http(&mut talk, &format!("GET {route}"), "").1;
    assert_eq!(
        (kinds(&page), &page["notices"][1]["events"][0]["attributes"]),
        (vec!["subscribed", "event"], &json!({"v": 1}))
    );
    assert_eq!(http(&mut talk, &format!("GET {route}?after=0"), "").1, page);
    assert_eq!(
        http(&mut talk, &format!("GET {route}?after=2"), "").1,
        json!({"next": 2, "ended": false, "notices": []})
    );
    talk.publish(1, "/in", &["v: 2"; 6]);
    assert_eq!(
        kinds(&http(&mut talk, &format!("GET {route}?after=2"), "").1),
        ["event", "event", "event", "gap"]
    );
    assert_eq!((talk.total("dropped"), talk.notices(&other).len()), (3, 8));
    assert_eq!(
        [
            http(&mut talk, &format!("DELETE {route}"), "").0,
            http(&mut talk, &format!("GET {route}"), "").0
        ],
        [200, 404]
    );
}

#[test]
fn a_faulty_request_is_refused_and_a_client_that_is_gone_loses_its_subscription() {
    let stage = Stage::of(&["", "", "http: 80"]);
    let mut talk = stage.start();
    assert_eq!(
        http(&mut talk, "POST /solar", "{filter: v}"),
        (400, json!({"error": "at the root: `from` is missing"}))
    );
    assert_eq!(
        [http(&mut talk, "GET /", "").0, http(&mut talk, "POST /solar", "PUBLISH /a {v: [1]}").0],
        [404, 400]
    );
    assert_eq!(http(&mut talk, "POST /solar", "/in").0, 201);
    talk.wait(50.0);
    assert_eq!(talk.graph().len(), 1);
    talk.wait(20.0);
    assert_eq!(talk.graph().len(), 0);
}

#[test]
fn a_clients_first_event_arrives_and_one_that_the_star_cannot_confirm_is_only_accepted() {
    let stage = Stage::of(&["", "", "http: 80"]);
    let mut talk = stage.start();
    let id = talk.subscribe(1, "/in/*");
    assert_eq!(http(&mut talk, "POST /solar", "PUBLISH /in/a {v: 1}"), (200, json!({"rows": []})));
    talk.wait(1.0);
    assert_eq!(talk.rows(&id, "event"), json!([[1]]));
    talk.outage(0, 0.0, 100.0);
    talk.wait(1.0);
    let (status, body) = http(&mut talk, "POST /solar", "PUBLISH /in/b {v: 2}");
    assert!(status == 202 && body["warning"].is_string(), "{body}");
}
