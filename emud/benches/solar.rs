//! Holds Solar to the project's targets.
//!
//! `cargo bench --bench solar` takes half a minute, and exits with 1 if one is missed.

mod verdicts;

use std::path::Path;
use std::process::{Command, ExitCode};

use serde_json::Value;

use self::verdicts::{EMUD, metric, row};

/// The events a second that the Planet is offered.
const RATES: [f64; 3] = [500e3, 1e6, 4e6];
const SECONDS: f64 = 8.0;
/// Sources hold their first events back for a subscription of time 0, which would count as latency.
const START: f64 = 2.0;

fn run(folder: &Path, scenario: &str) -> Value {
    let path = folder.join("scenario.yaml");
    std::fs::write(&path, format!("capture: none\n{scenario}")).expect("room");
    verdicts::summary("", Command::new(EMUD).arg("up").arg(path), &[])
}

/// Fifteen trees over eight rooms, which have sub-trees in common.
fn trees() -> Vec<String> {
    let all = "/lab/*/temperature";
    let trees = [50, 70, 90].into_iter().flat_map(|least| {
        let hot = format!("{{filter: value > {least}, from: {all}}}");
        [
            format!("{{transform: {{fahrenheit: value * 1.8 + 32}}, from: {hot}}}"),
            format!("{{aggregate: {{warmest: max(value)}}, by: source, from: {hot}}}"),
            format!("{{changes: value, by: source, from: {hot}}}"),
            format!("{{filter: value > {least}, from: /lab/room-{}/temperature}}", least / 20),
            hot,
        ]
    });
    trees.collect()
}

/// A grid of eight rooms, a row of four nodes with applications, and the Star. All is in virtual time.
fn lab(
    folder: &Path,
    shares: bool,
    applications: usize,
    trees: &[String],
) -> impl Fn(&str) -> f64 + use<> {
    let summary = run(folder, &format!(
        "backend: sim\nduration: 2m\nmedium: {{rate: 54Mbit/s, propagation: {{model: disk, range: 150m}}}}\nnodes:
  star: {{at: [150, -100], protocols: {{solar: {{star: true, sharing: {shares}}}}}}}
  room: {{count: 8, mobility: {{model: grid, columns: 4, spacing: 100m}}, protocols: {{solar: {{sources: {{'/lab/{{node}}/temperature': {{every: 500ms}}}}}}}}}}
  desk: {{count: 4, mobility: {{model: grid, columns: 4, spacing: 100m, origin: [0, 200]}}, protocols: {{solar: {{planet: false}}}}}}
workload: {{solar: {{applications: {applications}, start: 3s, from: [desk], trees: [{}]}}}}",
        trees.join(", ")
    ));
    let of = move |name: &str| metric(&summary, &format!("solar.{name}"));
    assert_eq!(["subscriptions", "gaps", "star_events"].map(&of), [applications as f64, 0.0, 0.0]);
    of
}

/// Without any sharing, each application costs what it adds to an idle system when it is alone.
/// `sharing: false` lies between: its operators are private, but one connection still takes each
/// source's events once, and deflates the copies for all applications together.
fn sharing(folder: &Path) -> bool {
    println!(
        "Sharing\n  applications   operators   private       bytes     private       alone   latency  to subscribe"
    );
    let trees = trees();
    let idle = lab(folder, true, 0, &trees)("bytes_sent");
    let costs =
        Vec::from_iter(trees.chunks(1).map(|tree| lab(folder, true, 1, tree)("bytes_sent") - idle));
    let figures = [1, 10, 100, 500].map(|applications| {
        let [shared, private] = [true, false].map(|shares| lab(folder, shares, applications, &trees));
        let alone = idle + costs.iter().cycle().take(applications).sum::<f64>();
        let [operators, bytes] = ["operators", "bytes_sent"].map(|name| [shared(name), private(name)]);
        let [latency, subscribing] = ["latency.p50", "time_to.subscribe.p50"].map(|it| shared(it) * 1e3);
        println!("  {applications:>12}{:>12}{:>10}{:>12}{:>12}{alone:>12}{latency:>7.1} ms{subscribing:>11.1} ms", operators[0], operators[1], bytes[0], bytes[1]);
        [operators[0] / operators[1], bytes[0] / alone, bytes[0] / bytes[1]]
    });
    let [operators, bytes, private] = figures[3];
    println!("  bytes of 500 against private operators on shared connections: {private:.3}");
    row(
        "operators of 500, against private ones",
        &format!("{operators:.3}"),
        "at most 0.1",
        operators <= 0.1,
    ) & row("bytes of 500, against each alone", &format!("{bytes:.3}"), "at most 0.1", bytes <= 0.1)
}

/// A real process. Every event passes the filter and the transform, and a last filter lets one in
/// 10,000 through to a subscriber on another node, whose latency shows whether the Planet keeps up.
fn throughput(folder: &Path) -> bool {
    println!("\nOne Planet, through a filter and a transform");
    let figures = RATES.map(|rate| {
        let summary = run(folder, &format!(
            "duration: {SECONDS}s\nnodes:
  app: {{at: [0, 0], protocols: {{solar: {{star: true, planet: false}}}}}}
  planet: {{at: [9, 0], protocols: {{solar: {{sources: {{/t: {{every: {}ns}}}}}}}}}}
workload: {{solar: {{applications: 1, start: {START}s, from: [app], trees: [{{filter: n % 10000 = 0, from: {{transform: {{n: n, f: value * 1.8 + 32}}, from: {{filter: value >= 0, from: /t}}}}}}]}}}}",
            1e9 / rate
        ));
        let of = |name: &str| metric(&summary, &format!("solar.{name}"));
        let handled = of("delivered") * 1e4 / (SECONDS - START - of("time_to.subscribe.max"));
        let latency = of("latency.p99");
        println!("  offered {rate:.0} a second: {handled:.0} handled, p99 latency {:.1} ms", latency * 1e3);
        handled
    });
    let most = figures.into_iter().fold(0.0, f64::max);
    row("events a second", &format!("{most:.0}"), "at least 500,000", most >= 500e3)
}

fn main() -> ExitCode {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
    if sharing(folder.path()) & throughput(folder.path()) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
