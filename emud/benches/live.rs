//! How soon a live run is up and its events hold, whatever its length; and streams of moves.
//!
//! `cargo bench --bench live` takes about two minutes. It needs `babeld`, and exits with 1 if a bound
//! is missed.

#[expect(dead_code, reason = "its runs are live, so it gets no summary from a command")]
mod verdicts;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{ChildStdin, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use emud::{Run, Summary, Verdict};
use emud_medium::{Change, LinkStream};
use emud_world::{Seed, Time};
use hdrhistogram::serialization::Deserializer;
use hdrhistogram::serialization::interval_log::{IntervalLogIterator, LogEntry};
use rand::RngExt;

use self::verdicts::{EMUD, row};

const COMMANDS: usize = 40;
const HOLDS_WITHIN: Duration = Duration::from_millis(50);
const NODES: usize = 100;
/// One in the middle.
const WATCHED: usize = 44;
const TICK: Duration = Duration::from_millis(100);
const TICKS: u32 = 300;
const FLOOD: Duration = Duration::from_secs(10);
/// Each has about eight neighbours, and broadcasts to them ten times a second.
const SWARM: &str = "
    duration: forever
    nodes: {n: {count: 100, mobility: {model: grid, columns: 10, spacing: 80m}}}
    traffic: [{from: n, to: broadcast, rate: 10/s, size: 100B}]";

fn run_name() -> String {
    format!("bench-{}", std::process::id())
}

/// How long `emud ARGUMENTS` takes, from its start until it has exited.
fn time(folder: &Path, arguments: &[&str]) -> Duration {
    let began = Instant::now();
    let output = Command::new(EMUD).args(arguments).current_dir(folder).output();
    let output = output.expect("emud starts");
    let took = began.elapsed();
    let is_sound = output.status.success() || arguments[0] == "down";
    assert!(is_sound, "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    took
}

fn within(what: &str, measured: Duration, most: Duration) -> bool {
    row(what, &format!("{measured:.1?}"), &format!("at most {most:?}"), measured <= most)
}

fn quantile(times: &mut [Duration], share: f64) -> Duration {
    times.sort_unstable();
    times[((times.len() as f64 * share).ceil() as usize).max(1) - 1]
}

/// Brings a built-in scenario up, and gives it the `commands` by turns. Returns how long it took
/// to come up, and whether they held in time.
fn commands(scenario: &str, duration: &str, commands: &[&[&str]]) -> (Duration, bool) {
    println!("\n{scenario} for {duration}");
    let scratch = tempfile::tempdir().expect("a scratch folder");
    let folder = scratch.path();
    let name = run_name();
    let up = time(folder, &["up", scenario, "-d", "--duration", duration, "--name", &name]);
    std::thread::sleep(Duration::from_secs(3));
    let give = |command: &&[&str]| time(folder, &[*command, &["--run", &name]].concat());
    let mut times = Vec::from_iter(commands.iter().cycle().take(COMMANDS).map(give));
    time(folder, &["down", "--run", &name]);
    let command = commands[0][0];
    let mut met = within(&format!("{command}, median"), quantile(&mut times, 0.5), HOLDS_WITHIN);
    met &= within(&format!("{command}, slowest"), quantile(&mut times, 1.0), HOLDS_WITHIN);
    (up, met)
}

/// Runs `emud event -` while `script` writes to it. Returns when each line took effect.
fn feed(run: &Run, script: impl FnOnce(ChildStdin)) -> Vec<Duration> {
    let mut command = Command::new(EMUD);
    command.args(["event", "-", "--run", &run.name()]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().expect("emud starts");
    let replies = BufReader::new(child.stdout.take().expect("a pipe")).lines();
    let time_of = |reply: String| reply.strip_prefix("at ")?.split_once("s:")?.0.parse().ok();
    let reader = std::thread::spawn(move || {
        let times = replies.map(|reply| reply.ok().and_then(time_of).expect("a time"));
        times.map(Duration::from_secs_f64).collect()
    });
    script(child.stdin.take().expect("a pipe"));
    assert!(child.wait().expect("it has started").success());
    reader.join().expect("it has read every reply")
}

/// For each tick, a line for each node. They go at 20 m/s, each round its own circle.
fn moves() -> impl Iterator<Item = String> {
    let mut random = Seed(1).stream();
    let phases = Vec::from_iter((0..NODES).map(|_| random.random_range(0.0..6.3)));
    (0..).map(move |tick| {
        let line = |(node, phase): (usize, &f64)| {
            let (north, east) = (phase + f64::from(tick) / 30.0).sin_cos();
            let x = (node % 10) as f64 * 80.0 + 60.0 * east;
            let y = (node / 10) as f64 * 80.0 + 60.0 * north;
            format!("move: {{node: n-{node}, to: [{x:.2}, {y:.2}]}}\n")
        };
        phases.iter().enumerate().map(line).collect()
    })
}

fn start_swarm(out: &Path) -> Run {
    let builder = Run::from_yaml("swarm", SWARM).backend("userspace").name(&run_name());
    builder.out(out).start().expect("the swarm starts")
}

fn is_good(summary: &Summary) -> bool {
    let verdict = summary.fidelity.verdict;
    row("verdict", &verdict.to_string(), "good", verdict == Verdict::Good)
}

/// How many changes of links the relay has made after time 0. It times each one.
fn changes_made(out: &Path) -> u64 {
    let log = std::fs::read(out.join("latency.hlog")).expect("a log of latencies");
    let count = |entry| match entry {
        Ok(LogEntry::Interval(lags)) if lags.tag()?.as_str() == "fidelity.link_lag" => {
            let bytes = BASE64_STANDARD.decode(lags.encoded_histogram()).ok()?;
            Some(Deserializer::new().deserialize::<u64, _>(&mut &*bytes).ok()?.len())
        }
        _ => None,
    };
    IntervalLogIterator::new(&log).filter_map(count).sum()
}

/// The same for a repeat of the run, and who hears the watched node at its end.
fn repeat(out: &Path) -> (u64, BTreeSet<usize>) {
    let record = out.join("run.json");
    let scenario = emud_scenario::load(&record.to_string_lossy(), &[], Default::default());
    let mut stream = LinkStream::new(Arc::new(scenario.expect("the record loads")));
    stream.read(Time::ZERO);
    let changes = stream.read(Time::NEVER).iter().filter_map(Change::link).count();
    let links = stream.planner().links().filter(|(from, ..)| from.index() == WATCHED);
    (changes as u64, links.map(|(_, to, _)| to.index()).collect())
}

fn steady_stream() -> bool {
    println!("\n{NODES} nodes, each moved ten times a second");
    let out = tempfile::tempdir().expect("a scratch folder");
    let run = start_swarm(out.path());
    let mut written = Vec::new();
    let effective = feed(&run, |mut input| {
        let start = run.elapsed() + Duration::from_secs(1);
        for (tick, lines) in (0..TICKS).zip(moves()) {
            run.wait_until(start + TICK * tick).expect("the run goes on");
            written.extend([start + TICK * tick; NODES]);
            input.write_all(lines.as_bytes()).expect("emud reads on");
        }
    });
    let is_heard = |to: &usize| {
        *to != WATCHED && run.link(&format!("n-{WATCHED}"), &format!("n-{to}")).expect("a link").up
    };
    let hearers = BTreeSet::from_iter((0..NODES).filter(is_heard));
    let summary = run.down().expect("a summary");

    let mut waits = Vec::from_iter(effective.iter().zip(&written).map(|(at, since)| *at - *since));
    let lag = Duration::from_secs_f64(summary.metrics["fidelity.link_lag.p99"].value);
    let mut met = is_good(&summary);
    let all = written.len();
    met &= row("moves", &effective.len().to_string(), &all.to_string(), effective.len() == all);
    met &=
        within("from a line to its links, median", quantile(&mut waits, 0.5) + lag, HOLDS_WITHIN);
    met &= within("from a line to its links, p99", quantile(&mut waits, 0.99) + lag, HOLDS_WITHIN);
    let made = changes_made(out.path());
    let (changes, last) = repeat(out.path());
    met &=
        row("link changes of run.json", &changes.to_string(), &made.to_string(), changes == made);
    let [repeated, live] = [&last, &hearers].map(|hearers| hearers.len().to_string());
    met &= row("the same neighbours at its end", &repeated, &live, last == hearers);
    met
}

fn flood() -> bool {
    println!("\nThe same moves, as fast as they can be written");
    let out = tempfile::tempdir().expect("a scratch folder");
    let run = start_swarm(out.path());
    let mut last_written = Duration::ZERO;
    let effective = feed(&run, |mut input| {
        for lines in moves().take_while(|_| run.elapsed() < FLOOD) {
            input.write_all(lines.as_bytes()).expect("emud reads on");
        }
        last_written = run.elapsed();
    });
    let last = effective.last().copied().unwrap_or_default();
    println!("  {:<44}{:>14.0}", "moves a second", effective.len() as f64 / last.as_secs_f64());
    let mut met = is_good(&run.down().expect("a summary"));
    let backlog = last.saturating_sub(last_written);
    met &= within("the last line takes effect after", backlog, Duration::from_secs(1));
    met
}

fn main() -> ExitCode {
    let cuts: [&[&str]; 2] =
        [&["event", "cut: [mast-1, mast-2]"], &["event", "restore: [mast-1, mast-2]"]];
    // The SIB answers this by itself, so no round among the others is in the time.
    let query: [&[&str]; 1] = [&["ask", "west-0", "sib", "STATUS"]];
    let mut met = true;
    for duration in ["90s", "8h", "forever"] {
        let (up, held) = commands("babel", duration, &cuts);
        met &= held;
        met &= within("up -d", up, Duration::from_secs(1));
    }
    for duration in ["3m", "8h"] {
        let (up, held) = commands("smart-space", duration, &query);
        met &= held;
        println!("  {:<44}{:>14}", "up -d, with its workload", format!("{up:.1?}"));
    }
    met &= steady_stream();
    met &= flood();
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
