//! The commands that reach into a run while it goes on.

mod ask;
mod call;
mod capture;
mod exec;
mod link;
mod logs;
mod ps;
mod pty;

use std::path::Path;

use emud_report::Summary;
use emud_world::printable;

use self::call::Call;
use crate::cli::live::{Command, Run};
use crate::folder::OWN_LOG;
use crate::live::messages::{Applied, Reply, Request};
use crate::results::log_tail;
use crate::status::{Error, Status};
use crate::terminal;

pub(crate) fn live(command: &Command) -> Result<Status, Error> {
    match command {
        Command::Ps { run, json } => ps::ps(run, *json),
        Command::Down { run, json } => down(run, *json),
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

fn down(run: &Run, json: bool) -> Result<Status, Error> {
    let run = call::choose(run)?;
    let mut call = Call::place(&run.name, &Request::Down, &[])?;
    while call.next()?.is_some() {}
    let folder = Path::new(&run.folder);
    let summary = Summary::read(folder).map_err(|_| {
        let last_words = terminal::quoted(&log_tail(&folder.join(OWN_LOG)));
        Error::Broke(format!("`{}` has ended without a summary{last_words}", run.name))
    })?;
    terminal::present(&summary, folder, json)?;
    Ok(Status::of(&summary, false))
}
