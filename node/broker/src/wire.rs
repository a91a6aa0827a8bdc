//! The brokers' messages.
//!
//! Each is a [postcard] encoding, deflated if that is shorter, and then a CRC-32 over the sender's
//! id and those bytes. Variants are numbered in the order written, so they are only ever appended.

use emud_core::wire::{deflate, inflate};
use emud_query::{Partial, Schema};
use emud_world::{NodeId, Time, Value};
use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::inputs::ZoneRole;
use crate::plan::QuerySpec;
use crate::relevance::{Circumstances, Rules};
use crate::report::{Completeness, Report};

pub(crate) const NAMES: &[&str] = &[
    "greeting",
    "call",
    "lacking",
    "report",
    "fetch",
    "busy",
    "digest",
    "history",
    "tuples",
    "schema",
    "commission",
    "outcome",
];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// What hellos carry too, sent at the start so that nobody has to wait for one.
    Greeting(Advert),
    Call(Box<Call>),
    /// Asks for a call again, with its spec.
    Lacking(RoundId),
    /// With the sender's depth.
    Report(RoundId, Phase, u8, Box<Report>),
    /// Asks a child to answer for these copies too.
    Fetch(RoundId, Coverage),
    /// A fetch is under way.
    Busy(RoundId),
    Digest(Box<Digest>),
    /// What the receiver's digest lacked, and the sender's own if the receiver is to answer in kind.
    History(Batch, Option<Box<Digest>>),
    /// Tuples that nobody asked for: relayed events, and all of a baseline's.
    Tuples(Batch),
    /// A query has made a new stream.
    Schema(Schema),
    Commission(Box<Commission>),
    Outcome(RoundId, Result<Vec<Vec<Value>>, String>, Completeness),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Advert {
    pub(crate) role: ZoneRole,
    /// The steps that it can afford for a query, if there is a limit.
    pub(crate) budget: Option<u64>,
}

/// One evaluation of a query across the network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct RoundId {
    pub(crate) origin: NodeId,
    /// When it began, in microseconds, raised as far as it takes to make it unique.
    pub(crate) number: u64,
}

impl RoundId {
    pub(crate) fn began(self) -> Time {
        Time::from_nanos(self.number.saturating_mul(1000))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// Every broker answers for what it produced.
    Originals,
    /// Some answer for copies of what nobody did.
    Copies,
}

/// Passes a query on, and says where the sender is in the query's tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) round: RoundId,
    pub(crate) fingerprint: u64,
    /// Left out where the receivers probably have it from an earlier round.
    pub(crate) spec: Option<QuerySpec>,
    pub(crate) now: Time,
    /// Left out where they do not matter.
    pub(crate) circumstances: Option<Circumstances>,
    pub(crate) priority: u8,
    pub(crate) hops: u8,
    pub(crate) depth: u8,
    pub(crate) parent: NodeId,
    pub(crate) role: ZoneRole,
    /// Whether some broker has called all the coordinators already.
    pub(crate) has_reached_zones: bool,
    /// Whether the sender wants to hear the receiver's own call.
    pub(crate) is_probe: bool,
}

/// What a broker has, and what it would store.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Digest {
    pub(crate) seen: Coverage,
    pub(crate) rules: Rules,
    pub(crate) circumstances: Circumstances,
    pub(crate) memory: u64,
}

/// A query for another broker to finish.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commission {
    pub(crate) round: RoundId,
    pub(crate) spec: QuerySpec,
    pub(crate) circumstances: Circumstances,
    /// What has been gathered, and the tuples that the sender could not afford to read. Without
    /// these, the query is over the receiver's own history.
    pub(crate) materials: Option<(Partial, Vec<Batch>)>,
}

fn checksum(sender: NodeId, bytes: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(sender.0);
    hasher.update(bytes);
    hasher.finalize().to_le_bytes()
}

/// A message as it goes on the air.
#[derive(Debug, Clone)]
pub(crate) struct Sealed {
    pub(crate) kind: u8,
    pub(crate) bytes: Vec<u8>,
}

impl Message {
    pub(crate) fn seal(&self, sender: NodeId) -> Sealed {
        let plain = postcard::to_stdvec(self).unwrap_or_default();
        let kind = plain.first().copied().unwrap_or_default();
        let mut bytes = deflate(plain);
        bytes.extend(checksum(sender, &bytes));
        Sealed { kind, bytes }
    }

    pub(crate) fn open(sender: NodeId, bytes: &[u8]) -> Option<Self> {
        let (body, _) =
            bytes.split_last_chunk().filter(|(body, sum)| checksum(sender, body) == **sum)?;
        postcard::from_bytes(&inflate(body)?).ok()
    }
}
