//! `emud logs`.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use emud_control::messages::{Reply, Request};
use emud_runner::status::{Error, Status};
use emud_world::{Fault, printable};

use super::call::{self, Call};
use crate::cli::live::Logs;
use crate::terminal;

/// A longer line is printed in pieces.
const LONGEST_LINE: u64 = 1 << 20;
/// How often logs are looked at, in milliseconds.
const GLANCE: u16 = 100;

struct Log {
    path: PathBuf,
    /// What goes before each line.
    label: String,
    /// How many bytes have been dealt with.
    done: u64,
}

pub(super) fn logs(Logs { nodes, run, follow, tail }: &Logs) -> Result<Status, Error> {
    let mut call = Call::to(run, &Request::Logs(nodes.clone()), &[])?;
    let Reply::Logs(files) = call.reply()? else { return Err(call::unexpected_reply()) };
    let width = files.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let label =
        |name: &str| if nodes.len() == 1 { String::new() } else { format!("{name:width$} | ") };
    let log = |name: &str, path| Log { path, label: label(name), done: 0 };
    let mut logs = Vec::from_iter(files.iter().map(|(name, path)| log(name, path.into())));
    // Nodes that are added later are found by their logs.
    let folder = logs
        .first()
        .filter(|_| nodes.is_empty())
        .and_then(|it| it.path.parent())
        .map(Path::to_owned);
    let mut known = BTreeSet::from_iter(files.iter().map(|(name, _)| name.clone()));
    let mut tail = *tail;
    let mut is_last = !follow;
    loop {
        for (name, path) in folder.iter().flat_map(|folder| logs_in(folder)) {
            if known.insert(name.clone()) {
                logs.push(log(&name, path));
            }
        }
        logs.iter_mut().try_for_each(|log| log.print(tail, is_last))?;
        if is_last || terminal::has_no_reader() {
            return Ok(Status::Success);
        }
        (tail, is_last) = (None, call.connection.is_readable(GLANCE));
    }
}

/// Each with its node's name.
fn logs_in(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".log")?.to_owned();
        Some((name, entry.path()))
    })
}

impl Log {
    /// Prints the lines that are new. An unfinished one waits, unless this is the last look.
    fn print(&mut self, tail: Option<usize>, is_last: bool) -> Result<(), Error> {
        // A node that has not arrived has no log yet.
        let size = self.path.metadata().map_or(0, |file| file.len());
        if size < self.done {
            // It has reached its cap, and been cut.
            self.done = size;
        }
        if size == self.done {
            return Ok(());
        }
        let unreadable = |error: io::Error| Fault::reading(&self.path.to_string_lossy(), &error);
        let mut file = File::open(&self.path).map_err(unreadable)?;
        file.seek(SeekFrom::Start(self.done)).map_err(unreadable)?;
        let mut file = BufReader::new(file.take(size - self.done));
        let mut held = VecDeque::new();
        loop {
            let mut line = Vec::new();
            let length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line);
            let length = length.map_err(unreadable)? as u64;
            if length == 0 || !(line.ends_with(b"\n") || is_last || length == LONGEST_LINE) {
                return held.iter().try_for_each(|line: &Vec<u8>| self.show(line));
            }
            self.done += length;
            held.push_back(line);
            match tail {
                Some(most) => drop(held.drain(..held.len().saturating_sub(most))),
                None => held.drain(..).try_for_each(|line| self.show(&line))?,
            }
        }
    }

    fn show(&self, line: &[u8]) -> Result<(), Error> {
        let line = String::from_utf8_lossy(line);
        let pieces = Vec::from_iter(line.trim_end_matches(['\n', '\r']).split('\t').map(printable));
        terminal::print(format_args!("{}{}", self.label, pieces.join("\t")))
    }
}
