//! What has become of frames and their copies.

use std::collections::BTreeMap;

use emud_world::NodeId;

/// What the model has done so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counts {
    /// Transmissions of data frames, repeated ones included.
    pub sent: u64,
    /// Copies that have arrived.
    pub arrived: u64,
    /// Copies that their links lost.
    pub lost: u64,
    /// Copies that another transmission spoilt, which may be the receiver's own.
    pub collided: u64,
    /// Copies that their receivers discarded, having had them from an earlier attempt.
    pub duplicates: u64,
    /// Frames that found their sender's queue full.
    pub overflowed: u64,
    /// Attempts that went unanswered, and left their frame to be tried again.
    pub retries: u64,
    /// Frames that were given up. Such a frame has arrived if only its ACKs went astray.
    pub abandoned: u64,
}

/// What has become of the copies from one node to another.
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

/// What became of one copy.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fate {
    Carried,
    Lost,
    Collided,
    Duplicate,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) counts: Counts,
    /// By sender and receiver, if it has been asked for.
    pub(crate) ledger: Option<BTreeMap<(NodeId, NodeId), LinkCounts>>,
}

impl Tally {
    /// A copy that is carried counts towards the totals only when it arrives.
    #[inline]
    pub(crate) fn note(&mut self, from: NodeId, to: NodeId, fate: Fate) {
        match fate {
            Fate::Carried => {}
            Fate::Lost => self.counts.lost += 1,
            Fate::Collided => self.counts.collided += 1,
            Fate::Duplicate => self.counts.duplicates += 1,
        }
        if let Some(ledger) = &mut self.ledger {
            let counts = ledger.entry((from, to)).or_default();
            match fate {
                Fate::Carried => counts.carried += 1,
                Fate::Lost => counts.lost += 1,
                Fate::Collided => counts.collided += 1,
                Fate::Duplicate => {}
            }
        }
    }
}
