//! `emud down` and `emud wait`.

use std::path::Path;

use emud_control::messages::{Description, Request};
use emud_control::recent;
use emud_report::Summary;
use emud_runner::folder::OWN_LOG;
use emud_runner::results::log_tail;
use emud_runner::status::{Error, Status};
use emud_world::printable;

use super::call::{self, Call};
use crate::cli::live::Run;
use crate::terminal;

pub(super) fn down(run: &Run, json: bool) -> Result<Status, Error> {
    let run = call::choose(run)?;
    await_end(&run, &Request::Down)?;
    conclude(&run, json)
}

pub(super) fn wait(run: &Run, json: bool) -> Result<Status, Error> {
    if let Some(ended) = ended(run)? {
        return conclude(&ended, json);
    }
    // It may end between the two looks.
    let run = call::choose(run).or_else(|error| ended(run)?.ok_or(error))?;
    await_end(&run, &Request::Wait)?;
    conclude(&run, json)
}

/// The run that is meant, if that has ended. One from this folder goes before one from elsewhere,
/// and one that is going before one that has ended.
fn ended(Run { name }: &Run) -> Result<Option<Description>, Error> {
    let mut recent = recent::all().into_iter();
    if let Some(name) = name {
        return Ok(recent.find(|run| run.name == *name).filter(|_| call::describe(name).is_none()));
    }
    let here = std::env::current_dir().unwrap_or_default();
    let is_from_here = |run: &Description| Path::new(&run.directory) == here;
    let going = call::all()?;
    if going.iter().any(is_from_here) {
        return Ok(None);
    }
    let latest = recent.clone().next().filter(|_| going.is_empty());
    Ok(recent.find(is_from_here).or(latest))
}

/// The connection lasts as long as the run's process does.
fn await_end(run: &Description, request: &Request) -> Result<(), Error> {
    match Call::place(&run.name, request, &[]) {
        Ok(mut call) => while call.next()?.is_some() {},
        Err(error) if call::describe(&run.name).is_some() => return Err(error),
        // It has ended meanwhile.
        Err(_) => {}
    }
    Ok(())
}

fn conclude(run: &Description, json: bool) -> Result<Status, Error> {
    let folder = Path::new(&run.folder);
    if !folder.exists() {
        let folder = printable(&run.folder);
        return Err(Error::Broke(format!("`{}` has ended, and {folder} is not there", run.name)));
    }
    let summary = Summary::read(folder).map_err(|_| {
        let cause_of_loss = terminal::quoted(&log_tail(&folder.join(OWN_LOG)));
        Error::Broke(format!(
            "`{}` has ended without a summary{cause_of_loss}\n  help: for what it had recorded, run \
             `emud report {}`",
            run.name,
            printable(&run.folder)
        ))
    })?;
    terminal::present(&summary, folder, json)?;
    Ok(Status::of_run(&summary, run.strict))
}
