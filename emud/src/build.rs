//! Tells one build of this program from another.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

/// By this name it is the same program even if its file has been replaced meanwhile.
pub(crate) const OWN: &str = "/proc/self/exe";

/// The mark of a program's file.
pub(crate) fn digest(program: &Path) -> io::Result<String> {
    std::fs::read(program).map(|content| mark(&content))
}

/// Sixteen digits that stand for some bytes, in every release and on every machine.
pub(crate) fn mark(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
