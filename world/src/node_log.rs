//! A node's log, which never passes [`CAP`]. It keeps its beginning and its latest lines.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The greatest size of a log, in bytes.
pub const CAP: u64 = 16 << 20;
/// So much of the beginning stays when a log is cut.
const HEAD: u64 = 4 << 20;
/// And so much of the end.
const TAIL: u64 = 4 << 20;
const GAP: &[u8] = b"\n[emud: this log reached its cap, and lines are left out here]\n";

/// Opens a log for [`append`], and makes it if need be.
pub fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).open(path)
}

/// Adds to a log. It is cut in place, so that others who have it open go on appending to it.
pub fn append(mut log: &File, text: &[u8]) -> io::Result<()> {
    for piece in text.chunks(TAIL as usize) {
        let size = log.metadata()?.len();
        if size + piece.len() as u64 > CAP {
            let mut tail = vec![0; TAIL as usize];
            log.read_exact_at(&mut tail, size - TAIL)?;
            let first_line = memchr::memchr(b'\n', &tail).map_or(0, |end| end + 1);
            log.set_len(HEAD)?;
            log.write_all(GAP)?;
            log.write_all(&tail[first_line..])?;
        }
        log.write_all(piece)?;
    }
    Ok(())
}

/// Whether lines have been left out of a log.
pub fn was_cut(path: &Path) -> bool {
    let mut found = [0; GAP.len()];
    File::open(path).is_ok_and(|log| log.read_exact_at(&mut found, HEAD).is_ok() && found == GAP)
}
