//! What the controller puts in a results folder, whichever backend ran.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::{Duration, Instant};

use emud_medium::Counts;
use emud_report::{
    Contention, Counter, Dropped, Ending, Evidence, InputFile, MediumCounts, Record, RunFile,
    RunRecord, Summary, files,
};
use emud_scenario::{Access, Scenario, UsedFile};
use emud_world::node_log;

use crate::folder::Folder;
use crate::machine;
use crate::status::Error;

const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 20;

/// Writes `run.json`. It comes first, so that even a killed run says what it was.
pub fn write_record(
    scenario: &Scenario,
    backend: &str,
    started: &jiff::ZonedDateTime,
    folder: &Path,
) -> Result<RunFile, Error> {
    let input = |UsedFile { path, bytes, sha256 }| InputFile { path, bytes, sha256 };
    let record = RunRecord {
        name: scenario.name.clone(),
        scenario: scenario.resolved(),
        seed: scenario.seed.0,
        backend: backend.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        started: time(started),
        host: machine::describe(),
        inputs: scenario.used_files().into_iter().map(input).collect(),
    };
    record.write(folder).map_err(Error::writing(&folder.join(files::RUN)))?;
    Ok(RunFile::in_folder(folder))
}

/// What the model of the medium has done, before any losses of the host's.
pub fn modelled(counts: Counts) -> MediumCounts {
    let Counts { sent, arrived, lost, overflowed, collided, .. } = counts;
    let dropped = Dropped { loss: lost, queue: overflowed, collision: collided, host: 0 };
    MediumCounts { frames_sent: sent, frames_delivered: arrived, dropped }
}

/// The totals of the model. `airtimes` is asked for only on a shared channel.
pub fn medium_records(
    scenario: &Scenario,
    counts: Counts,
    airtimes: impl FnOnce() -> Vec<Duration>,
    dropped_by_host: u64,
) -> Vec<Record> {
    let mut carried = modelled(counts);
    carried.dropped.host = dropped_by_host;
    let mut records = vec![Record::Medium(Counter::Backend, carried.into())];
    if scenario.networks.iter().any(|network| network.medium.access == Access::Shared) {
        let Counts { retries, retry_limit_drops, .. } = counts;
        records.push(Record::Contention(Contention {
            airtimes: airtimes(),
            retries,
            retry_limit_drops,
        }));
    }
    records
}

/// A warning, if any node's log has reached its cap.
pub fn cut_logs(scenario: &Scenario, folder: &Folder) -> Option<Record> {
    let names = scenario.all_nodes().map(|node| &node.name);
    let mut cut = names.filter(|name| node_log::was_cut(&folder.log(name)));
    let first = cut.next()?;
    let others = match cut.count() {
        0 => String::new(),
        more => format!(", as did {}", crate::terminal::counted(more, "other")),
    };
    Some(Record::Warning(format!(
        "the log of {first} reached its cap of {} MiB and lacks its middle{others}; to keep all that \
         a program prints, redirect it into a file in `{{dir}}`",
        node_log::CAP >> 20
    )))
}

/// The last lines of a node's log.
pub fn log_tail(path: &Path) -> String {
    let mut bytes = Vec::new();
    _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        file.take(TAIL_BYTES).read_to_end(&mut bytes)
    });
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

/// Writes the evidence in place of the records that led to it, and reduces the folder.
pub fn conclude(mut evidence: Evidence, folder: &Path, began: Instant) -> Result<Summary, Error> {
    evidence.wall_time = began.elapsed();
    let written = evidence.write(folder).map_err(Error::writing(&folder.join(files::EVIDENCE)));
    let summary = written.and_then(|()| {
        // Its name has to be on the disk before the records go.
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        _ = std::fs::remove_file(folder.join(files::RECORDS));
        Ok(emud_report::reduce(folder, folder, crate::protocols::known())?)
    });
    // Whatever is wrong with the folder now is not the user's input, and the first error says most.
    summary.map_err(|error| {
        let folder = emud_world::printable(&folder.to_string_lossy());
        let lack = format!(
            "there is no summary: {error}\n  help: once that is fixed, run `emud report {folder}`"
        );
        Error::Broke(match evidence.ending {
            Ending::Broke(cause) => format!("{cause}\nerror: {lack}"),
            _ => lack,
        })
    })
}

/// As records have it.
pub fn time(time: &jiff::ZonedDateTime) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}
