//! The runner as a transaction's coordinator.
//!
//! It may abort until it has proposed to commit. From then on the outcome is whatever the backup
//! has recorded, so a transaction that is neither in hand nor proposed is known to be aborted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::{AnswerStatus, Context};
use emud_world::{NodeId, Time, Value};

use super::backup;
use super::job::Step;
use super::local::{Local, due, earliest};
use super::manager::Manager;
use super::migration::Undelivered;
use crate::agent::{Agent, Clock, Mission, Report, Serial, Terms, Wanted, Work};
use crate::catalog::Catalog;
use crate::combine::{Collected, Combined};
use crate::inputs::Rule;
use crate::tally;
use crate::wire::Message;
use crate::wrapper::Record;

/// Between two proposals of one commit.
const REPEAT: Duration = Duration::from_secs(2);

/// What the wrapper has made durable for the coordinator.
pub(super) enum Logged {
    Proposal(Serial),
    /// Whether it commits.
    Decision(Serial, bool),
}

struct Transaction {
    terms: Terms,
    stage: Stage,
    deadline: Time,
    /// What the user is to hear.
    report: Report,
    /// The rows that the votes so far change.
    changes: u64,
    due: Time,
}

#[derive(PartialEq)]
enum Stage {
    /// A broker seeks the backup, or the clones take their locks.
    Reading,
    /// With the participants whose votes are missing.
    Voting(BTreeSet<NodeId>),
    Proposing,
    /// This outcome is being written.
    Concluding(bool),
}

impl Transaction {
    fn may_abort(&self) -> bool {
        matches!(self.stage, Stage::Reading | Stage::Voting(_))
    }

    fn silent_voters(&self, catalog: &Catalog) -> Option<String> {
        let Stage::Voting(missing) = &self.stage else { return None };
        let names = Vec::from_iter(missing.iter().map(|it| catalog.name(*it)));
        Some(format!("no vote from {}", names.join(" or ")))
    }

    fn report_changes(&mut self) {
        self.report.details.insert(0, ("changes".into(), Value::Int(self.changes as i64)));
    }

    fn propose(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        if self.stage == Stage::Proposing {
            self.due = cx.now() + REPEAT;
            if let Some(backup) = self.terms.backup {
                local.transport.tell(cx, backup, Message::Propose(self.terms.transaction, true));
            }
        }
    }

    /// Aborts, unless it is too late for that.
    fn abort(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        report: Report,
    ) {
        if self.may_abort() {
            self.report = report;
            self.conclude(cx, local, manager, false);
        }
    }

    fn conclude(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        commits: bool,
    ) {
        let serial = self.terms.transaction;
        self.stage = Stage::Concluding(commits);
        self.due = Time::NEVER;
        manager.stop(cx, local, serial);
        local
            .migrations
            .recall(|agent| matches!(agent, Agent::Work(work) if work.terms.transaction == serial));
        local.database.run(cx, move |wrapper| {
            let commits = wrapper.decide(serial, commits)?;
            Ok(Step::Coordinator(Logged::Decision(serial, commits)))
        });
    }
}

/// Adds the outcome. One that changes nothing lets its locks go like one that aborts, so that
/// goes by the report and not by the decision.
fn decided(report: Report) -> Report {
    let outcome = tally::DECIDED[usize::from(report.error.is_none())];
    report.with("outcome", outcome)
}

#[derive(Default)]
pub(super) struct Coordinator {
    transactions: BTreeMap<Serial, Transaction>,
}

impl Coordinator {
    pub(super) fn due(&self) -> Time {
        earliest(&self.transactions, |transaction| transaction.due)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.transactions.is_empty()
    }

    pub(super) fn has(&self, serial: Serial) -> bool {
        self.transactions.contains_key(&serial)
    }

    /// The backup in `terms` is the one that the user has named, if any. It has yet to agree.
    pub(super) fn begin(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        mission: Mission,
        mut terms: Terms,
        deadline: Time,
    ) {
        let candidates = match terms.backup.take() {
            Some(named) => vec![named],
            None => backup::candidates(cx, &local.catalog, &terms.participants),
        };
        if terms.rule == Rule::Plain || candidates.is_empty() {
            manager.roots.start(cx, local, mission, deadline);
        } else {
            let wanted = Wanted::Backup(terms.participants.clone());
            manager.searches.seek(cx, local, mission, wanted, candidates, deadline);
        }
        self.add(terms, Stage::Reading, deadline, Time::NEVER);
    }

