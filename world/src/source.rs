//! A user's file that may be too large to hold, and so is read as a stream.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::unpack::{Bytes, unpack};
use crate::{Fault, Text, nearest};

/// What comes through a pipe has to be held.
const MAX_PIPED: u64 = 1 << 30;
const MAX_FILES: usize = 1_000_000;
/// This also ends a circle of symbolic links.
const MAX_DEPTH: usize = 16;

/// A file that can be read from its start as often as needed.
#[derive(Debug, Clone)]
pub struct Source {
    /// The path as the user would recognise it.
    pub name: String,
    content: Content,
}

#[derive(Debug, Clone)]
enum Content {
    Disk(PathBuf, u64),
    Memory(Vec<u8>),
}

impl Source {
    /// Wraps content that has been read already.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), content: Content::Memory(bytes.into()) }
    }

    /// The file at `path`, or what comes through it if it is a pipe.
    pub fn at(path: &Path) -> Result<Self, Fault> {
        let name = path.display().to_string();
        let unread = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => missing(path),
            _ => Fault::reading(&name, &error),
        };
        let facts = fs::metadata(path).map_err(unread)?;
        if facts.is_file() {
            return Ok(Self { name, content: Content::Disk(path.into(), facts.len()) });
        }
        let mut bytes = Vec::new();
        let file = File::open(path).map_err(unread)?;
        file.take(MAX_PIPED + 1).read_to_end(&mut bytes).map_err(unread)?;
        if bytes.len() as u64 > MAX_PIPED {
            return Err(Fault::new(format!("`{name}` gives more than the limit of 1 GiB")));
        }
        Ok(Self::new(name, bytes))
    }

    /// The file at `path`; or those in and below a folder that are not hidden, in order of name.
    pub fn all_at(path: &Path) -> Result<Vec<Self>, Fault> {
        if !path.is_dir() {
            return Ok(vec![Self::at(path)?]);
        }
        let mut found = Vec::new();
        list(path, 0, &mut found)?;
        Ok(found)
    }

    /// Its size as it is stored.
    pub fn size(&self) -> u64 {
        match &self.content {
            Content::Disk(_, size) => *size,
            Content::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Its bytes as they are stored.
    pub fn stored(&self) -> Result<Box<dyn Read + Send + '_>, Fault> {
        let open = |path| File::open(path).map_err(|error| Fault::reading(&self.name, &error));
        Ok(match &self.content {
            Content::Disk(path, _) => Box::new(open(path)?) as Bytes<'_>,
            Content::Memory(bytes) => Box::new(&bytes[..]),
        })
    }

    /// Its bytes, unpacked if it is gzip or bzip2. Give their errors to [`Fault::reading`].
    pub fn open(&self) -> Result<Box<dyn Read + Send + '_>, Fault> {
        unpack(&self.name, self.stored()?)
    }

    /// The first `length` of those bytes, or all if there are fewer.
    pub fn head(&self, length: u64) -> Result<Vec<u8>, Fault> {
        let mut head = Vec::new();
        let read = self.open()?.take(length).read_to_end(&mut head);
        read.map(|_| head).map_err(|error| Fault::reading(&self.name, &error))
    }

    /// Its text.
    pub fn text(&self) -> Result<Text<'_>, Fault> {
        Text::new(&self.name, self.open()?)
    }

    /// A fault on one line of this file, counted from 1.
    pub fn fault(&self, line: usize, cause: impl Into<String>) -> Fault {
        Fault::new(cause).in_file(&self.name).on_line(line)
    }
}

fn list(folder: &Path, depth: usize, found: &mut Vec<Source>) -> Result<(), Fault> {
    let name = folder.display().to_string();
    if depth > MAX_DEPTH {
        return Err(Fault::new(format!("`{name}` lies more than {MAX_DEPTH} folders deep")));
    }
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|error| Fault::reading(&name, &error))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_cached_key(fs::DirEntry::file_name);
    for path in entries.iter().map(fs::DirEntry::path) {
        if path.is_dir() {
            list(&path, depth + 1, found)?;
        } else if path.is_file() || !path.exists() {
            found.push(Source::at(&path)?);
        }
        if found.len() > MAX_FILES {
            return Err(Fault::new(format!("there are more than {MAX_FILES} files in `{name}`")));
        }
    }
    Ok(())
}

/// Names the nearest spelling in its folder, if there is one.
fn missing(path: &Path) -> Fault {
    let siblings = fs::read_dir(Path::new(".").join(path.parent().unwrap_or(path)));
    let siblings: Vec<String> = (siblings.into_iter().flatten().flatten())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let fault = Fault::new(format!("there is no file `{}`", path.display()));
    match nearest(&name, siblings.iter().map(String::as_str)) {
        Some(sibling) => fault.help(format!("did you mean `{sibling}`?")),
        None => fault,
    }
}
