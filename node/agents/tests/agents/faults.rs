//! What is refused before a run.

use crate::stage::Stage;

#[test]
fn each_fault_has_its_cause_and_its_place() {
    let files = [
        ("bad.xml", "<a>\n<b></a>"),
        ("bad.sql", "CREATE TABLE t (n);\nINSERT INTO u VALUES (1);"),
        ("bad.db", "no database, though long enough to be one"),
        ("bad.csv", "a,b\n1,2,3\n"),
    ];
    let ask =
        |text: &str| format!("events:\n  - {{at: 1s, node: m0, ask: {{agents: \"{text}\"}}}}");
    for (settings, more, wanted) in [
        ("sources: {a: bad.xml}", "", ["bad.xml:2", "expected 'b' tag"]),
        ("sources: {a: bad.sql}", "", ["bad.sql:2", "no such table: u"]),
        ("sources: {a: bad.db}", "", ["bad.db", "no sound SQLite database"]),
        ("sources: {a: bad.csv}", "", ["bad.csv:2", "3"]),
        ("sources: {a: missing.db}", "", ["scenario.yaml:3", "missing.db"]),
        ("sources: {'a/b': lab.sql}", "", ["scenario.yaml:3", "cannot name a source"]),
        ("sources: {a: 'mysql://host/db'}", "", ["scenario.yaml:3", "postgresql://"]),
        (
            "sources: {a: 'postgresql:///db?host=/run'}",
            "backend: sim",
            ["scenario.yaml:3", "real-time backend"],
        ),
        ("sources: {a: {refuses: [join]}}", "", ["scenario.yaml:3", "either a `file` or a `url`"]),
        (
            "sources: {a: {file: lab.sql, share: {tests: []}}}",
            "",
            ["scenario.yaml:3", "no table `tests` to share"],
        ),
        (
            "sources: {a: {file: guide.xml, share: {guide: []}}}",
            "",
            ["scenario.yaml:3", "shared whole"],
        ),
        (
            "in_place: true, sources: {a: lab.sql}",
            "",
            ["scenario.yaml:3", "cannot be changed in place"],
        ),
        (
            "in_place: true, sources: {a: stock.csv, b: stock.csv}",
            "",
            ["scenario.yaml:3", "only one source"],
        ),
        ("backup: m1", "", ["scenario.yaml:3", "no member is named `m1`"]),
        ("deadline: 0s", "", ["scenario.yaml:3", "at least 10ms"]),
        ("", &ask("1 + "), ["scenario.yaml:5", "column"]),
        (
            "",
            &ask("declare option dedline '1s'; 1"),
            ["scenario.yaml:5", "unknown option `dedline`"],
        ),
        ("", "workload: {agents: {every: 1s, asks: []}}", ["scenario.yaml:4", "something to ask"]),
        (
            "",
            "workload: {agents: {every: 1s, asks: ['1'], from: [m]}}",
            ["scenario.yaml:4", "no member or group"],
        ),
    ] {
        let fault = Stage::row(1, &[settings], more, &files).fault();
        assert!(wanted.iter().all(|words| fault.contains(words)), "{settings} {more}: {fault}");
    }
}
