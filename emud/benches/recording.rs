//! What the tables cost the simulator: the same runs with them, and with `tables: false`.
//!
//! `cargo bench --bench recording` takes about five minutes. It exits with 1 if a bound is missed.

#[expect(dead_code, reason = "it reads no metric")]
mod verdicts;

use std::ffi::OsStr;
use std::process::{Command, ExitCode};
use std::time::Instant;

use self::verdicts::{EMUD, row};

const PAIRS: usize = 15;
const CITY: [(&str, &[&str]); 3] = [
    ("The city", &[]),
    ("The city, with 100 flows", &["traffic=[{pairs: 100}]"]),
    ("Half an hour of the city", &["duration=30m", "capture=none"]),
];
/// The worst case: the simulator has nothing to do but to forward the datagrams that are followed.
const FORWARDING: &str = "duration: 10m
routes: shortest
medium: {rate: 54Mbit, loss: 1%}
nodes:
  n: {at: [[0, 0], [100, 0], [200, 0], [300, 0], [400, 0], [0, 100], [100, 100], [200, 100], [300, 100], [400, 100]]}
traffic: [{pairs: 20, rate: 50/s, size: 100B}]";

/// Of the whole command.
fn seconds(scenario: &OsStr, settings: &[&str], tables: bool) -> f64 {
    let mut command = Command::new("taskset");
    command.args(["--cpu-list", "0", EMUD, "up", "--backend", "sim"]).arg(scenario);
    let tables = format!("tables={tables}");
    let began = Instant::now();
    verdicts::summary("", &mut command, &[settings, &[&tables, "expect=[]"]].concat());
    began.elapsed().as_secs_f64()
}

/// How many times as long it takes with tables, in the median of runs made in pairs.
fn ratio(title: &str, scenario: &OsStr, settings: &[&str]) -> f64 {
    // They go first by turns, since the second of two runs finds the host's memory warm.
    let pair = |turn: usize| {
        let mut pair = [0.0; 2];
        for place in [turn % 2, 1 - turn % 2] {
            pair[place] = seconds(scenario, settings, place == 0);
        }
        pair
    };
    let mut pairs = Vec::from_iter((0..PAIRS).map(pair));
    pairs.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    let [with, without] = pairs[PAIRS / 2];
    println!("\n{title}: {with:.2} s with tables, {without:.2} s without");
    with / without
}

fn main() -> ExitCode {
    let mut met = true;
    for (title, settings) in CITY {
        let ratio = ratio(title, "manhattan".as_ref(), settings);
        met &= row("times as long", &format!("{ratio:.3}"), "under 1.1", ratio < 1.1);
    }
    let folder = tempfile::tempdir().expect("a scratch folder");
    let path = folder.path().join("forwarding.yaml");
    std::fs::write(&path, FORWARDING).expect("a scratch file");
    for (title, capture) in
        [("Forwarding alone", "capture=full"), ("With no capture", "capture=none")]
    {
        println!("  {:.3} times as long", ratio(title, path.as_os_str(), &[capture]));
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
