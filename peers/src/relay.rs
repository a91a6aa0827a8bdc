//! How many receptions the relay carries, beside a program that only makes the same writes.

use std::path::Path;

use crate::Result;
use crate::bench::{Bench, Run, time};
use crate::figures::{Comparison, Figure, Target, Unit, median};

pub(crate) const PROGRAMS: &[(&str, &str)] = &[("ip", "iproute2")];
const NODES: u32 = 21;
const SECONDS: u32 = 8;
/// The relay's limit is what it carries of a load that is so much above the bare writer's.
const OVERLOAD: f64 = 1.5;
/// This share of its limit has to have the verdict `good`.
const SAFE_LOAD: f64 = 2.0 / 3.0;

pub(crate) fn compare(bench: &Bench) -> Result<Comparison> {
    let scenario = bench.file("relay.yaml", include_str!("../scenarios/relay.yaml"))?;
    let load = OVERLOAD * bare(bench)?;
    let limit = |threads| read_rate(&emud(bench, &scenario, load, threads)?);
    let [bare, one, all] = bench.by_turns([&|| bare(bench), &|| limit("1"), &|| limit("")])?;

    let safe_load = SAFE_LOAD * median(&all);
    let [runs] = bench.by_turns([&|| emud(bench, &scenario, safe_load, "")])?;
    let is_good = |run: &&Run| run.summary["fidelity"]["verdict"] == "good";
    let good = runs.iter().filter(is_good).count() as f64;
    let good = Figure::new("`good` runs at two thirds", Unit::Count, [good]);
    let made = Figure::new("runs", Unit::Count, [runs.len() as f64]);
    let errors = runs.iter().map(|run| run.metric("fidelity.delay_error.p99"));
    let errors = errors.collect::<Result<Vec<_>>>()?;

    let bare = Figure::new("bare writer", Unit::Count, bare);
    let one = Figure::new("emud, one thread", Unit::Count, one);
    let all = Figure::new("emud", Unit::Count, all);
    Ok(Comparison {
        name: "relay",
        work: format!("the most datagrams a second that reach {} sockets and are read", NODES - 1),
        ratios: vec![
            one.over(&bare, Target::AtLeast(0.85)),
            all.over(&bare, Target::AtLeast(0.85)),
            good.over(&made, Target::AtLeast(1.0)),
        ],
        notes: Vec::new(),
        figures: vec![
            bare,
            one,
            all,
            Figure::new("p99 delay error at two thirds", Unit::Seconds, errors),
        ],
    })
}

fn bare(bench: &Bench) -> Result<f64> {
    let mut command = bench.isolated("bare.sh", include_str!("../rigs/bare.sh"));
    command.args([NODES - 1, SECONDS].map(|number| number.to_string()));
    Ok(time("the bare writer", &mut command)?.stdout.trim().parse()?)
}

/// `load` is in receptions a second. With no number of `threads`, the relay has its default.
fn emud(bench: &Bench, scenario: &Path, load: f64, threads: &str) -> Result<Run> {
    let rate = load / f64::from(NODES * (NODES - 1));
    let settings = [format!("duration={SECONDS}s"), format!("traffic.0.rate={rate:.0}/s")];
    let mut command = bench.emud();
    command.env("EMUD_RELAY_THREADS", threads);
    bench.up_by(command, scenario, &settings)
}

/// Only what is read before the run ends counts.
fn read_rate(run: &Run) -> Result<f64> {
    Ok(run.metric("traffic.broadcasts_received")? / f64::from(SECONDS))
}
