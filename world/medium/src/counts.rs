//! What has become of frames, in all and on each link.

use emud_world::InterfaceId;
use rustc_hash::FxHashMap;

/// What the model has done so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Transmissions of data frames, repeated ones included.
    pub sent: u64,
    /// Receptions: a frame counts once for each receiver.
    pub arrived: u64,
    /// Receptions that their links lost.
    pub lost: u64,
    /// Receptions that another transmission spoilt, which may be the receiver's own.
    pub collided: u64,
    /// Receptions that their receivers discarded, having had them from an earlier attempt.
    pub duplicates: u64,
    /// Frames that found their sender's queue full.
    pub overflowed: u64,
    /// Attempts that went unanswered, and left their frame to be tried again.
    pub retries: u64,
    /// Frames that were dropped at the retry limit. Such a frame has arrived if only its ACKs were lost.
    pub retry_limit_drops: u64,
}

/// What has become of the frames from one interface to another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkCounts {
    /// Those that have arrived, or are on their way.
    pub carried: u64,
    /// Those that the link lost.
    pub lost: u64,
    /// Those that another transmission spoilt.
    pub collided: u64,
    /// The sender's frames, to anyone, that found its queue full.
    pub overflowed: u64,
}

/// What became of a frame at one receiver.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Carried,
    Lost,
    Collided,
    Duplicate,
}

#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) totals: Counts,
    /// By sender and receiver, if it has been asked for.
    pub(crate) per_link: Option<FxHashMap<(InterfaceId, InterfaceId), LinkCounts>>,
}

impl Counters {
    /// A frame that is carried counts towards the totals only when it arrives.
    #[inline]
    pub(crate) fn note(&mut self, from: InterfaceId, to: InterfaceId, outcome: Outcome) {
        match outcome {
            Outcome::Carried => {}
            Outcome::Lost => self.totals.lost += 1,
            Outcome::Collided => self.totals.collided += 1,
            Outcome::Duplicate => self.totals.duplicates += 1,
        }
        if let Some(per_link) = &mut self.per_link {
            let counts = per_link.entry((from, to)).or_default();
            match outcome {
                Outcome::Carried => counts.carried += 1,
                Outcome::Lost => counts.lost += 1,
                Outcome::Collided => counts.collided += 1,
                Outcome::Duplicate => {}
            }
        }
    }
}
