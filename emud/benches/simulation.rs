//! Holds the virtual-time backend and the CQP experiment to the project's targets.
//!
//! `cargo bench --bench simulation -- [crowds] [speed] [twin] [paper] [tuned]` takes 75 minutes for all. It
//! exits with 1 if a target is missed. The sweeps' folders stay in `target/tmp`.

mod verdicts;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use self::verdicts::{EMUD, metric, row};

/// A larger island has less shore for its size, so ten times the corners take a little more room.
const TENFOLD: [&str; 5] = [
    "map.scale=11.1",
    "nodes.beacon.count=7930",
    "nodes.taxi.count=500",
    "nodes.tourist.count=500",
    "workload.cqp.instances=40960",
];
/// Accuracy and willingness, the end of the metric's name, and the publication's figure. The first
/// seven were used for calibration.
const PUBLISHED: [(&str, &str, f64); 13] = [
    ("0 0", "", 0.193),
    ("0 0", ".classes_1", 0.260),
    ("0 0", ".classes_2", 0.177),
    ("0 0", ".classes_3", 0.0),
    ("1 0", "", 0.387),
    ("1 0.75", "", 0.439),
    ("1 0.75", ".classes_2", 0.506),
    ("0.8 0", "", 0.37),
    ("0.8 0", ".classes_2", 0.425),
    ("0.8 0", ".classes_3", 0.103),
    ("0.8 1", "", 0.433),
    ("0.8 1", ".classes_2", 0.506),
    ("0.8 1", ".classes_3", 0.15),
];

/// A sweep's means, by the values at a point and by metric.
struct Means(BTreeMap<(String, String), f64>);

impl Means {
    /// Runs a built-in sweep afresh. The first row says whether every run counts.
    fn of(sweep: &str) -> (bool, Self) {
        println!("\n{sweep}");
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(sweep);
        _ = std::fs::remove_dir_all(&folder);
        let mut command = Command::new(EMUD);
        let status = command.args(["sweep", sweep, "--strict", "--out"]).arg(&folder).status();
        let status = status.expect("emud starts");
        let mut table = csv::Reader::from_path(folder.join("means.csv")).expect("a table of means");
        let head = table.headers().expect("a header");
        let [name, mean] = ["metric", "mean"].map(|own| head.iter().position(|name| name == own));
        let (name, mean) = name.zip(mean).expect("the documented columns");
        let means = table.records().flatten().filter_map(|cells| {
            let point = Vec::from_iter(cells.iter().take(name)).join(" ");
            Some(((point, cells[name].to_owned()), cells[mean].parse().ok()?))
        });
        (row("every run counts", &status.to_string(), "0", status.success()), Self(means.collect()))
    }

    fn at(&self, point: &str, metric: &str) -> f64 {
        self.0.get(&(point.into(), metric.into())).copied().unwrap_or(f64::NAN)
    }
}

fn at_most(what: &str, measured: f64, most: f64) -> bool {
    row(what, &format!("{measured:.3}"), &format!("at most {most}"), measured <= most)
}

/// Ten seconds of nodes that all hear each other, and have no queries.
fn crowds() -> bool {
    const SIZES: [u32; 4] = [125, 250, 500, 1000];
    const TRIES: usize = 3;
    let file = tempfile::NamedTempFile::new().expect("a scratch file");
    let mut met = true;
    for protocol in ["cqp", "broker", "sib", "agents", "solar"] {
        println!("\nCliques of {protocol}, the best of {TRIES} runs");
        let nodes = format!("{{n: {{protocols: {{{protocol}: {{}}}}}}}}");
        let scenario = format!("{{duration: 10s, backend: sim, capture: none, nodes: {nodes}}}");
        std::fs::write(&file, scenario).expect("it can be written");
        let mut best = [f64::INFINITY; SIZES.len()];
        let mut receptions = [0.0; SIZES.len()];
        for place in (0..SIZES.len()).cycle().take(TRIES * SIZES.len()) {
            let count = format!("nodes.n.count={}", SIZES[place]);
            let began = Instant::now();
            let summary =
                verdicts::summary("", Command::new(EMUD).arg("up").arg(file.path()), &[&count]);
            best[place] = best[place].min(began.elapsed().as_secs_f64());
            receptions[place] = metric(&summary, "medium.frames_delivered");
            met &= summary["status"] == "passed";
        }
        println!("  seconds for {SIZES:?} nodes: {best:.2?}, with {receptions:.0?} receptions");
        for place in 1..SIZES.len() {
            let what = format!("{} nodes, times as long as {}", SIZES[place], SIZES[place - 1]);
            met &= at_most(&what, best[place] / best[place - 1], 5.0);
        }
    }
    met
}

