//! The SIBs' messages. Variants are numbered in the order written, so they are only ever appended.

use std::cmp::Reverse;
use std::time::Duration;

use emud_core::Ranges;
use emud_core::seal::Proof;
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::store::{Change, Found, Summary, Tags, Want};

pub(crate) const NAMES: &[&str] = &[
    "join",
    "challenge",
    "response",
    "refusal",
    "offer",
    "exists",
    "heartbeat",
    "pulse",
    "down",
    "up",
    "quit",
    "leave",
    "merge",
    "summary",
    "digest",
    "mend",
    "send",
    "notify",
    "forward",
    "deliver",
    "differs",
    "store",
    "stored",
    "changed",
    "stirred",
    "declined",
];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Join,
    Challenge(Proof),
    /// With the newcomer's stability.
    Response(Proof, Stability),
    /// Says whether the master has any other member.
    Refusal(bool),
    Offer(Rank),
    Exists(NodeId),
    /// A master's. The first that a newcomer gets confirms its join.
    Heartbeat(Box<Beat>),
    /// A member's.
    Pulse(Pulse),
    Down(NodeId),
    Up(NodeId),
    Quit,
    Leave,
    /// The members of a master that steps down.
    Merge(Ranges),
    /// What has been added to a SIB's summary since one version, or all of it, and the version now.
    Summary(Option<Version>, Version, Summary),
    /// The shared facts that the sender has, and what it knows to be cancelled.
    Digest(Tags, Tags),
    /// What the receiver lacks of those, and the sender's own digest if it is to answer in kind.
    Mend(Change, Option<(Tags, Tags)>),
    /// Asks the master to route a request.
    Send(Request),
    /// The master's route for it: who will answer, and which members cannot.
    Notify(u64, Ranges, Ranges),
    /// With the further SIBs that the receiver is to pass it on to.
    Forward(Request, Ranges),
    Deliver(u64, Result<Vec<Found>, String>),
    /// In place of results, from a SIB that does not have the same cancellations: those that it has.
    Differs(u64, Tags),
    Store(u64, Change),
    /// The change is on the disk, and this is the version of the summary that shows it.
    Stored(u64, Version),
    /// Tells the master which versions it has to wait for before it can trust those SIBs' summaries.
    Changed(Vec<(NodeId, Version)>),
    /// Tells subscribers that the space was changed by an update that began then.
    Stirred(Time),
    /// In place of `Stored`, from a SIB that is leaving.
    Declined(u64),
}

/// In thousandths, from 0 to 3,000.
pub(crate) type Stability = u16;

/// A SIB's life, and how many times its store has changed in that.
pub(crate) type Version = (u32, u64);

/// Of two candidates or masters, the greater wins: the more stable, and then the lower id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Rank(pub(crate) Stability, pub(crate) Reverse<NodeId>);

impl Rank {
    pub(crate) fn id(self) -> NodeId {
        self.1.0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Beat {
    /// The first master, as it was when it took office. In a hand-over this is not the sender.
    pub(crate) leader: Rank,
    pub(crate) interval: Duration,
    /// The first master and its deputies.
    pub(crate) masters: Vec<NodeId>,
    /// Who takes over if it fails, in order.
    pub(crate) heirs: Vec<NodeId>,
    pub(crate) up: Ranges,
    /// All that have been members, and have not left.
    pub(crate) known: Ranges,
    pub(crate) stable: Ranges,
    /// Those whose heartbeats it has missed.
    pub(crate) doubted: Ranges,
    /// Those whose summary it lacks.
    pub(crate) unsummarised: Ranges,
    /// After a join, those that do not yet have the same schema as the master, and so infer less.
    pub(crate) other_schema: Ranges,
    /// How many SIBs a balanced update goes to.
    pub(crate) copies: u16,
    /// It changes whenever the space may have.
    pub(crate) revision: u32,
    /// Whether the members have been the same for a while.
    pub(crate) is_steady: bool,
    /// Whether they also have the same shared facts.
    pub(crate) is_settled: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Pulse {
    pub(crate) stability: Stability,
    pub(crate) accord: u64,
    /// A hash of its schema triples.
    pub(crate) schema: u32,
    pub(crate) version: Version,
    /// Its clients' reads and writes since the last.
    pub(crate) load: [u32; 2],
    /// Members that it knows of and the master does not.
    pub(crate) strangers: Ranges,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    pub(crate) origin: NodeId,
    pub(crate) number: u64,
    pub(crate) wants: Vec<Want>,
    /// A hash of what the origin knows to be cancelled; or, if that has not matched, the tags.
    pub(crate) cancelled: Result<u32, Tags>,
}

impl Message {
    /// Whether it belongs to a client's operation.
    pub(crate) fn is_for_client(&self) -> bool {
        use Message::*;
        matches!(self, Send(_) | Notify(..) | Forward(..) | Deliver(..) | Differs(..))
            | matches!(self, Store(..) | Stored(..) | Changed(_) | Stirred(_) | Declined(_))
    }

    /// Whether it is read even if its seal is not of this key.
    pub(crate) fn is_open_to_all(&self) -> bool {
        matches!(self, Self::Join | Self::Challenge(_) | Self::Response(..) | Self::Refusal(_))
    }
}
