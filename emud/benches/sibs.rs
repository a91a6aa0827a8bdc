//! Holds the SIBs to the project's targets, in virtual time.
//!
//! `cargo bench --bench sibs -- [failover] [routing] [placement] [million]` takes two minutes, and
//! exits with 1 if one is missed.

mod verdicts;

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, ExitCode};

use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

fn run(folder: &Path, title: &str, scenario: &str, settings: &[&str]) -> Value {
    let path = folder.join("scenario.yaml");
    std::fs::write(&path, format!("backend: sim\ncapture: none\n{scenario}")).expect("room");
    verdicts::summary(title, Command::new(EMUD).arg("up").arg(path), settings)
}

/// Thirty SIBs in six rows, each in range of the eight around it.
fn thirty(settings: &str) -> String {
    format!(
        "medium: {{propagation: {{model: disk, range: 150m}}}}\nnodes:\n  s: {{count: 30, mobility: {{model: grid, columns: 5}}, protocols: {{sib: {{{settings}}}}}}}\n"
    )
}

/// Each SIB in turn is off for ten seconds, so whichever is the master fails some time.
fn failover(folder: &Path) -> bool {
    let outage = |n: u32| {
        format!(
            "  - {{at: {}s, kill: s-{}}}\n  - {{at: {}s, start: s-{1}}}\n",
            20 + n * 15,
            n % 30,
            30 + n * 15
        )
    };
    let scenario =
        format!("duration: 16m\n{}events:\n{}", thirty(""), String::from_iter((0..60).map(outage)));
    let runs = ["0%", "5%"]
        .map(|loss| run(folder, "Fail-over", &scenario, &[&format!("medium.loss={loss}")]));
    runs.iter().zip(["no", "5%"]).fold(true, |met, (summary, loss)| {
        let [elect, median, most] = ["elect.max", "fail_over.p50", "fail_over.max"]
            .map(|it| metric(summary, &format!("sib.time_to.{it}")));
        println!(
            "  {loss} loss: {} elections, the first in {elect:.2} s, a fail-over in {median:.2} s",
            metric(summary, "sib.elections")
        );
        met & row("the slowest fail-over", &format!("{most:.2} s"), "at most 2 s", most <= 2.0)
    })
}

fn routing(folder: &Path) -> bool {
    let mut lines = String::new();
    let mut frames = Vec::new();
    for strategy in ["spread-queries", "spread-updates", "balanced"] {
        for mode in ["broadcast", "masters", "query-aware"] {
            let space = thirty(&format!("strategy: {strategy}, routing: {mode}"));
            let summary = run(
                folder,
                "Routing",
                &format!("duration: 2m\n{space}workload: {{sib: {{every: 200ms, reads: 70%}}}}"),
                &[],
            );
            let of = |name: &str| metric(&summary, &format!("sib.{name}"));
            let query = of("latency.query.p50") * 1e3;
            let update = of("latency.update.p50") * 1e3;
            _ = writeln!(
                lines,
                "  {strategy:<16}{mode:<13}{:>8.1} messages{:>6.1} spread{query:>6.0} ms{update:>6.0} ms{:>7.3} exact",
                of("messages_per_operation"),
                of("load_spread"),
                of("exactness")
            );
        }
    }
    // Selective queries alone: each joins two facts of one of 300 readings. A run without them is subtracted.
    for mode in ["broadcast", "query-aware"] {
        let ask = |at: f64, n: u32, text: String| {
            format!("  - {{at: {at}s, node: s-{}, ask: {{sib: '{text}'}}}}\n", n * 7 % 30)
        };
        let inserts = String::from_iter((0..300).map(|n| {
            ask(
                5.0 + f64::from(n) / 10.0,
                n,
                format!("INSERT DATA {{ <x:{n}> <x:in> {} ; <x:is> {n} }}", n % 10),
            )
        }));
        let queries = String::from_iter((0..300).map(|n| {
            ask(
                40.0 + f64::from(n) / 10.0,
                n + 1,
                format!("SELECT * {{ ?r <x:is> {n} ; <x:in> ?room }}"),
            )
        }));
        let [idle, busy] = ["", &queries].map(|queries| {
            run(
                folder,
                "Selective queries",
                &format!(
                    "duration: 75s\n{}events:\n{inserts}{queries}",
                    thirty(&format!("routing: {mode}"))
                ),
                &[],
            )
        });
        assert_eq!(metric(&busy, "sib.completeness"), 1.0);
        frames.push(
            ["sib.messages", "medium.frames_sent"]
                .map(|name| (metric(&busy, name) - metric(&idle, name)) / 300.0),
        );
    }
    print!("{lines}");
    ["messages", "frames"].iter().enumerate().fold(true, |met, (which, what)| {
        let broadcast = frames[0][which];
        let aware = frames[1][which];
        let what = format!("{what} a query, {aware:.1} against {broadcast:.1}");
        met & row(
            &what,
            &format!("{:.3}", aware / broadcast),
            "at most 0.25",
            aware / broadcast <= 0.25,
        )
    })
}

