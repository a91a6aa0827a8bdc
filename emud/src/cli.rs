//! The command line.

pub(crate) mod bench;
pub(crate) mod image;
pub(crate) mod kernel;
pub(crate) mod live;
pub(crate) mod manual;
pub(crate) mod trace;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{ArgAction, Args, Parser, Subcommand};
use emud_scenario::Override;
use emud_world::Period;

use emud_runner::start::StartAt;

/// A hardware-in-the-loop emulator and benchmark suite for mobile ad-hoc networks.
#[derive(Parser)]
#[command(
    name = "emud",
    version,
    after_help = "Start with `emud up hello`.\n\n\
    Exit status: 0 success, 1 an expectation or a node failed or a regression was found, 2 bad \
    input, 3 the host cannot do it or the run broke, 4 degraded or inconclusive under --strict, or a \
    point or a case has only degraded runs, 130 interrupted."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) logging: Logging,
}

#[derive(Args)]
pub(crate) struct Logging {
    /// Log what emud does to standard error; twice for more. RUST_LOG does so by module
    #[arg(long, short, global = true, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario and write its results
    Up(Up),
    #[command(flatten)]
    Live(live::Command),
    /// Run a scenario over a grid of settings and seeds, and plot the results
    Sweep(Sweep),
    /// Run a benchmark suite, and compare it with its baseline or with another build
    Bench(bench::Bench),
    /// Compare two results, and exit with 1 on a regression
    Compare(bench::Compare),
    /// Check a scenario, a sweep or a suite and everything it names, without running it
    Check(Choice),
    /// List the built-in scenarios, sweeps and suites, or copy one with its data into this folder
    New {
        /// The scenario to copy
        name: Option<String>,
    },
    /// Find out what this host can do, and how to fix what it cannot
    Doctor,
    /// List, refresh and remove the container images that have been unpacked
    #[command(subcommand)]
    Image(image::Command),
    /// Build or find the kernel that the virtual backend needs
    #[command(subcommand)]
    Kernel(kernel::Command),
    /// Look at this host's Wi-Fi cards
    #[command(subcommand)]
    Radio(Radio),
    /// Read a trace of positions or links in any known format
    #[command(subcommand)]
    Trace(Box<trace::Command>),
    /// Make a summary and a page from results folders, or from other captures and histogram logs
    Report(Report),
    /// Print the JSON Schema of scenarios, for editors
    Schema,
    /// Print the last lines of a node's log in a results folder, with secrets masked, as JSON
    #[command(hide = true)]
    LogTail { folder: PathBuf, node: String },
    #[command(flatten)]
    Manual(manual::Command),
}

#[derive(Subcommand)]
pub(crate) enum Radio {
    /// List the cards, and say whether each can do ad-hoc mode
    List {
        /// Print JSON in place of the table
        #[arg(long)]
        json: bool,
    },
}

/// Runs one node of a scenario on a real card, for a field test without a controller.
#[derive(Parser)]
#[command(
    name = "emud-node",
    version,
    after_help = "Give every machine the same scenario and the same --start-at. Afterwards, \
    `emud report` merges their folders."
)]
pub(crate) struct FieldNode {
    /// The node to run
    #[arg(long, value_name = "NAME")]
    pub(crate) node: String,
    /// Its card, which leaves this host for the run: an interface, a phy, an address or `auto`
    #[arg(long, value_name = "IF")]
    pub(crate) interface: String,
    #[command(flatten)]
    pub(crate) up: Up,
    #[command(flatten)]
    pub(crate) logging: Logging,
}

/// A scenario, and changes to it.
#[derive(Args)]
pub(crate) struct Choice {
    /// A path, a file in topologies/, a built-in name, or - for standard input
    pub(crate) scenario: String,
    /// The number that decides everything random
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    #[command(flatten)]
    changes: Changes,
}

#[derive(Args)]
pub(crate) struct Changes {
    /// What carries the frames: auto, netem, userspace, sim or virtual
    #[arg(long)]
    backend: Option<String>,
    /// How long to run, such as 30s, or forever
    #[arg(long, value_name = "TIME")]
    duration: Option<String>,
    /// Change a setting, such as medium.loss=5%; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
}

impl Choice {
    pub(crate) fn overrides(&self) -> Vec<Override> {
        self.changes.overrides().into_iter().chain(flag("seed", &self.seed)).collect()
    }
}

