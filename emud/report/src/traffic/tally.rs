//! An exact count of frames and bytes, in bounded memory.

use std::iter::Sum;
use std::num::NonZeroU64;
use std::ops::AddAssign;
use std::time::Duration;

use emud_scenario::CaptureMode;
use emud_world::{InterfaceId, MAX_INTERFACES, Time};
use serde::{Deserialize, Serialize};

use super::framing::innermost;
use super::kind::Kind;
use crate::records::Changes;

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
    /// Whether the scenario's `traffic` has gone through a mesh below IP, whose hops no TTL shows.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) hides_hops: bool,
    bucket_nanos: NonZeroU64,
    /// In order of kind.
    kinds: Vec<(Kind, Vec<Volume>)>,
    /// By interface, as far as the last that has sent any.
    senders: Vec<Volume>,
}

/// What leads from an earlier [`Tally`] of a run to a later one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TallyChange {
    epoch: Duration,
    capture_mode: CaptureMode,
    captured: Volume,
    capture_cut_short: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    hides_hops: bool,
    bucket_nanos: NonZeroU64,
    kinds: Vec<(Kind, Changes<Volume>)>,
    senders: Changes<Volume>,
}

impl Default for Tally {
    fn default() -> Self {
        Self::new(Duration::ZERO)
    }
}

impl Tally {
    pub(super) fn new(epoch: Duration) -> Self {
        Self {
            epoch,
            capture_mode: CaptureMode::default(),
            captured: Volume::default(),
            capture_cut_short: false,
            hides_hops: false,
            bucket_nanos: FIRST_WIDTH,
            kinds: Vec::new(),
            senders: Vec::new(),
        }
    }

    /// Counts a frame that had this `size` on the air.
    pub(super) fn count_frame(
        &mut self,
        time: Time,
        sender: InterfaceId,
        frame: &[u8],
        size: usize,
    ) {
        let kind = Kind::of(frame);
        self.hides_hops |= kind == Kind::TRAFFIC && innermost(frame).len() < frame.len();
        self.count(time, sender, kind, size);
    }

    pub(crate) fn count(&mut self, time: Time, sender: InterfaceId, kind: Kind, bytes: usize) {
        while time.nanos() / self.bucket_nanos >= MOST_BUCKETS {
            self.bucket_nanos = self.bucket_nanos.saturating_add(self.bucket_nanos.get());
            for (_, buckets) in &mut self.kinds {
                *buckets = buckets.chunks(2).map(|pair| pair.iter().copied().sum()).collect();
            }
        }
        let width = self.bucket_nanos;
        let buckets = self.buckets_mut(kind);
        let bucket = (time.nanos() / width) as usize;
        buckets.resize(buckets.len().max(bucket + 1), Volume::default());
        let volume = Volume { frames: 1, bytes: bytes as u64 };
        buckets[bucket] += volume;
        // A damaged capture may name any sender.
        let sender = sender.index().min(MAX_INTERFACES);
        if sender >= self.senders.len() {
            self.senders.resize(sender + 1, Volume::default());
        }
        self.senders[sender] += volume;
    }

    #[inline]
    fn buckets_mut(&mut self, kind: Kind) -> &mut Vec<Volume> {
        // There are few kinds, and most of them differ without a look at their names.
        let found = self.kinds.iter().position(|(other, _)| *other == kind);
        let index = found.unwrap_or_else(|| {
            let at = self.kinds.partition_point(|(other, _)| *other < kind);
            self.kinds.insert(at, (kind, Vec::new()));
            at
        });
        &mut self.kinds[index].1
    }

    /// What has changed since it was `earlier`.
    pub fn since(&self, earlier: &Self) -> TallyChange {
        let of_kind = |(kind, buckets): (&Kind, &[Volume])| {
            let old = earlier.kinds().find(|(other, _)| *other == kind);
            let old = old.map_or(&[][..], |(_, buckets)| buckets);
            (old != buckets).then(|| (kind.clone(), Changes::between(old, buckets)))
        };
        TallyChange {
            epoch: self.epoch,
            capture_mode: self.capture_mode,
            captured: self.captured,
            capture_cut_short: self.capture_cut_short,
            hides_hops: self.hides_hops,
            bucket_nanos: self.bucket_nanos,
            kinds: self.kinds().filter_map(of_kind).collect(),
            senders: Changes::between(&earlier.senders, &self.senders),
        }
    }

    pub(crate) fn apply(&mut self, change: TallyChange) {
        self.epoch = change.epoch;
        self.capture_mode = change.capture_mode;
        self.captured = change.captured;
        self.capture_cut_short = change.capture_cut_short;
        self.hides_hops = change.hides_hops;
        self.bucket_nanos = change.bucket_nanos;
        for (kind, buckets) in change.kinds {
            buckets.apply(self.buckets_mut(kind));
        }
        change.senders.apply(&mut self.senders);
    }

    /// The time of day at time 0, counted from 1970.
    pub fn epoch(&self) -> Duration {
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

    pub(crate) fn senders(&self) -> impl Iterator<Item = (InterfaceId, Volume)> {
        (0..).map(InterfaceId).zip(self.senders.iter().copied()).filter(|(_, sent)| sent.frames > 0)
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
        for volume in volumes {
            sum += volume;
        }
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
            tally.count(Time::from_seconds(second.into()), InterfaceId(0), Kind::of(&[]), 10);
        }
        assert_eq!(tally.bucket_seconds(), 4.0);
        assert_eq!(tally.kinds[0].1, [Volume { frames: 4, bytes: 40 }; 256]);
    }

    #[test]
    fn its_changes_add_up_to_it_however_its_buckets_widen() {
        let mut tally = Tally::default();
        let mut rebuilt = Tally::default();
        for second in 0..600 {
            let kind = if second % 7 == 3 { Kind::TRAFFIC } else { Kind::of(&[]) };
            tally.count(Time::from_seconds(second.into()), InterfaceId(second % 5), kind, 10);
            if second % 9 == 0 {
                rebuilt.apply(tally.since(&rebuilt));
                assert_eq!(rebuilt, tally);
            }
        }
    }
}