/// Twenty SIBs stay, and ten are off for 20 s in every 45.
fn placement(folder: &Path) -> bool {
    let outage = |n: u32| {
        let at = 10 + n / 10 * 45 + n % 10 * 4;
        format!(
            "  - {{at: {at}s, kill: s-{}}}\n  - {{at: {}s, start: s-{0}}}\n",
            n % 10 * 3,
            at + 20
        )
    };
    let events = String::from_iter((0..60).map(outage));
    let figures = ["stability", "random"].map(|placement| {
        let space = thirty(&format!("placement: {placement}"));
        let scenario = format!("duration: 5m\n{space}workload: {{sib: {{every: 200ms, start: 60s}}}}\nevents:\n{events}");
        (placement, [1, 2, 3].map(|seed| metric(&run(folder, "Placement", &scenario, &[&format!("seed={seed}")]), "sib.completeness")))
    });
    figures
        .iter()
        .for_each(|(placement, each)| println!("  completeness with {placement}: {each:.3?}"));
    let [stable, random] = figures.map(|(_, each)| each.iter().sum::<f64>() / 3.0);
    row("completeness", &format!("{stable:.3}"), &format!("above {random:.3}"), stable > random)
}

/// 250,000 people with four facts each, which are on four different SIBs.
fn million(folder: &Path) -> bool {
    let mut files = vec![String::new(); 10];
    for n in 0..250_000 {
        let facts = [
            format!("<x:name> \"person {n}\""),
            format!("<x:city> <x:c{}>", n % 50),
            format!("<x:badge> {n}"),
            format!("<x:knows> <x:p{}>", (n * 7 + 1) % 250_000),
        ];
        facts
            .iter()
            .enumerate()
            .for_each(|(at, fact)| _ = writeln!(files[(n + at * 3) % 10], "<x:p{n}> {fact} ."));
    }
    let mut scenario = String::from("duration: 40s\nnodes:\n");
    for (n, file) in files.iter().enumerate() {
        std::fs::write(folder.join(format!("{n}.ttl")), file).expect("room");
        _ = writeln!(
            scenario,
            "  s{n}: {{at: [{}, {}], protocols: {{sib: {{load: [{n}.ttl]}}}}}}",
            n % 5 * 100,
            n / 5 * 100
        );
    }
    scenario += "events:\n";
    for n in 0..20 {
        let query = format!(
            "SELECT * {{ ?p <x:name> ?name ; <x:city> ?city ; <x:badge> {} ; <x:knows> ?friend . ?friend <x:name> ?other }}",
            n * 12_347
        );
        _ = writeln!(
            scenario,
            "  - {{at: {}s, node: s{}, ask: {{sib: '{query}'}}}}",
            15 + n,
            n % 10
        );
    }
    let summary = run(folder, "A million triples on ten SIBs", &scenario, &[]);
    let of = |name: &str| metric(&summary, name);
    println!(
        "  {:.0} ms a query, {:.1} MB on the air, {:.0} MiB",
        of("sib.latency.query.p50") * 1e3,
        of("sib.bytes_sent") / 1e6,
        of("run.peak_memory") / 1048576.0
    );
    let right = of("sib.completeness") * of("sib.exactness");
    let shipped = of("sib.quads_shipped") / 20.0;
    row(
        "answers that are right",
        &right.to_string(),
        "1",
        right == 1.0 && of("sib.answers.complete") == 20.0,
    ) & row(
        "quads shipped for a join of five",
        &format!("{shipped:.1}"),
        "at most 10",
        shipped <= 10.0,
    )
}

fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
    let parts = [
        ("failover", failover as fn(&Path) -> bool),
        ("routing", routing),
        ("placement", placement),
        ("million", million),
    ];
    let wanted =
        parts.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name));
    if wanted.fold(true, |met, (_, part)| part(folder.path()) & met) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
