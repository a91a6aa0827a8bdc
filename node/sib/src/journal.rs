//! What a SIB keeps on disk, so that an acknowledged update survives a restart.
//! It is written anew at each start.

use emud_core::{Journal, Ranges};
use serde::{Deserialize, Serialize};

use crate::store::Change;

pub(crate) const JOURNAL: Journal = Journal { file: "sib.journal", magic: b"EMUDSIB", version: 1 };

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Record {
    /// How many times it has started.
    Life(u32),
    Change(Change),
    /// The SIBs that it has known as members.
    Known(Ranges),
}

#[cfg(test)]
mod tests {
    use emud_core::Disk;

    use super::*;

    fn written() -> Vec<u8> {
        let disk = Disk::default();
        JOURNAL.rewrite(&disk, &[Record::Life(7)]).unwrap();
        JOURNAL.append(&disk, &Record::Known((3..5).into())).unwrap();
        disk.read(JOURNAL.file).unwrap().unwrap()
    }

    fn reread(bytes: &[u8]) -> Result<usize, String> {
        let disk = Disk::default();
        disk.replace(JOURNAL.file, bytes).unwrap();
        JOURNAL
            .read::<Record>(&disk)
            .map(|records| records.len())
            .map_err(|error| error.to_string())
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
