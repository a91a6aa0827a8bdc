//! A participant's durable steps.

use emud_world::cite;

use super::ledger::PreparedWork;
use super::{Record, Wrapper};
use crate::agent::{Serial, Work};
use crate::schema::Operation;
use crate::source::{Outcome, Write, WriteSet};

impl Wrapper {
    /// Votes: a yes has how many rows it changes, and `Ok(Err(reason))` is a no. The outer error is
    /// the ledger's.
    pub(crate) fn prepare(&mut self, work: Work) -> Outcome<Outcome<u64>> {
        let Work { terms, shares, clock } = work;
        let transaction = terms.transaction;
        if let Some(prepared_work) = self.ledger.prepared.get(&transaction) {
            return Ok(Ok(prepared_work.changes));
        } else if self.ledger.applied.get(&transaction) == Some(&true) {
            // It could not have been committed before its first vote was counted.
            return Ok(Ok(0));
        }
        let mut prepared_work = PreparedWork { terms, writes: Vec::new(), clock, changes: 0 };
        for (source, life, writes) in shares {
            match self.prepare_share(transaction, &source, life, &writes) {
                Ok((writes, changes)) => {
                    prepared_work.writes.push((source, writes));
                    prepared_work.changes += changes;
                }
                Err(cause) => {
                    self.apply(transaction, false)?;
                    return Ok(Err(format!("{}: {cause}", cite(&source))));
                }
            }
        }
        let changes = prepared_work.changes;
        self.ledger.write(Record::Prepared(prepared_work))?;
        Ok(Ok(changes))
    }

    fn prepare_share(
        &mut self,
        transaction: Serial,
        source: &str,
        life: u32,
        writes: &[Write],
    ) -> Outcome<(WriteSet, u64)> {
        let name = self.name(source, transaction);
        let slot = self
            .slots
            .get_mut(source)
            .filter(|slot| slot.holder == Some(transaction) && life == self.ledger.life);
        let slot = slot.ok_or("its lock was lost, to a time-out or a crash")?;
        let operation = |write: &Write| {
            if write.is_of_schema() { Operation::Schema } else { Operation::Update }
        };
        if let Some(refused) =
            writes.iter().map(operation).find(|it| slot.offer.refused.contains(it))
        {
            return Err(format!("it refuses the operation `{}`", refused.name()));
        } else if self.ledger.bytes[1] as u64 + crate::agent::size(&writes) > self.storage {
            return Err("its member has no `storage` left for the log".into());
        }
        slot.source.as_mut().map_err(|cause| cause.clone())?.prepare(&name, writes)
    }

    /// Commits or rolls back, once, and lets the sources go. If this fails, it can be tried again.
    pub(crate) fn apply(&mut self, transaction: Serial, commits: bool) -> Outcome<()> {
        let prepared_work = self.ledger.prepared.get(&transaction);
        if self.ledger.applied.contains_key(&transaction) || commits && prepared_work.is_none() {
            return self.ledger.soundness();
        }
        let held = self.slots.iter().filter(|(_, slot)| slot.holder == Some(transaction));
        let held = Vec::from_iter(
            held.map(|(source, _)| (source.clone(), self.name(source, transaction))),
        );
        for (source, slot) in &mut self.slots {
            let Some((_, name)) = held.iter().find(|it| it.0 == *source) else { continue };
            let writes = prepared_work
                .and_then(|it| it.writes.iter().find(|it| it.0 == *source))
                .filter(|_| commits);
            let done =
                slot.source.as_mut().map_err(|cause| cause.clone()).and_then(|own| match writes {
                    Some((_, writes)) => own.commit(name, writes),
                    None => own.abort(name),
                });
            match done {
                Err(cause) if commits => {
                    return Err(format!("cannot commit to {} yet: {cause}", cite(source)));
                }
                // What is left in the database is dropped before it is next used.
                done => slot.is_recovered &= done.is_ok(),
            }
        }
        self.ledger.write(Record::Applied(transaction, commits))?;
        for (source, _) in held {
            self.slots.entry(source.clone()).and_modify(|slot| slot.holder = None);
            if commits {
                self.refresh(&source);
            }
        }
        Ok(())
    }

    /// The outcome as far as this participant can say. If it has not voted, it aborts.
    pub(crate) fn testify(&mut self, transaction: Serial) -> Outcome<Option<bool>> {
        if !self.ledger.prepared.contains_key(&transaction) {
            self.apply(transaction, false)?;
        }
        self.ledger.soundness().map(|()| self.ledger.applied.get(&transaction).copied())
    }
}
