//! The `virtual` backend's speed on one core, and its agreement with real time.
//!
//! `cargo bench --bench virtual -- [speed] [crowd] [agreement]` needs `emud kernel build`, and Debian's
//! `babeld` and `socat`. `crowd` and `agreement` take about a quarter of an hour each, on an idle host.
//! It exits with 1 if a target is missed.

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod verdicts;

use std::fs;
use std::process::{Command, ExitCode};
use std::time::Instant;

use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

const SEEDS: u32 = 5;
const BABEL_SECONDS: f64 = 90.0;
const SLEEPERS: &str = "duration: 1h\nnodes: {n: {count: 2, command: sleep 1d}}";
/// The daemons of `babel`, as far apart as there.
const CROWD: &str = "extends: babel\nexpect: []\nnodes:
  mast: null
  walker: {count: 200, mobility: {area: [1400, 700]}}";
/// What arrives in half a minute is the receiver's metric.
const TRANSFER: &str = r#"duration: 33s
medium: {rate: 10Mbit, delay: 25ms, loss: 1%}
nodes:
  server:
    command: >
      bytes=$(timeout 31 socat -u TCP-LISTEN:9 - | wc -c);
      echo "{\"name\": \"received\", \"value\": $bytes}" >> "$EMUD_METRICS"
  client: {command: 'sleep 1; socat -u /dev/zero TCP:server:9', may_fail: true}"#;

struct Run {
    summary: Value,
    seconds: f64,
    /// The system calls of emud and of the programs, if it had a guest.
    calls: Vec<f64>,
}

fn run(scenario: &str, backend: &str, seed: u32) -> Run {
    let folder = tempfile::tempdir().expect("a scratch folder");
    fs::write(folder.path().join("bench.yaml"), scenario).expect("a file");
    // The whole of a run in virtual time gets one core.
    let core = nix::sched::sched_getcpu().unwrap_or(0).to_string();
    let words = if backend == "virtual" { vec!["taskset", "-c", &core, EMUD] } else { vec![EMUD] };
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).args(["-v", "up", "bench.yaml", "--json", "--backend", backend]);
    command.args(["--seed", &seed.to_string()]).current_dir(folder.path());
    let began = Instant::now();
    let output = command.output().expect("emud starts");
    let seconds = began.elapsed().as_secs_f64();
    let log = String::from_utf8_lossy(&output.stderr);
    let summary =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no summary: {log}"));
    let count = |line: &str| {
        line.split_once("system calls of ")?.1.split([':', ';']).nth(1)?.trim().parse().ok()
    };
    Run { summary, seconds, calls: log.lines().filter_map(count).collect() }
}

fn show(what: &str, figure: String) {
    println!("  {what:<44}{figure:>14}");
}

fn show_calls(run: &Run) {
    let [own, programs] = run.calls[..] else { panic!("emud logged no system calls") };
    show("system calls of the programs", format!("{programs}"));
    show("system calls of emud", format!("{own}"));
    show("the programs' share", format!("{:.0}%", 100.0 * programs / (own + programs)));
}

fn speed() -> bool {
    println!("\nbabel, on one core");
    let babel = run("extends: babel", "virtual", 1);
    let pace = BABEL_SECONDS / babel.seconds;
    let mut met = row("times real time", &format!("{pace:.1}"), "at least 5", pace >= 5.0);
    show_calls(&babel);
    println!("\nAn hour of two sleeping nodes");
    let seconds = run(SLEEPERS, "virtual", 1).seconds;
    met &= row("takes", &format!("{seconds:.2} s"), "at most 10 s", seconds <= 10.0);
    met
}

fn crowd() -> bool {
    println!("\n200 babelds for 90 s, on one core");
    let crowd = run(CROWD, "virtual", 1);
    let verdict = crowd.summary["fidelity"]["verdict"].as_str().unwrap_or_default();
    let is_good = verdict == "good" && crowd.summary["status"] == "passed";
    let met = row("verdict", verdict, "good", is_good);
    show("takes", format!("{:.0} s", crowd.seconds));
    show("delivery ratio", format!("{:.3}", metric(&crowd.summary, "traffic.delivery_ratio")));
    show(
        "peak memory",
        format!("{:.0} MiB", metric(&crowd.summary, "run.peak_memory") / 1048576.0),
    );
    show_calls(&crowd);
    met
}

/// The means of some metrics over the seeds: in virtual time, and in real time.
fn means<const N: usize>(scenario: &str, names: [&str; N]) -> [[f64; 2]; N] {
    let sides = ["virtual", "userspace"].map(|backend| {
        Vec::from_iter((1..=SEEDS).map(|seed| run(scenario, backend, seed).summary))
    });
    let degraded = sides[1].iter().filter(|it| it["fidelity"]["verdict"] != "good").count();
    show("real-time runs that were degraded", degraded.to_string());
    let mean = |runs: &Vec<Value>, name| {
        runs.iter().map(|it| metric(it, name)).sum::<f64>() / f64::from(SEEDS)
    };
    names.map(|name| {
        let both = sides.each_ref().map(|runs| mean(runs, name));
        println!("  {name:<44}{:>14.3}   {:.3} in real time", both[0], both[1]);
        both
    })
}

fn is_within(what: &str, [own, real]: [f64; 2], most: f64) -> bool {
    let percent = 100.0 * (own / real - 1.0);
    row(what, &format!("{percent:+.1}%"), &format!("within {most}%"), percent.abs() <= most)
}

fn agreement() -> bool {
    println!("\nbabel beside real time, as means over {SEEDS} seeds");
    let [delivery, frames] =
        means("extends: babel", ["traffic.delivery_ratio", "medium.frames_sent"]);
    let difference = delivery[0] - delivery[1];
    let mut met = row(
        "delivery ratio",
        &format!("{difference:+.3}"),
        "within 0.03",
        difference.abs() <= 0.03,
    );
    met &= is_within("frames", frames, 5.0);
    println!("\nTCP over 10 Mbit/s with 25 ms and 1% loss each way");
    let [received] = means(TRANSFER, ["received"]);
    met & is_within("throughput", received, 10.0)
}

fn main() -> ExitCode {
    let asked = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let parts = [("speed", speed as fn() -> bool), ("crowd", crowd), ("agreement", agreement)];
    let mut met = true;
    for (name, part) in parts {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            met &= part();
        }
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
