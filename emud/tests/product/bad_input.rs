//! Faulty input exits with 2, names its place, and creates nothing.

use crate::desk::Desk;

#[test]
fn a_faulty_scenario_trace_map_table_or_query_is_refused_at_its_line() {
    let desk = Desk::new();
    desk.write(
        "bad.ns",
        "$node_(0) set X_ 1\n$node_(0) set Y_ 1\n$ns_ at 1 \"$node_(0) setdest 1 NaN 1\"\n",
    );
    desk.write("bad.osm", "<osm>\n<node id='1' lat='north' lon='2'/>\n</osm>\n");
    desk.write("bad.csv", "name,price\na,1\nb,2\nc,3,4\n");
    desk.write("dos.sh", "#!/bin/sh\r\ntrue\r\n");
    desk.shell("chmod +x dos.sh").exits(0);
    desk.write("good.csv", "name,price\na,1\n");
    let shop = "nodes: {a: {protocols: {cqp: {data: {shop: good.csv}}}}}";
    let ask =
        |query: &str| format!("{shop}\nevents:\n  - {{at: 1s, node: a, ask: {{cqp: '{query}'}}}}");
    let cases = [
        ("nodes: {a: {}}\nmedum: {}".into(), "test.yaml:2:1", "did you mean `medium`?"),
        ("nodes: {a: {mobility: {trace: bad.ns}}}".into(), "bad.ns:3", "NaN"),
        ("nodes: {a: {}}\nmap: {file: bad.osm}".into(), "bad.osm:2", "north"),
        ("nodes: {a: {protocols: {cqp: {data: {shop: bad.csv}}}}}".into(), "bad.csv:4", "3"),
        ("nodes: {a: {protocols: {cpq: {}}}}".into(), "test.yaml:1:25", "did you mean `cqp`?"),
        ("nodes: {a: {protocols: {cqp: {acuracy: 5%}}}}".into(), "test.yaml:1:31", "`accuracy`"),
        (
            "nodes: {a: {command: [no-such-program]}}".into(),
            "test.yaml:1:22",
            "no executable program",
        ),
        ("nodes: {a: {command: [./dos.sh]}}".into(), "test.yaml:1:22", "Unix line ends"),
        ("nodes: {a: {count: 1000000}}".into(), "test.yaml:1:20", "at most 50000"),
        (format!("{shop}\nexpect: [cqp.sucess_rate > 0]"), "test.yaml:2:10", "`cqp.success_rate`"),
        (ask("SELECT s.nme FROM shop s"), "test.yaml:3", "name"),
        (ask("SELECT s.name FROM shop s WHERE"), "test.yaml:3", ""),
    ];
    for (scenario, place, cause) in cases {
        desk.write("test.yaml", &scenario);
        for command in ["check", "up"] {
            desk.emud(&format!("{command} test.yaml")).exits(2).complains(place).complains(cause);
        }
        assert!(!desk.path("results").exists());
    }
}

#[test]
fn a_faulty_flag_is_named() {
    let desk = Desk::new();
    desk.emud("up hello --duration 10").exits(2).complains("--duration").complains("has no unit");
    desk.emud("up hello --seed one").exits(2).complains("--seed").complains("whole number");
    desk.emud("up hello --backend quantum").exits(2).complains("`userspace`");
    desk.emud("up hello --set medium.loss").exits(2).complains("KEY=VALUE");
    desk.emud("up helo").exits(2).complains("did you mean `hello`?");
    desk.emud("node").exits(2).complains("only `emud up`");
    assert!(!desk.path("results").exists());
}

#[test]
fn a_folder_that_holds_a_run_is_never_written_to() {
    let desk = Desk::new();
    desk.write("summary.json", "earlier");
    desk.emud("up hello --out .").exits(2).complains("never overwritten");
    desk.emud("up hello --out summary.json/below").exits(2).complains("is not a folder");
    assert_eq!(desk.read("summary.json"), "earlier");
}

#[test]
fn a_field_test_that_cannot_work_is_refused_before_any_card_is_looked_for() {
    let desk = Desk::new();
    desk.write("all.yaml", "nodes: {a: {host: external}, b: {host: external}}");
    desk.write("some.yaml", "nodes: {a: {host: external}, b: {}}");
    desk.emud("check all.yaml").exits(0);
    desk.emud("up all.yaml").exits(2).complains("run each with `emud-node`");
    desk.emud("check hello --set mobility=physical").exits(2).complains("for nodes on real cards");
    let cases = [
        ("hello --node wset", "did you mean `west`?"),
        ("some.yaml --node b", "mark it `host: external`"),
        ("hello --node west --start-at soon", "write a time such as"),
        ("hello --node west --start-at 2001-01-01T00:00:00Z", "the run is over"),
    ];
    for (line, cause) in cases {
        let field_node = env!("CARGO_BIN_EXE_emud-node");
        desk.shell(&format!("'{field_node}' {line} --interface none0")).exits(2).complains(cause);
    }
    assert!(!desk.path("results").exists());
}
