//! The `userspace` medium on a gigabit link, at far more than it can carry, on two cores, and idle.
//!
//! `cargo bench --bench relay` takes two minutes. It exits with 1 if a target is missed.
//! `scripts/peers relay` measures its limit.

mod verdicts;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use emud_core::Unit;
use emud_report::format_value;
use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

const GIGABIT: &str = "
duration: 12s
warmup: 1s
backend: userspace
medium: {rate: 1Gbit}
nodes: {a: {}, b: {}}
traffic: [{from: a, to: b, transfer: unlimited}]";
/// A frame of 1,514 bytes has 1,448 of a segment, beside the headers and TCP's timestamps.
const GIGABIT_PAYLOAD: f64 = 1e9 * 1448.0 / 1514.0;

/// Each node's broadcast makes 20 receptions, which is four million a second in all.
const FLOOD: &str = "
backend: userspace
medium: {rate: 1Gbit}
drain: 100ms
nodes: {n: {count: 21}}
traffic: [{from: n, to: broadcast, rate: 9700/s, size: 100B}]";

/// Nodes with programs overhear each frame, and their kernels drop it. That leaves the other cores free.
const UNREAD: &str = "
duration: 6s
warmup: 0s
backend: userspace
medium: {rate: 1Gbit}
nodes: {a: {}, b: {}, n: {count: 249, command: sleep 60}}
traffic: [{from: a, to: b, rate: 6000/s, size: 100B, start: 0s}]";

const IDLE: &str =
    "{duration: 14s, backend: userspace, nodes: {n: {count: 10, command: sleep 60}}}";

fn scenario_file(scenario: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    fs::write(&file, scenario).expect("it can be written");
    file
}

fn run(title: &str, scenario: &str, settings: &[&str]) -> Value {
    let file = scenario_file(scenario);
    let summary = verdicts::summary(title, Command::new(EMUD).arg("up").arg(file.path()), settings);
    let figures = [
        ("medium.frames_delivered", Unit::Count),
        ("fidelity.delay_error.p50", Unit::Seconds),
        ("fidelity.delay_error.p99", Unit::Seconds),
        ("run.peak_memory", Unit::Bytes),
    ];
    for (name, unit) in figures {
        println!("  {name:<44}{:>14}", format_value(metric(&summary, name), unit));
    }
    summary
}

fn has_verdict(summary: &Value, wanted: &str) -> bool {
    let verdict = summary["fidelity"]["verdict"].as_str().unwrap_or_default();
    row("verdict", verdict, wanted, verdict == wanted)
}

fn gigabit() -> bool {
    let summary = run("One TCP flow at 1 Gbit/s", GIGABIT, &[]);
    let share = metric(&summary, "traffic.tcp.throughput") / GIGABIT_PAYLOAD;
    let is_full = row(
        "share of the link, less headers",
        &format!("{share:.3}"),
        "at least 0.95",
        share >= 0.95,
    );
    has_verdict(&summary, "good") && is_full
}

fn overload() -> bool {
    let [short, long] = [12, 48].map(|seconds| {
        run(&format!("An overload, for {seconds}s"), FLOOD, &[&format!("duration={seconds}s")])
    });
    let growth = metric(&long, "run.peak_memory") / metric(&short, "run.peak_memory");
    let is_bounded = row(
        "memory, over the shorter run's",
        &format!("{growth:.2}×"),
        "at most 1.25×",
        growth <= 1.25,
    );
    has_verdict(&long, "degraded") && is_bounded
}

fn cores() -> bool {
    println!("\nAn overload whose receptions nobody reads");
    let file = scenario_file(UNREAD);
    let carried = |threads: &str| {
        let mut command = Command::new(EMUD);
        command.env("EMUD_RELAY_THREADS", threads).arg("up").arg(file.path());
        metric(&verdicts::summary("", &mut command, &[]), "medium.frames_delivered")
    };
    let mut gains = [(); 3].map(|()| carried("2") / carried("1"));
    gains.sort_by(f64::total_cmp);
    println!("  receptions on two threads, over one: {gains:.2?}");
    row("their median", &format!("{:.2}×", gains[1]), "at least 1.3×", gains[1] >= 1.3)
}

/// How often the threads of a process and of its descendants have gone to sleep.
fn sleeps(process: u32) -> u64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).expect("the process is there");
    let of_thread = |thread: PathBuf| {
        let read = |name| fs::read_to_string(thread.join(name)).expect("the thread is there");
        let status = read("status");
        let count = status.lines().find_map(|it| it.strip_prefix("voluntary_ctxt_switches:"));
        let own: u64 = count.and_then(|it| it.trim().parse().ok()).expect("the kernel counts them");
        own + read("children").split_whitespace().flat_map(str::parse).map(sleeps).sum::<u64>()
    };
    threads.flatten().map(|thread| of_thread(thread.path())).sum()
}

fn idle() -> bool {
    const SETTLING: Duration = Duration::from_secs(3);
    const WATCHED: Duration = Duration::from_secs(10);
    println!("\nTen programs that sleep");
    let file = scenario_file(IDLE);
    let folder = tempfile::tempdir().expect("a scratch folder");
    let mut command = Command::new(EMUD);
    command.arg("up").arg(file.path()).current_dir(folder.path());
    let mut run =
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().expect("emud starts");
    let mut said = BufReader::new(run.stderr.take().expect("a pipe")).lines();
    said.next();
    std::thread::sleep(SETTLING);
    let before = sleeps(run.id());
    std::thread::sleep(WATCHED);
    let rate = (sleeps(run.id()) - before) as f64 / WATCHED.as_secs_f64();
    let has_passed = run.wait().is_ok_and(|status| status.success());
    row(
        "wake-ups a second, of all threads",
        &format!("{rate:.1}"),
        "at most 9",
        has_passed && rate <= 9.0,
    )
}

fn main() -> ExitCode {
    let met = [gigabit(), overload(), cores(), idle()];
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
