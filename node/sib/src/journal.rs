//! What a SIB keeps on disk, so that an acknowledged update survives a restart.
//!
//! The file is `EMUDSIB` and a version byte, and then records: a length and a CRC-32, each of four
//! bytes with the lowest first, and a [postcard] encoding. It is written anew at each start.

use std::io;

use emud_core::{Disk, Ranges};
use serde::{Deserialize, Serialize};

use crate::store::Change;

const FILE: &str = "sib.journal";
const MAGIC: &[u8] = b"EMUDSIB";
const VERSION: u8 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Record {
    /// How many times it has started.
    Life(u32),
    Change(Change),
    /// The SIBs that it has known as members.
    Known(Ranges),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("{FILE} has version {0}, which this release cannot read")]
    Version(u8),
    #[error("{FILE} is damaged at byte {0}")]
    Damaged(usize),
    #[error("cannot use {FILE}: {0}")]
    Io(#[from] io::Error),
}

fn encode(record: &Record) -> io::Result<Vec<u8>> {
    let body = postcard::to_stdvec(record).map_err(io::Error::other)?;
    let length = u32::try_from(body.len()).map_err(io::Error::other)?;
    Ok([&length.to_le_bytes()[..], &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

/// A last record that a crash cut short was never acknowledged, and is left out.
pub(crate) fn read(disk: &Disk) -> Result<Vec<Record>, Unusable> {
    let Some(bytes) = disk.read(FILE)? else { return Ok(Vec::new()) };
    let mut rest = match bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first) {
        Some((&VERSION, rest)) => rest,
        Some((&version, _)) => return Err(Unusable::Version(version)),
        None => return Err(Unusable::Damaged(0)),
    };
    let mut records = Vec::new();
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((checksum, after)) = after.split_first_chunk()
        && let Some((body, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        let is_whole = crc32fast::hash(body).to_le_bytes() == *checksum;
        match postcard::from_bytes(body).ok().filter(|_| is_whole) {
            Some(record) => records.push(record),
            None if after.is_empty() => break,
            None => return Err(Unusable::Damaged(bytes.len() - rest.len())),
        }
        rest = after;
    }
    Ok(records)
}

pub(crate) fn rewrite(disk: &Disk, records: &[Record]) -> Result<(), Unusable> {
    let encoded: Vec<_> = records.iter().map(encode).collect::<Result<_, _>>()?;
    Ok(disk.replace(FILE, &[MAGIC, &[VERSION], &encoded.concat()].concat())?)
}

pub(crate) fn append(disk: &Disk, record: &Record) -> Result<(), Unusable> {
    Ok(disk.append(FILE, &encode(record)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written() -> Vec<u8> {
        let disk = Disk::default();
        rewrite(&disk, &[Record::Life(7)]).unwrap();
        append(&disk, &Record::Known((3..5).into())).unwrap();
        disk.read(FILE).unwrap().unwrap()
    }

    fn reread(bytes: &[u8]) -> Result<usize, String> {
        let disk = Disk::default();
        disk.replace(FILE, bytes).unwrap();
        read(&disk).map(|records| records.len()).map_err(|error| error.to_string())
    }

    #[test]
    fn version_1_keeps_its_bytes() {
        let record = |body: &[u8]| {
            [&[body.len() as u8, 0, 0, 0], &crc32fast::hash(body).to_le_bytes(), body].concat()
        };
        assert_eq!(
            written(),
            [&b"EMUDSIB\x01"[..], &record(&[0, 7]), &record(&[2, 2, 3, 5])].concat()
        );
    }

    #[test]
    fn a_torn_end_is_dropped_but_damage_and_later_versions_are_refused() {
        let mut bytes = written();
        assert!((18..bytes.len()).all(|length| reread(&bytes[..length]) == Ok(1)));
        bytes[17] ^= 1;
        assert_eq!(reread(&bytes), Err("sib.journal is damaged at byte 8".into()));
        bytes[7] = 2;
        assert!(reread(&bytes).unwrap_err().contains("version 2"));
    }
}
