//! What a member must not forget: its votes, its decisions, and whom it has met.

use std::collections::BTreeMap;

use emud_core::{Disk, Journal, Unusable};
use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use crate::agent::{Clock, Serial, Terms};
use crate::catalog::Profile;
use crate::source::WriteSet;
use crate::tally;

pub(super) const JOURNAL: Journal =
    Journal { file: "agents.journal", magic: b"EMUDAGENTS", version: 2 };
/// It is written anew at each start, and when it has grown to twice its size and this much more.
const SLACK: usize = 1 << 20;

/// These and all within them are a stored format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Record {
    /// What sets this ledger apart from any other run's, and how many times it has started.
    Life(u64, u32),
    Met(Profile),
    /// A source's clock.
    Clock(String, Clock),
    /// As a participant it votes yes.
    Prepared(PreparedWork),
    /// As a participant it has committed or rolled back, or will refuse to begin.
    Applied(Serial, bool),
    /// As a coordinator it asks the backup to record a commit.
    Proposed(Terms),
    /// As a coordinator it knows the outcome.
    Decided(Serial, bool),
    /// It is the backup coordinator for these participants.
    Backing(Serial, Vec<NodeId>),
    /// As a backup it fixes the outcome.
    Recorded(Serial, bool),
    /// Whether it has left the community.
    Left(bool),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PreparedWork {
    pub(crate) terms: Terms,
    pub(crate) writes: Vec<(String, WriteSet)>,
    pub(crate) clock: Clock,
    /// How many rows they change.
    pub(crate) changes: u64,
}

#[derive(Default)]
pub(crate) struct Ledger {
    disk: Disk,
    /// The journal's size when it was last written anew, and now.
    pub(crate) bytes: [usize; 2],
    /// After a failed write the journal's end is in doubt, so nothing more is added.
    failure: Option<String>,
    pub(crate) birth: u64,
    pub(crate) life: u32,
    pub(crate) has_left: bool,
    pub(crate) met: BTreeMap<NodeId, Profile>,
    pub(crate) clocks: BTreeMap<String, Clock>,
    pub(crate) prepared: BTreeMap<Serial, PreparedWork>,
    pub(crate) applied: BTreeMap<Serial, bool>,
    pub(crate) proposed: BTreeMap<Serial, Terms>,
    pub(crate) decided: BTreeMap<Serial, bool>,
    pub(crate) backing: BTreeMap<Serial, Vec<NodeId>>,
    pub(crate) recorded: BTreeMap<Serial, bool>,
    /// Evidence for the scoring, which the node takes away.
    pub(crate) marks: Vec<String>,
    pub(crate) writes: u32,
}

impl Ledger {
    /// Reads it, and begins a new life. `birth` is used if it is new.
    pub(crate) fn open(disk: Disk, birth: u64) -> Result<Self, Unusable> {
        let records = match JOURNAL.read(&disk) {
            Err(Unusable::Version(_, 1)) => super::upgrade::read_version_1(&disk)?,
            records => records?,
        };
        let mut ledger = Self { disk, birth, ..Self::default() };
        records.into_iter().for_each(|record| ledger.apply(record));
        ledger.life += 1;
        ledger.rewrite().map(|()| ledger)
    }

    fn rewrite(&mut self) -> Result<(), Unusable> {
        let outcomes = |all: &BTreeMap<Serial, bool>, record: fn(Serial, bool) -> Record| {
            Vec::from_iter(all.iter().map(|(serial, commits)| record(*serial, *commits)))
        };
        let records: Vec<Record> =
            [Record::Life(self.birth, self.life), Record::Left(self.has_left)]
                .into_iter()
                .chain(self.met.values().cloned().map(Record::Met))
                .chain(
                    self.clocks
                        .iter()
                        .map(|(source, clock)| Record::Clock(source.clone(), clock.clone())),
                )
                .chain(outcomes(&self.applied, Record::Applied))
                .chain(outcomes(&self.decided, Record::Decided))
                .chain(outcomes(&self.recorded, Record::Recorded))
                .chain(self.prepared.values().cloned().map(Record::Prepared))
                .chain(self.proposed.values().cloned().map(Record::Proposed))
                .chain(
                    self.backing.iter().map(|(serial, all)| Record::Backing(*serial, all.clone())),
                )
                .collect();
        JOURNAL.rewrite(&self.disk, &records).map(|bytes| self.bytes = [bytes; 2])
    }

    /// The record is on the disk when this returns.
    pub(crate) fn write(&mut self, record: Record) -> Result<(), String> {
        if self.failure.is_none() {
            let written = JOURNAL.append(&self.disk, &record).and_then(|bytes| {
                (self.bytes[1], self.writes) = (self.bytes[1] + bytes, self.writes + 1);
                self.apply(record);
                if self.bytes[1] > 2 * self.bytes[0] + SLACK { self.rewrite() } else { Ok(()) }
            });
            self.failure = written.err().map(|error| error.to_string());
        }
        self.soundness()
    }

    /// What is in memory may be relied on only while this holds.
    pub(crate) fn soundness(&self) -> Result<(), String> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn apply(&mut self, record: Record) {
        let mut mark = |serial: Serial, word| {
            self.marks.push(format!("{}{serial}/{word}", tally::TRANSACTION))
        };
        match record {
            Record::Life(birth, life) => (self.birth, self.life) = (birth, life),
            Record::Left(has_left) => self.has_left = has_left,
            Record::Met(profile) => _ = self.met.insert(profile.id, profile),
            Record::Clock(source, clock) => _ = self.clocks.insert(source, clock),
            Record::Prepared(prepared_work) => {
                mark(prepared_work.terms.transaction, tally::PREPARED);
                self.prepared.insert(prepared_work.terms.transaction, prepared_work);
            }
            Record::Applied(serial, commits) => {
                mark(serial, tally::APPLIED[usize::from(commits)]);
                if let Some(prepared_work) = self.prepared.remove(&serial).filter(|_| commits) {
                    self.clocks.extend(
                        prepared_work
                            .writes
                            .into_iter()
                            .map(|(source, _)| (source, prepared_work.clock.clone())),
                    );
                }
                self.applied.insert(serial, commits);
            }
            Record::Proposed(terms) => _ = self.proposed.insert(terms.transaction, terms),
            Record::Decided(serial, commits) => {
                mark(serial, tally::DECIDED[usize::from(commits)]);
                self.proposed.remove(&serial);
                self.decided.insert(serial, commits);
            }
            Record::Backing(serial, participants) => _ = self.backing.insert(serial, participants),
            Record::Recorded(serial, commits) => {
                mark(serial, tally::DECIDED[usize::from(commits)]);
                self.backing.remove(&serial);
                self.recorded.insert(serial, commits);
            }
        }
    }
}
