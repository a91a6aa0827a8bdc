//! The controller's own frames, which prove that radios hear each other, measure their links, and
//! tell other machines the time. They are neither captured nor counted.

use emud_host::CardLease;
use emud_world::Time;

pub(super) const EVERYONE: [u8; 6] = [0xff; 6];
/// With the format's version.
const MAGIC: &[u8; 5] = b"emud\x01";

/// After the Ethernet header come the magic and these three numbers, most significant byte first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Signal {
    /// Tells this machine's run from others.
    pub(super) tag: u64,
    /// Zero before the run starts.
    pub(super) time: Time,
    /// Among a radio's probes, from 1. Any other signal has 0.
    pub(super) number: u32,
}

impl Signal {
    pub(super) fn frame(self, to: [u8; 6], from: [u8; 6]) -> Vec<u8> {
        let tag = self.tag.to_be_bytes();
        let time = self.time.nanos().to_be_bytes();
        [
            &to[..],
            &from,
            &CardLease::OWN_TYPE.to_be_bytes(),
            MAGIC,
            &tag,
            &time,
            &self.number.to_be_bytes(),
        ]
        .concat()
    }

    pub(super) fn read(frame: &[u8]) -> Option<Self> {
        let payload = frame
            .get(12..)?
            .strip_prefix(&CardLease::OWN_TYPE.to_be_bytes())?
            .strip_prefix(MAGIC)?;
        let (tag, rest) = payload.split_first_chunk()?;
        let (time, rest) = rest.split_first_chunk()?;
        Some(Self {
            tag: u64::from_be_bytes(*tag),
            time: Time::from_nanos(u64::from_be_bytes(*time)),
            number: rest.first_chunk().map_or(0, |number| u32::from_be_bytes(*number)),
        })
    }
}

/// A frame's source address.
pub(super) fn source(frame: &[u8]) -> Option<[u8; 6]> {
    frame.get(6..)?.first_chunk().copied()
}
