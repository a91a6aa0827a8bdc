//! SHA-256 digests, spelt as OCI spells them.

use std::io::{self, Read};

use emud_world::cite;
use sha2::{Digest, Sha256};

use crate::Error;

const ALGORITHM: &str = "sha256:";

pub(crate) fn of(bytes: impl AsRef<[u8]>) -> String {
    finish(Sha256::new_with_prefix(bytes))
}

pub(crate) fn finish(hash: Sha256) -> String {
    let digits = hash.finalize().into_iter().map(|byte| format!("{byte:02x}"));
    ALGORITHM.to_owned() + &String::from_iter(digits)
}

/// The digits of a digest, which are safe as a file's name.
pub(crate) fn digits(digest: &str) -> Result<&str, Error> {
    let is_digit = |byte: u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let digits = digest.strip_prefix(ALGORITHM);
    digits
        .filter(|digits| digits.len() == 64 && digits.bytes().all(is_digit))
        .ok_or_else(|| Error::input(format!("{} is not a SHA-256 digest", cite(digest))))
}

pub(crate) fn check(what: &str, found: &str, expected: &str) -> Result<(), Error> {
    if found == expected {
        return Ok(());
    }
    let expected = digits(expected)?;
    let found = digits(found)?;
    let reason = format!("its digest is {}, and should be {}", &found[..12], &expected[..12]);
    Err(Error::damaged(what, reason))
}

/// Takes the digest of what is read through it.
pub(crate) struct Hashing<R> {
    from: R,
    hash: Sha256,
}

impl<R: Read> Hashing<R> {
    pub(crate) fn new(from: R) -> Self {
        Self { from, hash: Sha256::new() }
    }

    /// Reads whatever is left.
    pub(crate) fn finish(mut self) -> io::Result<String> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(finish(self.hash))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.from.read(into)?;
        self.hash.update(&into[..length]);
        Ok(length)
    }
}
