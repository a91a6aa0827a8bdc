//! What is refused before a run.

use crate::stage::Stage;

#[test]
fn a_faulty_tree_has_its_place_in_the_scenario_and_in_itself() {
    for (tree, words) in [
        ("{filter: 'value >> 2 2', from: /a}", "at `filter`: "),
        ("{aggregate: {m: 'max(v +)'}, from: /a}", "at `aggregate.m`: "),
        ("{aggregate: {m: median(v)}, from: /a}", "unknown aggregate `median`"),
        ("{filter: 'max(v) > 1', from: /a}", "at `filter`: "),
        ("{filter: v, transform: {a: b}, from: /a}", "two operators"),
        ("{filter: v, form: /a}", "at `form`: unknown key `form`; did you mean `from`?"),
        ("{merge: [/a, b]}", "at `merge.1`: `b` is no name"),
        ("{merge: []}", "at `merge`: expected"),
        ("{from: /a, subscription: twice}", "unknown subscription `twice`"),
        ("{from: {from: /a, subscription: once}}", "only the root"),
        ("{from: /a, name: /b/*}", "at `name`: `/b/*` has a wildcard"),
        ("{alias: /b, from: /a}", "needs a `name`"),
        ("{alias: '/b/{x', from: /a, name: /c}", "attributes in braces"),
        ("{script: 'fn handle(e) { 1 + }', from: /a}", "line 1, position"),
        ("{script: 'fn start(p) {}', from: /a}", "needs `fn handle(event)`"),
        ("{script: 'fn handle(e) { eval(\"1\") }', from: /a}", "eval"),
        ("{script: 'fn handle(e) { import \"x\" as x; }', from: /a}", "import"),
        ("{script: 'fn handle(e) { Fn(\"handle\") }', from: /a}", "Fn"),
        ("{alias: '/b/{x/y}', from: /a, name: /c}", "attributes in braces"),
        ("'{filter: [v'", "on line"),
        ("[floor=>2]", "is not an attribute, one of"),
        ("[floor>=]", "is not an attribute, one of"),
        ("/a//", "is no name"),
        ("PUBLISH a", "is no name"),
    ] {
        let fault = Stage::row(
            1,
            &[""],
            &format!("events:\n  - {{at: 1s, node: n0, ask: {{solar: {tree}}}}}"),
            &[],
        )
        .fault();
        assert!(fault.contains("scenario.yaml:5") && fault.contains(words), "{tree}: {fault}");
    }
}

#[test]
fn each_faulty_setting_has_its_cause_and_its_place() {
    let files = [("timeless.csv", "value\n1\n"), ("early.csv", "time,value\n1,1\n-1,2\n")];
    for (settings, more, wanted) in [
        ("star: true", "", ["scenario.yaml:4", "exactly one node"]),
        ("sharing: false", "", ["scenario.yaml:4", "only the Star"]),
        ("sources: {a: early.csv}", "", ["scenario.yaml:4", "does not begin with `/`"]),
        ("sources: {/a: early.csv}", "", ["early.csv:3", "before the start"]),
        ("sources: {/a: timeless.csv}", "", ["scenario.yaml:4", "no `time` column"]),
        ("sources: {/a: {senses: [badge]}}", "", ["scenario.yaml:4", "no group `badge`"]),
        ("sources: {/a: {every: 0s}}", "", ["scenario.yaml:4", "at least"]),
        ("names: {/a: {filter: v}}", "", ["scenario.yaml:4", "`from` is missing"]),
        ("queue: 0", "", ["scenario.yaml:4", "at least one"]),
        ("http: 80", "backend: sim", ["scenario.yaml:4", "no sockets"]),
        ("", "workload: {solar: {applications: 1, trees: [a]}}", ["scenario.yaml:5", "is no name"]),
    ] {
        let fault = Stage::row(1, &["star: true", settings], more, &files).fault();
        assert!(wanted.iter().all(|words| fault.contains(words)), "{settings}: {fault}");
    }
}
