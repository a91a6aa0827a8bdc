//! An exact count of frames and bytes, in bounded memory.

use std::iter::Sum;
use std::num::NonZeroU64;
use std::ops::AddAssign;
use std::time::Duration;

use emud_scenario::CaptureMode;
use emud_world::{MAX_NODES, NodeId, Time};
use serde::{Deserialize, Serialize};

use super::kind::Kind;

/// When a run outgrows this many buckets, they are merged in pairs.
const MOST_BUCKETS: u64 = 256;
const FIRST_WIDTH: NonZeroU64 = NonZeroU64::new(250_000_000).unwrap();

/// An amount of traffic. Bytes are those of whole frames, with all their headers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Volume {
    /// Transmissions.
    pub frames: u64,
    /// Their bytes.
    pub bytes: u64,
}

/// A run's traffic: by kind and time, and by sender.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The capture's stamp for time 0, counted from 1970.
    pub(super) epoch: Duration,
    pub(super) capture_mode: CaptureMode,
    /// The frames that went into the capture, at their full size.
    pub(super) captured: Volume,
    pub(super) capture_cut_short: bool,
    bucket_nanos: NonZeroU64,
    /// In order of kind.
    kinds: Vec<(Kind, Vec<Volume>)>,
    /// In order of id, as far as the last that has sent any.
    senders: Vec<Volume>,
}

impl Default for Tally {
    fn default() -> Self {
        Self::new(Duration::ZERO)
    }
}

impl Tally {
    pub(super) fn new(epoch: Duration) -> Self {
        let (capture_mode, captured, kinds, senders) = Default::default();
        Self {
            epoch,
            capture_mode,
            captured,
            capture_cut_short: false,
            bucket_nanos: FIRST_WIDTH,
            kinds,
            senders,
        }
    }

    pub(crate) fn count(&mut self, time: Time, sender: NodeId, kind: Kind, bytes: usize) {
        while time.nanos() / self.bucket_nanos >= MOST_BUCKETS {
            self.bucket_nanos = self.bucket_nanos.saturating_add(self.bucket_nanos.get());
            for (_, buckets) in &mut self.kinds {
                *buckets = buckets.chunks(2).map(|pair| pair.iter().copied().sum()).collect();
            }
        }
        let index =
            self.kinds.binary_search_by(|(other, _)| other.cmp(&kind)).unwrap_or_else(|at| {
                self.kinds.insert(at, (kind, Vec::new()));
                at
            });
        let buckets = &mut self.kinds[index].1;
        let bucket = (time.nanos() / self.bucket_nanos) as usize;
        buckets.resize(buckets.len().max(bucket + 1), Volume::default());
        let volume = Volume { frames: 1, bytes: bytes as u64 };
        buckets[bucket] += volume;
        // A damaged capture may name any sender.
        let sender = sender.index().min(MAX_NODES);
        if sender >= self.senders.len() {
            self.senders.resize(sender + 1, Volume::default());
        }
        self.senders[sender] += volume;
    }

    /// The time of day at time 0, counted from 1970.
    pub(crate) fn epoch(&self) -> Duration {
        self.epoch
    }

    /// All the traffic.
    pub fn total(&self) -> Volume {
        self.kinds().flat_map(|(_, buckets)| buckets).copied().sum()
    }

    /// The bytes of all frames but those of the scenario's `traffic`.
    pub fn overhead_bytes(&self) -> u64 {
        let others = self.kinds().filter(|(kind, _)| **kind != Kind::TRAFFIC);
        others.flat_map(|(_, buckets)| buckets).copied().sum::<Volume>().bytes
    }

    /// Whether the capture holds every frame counted here, whole.
    pub fn is_capture_whole(&self) -> bool {
        self.capture_mode == CaptureMode::Full && !self.capture_cut_short
    }

    pub(crate) fn bucket_seconds(&self) -> f64 {
        self.bucket_nanos.get() as f64 / 1e9
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = (&Kind, &[Volume])> {
        self.kinds.iter().map(|(kind, buckets)| (kind, &buckets[..]))
    }

    pub(crate) fn senders(&self) -> impl Iterator<Item = (NodeId, Volume)> {
        (0..).map(NodeId).zip(self.senders.iter().copied()).filter(|(_, sent)| sent.frames > 0)
    }
}

impl AddAssign for Volume {
    fn add_assign(&mut self, other: Self) {
        self.frames = self.frames.saturating_add(other.frames);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl Sum for Volume {
    fn sum<I: Iterator<Item = Self>>(volumes: I) -> Self {
        let mut sum = Self::default();
        volumes.for_each(|volume| sum += volume);
        sum
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_gets_wider_buckets_and_loses_no_frame() {
        let mut tally = Tally::default();
        for second in 0..1024 {
            tally.count(Time::from_seconds(second.into()), NodeId(0), Kind::of(&[]), 10);
        }
        assert_eq!(tally.bucket_seconds(), 4.0);
        assert_eq!(tally.kinds[0].1, [Volume { frames: 4, bytes: 40 }; 256]);
    }
}
