//! Set-up and teardown, beside Mininet.

use std::path::Path;
use std::time::Duration;

use crate::Result;
use crate::bench::{Bench, tail, time};
use crate::figures::{Comparison, Figure, Target, Unit};

pub(crate) const PROGRAMS: &[(&str, &str)] =
    &[("mn", "mininet"), ("brctl", "bridge-utils"), ("ifconfig", "net-tools"), ("ip", "iproute2")];
const TARGET: Target = Target::AtLeast(12.0);
/// Long enough for every node to announce itself.
const DURATION: Duration = Duration::from_secs(2);

pub(crate) fn compare(bench: &Bench, hosts: u32) -> Result<Comparison> {
    let scenario = bench.file("setup.yaml", include_str!("../scenarios/setup.yaml"))?;
    let [ours, theirs] =
        bench.by_turns([&|| emud(bench, &scenario, hosts), &|| mininet(bench, hosts)])?;
    let figure = |name, times: &[Duration]| {
        Figure::new(name, Unit::Seconds, times.iter().map(Duration::as_secs_f64))
    };
    let (ours, theirs) = (figure("emud", &ours), figure("Mininet", &theirs));
    Ok(Comparison {
        name: "setup",
        work: format!("the time to start and stop {hosts} nodes"),
        ratios: vec![theirs.over(&ours, TARGET)],
        figures: vec![ours, theirs],
        notes: Vec::new(),
    })
}

fn emud(bench: &Bench, scenario: &Path, hosts: u32) -> Result<Duration> {
    let settings =
        [format!("nodes.host.count={hosts}"), format!("duration={}s", DURATION.as_secs())];
    let run = bench.up(scenario, &settings)?;
    let hellos = run.metric("net.frames_sent")?;
    if run.summary["nodes"] != hosts || hellos < hosts.into() {
        let nodes = &run.summary["nodes"];
        return Err(format!("emud ran {nodes} of {hosts} nodes, with {hellos} hellos").into());
    }
    Ok(run.took.checked_sub(DURATION).ok_or("emud ended before its scenario did")?)
}

fn mininet(bench: &Bench, hosts: u32) -> Result<Duration> {
    let mut command = bench.isolated("mininet.sh", include_str!("../rigs/mininet.sh"));
    let run = time("Mininet", command.arg(hosts.to_string()))?;
    // It exits with 0 even after an exception.
    let signs = [format!("Stopping {hosts} links"), format!("Stopping {hosts} hosts")];
    if !(signs.iter().all(|sign| run.stderr.contains(sign)) && run.stderr.contains("completed in"))
    {
        return Err(format!("Mininet did not finish\n{}", tail(&run.stderr)).into());
    }
    Ok(run.took)
}
