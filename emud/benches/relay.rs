//! The `userspace` medium at 200,000 receptions a second, and then at far more than it can carry.
//!
//! `cargo bench --bench relay` takes a minute and a half. It exits with 1 if a target is missed.

mod verdicts;

use std::process::{Command, ExitCode};

use emud_core::Unit;
use emud_report::format_value;
use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

/// Each node's broadcast makes 20 receptions, and each reception goes to a UDP socket that is read.
const SCENARIO: &str = "
backend: userspace
medium: {rate: 1Gbit}
drain: 100ms
nodes: {n: {count: 21}}
traffic: [{from: n, to: broadcast, rate: 485/s, size: 100B}]";
const TARGET: f64 = 200_000.0;
/// Memory is sampled every ten seconds.
const BRIEF: f64 = 12.0;

fn run(title: &str, mut command: Command, seconds: f64, rate: u32) -> Value {
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    std::fs::write(&file, SCENARIO).expect("it can be written");
    let settings = [format!("duration={seconds}s"), format!("traffic.0.rate={rate}/s")];
    let summary = verdicts::summary(
        title,
        command.arg("up").arg(file.path()),
        &settings.each_ref().map(|it| &**it),
    );
    let figures = [
        ("fidelity.delay_error.p50", Unit::Seconds),
        ("fidelity.delay_error.p99", Unit::Seconds),
        ("run.peak_memory", Unit::Bytes),
    ];
    for (name, unit) in figures {
        println!("  {name:<44}{:>14}", format_value(metric(&summary, name), unit));
    }
    println!(
        "  {:<44}{:>14.0}",
        "receptions a second",
        metric(&summary, "medium.frames_delivered") / seconds
    );
    summary
}

fn carries(summary: &Value) -> bool {
    let rate = metric(summary, "medium.frames_delivered") / BRIEF;
    let dropped = metric(summary, "medium.dropped.host");
    row("receptions a second", &format!("{rate:.0}"), &format!("at least {TARGET}"), rate >= TARGET)
        & row("dropped by the host", &dropped.to_string(), "0", dropped == 0.0)
}

fn main() -> ExitCode {
    let mut met = carries(&run("The relay's one thread", Command::new(EMUD), BRIEF, 485));

    let mut pinned = Command::new("taskset");
    pinned.args(["--cpu-list", "0", EMUD]);
    let shared = run(
        "The same, with the senders, the receivers and the capture on its core",
        pinned,
        BRIEF,
        485,
    );
    println!("  {:<44}{:>14}", "dropped by the host", metric(&shared, "medium.dropped.host"));

    let swamped = [BRIEF, 4.0 * BRIEF].map(|seconds| {
        run(&format!("Twenty times the load, for {seconds}s"), Command::new(EMUD), seconds, 9700)
    });
    let verdict = swamped[1]["fidelity"]["verdict"].as_str().unwrap_or_default();
    met &= row("verdict", verdict, "degraded", verdict == "degraded");
    let growth = metric(&swamped[1], "run.peak_memory") / metric(&swamped[0], "run.peak_memory");
    met &= row(
        "memory, over the shorter run's",
        &format!("{growth:.2}×"),
        "at most 1.25×",
        growth <= 1.25,
    );
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
