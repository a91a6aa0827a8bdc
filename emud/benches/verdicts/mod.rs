//! What the benchmarks share: running emud, and setting a figure beside its target.

use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) const EMUD: &str = env!("CARGO_BIN_EXE_emud");

/// Runs a command that ends in `emud up …` in a scratch folder, and returns the summary.
/// Without a title, it is quiet.
pub(crate) fn summary(title: &str, command: &mut Command, settings: &[&str]) -> Value {
    if !title.is_empty() {
        println!("\n{title}");
        command.stderr(Stdio::inherit());
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    command.arg("--json").args(settings.iter().flat_map(|setting| ["--set", setting]));
    let output = command.current_dir(folder.path()).output().expect("emud starts");
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
        panic!("emud printed no summary: {}", String::from_utf8_lossy(&output.stderr))
    })
}

pub(crate) fn metric(summary: &Value, name: &str) -> f64 {
    summary["metrics"][name]["value"].as_f64().unwrap_or(f64::NAN)
}

pub(crate) fn row(what: &str, measured: &str, target: &str, met: bool) -> bool {
    println!("  {what:<44}{measured:>14}   {target:<20}{}", if met { "met" } else { "MISSED" });
    met
}
