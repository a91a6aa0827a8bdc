//! Reads the journal of release 0.1.0, in which nobody could leave and no vote had a count.

use emud_core::{Disk, Journal, Unusable};
use emud_world::NodeId;
use serde::Deserialize;

use super::ledger::{JOURNAL, PreparedWork, Record};
use crate::agent::{Clock, Serial, Terms};
use crate::catalog::{Offer, Profile, Version};
use crate::source::WriteSet;

#[derive(Deserialize)]
enum Version1 {
    Life(u64, u32),
    Met(NodeId, String, Version, u64, Vec<Offer>),
    Clock(String, Clock),
    Prepared(Terms, Vec<(String, WriteSet)>, Clock),
    Applied(Serial, bool),
    Proposed(Terms),
    Decided(Serial, bool),
    Backing(Serial, Vec<NodeId>),
    Recorded(Serial, bool),
}

impl From<Version1> for Record {
    fn from(record: Version1) -> Self {
        match record {
            Version1::Life(birth, life) => Self::Life(birth, life),
            Version1::Met(id, name, version, memory, offers) => {
                Self::Met(Profile { id, name, version, memory, offers, has_left: false })
            }
            Version1::Clock(source, clock) => Self::Clock(source, clock),
            // Whoever asked for the transaction is gone, so nobody is told the count.
            Version1::Prepared(terms, writes, clock) => {
                Self::Prepared(PreparedWork { terms, writes, clock, changes: 0 })
            }
            Version1::Applied(serial, commits) => Self::Applied(serial, commits),
            Version1::Proposed(terms) => Self::Proposed(terms),
            Version1::Decided(serial, commits) => Self::Decided(serial, commits),
            Version1::Backing(serial, participants) => Self::Backing(serial, participants),
            Version1::Recorded(serial, commits) => Self::Recorded(serial, commits),
        }
    }
}

pub(super) fn read_version_1(disk: &Disk) -> Result<Vec<Record>, Unusable> {
    let records: Vec<Version1> = Journal { version: 1, ..JOURNAL }.read(disk)?;
    Ok(records.into_iter().map(Record::from).collect())
}
