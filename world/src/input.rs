//! A user's file in memory.

use crate::unpack::unpack;
use crate::{Fault, Text};

/// A file's bytes, with the name that messages call it by.
#[derive(Debug, Clone)]
pub struct Input {
    /// The path as the user would recognise it.
    pub name: String,
    /// The whole content.
    pub bytes: Vec<u8>,
}

impl Input {
    /// Wraps content that has been read already.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    /// The whole content, as [`Text`] reads it.
    pub fn text(&self) -> Result<String, Fault> {
        Text::new(&self.name, unpack(&self.name, &self.bytes[..])?)?.whole()
    }

    /// A fault on one line of this file, counted from 1.
    pub fn fault(&self, line: usize, cause: impl Into<String>) -> Fault {
        Fault::new(cause).in_file(&self.name).on_line(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_reads_as_the_same_text() {
        let little: Vec<u8> = "café".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let marked = [&[0xff, 0xfe], &little[..]].concat();
        for bytes in [b"caf\xe9".into(), "café".into(), marked, "\u{feff}café".into()] {
            assert_eq!(Input::new("f", bytes).text().unwrap(), "café");
        }
    }

    #[test]
    fn a_second_encoding_is_refused_at_its_line() {
        let fault = Input::new("f", *b"caf\xc3\xa9 au lait\ncaf\xe9\n").text().unwrap_err();
        assert_eq!(fault.line(), Some(2));
    }
}
