//! Sets of tuples, named by producer and sequence number.

use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use crate::catalogue::StreamId;

pub(crate) type Coverage = emud_core::Coverage<Lane>;

/// The tuples of one stream that one producer numbers in a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Lane {
    pub(crate) stream: StreamId,
    pub(crate) producer: NodeId,
    /// 0 for the rows of its files, whose numbers are fixed beforehand. What a broker makes as it
    /// runs has the time at which it started here, so that a restart reuses no number.
    pub(crate) life: u32,
}

impl Lane {
    /// Set in the `life` of what `INTO` has kept of partial answers.
    pub(crate) const DOUBTFUL: u32 = 1 << 31;

    pub(crate) fn is_doubtful(self) -> bool {
        self.life & Self::DOUBTFUL != 0
    }
}
