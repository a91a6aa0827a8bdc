//! CQP's messages. A message's kind is its variant's number, and the payload is the rest.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use emud_query::{Expr, Join, Situation};
use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::holdings::{Advert, Instance, InstanceId, Tuple};

/// In the order of [`Message`]'s variants.
pub(crate) const NAMES: &[&str] = &[
    "solicit",
    "advert",
    "gossip",
    "call",
    "bid",
    "award",
    "winner_ack",
    "contractor_ack",
    "pull",
    "row",
    "wait",
    "end",
    "error",
    "request",
    "delivery",
];

pub(crate) const MAX_WANTS: usize = 64;

const GOSSIP: u8 = 2;
const CALL: u8 = 3;

thread_local! {
    /// The multicast that was decoded last. In a simulation its hearers come one after another.
    static LATEST: RefCell<(u8, Vec<u8>, Option<Message>)> = const { RefCell::new((0, Vec::new(), None)) };
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Message {
    /// Who is there?
    Solicit(Advert),
    Advert(Advert),
    Gossip(Vec<Arc<Instance>>),
    Call(Session, Call),
    Bid(Session, Bid),
    /// With how long the stream may be silent.
    Award(Session, Duration),
    WinnerAck(Session),
    ContractorAck(Session),
    /// Asks for the row with this number, which confirms all before it.
    Pull(Session, u32, Filter),
    Row(Session, u32, Tuple),
    /// The row with this number is not ready yet.
    Wait(Session, u32),
    /// There is no row with this number.
    End(Session, u32),
    /// The winner cannot go on.
    Error(Session),
    Request(Session, Request),
    Delivery(Session, Vec<Arc<Instance>>, Rest),
}

/// Names a call, and the contracts that follow from it, within the contractor.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) active: ActiveQueryId,
    pub(crate) call: u32,
}

/// Names one of the things that a node is busy with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct ActiveQueryId(pub(crate) u64);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    /// The sub-query, with the contractor's place and time filled in.
    pub(crate) join: Arc<Join>,
    /// For a third party, who is to scan each class. Otherwise empty.
    pub(crate) scanners: Vec<NodeId>,
    /// How many rows are needed.
    pub(crate) rows: u32,
    pub(crate) award: Time,
    pub(crate) deadline: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bid {
    pub(crate) rows: u32,
    /// Milliseconds until the first of them.
    pub(crate) soon: u32,
    /// Whether the bidder will have to buy some of its input.
    pub(crate) subcontracts: bool,
}

/// All that a tuned node wants of one peer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Those beyond [`MAX_WANTS`] are ignored.
    pub(crate) wants: Vec<(Want, Cursor)>,
    /// Whether each row is to have a datagram of its own.
    pub(crate) singly: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Want {
    /// A scan of one class.
    pub(crate) join: Arc<Join>,
    /// The most rows to send.
    pub(crate) rows: u32,
    /// A row is of no use unless it is still alive this many seconds after time 0.
    pub(crate) alive: u32,
}

/// The last row that a peer has sent for a want. Rows come in order of id, and it goes on from there.
pub(crate) type Cursor = Option<InstanceId>;

/// What a peer has beyond the rows of one delivery.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Rest {
    /// Another delivery is on its way.
    Follows,
    /// The numbers of the wants that have more rows than were sent. An unwilling peer lists none.
    Unsent(Vec<(u8, Cursor)>),
}

/// A further filter, which the winner applies before transmitting.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Filter {
    /// Instances that the contractor has, as runs of a first id and a length.
    pub(crate) held: Vec<(InstanceId, u32)>,
    pub(crate) condition: Option<Expr>,
}

impl Filter {
    /// Takes over whichever parts `newer` has.
    pub(crate) fn update(&mut self, newer: Self) {
        if !newer.held.is_empty() {
            self.held = newer.held;
        }
        self.condition = newer.condition.or(self.condition.take());
    }

    pub(crate) fn passes(&self, tuple: &Tuple) -> bool {
        let in_run = |id: InstanceId, (first, length): &(InstanceId, u32)| {
            id.class == first.class
                && id.serial.checked_sub(first.serial).is_some_and(|n| n < *length)
        };
        let held = |instance: &Arc<Instance>| self.held.iter().any(|run| in_run(instance.id, run));
        let meets = |test: &Expr| test.holds(&crate::holdings::rows(tuple), &Situation::default());
        !tuple.iter().all(held) && self.condition.as_ref().is_none_or(meets)
    }
}

/// A message as it is sent.
pub(crate) struct Encoded(Vec<u8>);

impl Encoded {
    pub(crate) fn kind(&self) -> u8 {
        self.0.first().copied().unwrap_or(u8::MAX)
    }

    pub(crate) fn payload(&self) -> &[u8] {
        self.0.get(1..).unwrap_or_default()
    }
}

impl Message {
    pub(crate) fn encode(&self) -> Encoded {
        Encoded(postcard::to_extend(self, Vec::with_capacity(256)).unwrap_or_default())
    }

    pub(crate) fn decode(kind: u8, payload: &[u8]) -> Option<Self> {
        if !matches!(kind, CALL | GOSSIP) {
            return Self::decode_afresh(kind, payload);
        }
        LATEST.with_borrow_mut(|(known_kind, known, message)| {
            if (*known_kind, &known[..]) != (kind, payload) {
                *known_kind = kind;
                *message = Self::decode_afresh(kind, payload);
                payload.clone_into(known);
            }
            message.clone()
        })
    }

    fn decode_afresh(kind: u8, payload: &[u8]) -> Option<Self> {
        let mut bytes = SmallVec::<[u8; 1024]>::from_slice(&[kind]);
        bytes.extend_from_slice(payload);
        let (message, rest) = postcard::take_from_bytes(&bytes).ok()?;
        (usize::from(kind) < NAMES.len() && rest.is_empty()).then_some(message)
    }
}

/// What can be told of a message from its first bytes, which spares a node reading on in one that
/// it has no use for.
pub(crate) enum Preview {
    Gossip,
    /// With the number of classes that it joins.
    Call(usize),
    Other,
}

pub(crate) fn preview(kind: u8, payload: &[u8]) -> Preview {
    match kind {
        GOSSIP => Preview::Gossip,
        CALL => postcard::from_bytes::<(Session, usize)>(payload)
            .map_or(Preview::Other, |(_, classes)| Preview::Call(classes)),
        _ => Preview::Other,
    }
}

/// The bytes that `part` takes in a message.
pub(crate) fn size(part: &impl Serialize) -> usize {
    let counter = postcard::ser_flavors::Size::default();
    postcard::serialize_with_flavor(part, counter).unwrap_or(usize::MAX)
}
