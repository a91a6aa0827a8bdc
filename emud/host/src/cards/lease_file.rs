//! The files that record leased cards, from which a later command restores what a killed one left.
//!
//! Each lease has a file that its run keeps locked. The folder is emptied when the machine starts,
//! which is also when the cards return to their defaults.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::may_borrow_cards;
use super::saved::SavedInterface;
use crate::HostError;
use crate::netlink::Netlink;

const FOLDER: &str = "/run/emud-cards";
const FORMAT: u32 = 1;
/// The kernel sends a card home once it has taken the dead run's namespaces apart.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The inode of the namespace that the card belongs in.
    home: u64,
    /// Whether a command has waited for the card in vain, so that no other need.
    missed: bool,
    interfaces: Vec<SavedInterface>,
}

fn home() -> io::Result<u64> {
    Ok(fs::metadata("/proc/thread-self/ns/net")?.ino())
}

/// A record, locked.
pub(super) struct LeaseFile {
    path: PathBuf,
    _lock: File,
}

impl LeaseFile {
    pub(super) fn write(interfaces: &[SavedInterface]) -> io::Result<Self> {
        let record =
            Record { format: FORMAT, home: home()?, missed: false, interfaces: interfaces.into() };
        let name = interfaces.first().map_or("", |first| &first.name);
        Self::replace(Path::new(FOLDER).join(format!("{}-{name}.json", record.home)), &record)
    }

    /// The file is whole and locked before anyone can see it.
    fn replace(path: PathBuf, record: &Record) -> io::Result<Self> {
        let draft = path.with_extension("draft");
        let create = || fs::create_dir_all(FOLDER).and_then(|()| File::create(&draft));
        // Another run may be removing the empty folder just now.
        let mut file = create().or_else(|_| create())?;
        file.lock()?;
        file.write_all(&serde_json::to_vec(record)?)?;
        fs::rename(&draft, &path)?;
        Ok(Self { path, _lock: file })
    }

    pub(super) fn remove(self) {
        _ = fs::remove_file(&self.path);
        _ = fs::remove_dir(FOLDER);
    }
}

/// Puts back the cards that a killed run had borrowed. Returns what the user should be told.
pub fn restore_cards() -> Vec<String> {
    let mut messages = Vec::new();
    let files = fs::read_dir(FOLDER).into_iter().flatten().flatten().map(|file| file.path());
    let files = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    let mut orphans = Vec::new();
    for path in files {
        match orphan(&path) {
            Ok(orphan) => orphans.extend(orphan),
            Err(error) => messages.push(format!("cannot use {}: {error}", path.display())),
        }
    }
    if !orphans.is_empty()
        && let Err(error) = restore_orphans(orphans, &mut messages)
    {
        messages.push(HostError::from_io(error, "put back the cards of a killed run").to_string());
    }
    messages
}

/// The record in this file, if it is of this namespace and its run has gone.
fn orphan(path: &Path) -> io::Result<Option<(LeaseFile, Record)>> {
    let Ok(file) = File::open(path) else { return Ok(None) };
    // Whoever held the lock a moment ago may have removed the file.
    if file.try_lock().is_err() || file.metadata()?.nlink() == 0 {
        return Ok(None);
    }
    let content: serde_json::Value = serde_json::from_reader(io::BufReader::new(&file))?;
    if content["format"] != FORMAT {
        return Err(io::Error::other("it is of a format that this release does not read"));
    }
    let record: Record = serde_json::from_value(content)?;
    Ok((record.home == home()?).then(|| (LeaseFile { path: path.into(), _lock: file }, record)))
}

fn restore_orphans(
    orphans: Vec<(LeaseFile, Record)>,
    messages: &mut Vec<String>,
) -> io::Result<()> {
    let netlink = Netlink::open()?;
    let names = |record: &Record| {
        record.interfaces.iter().map(|saved| &*saved.name).collect::<Vec<_>>().join(" and ")
    };
    let awaited = || orphans.iter().map(|(_, record)| record).filter(|record| !record.missed);
    if may_borrow_cards().is_err() {
        messages.extend(awaited().map(names).map(|names| {
            format!("a killed run has not put back {names}; `sudo emud radio list` does so")
        }));
        return Ok(());
    }
    let began = Instant::now();
    for saved in awaited().flat_map(|record| &record.interfaces) {
        while saved.locate(&netlink)?.is_none() && began.elapsed() < TIMEOUT {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    // Cards may have come home under each other's names, so all are parked before any is renamed.
    let park = |(_, record): &(LeaseFile, Record)| {
        record
            .interfaces
            .iter()
            .map(|saved| saved.reclaim(&netlink))
            .collect::<io::Result<Vec<_>>>()
    };
    let parked = orphans.iter().map(park).collect::<io::Result<Vec<_>>>()?;
    for ((lease_file, record), indexes) in orphans.into_iter().zip(parked) {
        let names = names(&record);
        if indexes.iter().any(Option::is_some) {
            messages.push(format!("put back {names}, which a killed run had borrowed"));
            for (saved, index) in record.interfaces.iter().zip(indexes) {
                let Some(index) = index else { continue };
                messages.extend(saved.restore(&netlink, index).iter().map(HostError::to_string));
            }
            lease_file.remove();
        } else if !record.missed {
            messages.push(format!("a killed run had borrowed {names}, which is no longer here"));
            LeaseFile::replace(lease_file.path.clone(), &Record { missed: true, ..record })?;
        }
    }
    Ok(())
}
