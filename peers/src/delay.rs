//! The delay error that a program sees, beside wirefilter's.

use std::path::Path;

use serde_json::Value;

use crate::Result;
use crate::bench::{Bench, read, time};
use crate::echo::{DELAY, METRIC, TRIPS};
use crate::figures::{Comparison, Figure, Target, Unit};

pub(crate) const PROGRAMS: &[(&str, &str)] =
    &[("wirefilter", "vde2"), ("dpipe", "vde2"), ("vde_plug", "vde2"), ("ip", "iproute2")];
const TARGET: Target = Target::AtLeast(3.0);

pub(crate) fn compare(bench: &Bench) -> Result<Comparison> {
    let scenario = bench.file("delay.yaml", include_str!("../scenarios/delay.yaml"))?;
    let userspace = || emud(bench, &scenario, "userspace");
    let netem = || emud(bench, &scenario, "netem");
    let wirefilter = || wirefilter(bench);
    let (ours, theirs, kernel) = if has_netem(bench)? {
        let [ours, theirs, kernel] = bench.by_turns([&userspace, &wirefilter, &netem])?;
        (ours, theirs, Some(Figure::new("emud, netem", Unit::Seconds, kernel)))
    } else {
        let [ours, theirs] = bench.by_turns([&userspace, &wirefilter])?;
        (ours, theirs, None)
    };
    let ours = Figure::new("emud, userspace", Unit::Seconds, ours);
    let theirs = Figure::new("wirefilter", Unit::Seconds, theirs);
    Ok(Comparison {
        name: "delay",
        work: format!("the median one-way error of {TRIPS} round trips over a link of {DELAY:?}"),
        ratios: vec![theirs.over(&ours, TARGET)],
        notes: Vec::from_iter(kernel.is_none().then(|| "This kernel has no netem.".into())),
        figures: [ours, theirs].into_iter().chain(kernel).collect(),
    })
}

/// For a scenario that asks nothing of it, `auto` takes netem wherever that works.
fn has_netem(bench: &Bench) -> Result<bool> {
    let scenario = bench.file("auto.yaml", "{duration: 100ms, nodes: {a: {}, b: {}}}\n")?;
    Ok(bench.up(&scenario, &[])?.summary["backend"] == "netem")
}

fn emud(bench: &Bench, scenario: &Path, backend: &str) -> Result<f64> {
    let settings = [format!("backend={backend}"), format!("medium.delay={}ms", DELAY.as_millis())];
    let error = bench.up(scenario, &settings)?.metric(METRIC);
    Ok(error.map_err(|_| "the probe did not finish within emud's run; is the machine busy?")?)
}

fn wirefilter(bench: &Bench) -> Result<f64> {
    let metrics = bench.fresh("wirefilter");
    let mut command = bench.isolated("wirefilter.sh", include_str!("../rigs/wirefilter.sh"));
    time("wirefilter", command.arg(DELAY.as_millis().to_string()).env("EMUD_METRICS", &metrics))?;
    let reading: Value = serde_json::from_str(&read(&metrics)?)?;
    Ok(reading["value"].as_f64().ok_or("the probe's reading has no value")?)
}
