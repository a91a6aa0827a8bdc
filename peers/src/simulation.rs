//! Speed in virtual time, beside ns-3.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use crate::Result;
use crate::bench::{Bench, read, time};
use crate::figures::{Comparison, Figure, Target, Unit};
use crate::movement::Movement;

const SPEED: Target = Target::AtLeast(100.0);
const DELIVERIES: Target = Target::Within(0.05);
/// How far apart the two tools may have a node at the end, in metres.
const DRIFT: f64 = 0.01;

/// What `broadcast.cc` has with `--signal`, beside ns-3's own noise and threshold.
const SIGNAL: [&str; 2] = [
    "medium.propagation={model: nakagami, power: 16dBm, noise: -93.55dBm}",
    "medium.channel.sensitivity=-82dBm",
];

type Position = [f64; 2];

/// The movement that both tools read.
struct City {
    trace: PathBuf,
    seconds: u32,
    /// Where emud has each node at the end.
    ends: Vec<Position>,
}

struct Sample {
    took: Duration,
    received: f64,
}

/// What `broadcast.cc` prints.
#[derive(Deserialize)]
struct Printed {
    sent: f64,
    received: f64,
    positions: Vec<Position>,
}

/// If it `has_signal`, frames fade and interfere. Otherwise they reach a disk.
pub(crate) fn compare(
    bench: &Bench,
    program: &Path,
    seconds: u32,
    has_signal: bool,
) -> Result<Comparison> {
    let city = City::export(bench, seconds)?;
    let scenario = bench.file("simulation.yaml", include_str!("../scenarios/simulation.yaml"))?;
    let [ours, theirs] = bench
        .by_turns([&|| emud(bench, &scenario, &city, has_signal), &|| {
            ns3(program, &city, has_signal)
        }])?;
    let figures = |tool: &str, samples: &[Sample]| {
        let times = samples.iter().map(|sample| sample.took.as_secs_f64());
        let counts = samples.iter().map(|sample| sample.received);
        let deliveries = Figure::new(&format!("{tool}'s deliveries"), Unit::Count, counts);
        (Figure::new(tool, Unit::Seconds, times), deliveries)
    };
    let (our_time, our_count) = figures("emud", &ours);
    let (their_time, their_count) = figures("ns-3", &theirs);
    Ok(Comparison {
        name: if has_signal { "interference" } else { "simulation" },
        work: format!("the time to simulate {seconds} s of {} nodes' broadcasts", city.ends.len()),
        ratios: vec![their_time.over(&our_time, SPEED), our_count.over(&their_count, DELIVERIES)],
        figures: vec![our_time, their_time, our_count, their_count],
        notes: Vec::new(),
    })
}

impl City {
    fn export(bench: &Bench, seconds: u32) -> Result<Self> {
        let scenario = bench.file("city.yaml", include_str!("../scenarios/city.yaml"))?;
        let run = bench.up(&scenario, &[format!("duration={seconds}s")])?;
        let movement = Movement::from_evidence(&read(&run.folder.join("evidence.json"))?)?;
        let table = bench.file("city.csv", &movement.table)?;
        let trace = table.with_extension("ns_movements");
        let mut convert = bench.emud();
        convert
            .args(["trace", "convert", "--force", "--presence", "always"])
            .args([&table, &trace]);
        time("emud", &mut convert)?;

        let mut at = bench.emud();
        at.args(["trace", "at", "--json", "--time", &seconds.to_string()]).arg(&trace);
        let ends: BTreeMap<u32, Position> = serde_json::from_str(&time("emud", &mut at)?.stdout)?;
        if ends.len() != movement.nodes {
            return Err(format!("the trace has {} of {} nodes", ends.len(), movement.nodes).into());
        }
        Ok(Self { trace, seconds, ends: ends.into_values().collect() })
    }

    fn check_sent(&self, tool: &str, sent: f64) -> Result<()> {
        let due = self.ends.len() as f64 * f64::from(self.seconds);
        if sent != due {
            return Err(format!("{tool} sent {sent} broadcasts, and not {due}").into());
        }
        Ok(())
    }

    fn check_ends(&self, theirs: &[Position]) -> Result<()> {
        for (node, ours) in self.ends.iter().enumerate() {
            let theirs = theirs.get(node).ok_or_else(|| format!("ns-3 has no node {node}"))?;
            if (ours[0] - theirs[0]).hypot(ours[1] - theirs[1]) > DRIFT {
                let places = format!("{ours:?} in emud, but at {theirs:?} in ns-3");
                return Err(format!("node {node} ends at {places}").into());
            }
        }
        Ok(())
    }
}

fn emud(bench: &Bench, scenario: &Path, city: &City, has_signal: bool) -> Result<Sample> {
    let mut settings = vec![format!("duration={}s", city.seconds)];
    if has_signal {
        settings.extend(SIGNAL.map(String::from));
    }
    let run = bench.up(scenario, &settings)?;
    city.check_sent("emud", run.metric("traffic.broadcasts_sent")?)?;
    Ok(Sample { took: run.took, received: run.metric("traffic.broadcasts_received")? })
}

fn ns3(program: &Path, city: &City, has_signal: bool) -> Result<Sample> {
    let mut command = Command::new(program);
    command.arg(format!("--signal={has_signal}"));
    command.arg(format!("--trace={}", city.trace.display()));
    command.args([format!("--nodes={}", city.ends.len()), format!("--seconds={}", city.seconds)]);
    let run = time("ns-3", &mut command)?;
    let Printed { sent, received, positions } = serde_json::from_str(&run.stdout)?;
    city.check_sent("ns-3", sent)?;
    city.check_ends(&positions)?;
    Ok(Sample { took: run.took, received })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_that_did_other_work_is_not_compared() {
        let city = City { trace: PathBuf::new(), seconds: 20, ends: vec![[0.0, 0.0], [3.0, 4.0]] };
        assert!(city.check_sent("", 40.0).is_ok());
        assert!(city.check_sent("", 38.0).is_err());
        assert!(city.check_ends(&[[0.0, 0.0], [3.0, 4.001]]).is_ok());
        assert!(city.check_ends(&[[0.0, 0.0], [3.0, 4.1]]).is_err());
        assert!(city.check_ends(&[[0.0, 0.0]]).is_err());
    }
}
