//! `emud log-tail`, by which the Python package quotes the log of a run that has ended.

use std::path::Path;

use emud_report::{files, secrets_of};
use emud_runner::results;
use emud_runner::status::{Error, Status};

use crate::terminal;

pub(crate) fn log_tail(folder: &Path, node: &str) -> Result<Status, Error> {
    let tail = results::log_tail(&folder.join(files::log(node)));
    terminal::print_json(&secrets_of(folder).hide(&tail))?;
    Ok(Status::Success)
}
