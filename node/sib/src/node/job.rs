//! What a SIB's jobs come back with.

use emud_core::Unusable;
use emud_world::NodeId;

use crate::journal::Record;
use crate::sparql::Solved;
use crate::store::Want;

pub(super) enum Done {
    /// A record is on the disk.
    Written(Record, Option<AfterWrite>),
    DiskFailed(Unusable),
    /// All writes that were under way when this operation began to wait are done.
    Flushed(u64),
    Evaluated(u64, Result<Solved, String>),
}

/// What has to wait until a change is durable and applied.
pub(super) enum AfterWrite {
    /// Answers a `Store`.
    Acknowledge { to: NodeId, number: u64, is_declined: bool },
    /// Tells the master that its shared facts have changed.
    Pulse,
    /// Answers a `Forward`.
    Serve { origin: NodeId, number: u64, wants: Vec<Want> },
    /// Asks a SIB again that had other cancellations.
    AskAgain { to: NodeId, number: u64 },
}
