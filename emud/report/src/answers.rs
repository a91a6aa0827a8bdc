//! `answers.jsonl`: a line for each answer.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use emud_core::AnswerRecord;
use emud_world::Fault;

use crate::{files, store};

/// Writes `answers.jsonl`. Each answer is in the file as soon as it is given.
#[derive(Debug)]
pub struct AnswerLog(File);

impl AnswerLog {
    /// Starts an empty log.
    pub fn create(path: &Path) -> io::Result<Self> {
        store::create_private(path).map(Self)
    }

    /// Adds one line.
    pub fn write(&mut self, answer: &AnswerRecord) -> io::Result<()> {
        let mut line = serde_json::to_vec(answer)?;
        line.push(b'\n');
        self.0.write_all(&line)
    }

    /// Makes sure that every line is on the disk.
    pub fn finish(self) -> io::Result<()> {
        self.0.sync_data()
    }
}

pub(crate) fn read(dir: &Path, warnings: &mut Vec<String>) -> Result<Vec<AnswerRecord>, Fault> {
    let path = dir.join(files::ANSWERS);
    let log = store::read_log(&path, warnings)?;
    (1..)
        .zip(log.split(|byte| *byte == b'\n'))
        .filter(|(_, text)| !text.trim_ascii().is_empty())
        .map(|(line, text)| {
            serde_json::from_slice(text).map_err(|error| store::damaged(&path, line, &error))
        })
        .collect()
}
