//! `records.jsonl`: the evidence at time 0 on its first line, and then a line for each record.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;

use emud_world::{Fault, NodeId};

use super::{Fold, Record};
use crate::store::{self, Versioned};
use crate::{Ending, Evidence, files};

/// Writes `records.jsonl`.
pub struct RecordLog {
    file: File,
    /// The lines since the last flush.
    unwritten: Vec<u8>,
}

impl RecordLog {
    /// Starts a log with the evidence at time 0.
    pub fn create(path: &Path, start: &Evidence) -> io::Result<Self> {
        // The scoring keys follow from the scenario, which may hold secrets.
        let mut file = store::create_private(path)?;
        file.write_all((serde_json::to_string(&Versioned::new(start))? + "\n").as_bytes())?;
        Ok(Self { file, unwritten: Vec::new() })
    }

    /// Adds a record, with the next flush.
    pub fn add(&mut self, record: &Record) -> io::Result<()> {
        serde_json::to_writer(&mut self.unwritten, record)?;
        self.unwritten.write_all(b"\n")
    }

    /// Hands the records to the kernel, where they outlast this process.
    pub fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&std::mem::take(&mut self.unwritten))
    }
}

/// The evidence up to the last checkpoint. Whatever follows that was cut off in mid-write.
pub(crate) fn recover(dir: &Path) -> Result<Evidence, Fault> {
    let path = dir.join(files::RECORDS);
    let unreadable = |error: io::Error| store::fault(&path, format!("cannot read it: {error}"));
    let too_early = || store::fault(&path, "the run was cut short before time 0");
    let mut file = BufReader::new(File::open(&path).map_err(unreadable)?);
    let mut first = Vec::new();
    file.read_until(b'\n', &mut first).map_err(unreadable)?;
    if !first.ends_with(b"\n") {
        return Err(too_early());
    }
    let mut fold = Fold::new(store::parse_json(&path, &first)?);
    let mut pending = Vec::new();
    let mut was_revised = false;
    let mut has_begun = false;
    for line in file.split(b'\n') {
        let Ok(record) = serde_json::from_slice(&line.map_err(unreadable)?) else { break };
        let is_checkpoint = matches!(record, Record::Checkpoint { .. });
        was_revised |= matches!(record, Record::Amended);
        pending.push(record);
        if is_checkpoint {
            has_begun = true;
            pending.drain(..).for_each(|record| fold.add(record));
        }
    }
    if !has_begun {
        return Err(too_early());
    }

    let mut evidence = fold.finish();
    if evidence.ending == Ending::CutShort {
        evidence.has_stale_keys = was_revised && !evidence.protocols.is_empty();
        if evidence.measured.is_some_and(|measured| evidence.end() < measured.from) {
            // All that programs have written belongs to the warm-up.
            let nodes = (0..evidence.nodes.len()).map(NodeId::from_index);
            evidence.warm_readings = nodes.map(|node| (node, u64::MAX)).collect();
        }
    }
    Ok(evidence)
}
