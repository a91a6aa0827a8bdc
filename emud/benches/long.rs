//! What a run's length costs: the city's nodes with shadowing and `traffic` alone, for up to a day.
//!
//! `cargo bench --bench long` takes about seven minutes. It exits with 1 if a bound is missed.

mod verdicts;

use std::process::{Command, ExitCode};
use std::time::Instant;

use self::verdicts::{EMUD, metric, row};

const SHADOWING: &str = "medium.propagation={model: log_distance, range: 125m, shadowing: 4dB}";
const TRAFFIC_ALONE: [&str; 7] = [
    "nodes.beacon.protocols=null",
    "nodes.taxi.protocols=null",
    "nodes.tourist.protocols=null",
    "workload=null",
    "expect=[]",
    "capture=none",
    "traffic=[{from: taxi, to: broadcast, rate: 1/s, size: 100B}]",
];

fn at_most(what: &str, measured: f64, most: f64) -> bool {
    row(what, &format!("{measured:.2}"), &format!("at most {most}"), measured <= most)
}

/// The least of a few timings, in seconds.
fn check(duration: &str, settings: &[&str]) -> f64 {
    let time = |_| {
        let mut command = Command::new(EMUD);
        command.args(["check", "manhattan", "--duration", duration]);
        command.args(settings.iter().flat_map(|setting| ["--set", setting]));
        let began = Instant::now();
        let output = command.output().expect("emud starts");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        began.elapsed().as_secs_f64()
    };
    (0..3).map(time).fold(f64::INFINITY, f64::min)
}

fn checks() -> bool {
    let disk = check("24h", &[]);
    let shadowed = check("24h", &[SHADOWING]);
    println!("\n`check` of a day: {disk:.2} s with a disk, {shadowed:.2} s with shadowing");
    let met = at_most("times as long", shadowed / disk, 1.5);

    // Without a workload, all that is left is the same number of first links under either model.
    let disk = check("24h", &TRAFFIC_ALONE);
    let [hour, day] =
        ["1h", "24h"].map(|it| check(it, &[&TRAFFIC_ALONE[..], &[SHADOWING]].concat()));
    println!("\nWith traffic alone: {disk:.2} s with a disk, {day:.2} s with shadowing");
    at_most("times as long as for an hour", day / hour, 1.5) && met
}

/// Whether it passed, and its peak memory in MiB.
fn simulate(duration: &str) -> (bool, f64) {
    let mut command = Command::new(EMUD);
    command.args(["up", "manhattan", "--backend", "sim", "--duration", duration]);
    let began = Instant::now();
    let summary = verdicts::summary("", &mut command, &[&TRAFFIC_ALONE[..], &[SHADOWING]].concat());
    let memory = metric(&summary, "run.peak_memory") / 1024.0 / 1024.0;
    println!("\n{duration} on sim: {:.0?}, {memory:.1} MiB", began.elapsed());
    let status = &summary["status"];
    (row("status", status.as_str().unwrap_or_default(), "passed", status == "passed"), memory)
}

fn main() -> ExitCode {
    let mut met = checks();
    let (passed, hours) = simulate("3h");
    met &= passed;
    let (passed, day) = simulate("24h");
    met &= passed;
    met &= at_most("times the memory", day / hours, 1.1);
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
