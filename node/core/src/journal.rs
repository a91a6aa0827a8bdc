//! A file of records that only grows, until it is written anew.
//!
//! It is a magic word and a version byte, and then records: a length and a CRC-32, each of four
//! bytes with the lowest first, and a [postcard] encoding.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Disk;

/// A kind of journal.
#[derive(Debug, Clone, Copy)]
pub struct Journal {
    /// Its name on a node's disk.
    pub file: &'static str,
    /// What it begins with.
    pub magic: &'static [u8],
    /// The version of its records.
    pub version: u8,
}

/// Why a journal cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    /// A later release wrote it.
    #[error("{0} has version {1}, which this release cannot read")]
    Version(&'static str, u8),
    /// A record other than the last is not whole.
    #[error("{0} is damaged at byte {1}")]
    Damaged(&'static str, usize),
    /// The disk failed.
    #[error("cannot use {0}: {1}")]
    Io(&'static str, io::Error),
}

fn encode(record: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(record).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes()[..], &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

impl Journal {
    fn failure(self) -> impl Fn(io::Error) -> Unusable {
        move |error| Unusable::Io(self.file, error)
    }

    /// A last record that a crash cut short was never acknowledged, and is left out. It stays in
    /// the file, so [`Self::rewrite`] must come before the next [`Self::append`].
    pub fn read<R: DeserializeOwned>(self, disk: &Disk) -> Result<Vec<R>, Unusable> {
        let Some(bytes) = disk.read(self.file).map_err(self.failure())? else {
            return Ok(Vec::new());
        };
        let mut rest = match bytes.strip_prefix(self.magic).and_then(<[u8]>::split_first) {
            Some((version, rest)) if *version == self.version => rest,
            Some((version, _)) => return Err(Unusable::Version(self.file, *version)),
            None => return Err(Unusable::Damaged(self.file, 0)),
        };
        let mut records = Vec::new();
        while let Some((length, after)) = rest.split_first_chunk()
            && let Some((checksum, after)) = after.split_first_chunk()
            && let Some((body, after)) =
                after.split_at_checked(u32::from_le_bytes(*length) as usize)
        {
            let is_whole = crc32fast::hash(body).to_le_bytes() == *checksum;
            match is_whole.then(|| postcard::from_bytes(body).ok()).flatten() {
                Some(record) => records.push(record),
                None if after.is_empty() => break,
                None => return Err(Unusable::Damaged(self.file, bytes.len() - rest.len())),
            }
            rest = after;
        }
        Ok(records)
    }

    /// Replaces all its records in one step. Returns its size.
    pub fn rewrite(self, disk: &Disk, records: &[impl Serialize]) -> Result<usize, Unusable> {
        let encoded =
            records.iter().map(encode).collect::<Result<Vec<_>, _>>().map_err(self.failure())?;
        let bytes = [self.magic, &[self.version], &encoded.concat()].concat();
        disk.replace(self.file, &bytes).map(|()| bytes.len()).map_err(self.failure())
    }

    /// Adds a record. Returns its size.
    pub fn append(self, disk: &Disk, record: &impl Serialize) -> Result<usize, Unusable> {
        encode(record)
            .and_then(|bytes| disk.append(self.file, &bytes).map(|()| bytes.len()))
            .map_err(self.failure())
    }
}
