//! The command lines of benchmarks, comparisons and clusters.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use emud_report::bench::Threshold;
use emud_scenario::suite::MAX_REPEATS;

use super::Changes;

#[derive(Args)]
pub(crate) struct Bench {
    /// `quick`, `nightly`, a suite's file, or one scenario
    #[arg(default_value = "quick")]
    pub(crate) suite: String,
    /// The job's folder. An interrupted job in it goes on [default: TIME in the history]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Where earlier jobs, the baseline and the trend page are [default: results/SUITE]
    #[arg(long, value_name = "DIR")]
    pub(crate) history: Option<PathBuf>,
    /// Run each case this many times
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_REPEATS.into()))]
    pub(crate) repeats: Option<u32>,
    /// Run this case and leave out the others; may be repeated
    #[arg(long, value_name = "CASE")]
    pub(crate) only: Vec<String>,
    /// Take turns with another version, and compare with that in place of the baseline: a file of
    /// your program, another checkout's folder, a setting as KEY=VALUE, or a build of emud
    #[arg(long, value_name = "OTHER")]
    pub(crate) against: Vec<OsString>,
    /// With --against, add this many rounds to a case that is a close call [default: twice its repeats]
    #[arg(long, value_name = "N", requires = "against", value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_REPEATS)))]
    pub(crate) recheck: Option<u32>,
    /// Count a run that is degraded on every try, in place of setting it aside
    #[arg(long)]
    pub(crate) count_degraded: bool,
    /// Make the result the baseline. With --out, that may be a job that has finished
    #[arg(long, conflicts_with = "only")]
    pub(crate) accept: bool,
    /// Remove the captures of all jobs but the newest N and the baseline
    #[arg(long, value_name = "N")]
    pub(crate) keep: Option<usize>,
    /// What to call the job in the history, such as a commit
    #[arg(long, value_name = "TEXT")]
    pub(crate) label: Option<String>,
    #[command(flatten)]
    pub(crate) changes: Changes,
    #[command(flatten)]
    pub(crate) gate: Gate,
    #[command(flatten)]
    pub(crate) cluster: Cluster,
    /// The one turn to take of the job in `--out`, on a node of a cluster.
    #[arg(long, hide = true, requires = "out")]
    pub(crate) turn: Option<usize>,
}

#[derive(Args)]
pub(crate) struct Compare {
    /// The folder of a job, a sweep or a run; a folder of runs; or a job's record
    pub(crate) old: PathBuf,
    /// The same, of what is to be judged
    pub(crate) new: PathBuf,
    /// Write a page, Markdown, JUnit and the other exports here
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Compare other scenarios or backends, and judge times from other machines
    #[arg(long)]
    pub(crate) force: bool,
    /// List every metric, and not only those with something to tell
    #[arg(long)]
    pub(crate) all: bool,
    #[command(flatten)]
    pub(crate) gate: Gate,
}

/// How a comparison is judged and given.
#[derive(Args)]
pub(crate) struct Gate {
    /// How much worse a metric may get, such as run.wall_time=5% or 'city/cqp.*=off'; may be repeated
    #[arg(long, value_name = "METRIC=5%")]
    pub(crate) threshold: Vec<Threshold>,
    /// Print JSON in place of the tables
    #[arg(long)]
    pub(crate) json: bool,
    /// Exit with 4 if the answer is inconclusive, or runs were degraded
    #[arg(long)]
    pub(crate) strict: bool,
}

#[derive(Args)]
pub(crate) struct Cluster {
    /// Do the runs as a Slurm job array, and wait for it. The folder must be shared with the nodes
    #[arg(long)]
    pub(crate) slurm: bool,
    /// An option for sbatch, such as --sbatch=--partition=short; may be repeated
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    pub(crate) sbatch: Vec<OsString>,
}