    /// After a restart.
    pub(super) fn resume(&mut self, terms: Terms, now: Time) {
        self.add(terms, Stage::Proposing, now, now);
    }

    fn add(&mut self, terms: Terms, stage: Stage, deadline: Time, due: Time) {
        let serial = terms.transaction;
        let report = Report::of(Vec::new());
        self.transactions
            .insert(serial, Transaction { terms, stage, deadline, report, changes: 0, due });
    }

    /// The search for a backup has ended.
    pub(super) fn on_backup(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        mission: Mission,
        backup: Option<NodeId>,
        deadline: Time,
    ) {
        let Some(transaction) = self.transactions.get_mut(&mission.query) else { return };
        if backup.is_some() {
            transaction.terms.backup = backup;
            manager.roots.start(cx, local, mission, deadline);
        } else {
            let report = Report::failed("no member has the `storage` for a backup coordinator");
            transaction.abort(cx, local, manager, report);
        }
    }

    pub(super) fn call_for_votes(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        collected: &Collected,
        combined: Combined,
    ) {
        let Combined { report, writes, .. } = combined;
        let serial = collected.mission.query;
        let Some(transaction) = self.transactions.get_mut(&serial) else { return };
        if transaction.stage != Stage::Reading {
            return;
        }
        transaction.report = report;
        if writes.iter().all(Vec::is_empty) {
            transaction.report_changes();
            return transaction.conclude(cx, local, manager, false);
        }
        let mut clock = Clock::new();
        for (address, count) in collected.partials.values().flat_map(|partial| &partial.clock) {
            let own = clock.entry(address.clone()).or_default();
            *own = u64::max(*own, *count);
        }
        let mut shares = BTreeMap::<NodeId, Vec<_>>::new();
        let read = collected.mission.fragments.iter().zip(collected.partials.values());
        for ((fragment, partial), writes) in read.zip(writes) {
            *clock.entry(fragment.address.clone()).or_default() += u64::from(!writes.is_empty());
            let share = (fragment.address.source.clone(), partial.life, writes);
            shares.entry(fragment.address.member).or_default().push(share);
        }
        // By then a participant that has not voted has given its locks up.
        let until = transaction.deadline.min(cx.now() + local.config.lock_timeout);
        transaction.due = until;
        transaction.stage = Stage::Voting(shares.keys().copied().collect());
        let terms = transaction.terms.clone();
        for (member, shares) in shares {
            cx.count(tally::CLONES, 1);
            let work = Agent::Work(Work { terms: terms.clone(), shares, clock: clock.clone() });
            let sent =
                local.migrations.send_at(cx, &mut local.transport, cx.now(), member, work, until);
            if let Some(Undelivered::Work(.., cause)) = sent {
                self.on_vote(cx, local, manager, member, serial, Err(cause));
            }
        }
    }

    pub(super) fn on_vote(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        from: NodeId,
        serial: Serial,
        vote: Result<u64, String>,
    ) {
        let Some(transaction) = self.transactions.get_mut(&serial) else { return };
        let changes = match vote {
            Ok(changes) => changes,
            Err(reason) => {
                let mut cause = format!("{} votes no: {reason}", local.catalog.name(from));
                if let Some(source) = manager.roots.awaited(serial) {
                    cause += &format!("; no answer from {source}");
                }
                return transaction.abort(cx, local, manager, Report::failed(cause));
            }
        };
        let Stage::Voting(missing) = &mut transaction.stage else { return };
        if !missing.remove(&from) {
            return;
        }
        transaction.changes += changes;
        if !missing.is_empty() {
            return;
        }
        transaction.report_changes();
        if transaction.terms.backup.is_none() || transaction.terms.rule == Rule::Unsafe {
            return transaction.conclude(cx, local, manager, true);
        }
        transaction.stage = Stage::Proposing;
        transaction.due = Time::NEVER;
        let record = Record::Proposed(transaction.terms.clone());
        local.database.run(cx, move |wrapper| {
            wrapper.ledger.write(record)?;
            Ok(Step::Coordinator(Logged::Proposal(serial)))
        });
    }

