//! The delay error that a program sees, beside wirefilter's.

use std::path::Path;

use serde_json::Value;

use crate::Result;
use crate::bench::{Bench, read, time};
use crate::echo::{DELAY, METRICS, TRIPS};
use crate::figures::{Comparison, Figure, Target, Unit};

pub(crate) const PROGRAMS: &[(&str, &str)] =
    &[("wirefilter", "vde2"), ("dpipe", "vde2"), ("vde_plug", "vde2"), ("ip", "iproute2")];

/// The median and the 99th percentile.
type Errors = [f64; 2];

pub(crate) fn compare(bench: &Bench) -> Result<Comparison> {
    let scenario = bench.file("delay.yaml", include_str!("../scenarios/delay.yaml"))?;
    let userspace = || emud(bench, &scenario, "userspace");
    let netem = || emud(bench, &scenario, "netem");
    let wirefilter = || wirefilter(bench);
    let (ours, theirs, kernel) = if has_netem(bench)? {
        let [ours, theirs, kernel] = bench.by_turns([&userspace, &wirefilter, &netem])?;
        (ours, theirs, Some(figures("emud, netem", &kernel)))
    } else {
        let [ours, theirs] = bench.by_turns([&userspace, &wirefilter])?;
        (ours, theirs, None)
    };
    let ours = figures("emud, userspace", &ours);
    let theirs = figures("wirefilter", &theirs);
    Ok(Comparison {
        name: "delay",
        work: format!("the median one-way error of {TRIPS} round trips over a link of {DELAY:?}"),
        ratios: vec![
            theirs[0].over(&ours[0], Target::AtLeast(3.5)),
            theirs[0].always_over(&ours[0], Target::AtLeast(3.5)),
            theirs[1].over(&ours[1], Target::AtLeast(2.0)),
        ],
        notes: Vec::from_iter(kernel.is_none().then(|| "This kernel has no netem.".into())),
        figures: [ours, theirs].into_iter().chain(kernel).flatten().collect(),
    })
}

fn figures(tool: &str, runs: &[Errors]) -> [Figure; 2] {
    [
        Figure::new(tool, Unit::Seconds, runs.iter().map(|errors| errors[0])),
        Figure::new(&format!("{tool}, p99"), Unit::Seconds, runs.iter().map(|errors| errors[1])),
    ]
}

/// For a scenario that asks nothing of it, `auto` takes netem wherever that works.
fn has_netem(bench: &Bench) -> Result<bool> {
    let scenario = bench.file("auto.yaml", "{duration: 100ms, nodes: {a: {}, b: {}}}\n")?;
    Ok(bench.up(&scenario, &[])?.summary["backend"] == "netem")
}

fn emud(bench: &Bench, scenario: &Path, backend: &str) -> Result<Errors> {
    let settings = [format!("backend={backend}"), format!("medium.delay={}ms", DELAY.as_millis())];
    let run = bench.up(scenario, &settings)?;
    match METRICS.map(|name| run.metric(name)) {
        [Ok(median), Ok(p99)] => Ok([median, p99]),
        _ => Err("the probe did not finish within emud's run; is the machine busy?".into()),
    }
}

fn wirefilter(bench: &Bench) -> Result<Errors> {
    let metrics = bench.fresh("wirefilter");
    let mut command = bench.isolated("wirefilter.sh", include_str!("../rigs/wirefilter.sh"));
    time("wirefilter", command.arg(DELAY.as_millis().to_string()).env("EMUD_METRICS", &metrics))?;
    let value = |line: &str| serde_json::from_str::<Value>(line).ok()?["value"].as_f64();
    let values = Vec::from_iter(read(&metrics)?.lines().filter_map(value));
    Ok(values.try_into().map_err(|_| "the probe has not left two readings")?)
}
