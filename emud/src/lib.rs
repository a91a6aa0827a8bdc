//! The controller: the command line, and a run's life from scenario to report.

mod cli;
mod commands;
mod folder;
mod journal;
mod machine;
mod plan;
mod progress;
mod realtime;
mod results;
mod status;
mod terminal;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use emud_scenario::BuiltIns;

use crate::cli::{Cli, Command};
use crate::status::{Error, Status};

const BUILT_INS: BuiltIns = BuiltIns(include!(concat!(env!("OUT_DIR"), "/built_ins.rs")));

/// The arguments with which the controller runs this executable again.
const AS_NODE: &str = "node";
const AS_HUB: &str = "hub";

fn main() -> ExitCode {
    let began = Instant::now();
    // These two skip the parser, whose tables every node would otherwise build and keep.
    let outcome = match std::env::args_os().nth(1).as_deref().and_then(|role| role.to_str()) {
        Some(AS_NODE) => internal(|| emud_node::run(emud_node::REGISTRY)),
        Some(AS_HUB) => internal(emud_host::serve),
        _ => match Cli::parse().command {
            Command::Up(options) => commands::up(&options, began),
            Command::Check(options) => commands::check(&options),
            Command::New { name } => commands::new(name.as_deref()),
            Command::Doctor => commands::doctor(),
            Command::Report(options) => commands::report(&options),
            Command::Schema => commands::schema(),
        },
    };
    let status = outcome.unwrap_or_else(|error| {
        terminal::tell(format_args!("error: {error}"));
        error.status()
    });
    ExitCode::from(status as u8)
}

fn internal(role: impl FnOnce() -> std::io::Result<()>) -> Result<Status, Error> {
    use std::os::unix::fs::FileTypeExt;
    if !std::fs::metadata("/proc/self/fd/0").is_ok_and(|input| input.file_type().is_socket()) {
        return Err(emud_world::Fault::new("only `emud up` starts nodes and hubs").into());
    }
    role().map(|()| Status::Success).map_err(|error| Error::Broke(error.to_string()))
}