    /// Returns the user's report, once a decision is durable and has been sent out.
    pub(super) fn on_logged(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        logged: Logged,
    ) -> Option<(Serial, Report)> {
        match logged {
            Logged::Proposal(serial) => {
                self.transactions.get_mut(&serial)?.propose(cx, local);
                None
            }
            Logged::Decision(serial, commits) => {
                let Transaction { terms, report, .. } = self.transactions.remove(&serial)?;
                if let Some(backup) = terms.backup {
                    local.transport.tell(cx, backup, Message::Propose(serial, commits));
                }
                for member in terms.participants {
                    local.transport.tell(cx, member, Message::Outcome(serial, commits));
                }
                Some((serial, decided(report)))
            }
        }
    }

    /// Aborts, unless it is too late for that.
    pub(super) fn abort(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        serial: Serial,
        report: Report,
    ) {
        if let Some(transaction) = self.transactions.get_mut(&serial) {
            transaction.abort(cx, local, manager, report);
        }
    }

    /// The backup has recorded this, or a participant knows it.
    pub(super) fn on_outcome(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        serial: Serial,
        commits: bool,
    ) {
        let Some(transaction) = self.transactions.get_mut(&serial) else { return };
        if let Stage::Concluding(_) = transaction.stage {
            return;
        }
        if !commits {
            let cause = "the participants lost touch with the coordinator, and it was aborted";
            transaction.report = Report::failed(cause);
        }
        // There is nothing that the backup could still be told.
        if transaction.stage == Stage::Proposing
            && let Some(backup) = transaction.terms.backup.take()
        {
            let name = Value::Text(local.catalog.name(backup).into());
            transaction.report.details.push(("backup".into(), name));
        }
        transaction.conclude(cx, local, manager, commits);
    }

    /// Only a participant that has voted yes asks, so its question counts as that vote.
    pub(super) fn on_inquiry(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        participant: NodeId,
        serial: Serial,
        changes: u64,
    ) {
        self.on_vote(cx, local, manager, participant, serial, Ok(changes));
        match self.transactions.get(&serial).map(|transaction| &transaction.stage) {
            Some(Stage::Voting(_)) => {
                local.transport.tell(cx, participant, Message::Pending(serial))
            }
            Some(_) => {}
            None => local.database.run(cx, move |wrapper| {
                let Some(commits) = wrapper.recall(serial)? else { return Ok(Step::Nothing) };
                Ok(Step::Tell(participant, Message::Outcome(serial, commits)))
            }),
        }
    }

    pub(super) fn tend(&mut self, cx: &mut Context<'_>, local: &mut Local, manager: &mut Manager) {
        for serial in due(&self.transactions, cx.now(), |transaction| transaction.due) {
            let Some(transaction) = self.transactions.get_mut(&serial) else { continue };
            match transaction.silent_voters(&local.catalog) {
                Some(cause) => transaction.abort(cx, local, manager, Report::failed(cause)),
                None => transaction.propose(cx, local),
            }
        }
    }

    /// The user can wait no longer, and gets this report if the query is a transaction. A commit
    /// that has been proposed goes its way all the same.
    pub(super) fn give_up(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        manager: &mut Manager,
        serial: Serial,
        cause: &str,
    ) -> Option<Report> {
        let transaction = self.transactions.get_mut(&serial)?;
        let silent = transaction.silent_voters(&local.catalog);
        transaction.abort(cx, local, manager, Report::failed(silent.as_deref().unwrap_or(cause)));
        let report = transaction.report.clone();
        if transaction.stage == Stage::Concluding(false) {
            return Some(decided(report));
        }
        let keeper = match transaction.terms.backup {
            Some(backup) => format!("the backup coordinator on {}", local.catalog.name(backup)),
            None => "the log".into(),
        };
        let warning = format!(
            "all voted yes, but {keeper} has not confirmed the commit: it will be applied everywhere or nowhere"
        );
        let report = Report { status: AnswerStatus::Partial, ..report };
        Some(report.with("outcome", "in doubt").with("warning", &warning))
    }
}
