//! The controller: the command line, and a run's life from scenario to report.
//!
//! Its only interface is [`with_protocols`], for a program that is `emud` with more protocols.

mod bench;
mod build;
mod caller;
mod cli;
mod command_files;
mod commands;
mod folder;
mod live;
mod logbook;
mod machine;
mod plan;
mod program;
mod progress;
mod protocols;
mod realtime;
mod rescoring;
mod results;
mod routes;
mod setting;
mod simulated;
mod site;
mod slurm;
mod start;
mod status;
mod sweep;
mod terminal;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use emud_core::Experiment;
use emud_scenario::BuiltIns;

use crate::cli::{Cli, Command, FieldNode, Radio};
use crate::status::{Error, Status};

#[global_allocator]
static ALLOCATOR: emud_host::Pool = emud_host::Pool;

const BUILT_INS: BuiltIns = BuiltIns(include!(concat!(env!("OUT_DIR"), "/built_ins.rs")));

/// The arguments with which the controller runs this executable again.
const AS_NODE: &str = "node";
const AS_HUB: &str = "hub";

/// The program `emud`.
#[doc(hidden)]
pub fn controller() -> ExitCode {
    main(|began| match mended(Cli::parse()).command {
        Command::Up(options) => commands::up(&options, began),
        Command::Live(command) => commands::live(&command),
        Command::Sweep(options) => commands::sweep(&options, began),
        Command::Bench(options) => commands::bench(&options),
        Command::Compare(options) => commands::compare(&options),
        Command::Check(options) => commands::check(&options),
        Command::New { name } => commands::new(name.as_deref()),
        Command::Doctor => commands::doctor(),
        Command::Radio(Radio::List { json }) => commands::radio_list(json),
        Command::Trace(command) => commands::trace(&command),
        Command::Report(options) => commands::report(&options),
        Command::Schema => commands::schema(),
        Command::Manual(command) => commands::manual(&command),
    })
}

/// The program `emud`, knowing these protocols beside its own. Call it first thing in `main`.
pub fn with_protocols(more: &[&'static dyn Experiment]) -> ExitCode {
    match protocols::add(more) {
        Ok(()) => controller(),
        Err(fault) => main(|_| Err(fault.into())),
    }
}

/// The program `emud-node`.
#[doc(hidden)]
pub fn field_node() -> ExitCode {
    main(|began| commands::field_node(&mended(FieldNode::parse()), began))
}

/// Every command starts by putting back any cards that a killed run has left astray.
fn mended<T>(options: T) -> T {
    emud_host::mend_cards().into_iter().for_each(terminal::warn);
    options
}

fn main(command: impl FnOnce(Instant) -> Result<Status, Error>) -> ExitCode {
    let began = Instant::now();
    // These two skip the parser, whose tables every node would otherwise build and keep.
    let outcome = match std::env::args_os().nth(1).as_deref().and_then(|role| role.to_str()) {
        Some(AS_NODE) => internal(|| emud_node::run(protocols::known())),
        Some(AS_HUB) => internal(emud_host::serve),
        _ => command(began),
    };
    let status = outcome.unwrap_or_else(|error| {
        terminal::tell(emud_scenario::Secrets::default().hide(&format!("error: {error}")));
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
