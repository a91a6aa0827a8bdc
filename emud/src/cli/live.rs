//! The commands that reach into a run while it goes on.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List your runs, and the nodes of one
    Ps {
        #[command(flatten)]
        run: Run,
        /// Print JSON in place of the tables
        #[arg(long)]
        json: bool,
    },
    /// End a run, print its summary, and exit as `up` would have
    Down {
        #[command(flatten)]
        run: Run,
        /// Print JSON in place of the short summary
        #[arg(long)]
        json: bool,
    },
    /// Wait for a run's end, print its summary, and exit as `up` would have
    Wait {
        #[command(flatten)]
        run: Run,
        /// Print JSON in place of the short summary
        #[arg(long)]
        json: bool,
    },
    /// Print what nodes have printed
    Logs(Logs),
    /// Run a program in a node, and exit with its status
    Exec(Exec),
    /// Put a query to a node, and print the rows as they come
    Ask(Ask),
    /// Apply a scenario's event now, such as 'cut: [a, b]'
    Event {
        /// The event in YAML, a list of them, or - for one on each line of standard input
        event: String,
        #[command(flatten)]
        run: Run,
    },
    /// Say why two nodes do or do not hear each other
    Link {
        /// One node
        a: String,
        /// The other
        b: String,
        /// Only on this network [default: each that both are on]
        #[arg(long, value_name = "NAME")]
        network: Option<String>,
        #[command(flatten)]
        run: Run,
        /// Print JSON in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Write what a node sends and hears as pcapng, for `| wireshark -k -i -`
    Capture(Capture),
}

#[derive(Args)]
pub(crate) struct Run {
    /// Which run [default: the only one, or the only one started from this folder]
    #[arg(long = "run", id = "run", value_name = "RUN")]
    pub(crate) name: Option<String>,
}

#[derive(Args)]
pub(crate) struct Logs {
    /// The nodes [default: all]
    #[arg(value_name = "NODE")]
    pub(crate) nodes: Vec<String>,
    #[command(flatten)]
    pub(crate) run: Run,
    /// Go on printing until the run ends
    #[arg(long, short)]
    pub(crate) follow: bool,
    /// Start with the last N lines of each
    #[arg(long, short = 'n', value_name = "N")]
    pub(crate) tail: Option<usize>,
}

#[derive(Args)]
pub(crate) struct Exec {
    #[command(flatten)]
    pub(crate) run: Run,
    /// Give it a terminal [default: if standard input and output are one]
    #[arg(long, short)]
    pub(crate) tty: bool,
    /// Give it none
    #[arg(long, short = 'T', conflicts_with = "tty")]
    pub(crate) no_tty: bool,
    /// Accepted for habit's sake: standard input is always passed on
    #[arg(long, short)]
    interactive: bool,
    /// The node
    pub(crate) node: String,
    /// The program and its arguments [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "COMMAND")]
    pub(crate) command: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Ask {
    /// The node that asks
    pub(crate) node: String,
    /// One of its protocols
    pub(crate) protocol: String,
    /// The query
    pub(crate) text: String,
    #[command(flatten)]
    pub(crate) run: Run,
    /// Print each answer as a line of answers.jsonl
    #[arg(long)]
    pub(crate) json: bool,
    /// Stop after N answers to a standing query
    #[arg(long, short, value_name = "N")]
    pub(crate) count: Option<std::num::NonZeroU64>,
}

#[derive(Args)]
pub(crate) struct Capture {
    /// The node
    pub(crate) node: String,
    /// Which frames, in tcpdump's language, such as 'udp port 6696'
    #[arg(value_name = "EXPRESSION")]
    pub(crate) expression: Vec<String>,
    /// The same, as an option
    #[arg(long, short, value_name = "EXPRESSION", conflicts_with = "expression")]
    pub(crate) filter: Option<String>,
    /// Only the frames on this network
    #[arg(long, value_name = "NAME")]
    pub(crate) network: Option<String>,
    #[command(flatten)]
    pub(crate) run: Run,
    /// Write to a new file in place of standard output
    #[arg(long, short, value_name = "FILE")]
    pub(crate) write: Option<PathBuf>,
    /// Stop after N frames
    #[arg(long, short, value_name = "N")]
    pub(crate) count: Option<std::num::NonZeroU64>,
}
