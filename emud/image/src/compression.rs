//! Sees through gzip, zstd and bzip2, by their marks: media types are often wrong.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use bzip2::bufread::MultiBzDecoder;
use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

pub(crate) const BUFFER_BYTES: usize = 128 << 10;
/// Enough for the longest mark.
const HEAD_BYTES: u64 = 6;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
    Bzip2,
    Xz,
}

impl Compression {
    /// Also returns the first bytes, which it has had to read.
    pub(crate) fn detect(from: &mut impl Read) -> io::Result<(Self, Vec<u8>)> {
        let mut head = Vec::new();
        from.take(HEAD_BYTES).read_to_end(&mut head)?;
        let found = match head[..] {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Bzip2,
            [0xfd, b'7', b'z', b'X', b'Z', 0] => Self::Xz,
            _ => Self::None,
        };
        Ok((found, head))
    }
}

pub(crate) fn decompressed<'a>(mut from: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let (compression, head) = Compression::detect(&mut from)?;
    let whole = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(head).chain(from));
    Ok(match compression {
        Compression::None => Box::new(whole),
        Compression::Gzip => Box::new(MultiGzDecoder::new(whole)),
        Compression::Zstd => Box::new(Zstd { from: Box::new(whole), frame: FrameDecoder::new() }),
        Compression::Bzip2 => Box::new(MultiBzDecoder::new(whole)),
        Compression::Xz => return Err(io::Error::other("xz is not a compression that OCI has")),
    })
}

/// Any number of frames. Layers that are `zstd:chunked` have one for each file, and some to skip.
struct Zstd<'a> {
    from: Box<dyn BufRead + 'a>,
    frame: FrameDecoder,
}

impl Zstd<'_> {
    fn start_frame(&mut self) -> io::Result<()> {
        match self.frame.reset(&mut self.from) {
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => io::copy(&mut (&mut self.from).take(length.into()), &mut io::sink()).map(drop),
            outcome => outcome.map_err(io::Error::other),
        }
    }
}

impl Read for Zstd<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let one = BlockDecodingStrategy::UptoBlocks(1);
                self.frame.decode_blocks(&mut self.from, one).map_err(io::Error::other)?;
            } else if self.from.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.start_frame()?;
            }
        }
        self.frame.read(into)
    }
}