impl Changes {
    pub(crate) fn overrides(&self) -> Vec<Override> {
        let flags = [flag("backend", &self.backend), flag("duration", &self.duration)];
        self.set.iter().cloned().chain(flags.into_iter().flatten()).collect()
    }
}

/// A flag that stands for the scenario key of the same name.
fn flag(key: &str, value: &Option<String>) -> Option<Override> {
    Some(Override::new(&format!("--{key}"), key, value.as_ref()?))
}

#[derive(Args)]
pub(crate) struct Up {
    #[command(flatten)]
    pub(crate) choice: Choice,
    #[command(flatten)]
    pub(crate) options: RunOptions,
}

/// How a run is done, whatever its scenario.
#[derive(Args, Default)]
pub(crate) struct RunOptions {
    /// The results folder [default: results/SCENARIO/TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Wait with time 0 until then: 14:30, 2031-05-17T14:30:00Z, @SECONDS since 1970, or +30s
    #[arg(long, value_name = "TIME")]
    pub(crate) start_at: Option<StartAt>,
    /// Take a card even if it carries this host's default route
    #[arg(long)]
    pub(crate) force: bool,
    /// What live commands call the run [default: the scenario's name]
    #[arg(long, value_name = "RUN", value_parser = emud_control::address::check_name)]
    pub(crate) name: Option<String>,
    /// Return once the run is up, and leave it going
    #[arg(long, short)]
    pub(crate) detach: bool,
    /// Serve a live page on 127.0.0.1, at any free port unless one is given
    #[arg(long, value_name = "PORT", num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    pub(crate) web: Option<u16>,
    #[command(flatten)]
    pub(crate) owner: Owner,
    #[command(flatten)]
    pub(crate) verdict: Verdict,
}

#[derive(Args, Default)]
pub(crate) struct Owner {
    /// Stop, as on Ctrl-C, when the process with this id exits
    #[arg(long = "owner", value_name = "PID", value_parser = clap::value_parser!(i32).range(1..))]
    pub(crate) pid: Option<i32>,
}

#[derive(Args)]
pub(crate) struct Sweep {
    /// A path, a file in topologies/, or a built-in name
    pub(crate) file: String,
    /// The sweep's folder. Runs that it has already are kept [default: results/SWEEP/TIME, or one
    /// in which it was left unfinished]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Use the seeds from 1 to N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub(crate) seeds: Option<u64>,
    /// How many simulated runs go at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub(crate) jobs: Option<NonZeroUsize>,
    /// Count a run that is degraded on every try, in place of setting it aside
    #[arg(long)]
    pub(crate) count_degraded: bool,
    #[command(flatten)]
    pub(crate) changes: Changes,
    #[command(flatten)]
    pub(crate) owner: Owner,
    #[command(flatten)]
    pub(crate) verdict: Verdict,
    #[command(flatten)]
    pub(crate) cluster: bench::Cluster,
    /// The one run to do, for a sweep that has started this process.
    #[arg(long, hide = true)]
    pub(crate) task: Option<String>,
    /// Each file that the sweep has read, after its digest.
    #[arg(long, hide = true)]
    pub(crate) input: Vec<String>,
}

impl Sweep {
    /// Those that decide what the runs are.
    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let changes = self.changes.overrides().into_iter().map(|change| format!("--set={change}"));
        let seeds = self.seeds.map(|seeds| format!("--seeds={seeds}"));
        changes.chain(seeds).chain(["--".into(), self.file.clone()]).map(OsString::from).collect()
    }
}

#[derive(Args)]
pub(crate) struct Report {
    /// Results folders, those of a field test to merge, or pcap, pcapng and HdrHistogram files
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Write here, and leave the results as they are; several runs get a folder each inside it
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// What a value of 1 stands for in other programs' histogram logs
    #[arg(long, value_name = "TIME", default_value = "1ns")]
    pub(crate) unit: Period,
    #[command(flatten)]
    pub(crate) verdict: Verdict,
}

/// How a summary is given.
#[derive(Args, Default)]
pub(crate) struct Verdict {
    /// Print JSON in place of the short summary
    #[arg(long)]
    pub(crate) json: bool,
    /// Exit with 4 if the host could not keep up
    #[arg(long)]
    pub(crate) strict: bool,
}
