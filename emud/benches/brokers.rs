//! Holds the query brokers to the project's targets.
//!
//! `cargo bench --bench brokers -- [road] [warehouse] [intake]` takes ten minutes, and exits with 1
//! if one is missed.

mod verdicts;

use std::fmt::Write;
use std::process::{Command, ExitCode};
use std::time::Instant;

use emud_scenario::BuiltIns;
use emud_sim::Harness;
use emud_world::Seed;
use rand::RngExt;

use self::verdicts::{EMUD, metric, row};

/// The relay's settings were chosen on seeds 101 to 103.
const SEEDS: std::ops::RangeInclusive<u32> = 1..=5;

/// Runs a scenario in virtual time, and returns the mean of any metric over `seeds`.
fn means(scenario: &str, seeds: &[u32], settings: &[&str]) -> impl Fn(&str) -> f64 + use<> {
    let run = |seed: &u32| {
        let title = format!("{scenario} {}", settings.join(" "));
        let mut command = Command::new(EMUD);
        command.args(["up", scenario, "--backend", "sim", "--seed", &seed.to_string()]);
        verdicts::summary(
            &title,
            &mut command,
            &[settings, &["capture=none", "expect=[]"]].concat(),
        )
    };
    let summaries: Vec<_> = seeds.iter().map(run).collect();
    move |name| summaries.iter().map(|it| metric(it, name)).sum::<f64>() / summaries.len() as f64
}

/// Sets the brokers beside both baselines, and holds their bytes to a fifth of `rival`'s.
fn contest(
    scenario: &str,
    seeds: &[u32],
    duration: &str,
    rival: usize,
    names: &[&str],
) -> (bool, impl Fn(&str) -> f64 + use<>) {
    let [own, flood, sink] = ["none", "flood", "sink"].map(|baseline| {
        means(
            scenario,
            seeds,
            &[&format!("duration={duration}"), &format!("workload.broker.baseline={baseline}")],
        )
    });
    println!("\n  {scenario:<34}{:>16}{:>16}{:>16}", "brokers", "flood", "sink");
    let usual = [
        "broker.bytes_sent",
        "medium.bytes_sent",
        "broker.energy.total",
        "broker.recall",
        "broker.precision",
    ];
    for name in usual.iter().chain(names) {
        println!("  {name:<34}{:>16.3}{:>16.3}{:>16.3}", own(name), flood(name), sink(name));
    }
    let share = own("broker.bytes_sent") / [flood, sink][rival]("broker.bytes_sent");
    let what = format!("bytes against the {}", ["flood", "sink"][rival]);
    (row(&what, &format!("{share:.3}"), "at most 0.2", share <= 0.2), own)
}

fn road() -> bool {
    let names = ["relevant", "arrived_in_time", "shown_in_time", "lead_time.p50"]
        .map(|it| format!("broker.warnings.{it}"));
    let names: Vec<&str> =
        names.iter().map(String::as_str).chain(["broker.relevance.saved"]).collect();
    let (met, own) = contest("vespa", &Vec::from_iter(SEEDS), "10m", 0, &names);
    let in_time = own("broker.warnings.arrived_in_time");
    met & row(
        "warnings that arrive in time",
        &format!("{in_time:.3}"),
        "at least 0.95",
        in_time >= 0.95,
    )
}

/// Only the boxes depend on the seed.
fn warehouse() -> bool {
    contest("warehouse", &[1], "8h", 1, &["broker.latency.p50", "broker.latency.p99"]).0
}

const STANDING: [&str; 10] = [
    "SELECT count(*) FROM s WINDOW 2s",
    "SELECT lift, count(*) FROM s WHERE x < 40 GROUP BY lift WINDOW 2s",
    "SELECT lift, avg(load), max(load) FROM s GROUP BY lift WINDOW 3s",
    "SELECT x, y, time FROM s WHERE lift = 'lift-7' ORDER BY time DESC LIMIT 1 WINDOW 2s",
    "SELECT lift, load FROM s WHERE load > 999.9 WINDOW 1s",
    "SELECT sum(load) FROM s WHERE x BETWEEN 10 AND 20 AND y > 50 WINDOW 2s",
    "SELECT count(*) FROM s WHERE distance(s, here) < 30 WINDOW 1s",
    "SELECT x / 10, min(load) FROM s WHERE y < 50 GROUP BY 1 WINDOW 1s",
    "SELECT count(DISTINCT lift) FROM s WHERE load > 900 WINDOW 2s",
    "SELECT a.lift, b.lift FROM s a, s b WHERE a.x = b.x AND a.load > 999.8 AND b.load < 0.2 WINDOW 1s",
];

/// Ten seconds of a stream at 500,000 tuples a second, on one core and as fast as it will go.
fn intake() -> bool {
    const TUPLES: u32 = 5_000_000;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a scratch folder");
    let mut stream = String::from("time,lift,x,y,load\n");
    let mut random = Seed(1).stream();
    for number in 0..TUPLES {
        let [lift, x, y, load] = [20, 100, 100, 100_000].map(|bound| random.random_range(0..bound));
        let time = f64::from(number) / 500_000.0;
        let load = f64::from(load) / 100.0;
        _ = writeln!(stream, "{time:.6},lift-{lift},{x},{y},{load:.2}");
    }
    let queries: String =
        (0..).zip(STANDING).map(|(n, text)| format!("q{n}: \"{text} EVERY 1s\", ")).collect();
    let text = format!(
        "duration: 10.5s\nnodes: {{a: {{at: [0, 0], protocols: {{broker: {{streams: {{s: s.csv}}, memory: 512MiB, queries: {{{queries}}}}}}}}}}}"
    );
    let path = folder.path().join("intake.yaml");
    std::fs::write(folder.path().join("s.csv"), stream)
        .and(std::fs::write(&path, text))
        .expect("room");
    let scenario =
        emud_scenario::load(&path.to_string_lossy(), &[], BuiltIns::default()).expect("it loads");

    let mut harness = Harness::new(&scenario, emud_node::REGISTRY).expect("it is prepared");
    let began = Instant::now();
    harness.run();
    let rate = harness.total("broker", "tuples.produced") as f64 / began.elapsed().as_secs_f64();
    let score = harness.score("broker").expect("its own key");
    let value = |name: &str| score.value(&format!("broker.{name}")).unwrap_or(f64::NAN);
    println!(
        "\nOne broker with ten standing queries, and {} tuples summarised",
        value("tuples.summarised")
    );
    let complete = value("answers.complete");
    let recall = value("recall");
    row("complete answers", &complete.to_string(), "100", complete == 100.0)
        & row("recall", &recall.to_string(), "1", recall == 1.0)
        & row("tuples a second", &format!("{rate:.0}"), "at least 500,000", rate >= 500_000.0)
}

fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let parts = [("road", road as fn() -> bool), ("warehouse", warehouse), ("intake", intake)];
    let wanted =
        parts.iter().filter(|(name, _)| words.is_empty() || words.iter().any(|word| word == name));
    if wanted.fold(true, |met, (_, part)| part() & met) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
