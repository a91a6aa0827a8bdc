//! How a program that has emud in it starts: as the command line, as a hub or a node, or as itself.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use emud_core::Experiment;
use emud_linux::roles::EntryPoint;
use emud_runner::protocols;
use emud_runner::status::{Error, Status};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::cli::{Cli, Command, FieldNode, Logging, Radio};
use crate::planning::BUILT_INS;
use crate::{commands, terminal};

/// The program `emud`.
pub fn controller() -> ExitCode {
    main(|began| {
        let Cli { command, logging } = Cli::parse();
        prepare(&logging);
        match command {
            Command::Up(options) => commands::up(&options, began),
            Command::Live(command) => commands::live(&command),
            Command::Sweep(options) => commands::sweep(&options, began),
            Command::Bench(options) => commands::bench(&options),
            Command::Compare(options) => commands::compare(&options),
            Command::Check(options) => commands::check(&options),
            Command::New { name } => commands::new(name.as_deref()),
            Command::Doctor => commands::doctor(),
            Command::Image(command) => commands::image(&command),
            Command::Kernel(command) => commands::kernel(&command),
            Command::Radio(Radio::List { json }) => commands::radio_list(json),
            Command::Trace(command) => commands::trace(&command),
            Command::Report(options) => commands::report(&options),
            Command::Schema => commands::schema(),
            Command::LogTail { folder, node } => commands::log_tail(&folder, &node),
            Command::Manual(command) => commands::manual(&command),
        }
    })
}

/// The program `emud-node`.
pub fn field_node() -> ExitCode {
    main(|began| {
        let options = FieldNode::parse();
        prepare(&options.logging);
        commands::field_node(&options, began)
    })
}

/// The program `emud`, knowing these protocols beside its own. Call it first thing in `main`.
pub fn with_protocols(more: &[&'static dyn Experiment]) -> ExitCode {
    match protocols::add(more) {
        Ok(()) => controller(),
        Err(fault) => ExitCode::from(conclude(Err(fault.into()))),
    }
}

/// For a program with a `main` of its own that starts [`Run`](crate::Run)s: makes these protocols
/// known to its runs. Call it first thing in `main`.
///
/// Real nodes are this same program, started again. In those, this does the node's work and never
/// returns. A program that has only the built-in protocols need not call it.
///
/// # Errors
/// If a protocol's name or number is taken.
pub fn init(protocols: &[&'static dyn Experiment]) -> Result<(), Error> {
    protocols::add(protocols)?;
    serve_and_exit(EntryPoint::Main);
    Ok(())
}

ctor::declarative::ctor! {
    #[ctor]
    unsafe fn before_main() {
        serve_and_exit(EntryPoint::BeforeMain);
    }
}

fn serve_and_exit(entry_point: EntryPoint) {
    if let Some(outcome) =
        entry_point.serve().or_else(|| emud_virtual::serve(entry_point, BUILT_INS))
    {
        std::process::exit(conclude(outcome.map(|()| Status::Success)).into());
    }
}

fn main(command: impl FnOnce(Instant) -> Result<Status, Error>) -> ExitCode {
    let began = Instant::now();
    // Nodes and hubs skip the parser, whose tables every node would otherwise build and keep.
    serve_and_exit(EntryPoint::Main);
    ExitCode::from(conclude(command(began)))
}

fn conclude(outcome: Result<Status, Error>) -> u8 {
    let status = outcome.unwrap_or_else(|error| {
        terminal::tell(emud_scenario::Secrets::default().hide(&format!("error: {error}")));
        error.status()
    });
    status as u8
}

/// What every command starts with.
fn prepare(logging: &Logging) {
    start_logging(logging.verbose);
    // A run that was killed could not put its cards back as they were.
    for warning in emud_host::restore_cards() {
        terminal::warn(warning);
    }
}

fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => None,
        1 => Some(LevelFilter::INFO),
        _ => Some(LevelFilter::DEBUG),
    };
    let of_flag = level.map(|level| Targets::new().with_target("emud", level));
    if let Some(targets) = of_flag.or_else(|| std::env::var("RUST_LOG").ok()?.parse().ok()) {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        _ = tracing::subscriber::set_global_default(
            tracing_subscriber::registry().with(targets).with(lines),
        );
    }
}
