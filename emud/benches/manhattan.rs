//! Runs the whole city, and sets what it measures beside the project's targets.
//!
//! `cargo bench --bench manhattan` takes about ten minutes, and three more for the real streets
//! if `EMUD_CORPUS` is set. It exits with 1 if a target is missed.

mod verdicts;

use std::process::{Command, ExitCode};

use emud_core::Unit;
use emud_report::format_value;
use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

/// Each metric with the most that it should be.
const TARGETS: [(&str, f64); 6] = [
    ("run.setup_time", 5.0),
    ("run.teardown_time", 2.0),
    ("run.peak_memory", 1.5 * 1024.0 * 1024.0 * 1024.0),
    ("fidelity.delay_error.p50", 200e-6),
    ("fidelity.delay_error.p99", 2e-3),
    ("fidelity.link_lag.p99", 20e-3),
];
/// Knowing the user should raise the success rate by at least this factor.
const PROFILES_GAIN: f64 = 1.25;

fn run(title: &str, settings: &[&str]) -> Value {
    verdicts::summary(title, Command::new(EMUD).args(["up", "manhattan"]), settings)
}

fn judge(summary: &Value) -> bool {
    let status = &summary["status"];
    let verdict = &summary["fidelity"]["verdict"];
    let mut met = row("status", status.as_str().unwrap_or_default(), "passed", status == "passed");
    met &= row("verdict", verdict.as_str().unwrap_or_default(), "good", verdict == "good");
    for (name, most) in TARGETS {
        let unit = if name.ends_with("memory") { Unit::Bytes } else { Unit::Seconds };
        let value = metric(summary, name);
        met &= row(
            name,
            &format_value(value, unit),
            &format!("at most {}", format_value(most, unit)),
            value <= most,
        );
    }
    for name in
        ["medium.frames_sent", "medium.frames_delivered", "medium.dropped.host", "cqp.success_rate"]
    {
        println!("  {name:<44}{:>14}", (metric(summary, name) * 1e3).round() / 1e3);
    }
    met
}

fn main() -> ExitCode {
    let city = run("The city", &[]);
    let mut met = judge(&city);
    for plan in ["whole", "half", "third_party", "delayed", "chained"] {
        let name = format!("cqp.plans.{plan}");
        let count = metric(&city, &name);
        met &= row(&name, &count.to_string(), "at least 1", count >= 1.0);
    }

    let blind = [
        "nodes.taxi.protocols.cqp.accuracy=0%",
        "nodes.tourist.protocols.cqp.accuracy=0%",
        "expect=[]",
    ];
    let blind = run("The same at accuracy 0%", &blind);
    met &= judge(&blind);
    let gain = metric(&city, "cqp.success_rate") / metric(&blind, "cqp.success_rate");
    met &= row(
        "gain from profiles",
        &format!("{gain:.2}×"),
        &format!("at least {PROFILES_GAIN}×"),
        gain >= PROFILES_GAIN,
    );

    let title = "With buildings, fading and the shared channel";
    met &=
        judge(&verdicts::summary(title, Command::new(EMUD).args(["up", "manhattan-radio"]), &[]));

    match std::env::var("EMUD_CORPUS") {
        Ok(corpus) => {
            let map = format!("map.file={corpus}/osm/lower-manhattan.osm");
            met &= judge(&run("The real streets", &[&map, "nodes.beacon.count=793"]));
        }
        Err(_) => println!("\nThe real streets were skipped: EMUD_CORPUS is not set."),
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
