//! Holds the agents to the project's targets, in virtual time.
//!
//! `cargo bench --bench agents` takes a minute, and exits with 1 if one is missed. With
//! `EMUD_CORPUS` set, it also asks the Chinook database.

mod verdicts;

use std::path::Path;
use std::process::{Command, ExitCode};

use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../topologies/field-clinic");
const TRANSFER: &str = "let $a := doc('a')/chest/row[1]/packs, $b := doc('b')/chest/row[1]/packs return (replace value of node $a with $a - 1, replace value of node $b with $b + 1)";
/// A transaction is over in fewer milliseconds than this.
const STEPS: u32 = 100;

fn run(folder: &Path, scenario: &str) -> Value {
    let path = folder.join("scenario.yaml");
    std::fs::write(&path, format!("backend: sim\ncapture: none\n{scenario}")).expect("room");
    verdicts::summary("", Command::new(EMUD).arg("up").arg(path), &[])
}

/// The asker and two servers stand in a row, one hop apart, at 2 Mbit/s.
fn selective(folder: &Path, sources: [String; 2], queries: &[(&str, &str)]) -> bool {
    let [near, far] = sources;
    queries.iter().fold(true, |met, (title, query)| {
        let summary = run(
            folder,
            &format!(
                "duration: 30s\nmedium: {{rate: 2Mbit/s}}\nnodes:
  asker: {{at: [0, 0], protocols: {{agents: {{}}}}}}
  near: {{at: [100, 0], protocols: {{agents: {{sources: {{{near}}}}}}}}}
  far: {{at: [200, 0], protocols: {{agents: {{sources: {{{far}}}}}}}}}
workload: {{agents: {{every: 30s, from: [asker], baseline: true, asks: [\"{query}\"]}}}}"
            ),
        );
        let of = |name: &str| metric(&summary, &format!("agents.{name}"));
        let bytes = of("bytes_per_query");
        let ratio = of("bytes_against_whole_tables");
        let [pushed, whole] =
            ["query", "whole_tables"].map(|it| of(&format!("latency.{it}.p50")) * 1e3);
        println!(
            "  {title}: {bytes:.0} B in {pushed:.0} ms against {:.0} B in {whole:.0} ms",
            bytes / ratio
        );
        met & row("bytes against whole tables", &format!("{ratio:.3}"), "at most 0.1", ratio <= 0.1)
    })
}

fn push_down(folder: &Path) -> bool {
    println!("Selective queries");
    let clinic = [
        ("one patient", "doc('clinic')/patient/row[id = 42]"),
        (
            "a mean over 1% of a table",
            "avg(doc('clinic')/patient/row[village = 'village 3' and born < 1950]/weight)",
        ),
        (
            "12 alerts from two members",
            "for $p in doc('clinic')/patient/row, $t in doc('lab')/test/row where $p/id = $t/patient and $t/glucose > 180 return <alert>{ $p/name, $t/glucose }</alert>",
        ),
    ];
    let met = selective(
        folder,
        ["clinic", "lab"].map(|name| format!("{name}: {DATA}/{name}.sql")),
        &clinic,
    );
    let Ok(corpus) = std::env::var("EMUD_CORPUS") else {
        println!("  SKIPPED Chinook: EMUD_CORPUS is not set");
        return met;
    };
    let chinook = [
        (
            "Chinook, one artist's sales",
            "for $a in doc('music')/Artist/row, $b in doc('music')/Album/row, $t in doc('music')/Track/row, $l in doc('sales')/InvoiceLine/row where $a/Name = 'Queen' and $a/ArtistId = $b/ArtistId and $b/AlbumId = $t/AlbumId and $t/TrackId = $l/TrackId return <sale>{ $t/Name, $l/UnitPrice }</sale>",
        ),
        (
            "Chinook, one invoice's tracks",
            "for $l in doc('sales')/InvoiceLine/row[InvoiceId = 5], $t in doc('music')/Track/row where $t/TrackId = $l/TrackId return $t/Name",
        ),
    ];
    met & selective(
        folder,
        ["music", "sales"].map(|name| format!("{name}: {corpus}/sqlite/Chinook_Sqlite.sqlite")),
        &chinook,
    )
}

/// For each millisecond of a transaction at which the victims may die, the longest that a
/// participant was blocked. They are down for 60 s.
fn blocked(folder: &Path, rule: &str, victims: &[&str]) -> Vec<f64> {
    let trial = |step: u32| {
        let outage = |name: &&str| {
            format!(
                "  - {{at: {}ms, kill: {name}}}\n  - {{at: {}ms, start: {name}}}\n",
                5000 + step,
                65_000 + step
            )
        };
        let summary = run(
            folder,
            &format!(
                "duration: 90s\nmedium: {{delay: 5ms}}\nnodes:
  coordinator: {{at: [0, 0], protocols: {{agents: {{commit: {rule}, backup: backup}}}}}}
  backup: {{at: [0, 9], protocols: {{agents: {{}}}}}}
  a: {{at: [9, 0], protocols: {{agents: {{sources: {{a: {DATA}/clinic.sql}}}}}}}}
  b: {{at: [9, 9], protocols: {{agents: {{sources: {{b: {DATA}/clinic.sql}}}}}}}}
events:\n  - {{at: 5s, node: coordinator, ask: {{agents: \"{TRANSFER}\"}}}}\n{}",
                String::from_iter(victims.iter().map(outage))
            ),
        );
        assert_eq!(
            metric(&summary, "agents.violations") + metric(&summary, "agents.in_doubt"),
            0.0
        );
        if victims.is_empty() {
            let latency = metric(&summary, "agents.latency.commit.p50") * 1e3;
            assert!(latency < f64::from(STEPS));
            println!("  {rule}, no failure: a commit takes {latency:.0} ms");
        }
        metric(&summary, &format!("agents.blocked.{rule}.max")).max(0.0)
    };
    (1..=if victims.is_empty() { 1 } else { STEPS }).map(trial).collect()
}

fn commit(folder: &Path) -> bool {
    println!("\nTime blocked, with a failure of 60 s at each of {STEPS} moments");
    for rule in ["plain", "mobile"] {
        blocked(folder, rule, &[]);
    }
    let cases: [(&str, &[&str]); 4] = [
        ("plain", &["coordinator"]),
        ("mobile", &["coordinator"]),
        ("mobile", &["backup"]),
        ("mobile", &["coordinator", "backup"]),
    ];
    let [plain, mobile, ..] = cases.map(|(rule, victims)| {
        let times = blocked(folder, rule, victims);
        let longest = times.iter().copied().fold(0.0, f64::max);
        let mean = times.iter().sum::<f64>() / f64::from(STEPS);
        let long = times.iter().filter(|it| **it > 1.0).count();
        println!("  {rule}, without the {}: at most {longest:.1} s, {mean:.2} s on average, over 1 s at {long} moments", victims.join(" and the "));
        [longest, mean]
    });
    ["longest", "mean"].iter().enumerate().fold(true, |met, (at, what)| {
        let ratio = mobile[at] / plain[at];
        met & row(
            &format!("{what} time against plain commit"),
            &format!("{ratio:.3}"),
            "at most 0.2",
            ratio <= 0.2,
        )
    })
}

fn main() -> ExitCode {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
    if push_down(folder.path()) & commit(folder.path()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
