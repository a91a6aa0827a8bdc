//! Keys and passwords stay out of what is shared.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::desk::{Desk, Ran, desk_with};

/// Its key and its client's secret can be tried in virtual time.
const SPACE: &str = "duration: 5s
backend: sim
nodes: {a: {protocols: {sib: {key: SIBSECRET}}}}
events: [{at: 3s, node: a, ask: {sib: JOIN ana 'ASKSECRET'}}]";

/// Every secret here ends in `SECRET`. Only what others cannot read may hold one.
#[track_caller]
fn assert_only_private_files_have_secrets(desk: &Desk, folders: &str) {
    let open = "-type d ! -perm /077 -prune -o -type f -perm /077";
    let found = desk
        .shell(&format!("find {folders} {open} -exec grep -ilE '[a-z]secret|WORD SECRET' {{}} +"));
    assert_eq!([found.stdout(), found.stderr()], ["", ""]);
}

#[track_caller]
fn tells_none(ran: Ran) -> Ran {
    let said = [ran.stdout(), ran.stderr()].concat();
    assert!(!said.contains("SECRET"), "{said}");
    ran
}

#[test]
fn no_page_summary_or_baseline_of_a_run_with_programs_has_a_secret() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = r#"duration: 3s
nodes:
  a:
    protocols:
      agents:
        key: AGENTSSECRET
        sources:
          c: "postgresql://bob:URLSECRET@/db?host=/nonexistent"
          d: {url: "host=/nonexistent user=bob password='WORD SECRET'"}
          e: "postgresql:///db?host=/nonexistent&user=bob&password=PARAMETERSECRET"
  p:
    command: echo got $API_TOKEN; cat {dir}/conf; exit 1
    environment: {API_TOKEN: "{name}-VARIABLESECRET"}
    files: {conf: "ssid=lab\npsk=FILESECRET\n"}
events: [{at: 0s, node: p, run: "true --password FLAGSECRET p-VARIABLESECRET"}]"#;
    tells_none(desk.up(scenario).exits(1)).prints("got p***").prints("psk=***");
    assert!(desk.read("out/report.html").contains("postgresql://bob:***@/db"));
    assert!(desk.read("out/logs/p.log").contains("got p-VARIABLESECRET"));
    tells_none(desk.emud("bench test.yaml --repeats 1 --json").exits(1));
    assert_only_private_files_have_secrets(&desk, "out results");
}

#[test]
fn what_the_nodes_sent_is_for_the_owner_alone() {
    let desk = Desk::new();
    desk.up(SPACE).exits(0);
    let modes = desk.shell("stat --format %a out/capture.pcapng out/answers.jsonl");
    assert_eq!(modes.stdout(), "600\n600\n");
}

#[test]
fn the_record_of_a_run_keeps_its_secrets_and_repeats_it() {
    let desk = Desk::new();
    tells_none(desk.up(SPACE).exits(0));
    desk.emud("up out/run.json --out again").exits(0);
    let again = desk.json("again/run.json");
    assert_eq!(again["scenario"]["nodes"]["a"]["protocols"]["sib"]["key"], "SIBSECRET");
    desk.shell("cmp out/capture.pcapng again/capture.pcapng").exits(0);
    assert_only_private_files_have_secrets(&desk, "out again");
}

#[test]
fn a_baseline_tells_that_a_secret_has_changed_without_telling_it() {
    let desk = Desk::new();
    desk.write("space.yaml", SPACE);
    let bench = |flags: &str| {
        tells_none(desk.emud(&format!("bench space.yaml --repeats 1 --threshold *=off {flags}")))
    };
    bench("--accept").exits(0);
    assert!(!bench("").exits(0).stdout().contains("has changed"));
    bench("--set nodes.a.protocols.sib.key=OTHERSECRET")
        .prints("`nodes.a.protocols.sib.key` was digest:");
    assert_only_private_files_have_secrets(&desk, "results");
}

#[test]
fn an_axis_of_secrets_is_numbered_unless_it_has_labels() {
    let desk = Desk::new();
    desk.write("space.yaml", SPACE);
    let sweep = "scenario: space.yaml
seeds: 1
vary:
  nodes.a.protocols.sib.key: [FIRSTSECRET, SECONDSECRET, THIRDSECRET]
  events: {values: {ben: [{at: 3s, node: a, ask: {sib: JOIN ben 'BENSECRET'}}]}}
only: [{nodes.a.protocols.sib.key: [FIRSTSECRET, THIRDSECRET]}]";
    desk.write("grid.yaml", sweep);
    tells_none(desk.emud("sweep grid.yaml --out out --json").exits(0)).complains("LABEL: VALUE");
    let runs = desk.read("out/runs.csv");
    assert!(
        runs.contains("*** (1),ben,1,passed") && runs.contains("*** (3),ben,1,passed"),
        "{runs}"
    );
    assert_eq!(desk.shell("find out -iname '*secret*'").stdout(), "");
    assert_only_private_files_have_secrets(&desk, "out");
}

#[test]
fn a_fault_beside_a_secret_has_its_place_and_not_the_secret() {
    let desk = Desk::new();
    for (settings, flags) in [
        ("protocols: {sib: {key: KEYSECRET, spase: x}}", ""),
        ("protocols: {agents: {sources: {c: 'mysql://bob:URLSECRET@h/db'}}}", ""),
        ("protocols: {agents: {sources: {c: 'host=/run password=WORDSECRET'}}}", ""),
        ("command: 'true', environment: {A: VARIABLESECRET, 'B=': c}", ""),
        ("command: 'true'", "--set nodes.a.environment.A=[SETSECRET"),
    ] {
        desk.write("test.yaml", &format!("nodes: {{a: {{{settings}}}}}"));
        tells_none(desk.emud(&format!("check test.yaml {flags}")).exits(2)).complains(":1:");
    }
}

#[test]
fn the_live_page_and_the_report_lack_the_secrets_of_live_events_too() {
    let Some(desk) = desk_with(&[]) else { return };
    let scenario = "nodes:
  a: {protocols: {sib: {}}}
  p: {command: echo got $PIN; sleep 999, environment: {PIN: VARIABLESECRET}}";
    desk.write("test.yaml", scenario);
    let name = desk.run_name();
    let run = desk.spawn(&format!("up test.yaml --out out --duration 10m --web --name {name}"));
    desk.wait_for("out/logs/p.log", "got");
    let url = desk.live("ps --json").json()[0]["url"].as_str().unwrap().to_owned();
    let (address, token) = url.trim_start_matches("http://").split_once("/?token=").unwrap();
    let call = |route: &str, body: &str| {
        let head = format!("Host: localhost\r\nAuthorization: Bearer {token}");
        let length = body.len();
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "{route} HTTP/1.1\r\n{head}\r\nContent-Length: {length}\r\n\r\n{body}")
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.contains("200 OK") && !response.contains("SECRET"), "{response}");
        response
    };
    call("POST /api/ask", r#"{"node": "a", "protocol": "sib", "text": "JOIN ana 'ASKSECRET'"}"#);
    let event = call("POST /api/event", "{node: p, run: echo ASKSECRET PGPASSWORD=LIVESECRET}");
    assert!(event.contains("echo *** PGPASSWORD=***"), "{event}");
    desk.wait_for("out/logs/p.log", "LIVESECRET");
    assert!(call("GET /api/node?name=p", "").contains("got ***"));
    call("GET /api/scene", "");
    tells_none(run.interrupt());
    assert!(desk.read("out/run.json").contains("ASKSECRET"));
    assert_only_private_files_have_secrets(&desk, "out");
}
