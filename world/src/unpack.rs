//! Sees through gzip and bzip2.

use std::io::{self, Cursor, Read, Take};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;

use crate::Fault;

pub(crate) type Bytes<'a> = Box<dyn Read + Send + 'a>;

const MAX_UNPACKED: u64 = 32 << 30;
/// Past its first 64 MiB, a file may unpack to this many times its size. Traces reach about 50.
const MAX_RATIO: u64 = 500;
const ALWAYS_ALLOWED: u64 = 64 << 20;
/// Enough to reach the mark of a tar archive.
const HEAD: u64 = 262;

/// Files that we cannot read: their mark, its offset, what they are, and what to do.
const OTHERS: [(&[u8], usize, &str, &str); 6] = [
    (b"PK\x03\x04", 0, "a zip archive or a workbook", "unpack it, or save the sheet as CSV"),
    (b"\xd0\xcf\x11\xe0", 0, "a workbook", "save the sheet as CSV"),
    (b"\xfd7zXZ\0", 0, "compressed with xz", "decompress it with `unxz`"),
    (b"\x28\xb5\x2f\xfd", 0, "compressed with zstd", "decompress it with `unzstd`"),
    (b"7z\xbc\xaf\x27\x1c", 0, "a 7-Zip archive", "unpack it, and name the folder"),
    (b"ustar", 257, "a tar archive", "unpack it with `tar xf`, and name the folder"),
];

/// The content of the file `name`, unpacked if it is compressed. Its errors carry a [`Fault`].
pub(crate) fn unpack<'a>(name: &'a str, raw: impl Read + Send + 'a) -> Result<Bytes<'a>, Fault> {
    let (head, raw) = peek(name, raw)?;
    let decoder = match head[..] {
        [0x1f, 0x8b, ..] => Decoder::Gzip(MultiGzDecoder::new(raw.take(u64::MAX))),
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => {
            Decoder::Bzip2(MultiBzDecoder::new(raw.take(u64::MAX)))
        }
        _ => return refuse_others(name, &head).map(|()| raw),
    };
    let (head, unpacked) = peek(name, Unpacking { name, decoder, given: 0 })?;
    refuse_others(name, &head).map(|()| unpacked)
}

/// The first bytes, and the stream with those put back.
fn peek<'a>(name: &str, mut from: impl Read + Send + 'a) -> Result<(Vec<u8>, Bytes<'a>), Fault> {
    let mut head = Vec::new();
    (&mut from).take(HEAD).read_to_end(&mut head).map_err(|error| Fault::reading(name, &error))?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(from))))
}

fn refuse_others(name: &str, head: &[u8]) -> Result<(), Fault> {
    // Text may have the letters of tar's mark, but no zeros to pad a name.
    let has = |mark, at: usize| {
        head.get(at..).is_some_and(|rest| rest.starts_with(mark)) && (at == 0 || head.contains(&0))
    };
    match OTHERS.iter().find(|(mark, at, ..)| has(*mark, *at)) {
        Some((.., what, help)) => {
            Err(Fault::new(format!("this is {what}")).in_file(name).help(*help))
        }
        None => Ok(()),
    }
}

/// What is left of each `Take` tells how much has been read.
enum Decoder<'a> {
    Gzip(MultiGzDecoder<Take<Bytes<'a>>>),
    Bzip2(MultiBzDecoder<Take<Bytes<'a>>>),
}

struct Unpacking<'a> {
    name: &'a str,
    decoder: Decoder<'a>,
    given: u64,
}

impl Read for Unpacking<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let (read, left) = match &mut self.decoder {
            Decoder::Gzip(gzip) => (gzip.read(into), gzip.get_ref().limit()),
            Decoder::Bzip2(bzip2) => (bzip2.read(into), bzip2.get_ref().limit()),
        };
        let length = read.map_err(|error| io::Error::other(damaged(error).in_file(self.name)))?;
        self.given += length as u64;
        let checked = check_growth(u64::MAX - left, self.given, MAX_UNPACKED);
        checked.map(|()| length).map_err(|fault| io::Error::other(fault.in_file(self.name)))
    }
}

pub(crate) fn damaged(error: impl std::fmt::Display) -> Fault {
    Fault::new(format!("the compressed file is damaged or cut short: {error}"))
        .help("fetch it again")
}

/// Refuses `packed` bytes that come to more than the `most`, or to more than any trace would.
pub(crate) fn check_growth(packed: u64, unpacked: u64, most: u64) -> Result<(), Fault> {
    let cause = if unpacked > packed.saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED) {
        format!("it unpacks to more than the limit of {MAX_RATIO} times its size")
    } else if unpacked > most {
        format!("it unpacks to more than the limit of {} GiB", most >> 30)
    } else {
        return Ok(());
    };
    Err(Fault::new(cause).help("if that is right, unpack it yourself"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crate::Input;

    fn gzip(text: &[u8]) -> Vec<u8> {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(text).unwrap();
        packer.finish().unwrap()
    }

    fn bzip2(text: &[u8]) -> Vec<u8> {
        let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
        packer.write_all(text).unwrap();
        packer.finish().unwrap()
    }

    #[test]
    fn packed_files_that_were_joined_are_read_to_their_end() {
        for pack in [gzip, bzip2] {
            let joined = [pack(b"one\n"), pack(b"two\n")].concat();
            assert_eq!(Input::new("f", joined).text().unwrap(), "one\ntwo\n");
        }
    }

    #[test]
    fn a_packed_file_that_is_cut_short_is_refused() {
        for mut compressed in [gzip(b"one\ntwo\n"), bzip2(b"one\ntwo\n")] {
            compressed.truncate(compressed.len() - 6);
            assert!(Input::new("f", compressed).text().unwrap_err().cause().contains("cut short"));
        }
    }

    #[test]
    fn a_small_file_cannot_unpack_without_end() {
        let bomb = bzip2(&b"\n".repeat(1 << 20)).repeat(1000);
        assert!(Input::new("f", bomb).text().unwrap_err().cause().contains("500 times"));
    }

    #[test]
    fn an_archive_is_named_as_one_even_when_it_is_packed() {
        let tar = [&[0; 257][..], b"ustar", &[0; 250]].concat();
        assert_eq!(
            Input::new("f", gzip(&tar)).text().unwrap_err().cause(),
            "this is a tar archive"
        );
    }
}
