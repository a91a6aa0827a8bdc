//! Making protocols' messages shorter, and telling them apart by a hash.

use std::borrow::Cow;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::Serialize;

/// As a first byte, this says that the rest is deflated.
const DEFLATED: u8 = 0xff;
const WORTH_DEFLATING: usize = 160;
const MAX_INFLATED: u64 = 256 << 20;

/// A message deflated, if that is shorter.
pub fn deflate(plain: Vec<u8>) -> Vec<u8> {
    let deflate = || {
        let mut encoder = DeflateEncoder::new(vec![DEFLATED], Compression::new(4));
        encoder.write_all(&plain).and_then(|()| encoder.finish()).ok()
    };
    // Left as it is, such a message would pass for a deflated one.
    let must = plain.starts_with(&[DEFLATED]);
    let deflated = (must || plain.len() >= WORTH_DEFLATING).then(deflate).flatten();
    deflated.filter(|bytes| must || bytes.len() < plain.len()).unwrap_or(plain)
}

/// What [`deflate`] was given.
pub fn inflate(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    let Some(deflated) = bytes.strip_prefix(&[DEFLATED]) else { return Some(bytes.into()) };
    let mut plain = Vec::new();
    DeflateDecoder::new(deflated).take(MAX_INFLATED).read_to_end(&mut plain).ok()?;
    Some(plain.into())
}

/// A hash that is the same on every machine: FNV-1a over the encoding.
pub fn fingerprint(value: &impl Serialize) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    postcard::to_stdvec(value).unwrap_or_default().into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_comes_back_whatever_its_first_byte() {
        for (first, length) in (0..=u8::MAX).flat_map(|it| [0, 3, 400].map(|length| (it, length))) {
            let plain = [vec![first], vec![7; length]].concat();
            assert_eq!(inflate(&deflate(plain.clone())).as_deref(), Some(&*plain));
        }
    }
}
