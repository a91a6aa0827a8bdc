//! Tells one build of this program from another.

use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

/// By this name it is the same program even if its file has been replaced meanwhile.
pub(crate) const OWN: &str = "/proc/self/exe";

/// The mark of a file, of any size.
pub(crate) fn digest(program: &Path) -> io::Result<String> {
    let mut file = std::fs::File::open(program)?;
    let mut digest = Sha256::new();
    let mut block = vec![0; 1 << 16];
    while let length @ 1.. = file.read(&mut block)? {
        digest.update(&block[..length]);
    }
    Ok(digits(digest))
}

/// Sixteen digits that stand for some bytes, in every release and on every machine.
pub(crate) fn mark(bytes: &[u8]) -> String {
    digits(Sha256::new_with_prefix(bytes))
}

fn digits(digest: Sha256) -> String {
    digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
