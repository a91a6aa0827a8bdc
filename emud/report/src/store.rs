//! Reading and writing whole files of a results folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use emud_world::Fault;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of the folder's JSON files.
pub(crate) const FORMAT: u32 = 1;

/// Why a results folder could not be reduced.
#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    /// One of its files is missing, damaged or of an unknown format.
    #[error(transparent)]
    Input(#[from] Fault),
    /// A file could not be written. Its earlier version, if any, is still whole.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
}

/// A file's content, after the number of its format.
#[derive(Serialize)]
pub(crate) struct Versioned<'a, T> {
    format: u32,
    #[serde(flatten)]
    content: &'a T,
}

impl<'a, T> Versioned<'a, T> {
    pub(crate) fn new(content: &'a T) -> Self {
        Self { format: FORMAT, content }
    }
}

/// Writes files so that none is replaced until all are safely on the disk.
pub(crate) fn replace(dir: &Path, files: &[(&str, &[u8])]) -> Result<(), (PathBuf, io::Error)> {
    let draft = |name: &str| dir.join(format!(".{name}.{}", std::process::id()));
    let write = |name: &str, content: &[u8]| {
        let mut file = File::create(draft(name))?;
        file.write_all(content)?;
        file.sync_all()
    };
    let each = |step: &dyn Fn(&str, &[u8]) -> io::Result<()>| {
        files.iter().try_for_each(|(name, content)| {
            step(name, content).map_err(|error| (dir.join(name), error))
        })
    };
    let outcome =
        each(&write).and_then(|()| each(&|name, _| fs::rename(draft(name), dir.join(name))));
    if outcome.is_err() {
        for (name, _) in files {
            _ = fs::remove_file(draft(name));
        }
    }
    outcome
}

/// The same, with the error that callers outside the crate get.
pub(crate) fn publish(dir: &Path, files: &[(&str, &[u8])]) -> Result<(), ReportError> {
    replace(dir, files).map_err(|(path, source)| ReportError::Write { path, source })
}

/// Replaces one file with a JSON text.
pub(crate) fn write_json(dir: &Path, name: &str, json: String) -> io::Result<()> {
    replace(dir, &[(name, (json + "\n").as_bytes())]).map_err(|(_, error)| error)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Fault> {
    fs::read(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => {
            fault(path, "there is no such file").help(
                "name the results folder of a run that has ended, such as `results/hello/latest`",
            )
        }
        _ => fault(path, format!("cannot read it: {error}")),
    })
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Fault> {
    parse_json(path, &read(path)?)
}

pub(crate) fn parse_json<T: DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Fault> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let damaged = |error: serde_json::Error| damaged(path, error.line().max(1), &error);
    let Head { format } = serde_json::from_slice(bytes).map_err(damaged)?;
    if format != FORMAT {
        return Err(fault(
            path,
            format!("it has format {format}, and this release reads {FORMAT}"),
        )
        .help("use the release of emud that made the run"));
    }
    serde_json::from_slice(bytes).map_err(damaged)
}

/// A log up to its last line end. Anything after that was cut off in mid-write, and earns a warning.
pub(crate) fn read_log(path: &Path, warnings: &mut Vec<String>) -> Result<Vec<u8>, Fault> {
    let mut bytes = read(path)?;
    // After a power cut, blocks that never reached the disk may read as zeros.
    let written = bytes.iter().position(|byte| *byte == 0).unwrap_or(bytes.len());
    let whole = bytes[..written].iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
    if whole < bytes.len() {
        let name = path.file_name().unwrap_or_default().display();
        warnings.push(format!("the last line of {name} was cut short, and is left out"));
        bytes.truncate(whole);
    }
    Ok(bytes)
}

pub(crate) fn fault(path: &Path, cause: impl Into<String>) -> Fault {
    Fault::new(cause).in_file(path.display().to_string())
}

pub(crate) fn damaged(path: &Path, line: usize, why: &dyn std::fmt::Display) -> Fault {
    let why = why.to_string();
    let why = why.split(" at line ").next().unwrap_or_default();
    fault(path, format!("the file is damaged: {why}")).on_line(line)
}
