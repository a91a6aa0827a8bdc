//! The members' messages. Variants are numbered in the order written, so they are only ever appended.

use emud_world::Time;
use serde::{Deserialize, Serialize};

use crate::agent::{Agent, Serial};
use crate::presence::Sightings;

pub(crate) const NAMES: &[&str] = &[
    "announce", "broker", "runner", "loader", "receipt", "propose", "outcome", "inquiry", "pending",
];

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    /// The community is here. With a hash of what the sender knows of it, whether this is flooded,
    /// and when the members were last heard.
    Announce(u64, bool, Sightings),
    /// An agent, which is void from that time on.
    Migration(Serial, Time, Box<Agent>),
    /// Says whether the manager admitted it.
    Receipt(Serial, bool),
    /// The coordinator asks the backup to record a commit, or an abort.
    Propose(Serial, bool),
    /// Says whether a transaction commits.
    Outcome(Serial, bool),
    /// A participant asks for the outcome.
    Inquiry(Serial, Role),
    /// The coordinator still waits for votes.
    Pending(Serial),
}

/// What the one who is asked is to the transaction.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    /// With how many rows the asker has voted to change.
    Coordinator(u64),
    Backup,
    Participant,
}

impl Message {
    pub(crate) fn kind(&self) -> u8 {
        match self {
            Self::Announce(..) => 0,
            Self::Migration(.., agent) => match **agent {
                Agent::Tour(_) | Agent::Search(_) | Agent::Found(..) => 1,
                Agent::Loader(_) => 3,
                _ => 2,
            },
            Self::Receipt(..) => 4,
            Self::Propose(..) => 5,
            Self::Outcome(..) => 6,
            Self::Inquiry(..) => 7,
            Self::Pending(_) => 8,
        }
    }
}
