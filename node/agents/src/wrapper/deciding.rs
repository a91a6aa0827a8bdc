//! The durable steps of a coordinator and of its backup.

use emud_world::NodeId;

use super::{Record, Wrapper};
use crate::agent::Serial;
use crate::source::Outcome;

impl Wrapper {
    /// Becomes a backup coordinator, if it is still a member and there is room.
    pub(crate) fn back(&mut self, transaction: Serial, participants: Vec<NodeId>) -> Outcome<bool> {
        let agrees = !self.ledger.has_left && (self.ledger.bytes[1] as u64) < self.storage;
        if agrees && !self.ledger.recorded.contains_key(&transaction) {
            self.ledger.write(Record::Backing(transaction, participants))?;
        }
        Ok(agrees)
    }

    /// As the backup, records an outcome unless there is one. Returns the one that stands, and if
    /// that is new, the participants.
    pub(crate) fn record(
        &mut self,
        transaction: Serial,
        commits: bool,
    ) -> Outcome<(bool, Option<Vec<NodeId>>)> {
        if let Some(standing) = self.ledger.recorded.get(&transaction) {
            return self.ledger.soundness().map(|()| (*standing, None));
        }
        let participants = self.ledger.backing.get(&transaction).cloned().unwrap_or_default();
        self.ledger
            .write(Record::Recorded(transaction, commits))
            .map(|()| (commits, Some(participants)))
    }

    /// As the coordinator, notes an outcome unless there is one. Returns the one that stands.
    pub(crate) fn decide(&mut self, transaction: Serial, commits: bool) -> Outcome<bool> {
        match self.ledger.decided.get(&transaction) {
            Some(standing) => self.ledger.soundness().map(|()| *standing),
            None => self.ledger.write(Record::Decided(transaction, commits)).map(|()| commits),
        }
    }

    /// As the coordinator, the outcome of a transaction that it no longer has in hand. One that it
    /// never proposed to commit is aborted. One that it did is the backup's to decide.
    pub(crate) fn recall(&mut self, transaction: Serial) -> Outcome<Option<bool>> {
        (!self.ledger.proposed.contains_key(&transaction))
            .then(|| self.decide(transaction, false))
            .transpose()
    }
}
