//! The commands that reach into a run while it goes on.

mod ask;
mod call;
mod capture;
mod end;
mod event;
mod exec;
mod link;
mod logs;
mod ps;
mod pty;

use emud_control::messages::Request;
use emud_runner::status::{Error, Status};

use crate::cli::live::Command;

pub(crate) fn live(command: &Command) -> Result<Status, Error> {
    match command {
        Command::Ps { run, json } => ps::ps(run, *json),
        Command::Down { run, json } => end::down(run, *json),
        Command::Wait { run, json } => end::wait(run, *json),
        Command::Logs(options) => logs::logs(options),
        Command::Exec(options) => exec::exec(options),
        Command::Ask(options) => ask::ask(options),
        Command::Event { event: text, run } => event::event(run, text),
        Command::Link { a, b, network, run, json } => {
            link::link(run, &Request::Link([a.clone(), b.clone()], network.clone()), *json)
        }
        Command::Capture(options) => capture::capture(options),
    }
}
