//! The commands that reach into a run while it goes on.

mod ask;
mod call;
mod capture;
mod end;
mod exec;
mod link;
mod logs;
mod ps;
mod pty;

use emud_world::printable;

use self::call::Call;
use crate::cli::live::{Command, Run};
use crate::live::messages::{Applied, Reply, Request};
use crate::status::{Error, Status};
use crate::terminal;

pub(crate) fn live(command: &Command) -> Result<Status, Error> {
    match command {
        Command::Ps { run, json } => ps::ps(run, *json),
        Command::Down { run, json } => end::down(run, *json),
        Command::Wait { run, json } => end::wait(run, *json),
        Command::Logs(options) => logs::logs(options),
        Command::Exec(options) => exec::exec(options),
        Command::Ask(options) => ask::ask(options),
        Command::Event { event: text, run } => event(run, text),
        Command::Link { a, b, run, json } => link::link(run, [a.clone(), b.clone()], *json),
        Command::Capture(options) => capture::capture(options),
    }
}

fn event(run: &Run, text: &str) -> Result<Status, Error> {
    let Reply::Applied(Applied { at, text, warnings }) =
        Call::to(run, &Request::Event(text.into()), &[])?.reply()?
    else {
        return Err(call::garbled());
    };
    warnings.iter().for_each(terminal::warn);
    terminal::print(format_args!("at {at}s: {}", printable(&text))).map(|()| Status::Success)
}
