//! The messages. Variants are numbered in the order written, so they are only ever appended.

use std::collections::BTreeSet;

use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::event::{Item, Push};
use crate::names::Entry;
use crate::operator::Kind;
use crate::tree::Graph;

/// A batch is of the last kind that any of its messages is.
pub(crate) const NAMES: &[&str] = &["pulse", "control", "events"];

/// A hash of an operator and all that lies above it, so that equal sub-trees have equal ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StreamId(pub(crate) u64);

/// A stream, and where it is published: on which node, and since which of its starts.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Feed {
    pub(crate) stream: StreamId,
    pub(crate) node: NodeId,
    pub(crate) life: Time,
}

/// What one node sends to another, or floods.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Packet {
    Batch(Batch),
    /// The Star has not heard from these for a while. This and its answer are flooded, so that
    /// they need no route.
    RollCall(Vec<NodeId>),
    Present,
}

/// A piece of a connection.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Batch {
    /// When the connection was opened. Of two, the later one holds.
    pub(crate) session: Time,
    pub(crate) number: u64,
    /// The sender knows all before this number to have arrived.
    pub(crate) base: u64,
    pub(crate) messages: Vec<Message>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Flow(Flow),
    Report(Report),
    Order(Order),
}

/// The operator that pulls, and a number that it has not used before.
pub(crate) type Token = (StreamId, u64);

/// Between Planets, and to applications.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Flow {
    Item(StreamId, Item),
    /// The sender has its first reader of a stream, or has lost its last.
    Open(StreamId),
    Close(StreamId),
    /// Asks for a place in a stream, and says whether the state is wanted. With a time, the reader
    /// has been waiting since then for a name that it has only now learnt of.
    Pull(StreamId, Token, bool, Option<Time>),
    Push(Token, Push),
}

/// To the Star.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Report {
    /// Begins each connection, with all that the sender has.
    Hello {
        life: Time,
        is_planet: bool,
        operators: Vec<StreamId>,
        sources: Vec<Entry>,
        subscriptions: Vec<(StreamId, Graph)>,
    },
    Neighbours(BTreeSet<NodeId>),
    Source(Entry),
    Subscribe(StreamId, Graph),
    Unsubscribe(StreamId),
    /// Its first orders are carried out, and all of its streams are in place.
    Settled,
}

/// From the Star.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Order {
    /// Starts an operator, or says where the inputs of a running one now are.
    Start(StreamId, Kind, Vec<Feed>),
    Stop(StreamId),
    /// The names to add, and those to remove. Without the latter, the former are all that there are.
    Names(Vec<Entry>, Option<Vec<(String, StreamId)>>),
    /// Where a subscription's root is, and what the application should be warned of.
    Bind(StreamId, Feed, Vec<String>),
    Refuse(StreamId, String),
    /// What a node had before this time is gone.
    Lost(NodeId, Time),
    /// The Planets are being told of these sources of the node's. It follows the other orders.
    Known(Vec<StreamId>),
    /// All nodes have settled, so sources that wait for that may publish. Says whether they have all
    /// waited for this node.
    Begin(bool),
}

impl Message {
    pub(crate) fn events(&self) -> usize {
        let within = |item: &Item| match item {
            Item::Event(_) => 1,
            Item::Marked(events) => events.len(),
            Item::Gap(_) | Item::Fault(_) => 0,
        };
        match self {
            Self::Flow(Flow::Item(_, item)) => within(item),
            Self::Flow(Flow::Push(_, push)) => {
                push.state.len() + push.since.iter().map(within).sum::<usize>()
            }
            _ => 0,
        }
    }
}
