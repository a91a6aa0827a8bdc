//! Reading and writing whole files of a results folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use emud_world::Fault;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::authorship;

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

/// Who may read a file, as its mode before the umask.
#[derive(Clone, Copy)]
enum Readers {
    Anyone = 0o666,
    Owner = 0o600,
}

/// Writes files so that none is replaced until all are safely on the disk.
fn replace(dir: &Path, files: &[(&str, &[u8])], readers: Readers) -> Result<(), ReportError> {
    let mut drafts = Vec::new();
    for (name, content) in files {
        let path = authorship::destination(&dir.join(name))?;
        match draft(&path, content, readers) {
            Ok(draft) => drafts.push((draft, path)),
            Err(source) => return Err(ReportError::Write { path, source }),
        }
    }
    for (draft, path) in drafts {
        draft.persist(&path).map_err(|failed| ReportError::Write { path, source: failed.error })?;
    }
    Ok(())
}

/// Makes a new file that may come to hold secrets, and so is for its owner alone.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(Readers::Owner as u32).open(path)
}

/// A file beside `path` that is removed again unless it is given its name.
fn draft(path: &Path, content: &[u8], readers: Readers) -> io::Result<NamedTempFile> {
    let create = |draft: &Path| {
        File::options().write(true).create_new(true).mode(readers as u32).open(draft)
    };
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut draft = tempfile::Builder::new().prefix(".emud-").make_in(folder, create)?;
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Writes files that hold no secret, in place of any that emud has written there before.
pub(crate) fn publish(dir: &Path, files: &[(&str, &[u8])]) -> Result<(), ReportError> {
    replace(dir, files, Readers::Anyone)
}

/// The same for one JSON text that may hold secrets, and so is for its owner alone.
pub(crate) fn write_json(dir: &Path, name: &str, json: String) -> io::Result<()> {
    replace(dir, &[(name, (json + "\n").as_bytes())], Readers::Owner).map_err(|error| match error {
        ReportError::Write { source, .. } => source,
        ReportError::Input(fault) => io::Error::other(fault.cause()),
    })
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
