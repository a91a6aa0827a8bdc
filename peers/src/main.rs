//! Does the same work with emud and with Mininet, wirefilter, ns-3 and a bare writer. `scripts/peers` runs it.
//!
//! It drives each tool from outside, as a user would, and links none of emud's crates.

mod bare;
mod bench;
mod delay;
mod echo;
mod figures;
mod machine;
mod movement;
mod relay;
mod setup;
mod simulation;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser, ValueEnum, value_parser};
use serde_json::json;

use crate::bench::Bench;

/// The version of the JSON's format.
const FORMAT: u32 = 1;
const MISSED: u8 = 1;
const NOT_MEASURED: u8 = 3;

/// Every error here is only ever shown to the user.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
enum Command {
    /// Compare emud with other tools; exit with 1 if it misses a target, or 3 if a run fails
    #[command(override_usage = "scripts/peers [COMPARISON]... [OPTIONS]")]
    Compare(Options),
    /// Send UDP datagrams back to where they came from
    Echo,
    /// Time round trips to an echo, and add their error to the file that EMUD_METRICS names
    Probe { host: String },
    /// Write broadcasts into veths as fast as can be, and print how many are read in a second
    Bare { receivers: u32, seconds: u64 },
}

#[derive(Args)]
struct Options {
    /// What to compare [default: all]
    #[arg(value_name = "COMPARISON")]
    subjects: Vec<Subject>,
    /// How often each tool does the work
    #[arg(long, default_value_t = 5, value_parser = value_parser!(u32).range(1..))]
    repeats: u32,
    /// The nodes that `setup` starts and stops; a bridge has 1,023 ports
    #[arg(long, default_value_t = 300, value_parser = value_parser!(u32).range(2..=1023))]
    hosts: u32,
    /// The seconds that `simulation` and `interference` simulate [default: 20 and 180]
    #[arg(long, value_parser = value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// Write the figures there too
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Make this folder, and leave the scenarios, the trace and emud's results in it
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[arg(long, hide = true)]
    emud: PathBuf,
    #[arg(long, hide = true)]
    ns3: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    /// Set-up and teardown, beside Mininet
    Setup,
    /// Delay error, beside wirefilter
    Delay,
    /// Receptions a second, beside a program that only writes them
    Relay,
    /// Speed in virtual time, beside ns-3
    Simulation,
    /// The same, with signals that fade and interfere
    Interference,
}

/// Returns whether every target was met.
fn compare(options: &Options) -> Result<bool> {
    let is_chosen =
        |subject: &&Subject| options.subjects.is_empty() || options.subjects.contains(subject);
    let subjects = Vec::from_iter(Subject::value_variants().iter().filter(is_chosen));
    let bench = Bench::new(&options.emud, options.keep.as_deref(), options.repeats)?;
    for subject in &subjects {
        match subject {
            Subject::Setup => bench.require(setup::PROGRAMS)?,
            Subject::Delay => bench.require(delay::PROGRAMS)?,
            Subject::Relay => bench.require(relay::PROGRAMS)?,
            Subject::Simulation | Subject::Interference => {}
        }
    }
    let machine = machine::describe(&bench)?;
    println!("{machine}");

    let mut comparisons = Vec::new();
    for subject in subjects {
        let comparison = match subject {
            Subject::Setup => setup::compare(&bench, options.hosts),
            Subject::Delay => delay::compare(&bench),
            Subject::Relay => relay::compare(&bench),
            Subject::Simulation => {
                simulation::compare(&bench, &options.ns3, options.seconds.unwrap_or(20), false)
            }
            Subject::Interference => {
                simulation::compare(&bench, &options.ns3, options.seconds.unwrap_or(180), true)
            }
        }?;
        println!("\n{comparison}");
        comparisons.push(comparison);
    }
    let is_met = comparisons.iter().flat_map(|it| &it.ratios).all(|ratio| ratio.met);
    if let Some(path) = &options.json {
        let all = json!({
            "format": FORMAT, "machine": machine, "met": is_met, "comparisons": comparisons,
        });
        bench::write(path, &format!("{all:#}\n"))?;
    }
    Ok(is_met)
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Compare(options) => compare(&options),
        Command::Echo => echo::serve().map(|()| true),
        Command::Probe { host } => echo::probe(&host).map(|()| true),
        Command::Bare { receivers, seconds } => {
            bare::run(receivers, Duration::from_secs(seconds)).map(|()| true)
        }
    };
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(MISSED),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(NOT_MEASURED)
        }
    }
}
