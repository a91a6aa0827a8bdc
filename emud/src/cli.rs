//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use emud_scenario::Override;

use crate::start::StartAt;

/// A hardware-in-the-loop emulator and benchmark suite for mobile ad-hoc networks.
#[derive(Parser)]
#[command(
    name = "emud",
    version,
    after_help = "Start with `emud up hello`.\n\n\
    Exit status: 0 success, 1 an expectation or a node failed, 2 bad input, 3 the host cannot do \
    it or the run broke, 4 degraded under --strict, 130 interrupted."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario and write its results
    Up(Up),
    /// Check a scenario and everything it names, without running it
    Check(Choice),
    /// List the built-in scenarios, or copy one with its data into this folder
    New {
        /// The scenario to copy
        name: Option<String>,
    },
    /// Find out what this host can do, and how to mend what it cannot
    Doctor,
    /// Look at this host's Wi-Fi cards
    #[command(subcommand)]
    Radio(Radio),
    /// Redo the summary and the report page from results folders, or merge those of a field test
    Report(Report),
    /// Print the JSON Schema of scenarios, for editors
    Schema,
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
}

/// A scenario, and changes to it.
#[derive(Args)]
pub(crate) struct Choice {
    /// A path, a file in topologies/, or a built-in name
    pub(crate) scenario: String,
    /// What carries the frames: auto, netem, userspace or sim
    #[arg(long)]
    backend: Option<String>,
    /// How long to run, such as 30s
    #[arg(long, value_name = "TIME")]
    duration: Option<String>,
    /// The number that decides everything random
    #[arg(long, value_name = "N")]
    seed: Option<String>,
    /// Change a setting, such as medium.loss=5%; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<Override>,
}

impl Choice {
    pub(crate) fn overrides(&self) -> Vec<Override> {
        let flags =
            [("backend", &self.backend), ("duration", &self.duration), ("seed", &self.seed)];
        let flags = flags.into_iter().filter_map(|(key, value)| {
            Some(Override::new(&format!("--{key}"), key, value.as_ref()?))
        });
        self.set.iter().cloned().chain(flags).collect()
    }
}

#[derive(Args)]
pub(crate) struct Up {
    #[command(flatten)]
    pub(crate) choice: Choice,
    /// The results folder [default: results/SCENARIO/TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Wait with time 0 until then: 14:30, 2031-05-17T14:30:00Z, @SECONDS since 1970, or +30s
    #[arg(long, value_name = "TIME")]
    pub(crate) start_at: Option<StartAt>,
    /// Take a card even if it carries this host's default route
    #[arg(long)]
    pub(crate) force: bool,
    #[command(flatten)]
    pub(crate) verdict: Verdict,
}

#[derive(Args)]
pub(crate) struct Report {
    /// Results folders
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Write here, and leave the results as they are; several runs get a folder each inside it
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) verdict: Verdict,
}

/// How a summary is given.
#[derive(Args)]
pub(crate) struct Verdict {
    /// Print summary.json in place of the short summary
    #[arg(long)]
    pub(crate) json: bool,
    /// Exit with 4 if the host could not keep up
    #[arg(long)]
    pub(crate) strict: bool,
}