fn speed() -> bool {
    let run = |title, settings| {
        let began = Instant::now();
        let mut command = Command::new("taskset");
        command.args(["--cpu-list", "0", EMUD, "up", "manhattan-4h"]);
        let summary = verdicts::summary(title, &mut command, settings);
        let passed =
            row("status", &summary["status"].to_string(), "passed", summary["status"] == "passed");
        (
            passed,
            began.elapsed().as_secs_f64(),
            metric(&summary, "run.peak_memory") / 1024_f64.powi(3),
        )
    };
    let (mut met, time, memory) = run("Four hours on one core", &[]);
    met &= at_most("seconds", time, 40.0);
    met &= at_most("GiB", memory, 1.0);
    let (passed, longer, more) = run("Ten times the nodes on ten times the area", &TENFOLD);
    met &= passed;
    met &= at_most("times as long", longer / time, 12.0);
    met &= at_most("times the memory", more / memory, 12.0);
    met
}

fn twin() -> bool {
    let (mut met, means) = Means::of("manhattan-twin");
    let both = |metric| ["sim", "userspace"].map(|backend| means.at(backend, metric));
    let [simulated, real] = both("cqp.success_rate");
    met &= at_most("cqp.success_rate differs by", (simulated - real).abs(), 0.03);
    for metric in ["medium.frames_sent", "medium.bytes_sent", "cqp.frames_sent", "cqp.bytes_sent"] {
        let [simulated, real] = both(metric);
        met &= at_most(
            &format!("{metric} differs by (%)"),
            (simulated / real - 1.0).abs() * 100.0,
            5.0,
        );
    }
    met
}

fn paper() -> bool {
    let began = Instant::now();
    let (mut met, means) = Means::of("cqp-paper");
    met &= at_most("minutes", began.elapsed().as_secs_f64() / 60.0, 20.0);
    for (point, classes, published) in PUBLISHED {
        let ours = means.at(point, &format!("cqp.success_rate{classes}"));
        let what = format!("success{classes} at {point}");
        let target = format!("{published} ± 0.03");
        let error = (ours - published).abs();
        met &= row(&what, &format!("{ours:.3}"), &target, error <= 0.03);
    }
    met
}

fn tuned() -> bool {
    let (met, means) = Means::of("cqp-tuned");
    let both = |metric| ["published", "tuned"].map(|policy| means.at(policy, metric));
    let ([before, after], [many, few]) = (both("cqp.success_rate"), both("cqp.bytes_sent"));
    let closed = (after - before) / (means.at("published", "cqp.ceiling") - before);
    met & row(
        "share of the gap closed",
        &format!("{closed:.2}"),
        "at least 2/3",
        closed >= 2.0 / 3.0,
    ) & at_most("share of CQP's bytes", few / many, 0.5)
}

fn main() -> ExitCode {
    let checks = [
        ("crowds", crowds as fn() -> bool),
        ("speed", speed),
        ("twin", twin),
        ("paper", paper),
        ("tuned", tuned),
    ];
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    let mut met = true;
    for name in chosen.iter().filter(|name| checks.iter().all(|(known, _)| known != name)) {
        met = row(name, "unknown", "a check's name", false);
    }
    for (name, check) in checks {
        if chosen.is_empty() || chosen.iter().any(|own| own == name) {
            met &= check();
        }
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
