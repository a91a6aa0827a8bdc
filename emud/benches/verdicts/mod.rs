//! What the benchmarks share: running emud, and setting a figure beside its target.

use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) const EMUD: &str = env!("CARGO_BIN_EXE_emud");

/// Runs a command that ends in `emud up …` in a scratch folder, and returns the summary.
pub(crate) fn summary(title: &str, command: &mut Command, settings: &[&str]) -> Value {
    if !title.is_empty() {
        println!("\n{title}");
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    command.arg("--json").args(settings.iter().flat_map(|setting| ["--set", setting]));
    let output = command.current_dir(folder.path()).stderr(Stdio::inherit()).output();
    serde_json::from_slice(&output.expect("emud starts").stdout).expect("emud prints a summary")
}

pub(crate) fn metric(summary: &Value, name: &str) -> f64 {
    summary["metrics"][name]["value"].as_f64().unwrap_or(f64::NAN)
}

pub(crate) fn row(what: &str, measured: &str, target: &str, met: bool) -> bool {
    println!("  {what:<44}{measured:>14}   {target:<20}{}", if met { "met" } else { "MISSED" });
    met
}
