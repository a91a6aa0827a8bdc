//! The runner as a transaction's coordinator.
//!
//! It may abort until it has proposed to commit. From then on the outcome is whatever the backup
//! has recorded, so a transaction that is neither in hand nor proposed is known to be aborted.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::{AnswerStatus, Context};
use emud_world::{NodeId, Time};

use super::root::Root;
use super::{Node, due};
use crate::agent::{Agent, Clock, Mission, Report, Serial, Terms, Wanted, Work};
use crate::combine::{Combined, Harvest};
use crate::inputs::Rule;
use crate::tally;
use crate::wire::Message;
use crate::wrapper::Record;

/// Between two proposals of one commit.
const REPEAT: Duration = Duration::from_secs(2);
/// The most members that a broker asks to host a backup.
const CANDIDATES: usize = 8;

pub(super) struct Transaction {
    terms: Terms,
    stage: Stage,
    deadline: Time,
    /// What the user is to hear.
    report: Report,
    pub(super) due: Time,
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

impl Node {
    pub(super) fn coordinate(
        &mut self,
        cx: &mut Context<'_>,
        mission: Mission,
        (rule, named): (Rule, Option<NodeId>),
        participants: Vec<NodeId>,
        deadline: Time,
    ) {
        let candidates = named.map_or_else(|| self.backups_for(cx, &participants), |it| vec![it]);
        let is_alone = rule == Rule::Plain || candidates.is_empty();
        let terms = Terms {
            transaction: mission.query,
            rule,
            backup: None,
            participants: participants.clone(),
        };
        let transaction = Transaction {
            terms,
            stage: Stage::Reading,
            deadline,
            report: Report::of(Vec::new()),
            due: Time::NEVER,
        };
        self.transactions.insert(mission.query, transaction);
        match is_alone {
            true => self.begin_reading(cx, mission, None, deadline),
            false => self.seek(cx, mission, Wanted::Backup(participants), candidates, deadline),
        }
    }

    /// The best first. A sole participant is its own best backup, and a local transaction needs
    /// none. Otherwise one that takes no part can outlast a participant, if there is a route to it.
    fn backups_for(&self, cx: &Context<'_>, participants: &[NodeId]) -> Vec<NodeId> {
        let mut others = Vec::from_iter(self.catalog.0.keys().copied().filter(|it| *it != self.id));
        others.retain(|it| {
            participants.contains(it) || participants.len() > 1 && cx.hops_to(*it).is_some()
        });
        others.sort_by_key(|it| (participants.contains(it), cx.hops_to(*it).unwrap_or(u8::MAX)));
        let outsiders = others.iter().filter(|it| !participants.contains(it)).count();
        others.drain(outsiders.min(2)..outsiders);
        others.truncate(CANDIDATES);
        others
    }

    pub(super) fn begin_reading(
        &mut self,
        cx: &mut Context<'_>,
        mission: Mission,
        backup: Option<NodeId>,
        deadline: Time,
    ) {
        if let Some(transaction) = self.transactions.get_mut(&mission.query) {
            transaction.terms.backup = backup;
            self.take_root(cx, mission, deadline);
        }
    }

    pub(super) fn call_for_votes(
        &mut self,
        cx: &mut Context<'_>,
        harvest: &Harvest,
        Combined { report, writes, .. }: Combined,
    ) {
        let serial = harvest.mission.query;
        self.drop_root(cx, serial);
        let Some(transaction) =
            self.transactions.get_mut(&serial).filter(|it| it.stage == Stage::Reading)
        else {
            return;
        };
        transaction.report = report;
        if writes.iter().all(Vec::is_empty) {
            return self.conclude(cx, serial, false);
        }
        let mut clock = Clock::new();
        for (address, count) in harvest.parcels.values().flat_map(|parcel| &parcel.clock) {
            clock
                .entry(address.clone())
                .and_modify(|own| *own = u64::max(*own, *count))
                .or_insert(*count);
        }
        let mut shares = BTreeMap::<NodeId, Vec<_>>::new();
        for ((fragment, parcel), writes) in
            harvest.mission.fragments.iter().zip(harvest.parcels.values()).zip(writes)
        {
            *clock.entry(fragment.address.clone()).or_default() += u64::from(!writes.is_empty());
            shares.entry(fragment.address.member).or_default().push((
                fragment.address.source.clone(),
                parcel.life,
                writes,
            ));
        }
        // By then a participant that has not voted has given its locks up.
        transaction.due = transaction.deadline.min(cx.now() + self.conduct.lock_timeout);
        transaction.stage = Stage::Voting(shares.keys().copied().collect());
        let (terms, until) = (transaction.terms.clone(), transaction.due);
        for (member, shares) in shares {
            cx.count(tally::CLONES, 1);
            self.migrate(
                cx,
                member,
                Agent::Work(Work { terms: terms.clone(), shares, clock: clock.clone() }),
                until,
            );
        }
    }

    pub(super) fn on_vote(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        serial: Serial,
        vote: Result<(), String>,
    ) {
        let Some(transaction) = self.transactions.get_mut(&serial) else { return };
        if let Err(mut reason) = vote {
            reason.extend(
                self.roots
                    .get(&serial)
                    .and_then(Root::awaited)
                    .map(|it| format!("; no answer from {it}")),
            );
            return self.abort(
                cx,
                serial,
                Report::failed(format!("{} votes no: {reason}", self.catalog.name(from))),
            );
        }
        let Stage::Voting(missing) = &mut transaction.stage else { return };
        if !missing.remove(&from) || !missing.is_empty() {
            return;
        } else if transaction.terms.backup.is_none() || transaction.terms.rule == Rule::Unsafe {
            return self.conclude(cx, serial, true);
        }
        (transaction.stage, transaction.due) = (Stage::Proposing, Time::NEVER);
        let record = Record::Proposed(transaction.terms.clone());
        self.durably(
            cx,
            |wrapper| wrapper.ledger.write(record),
            move |node, cx, ()| node.propose(cx, serial),
        );
    }

    /// After a restart.
    pub(super) fn resume(&mut self, cx: &mut Context<'_>, terms: Terms) {
        let transaction = Transaction {
            terms,
            stage: Stage::Proposing,
            deadline: cx.now(),
            report: Report::of(Vec::new()),
            due: cx.now(),
        };
        self.transactions.insert(transaction.terms.transaction, transaction);
    }

    fn propose(&mut self, cx: &mut Context<'_>, serial: Serial) {
        let Some(transaction) =
            self.transactions.get_mut(&serial).filter(|it| it.stage == Stage::Proposing)
        else {
            return;
        };
        transaction.due = cx.now() + REPEAT;
        transaction
            .terms
            .backup
            .into_iter()
            .for_each(|backup| self.tell(cx, backup, Message::Propose(serial, true)));
    }

    /// Aborts, unless it is too late for that.
    pub(super) fn abort(&mut self, cx: &mut Context<'_>, serial: Serial, report: Report) {
        if let Some(transaction) = self
            .transactions
            .get_mut(&serial)
            .filter(|it| matches!(it.stage, Stage::Reading | Stage::Voting(_)))
        {
            transaction.report = report;
            self.conclude(cx, serial, false);
        }
    }

    /// The backup has recorded this, or a participant knows it.
    pub(super) fn follow(&mut self, cx: &mut Context<'_>, serial: Serial, commits: bool) {
        let Some(transaction) = self
            .transactions
            .get_mut(&serial)
            .filter(|it| !matches!(it.stage, Stage::Concluding(_)))
        else {
            return;
        };
        if !commits {
            transaction.report = Report::failed(
                "the participants lost touch with the coordinator, and it was aborted",
            );
        }
        // There is nothing that the backup could still be told.
        transaction
            .terms
            .backup
            .take_if(|_| transaction.stage == Stage::Proposing)
            .into_iter()
            .for_each(|backup| {
                transaction.report.details.push((
                    "backup".into(),
                    emud_world::Value::Text(self.catalog.name(backup).into()),
                ));
            });
        self.conclude(cx, serial, commits);
    }

    fn conclude(&mut self, cx: &mut Context<'_>, serial: Serial, commits: bool) {
        let Some(transaction) = self.transactions.get_mut(&serial) else { return };
        (transaction.stage, transaction.due) = (Stage::Concluding(commits), Time::NEVER);
        self.quests.remove(&serial);
        self.drop_root(cx, serial);
        self.courier
            .recall(|agent| matches!(agent, Agent::Work(work) if work.terms.transaction == serial));
        self.durably(
            cx,
            move |wrapper| wrapper.decide(serial, commits),
            move |node, cx, commits| {
                let Some(Transaction { terms, report, .. }) = node.transactions.remove(&serial)
                else {
                    return;
                };
                terms
                    .backup
                    .into_iter()
                    .for_each(|backup| node.tell(cx, backup, Message::Propose(serial, commits)));
                terms
                    .participants
                    .iter()
                    .for_each(|member| node.tell(cx, *member, Message::Outcome(serial, commits)));
                // One that changes nothing lets its locks go like one that aborts.
                let outcome = tally::DECIDED[usize::from(report.error.is_none())];
                node.answer(cx, serial, report.with("outcome", outcome));
            },
        );
    }

    /// Only a participant that has voted yes asks, so its question counts as that vote.
    pub(super) fn inform(&mut self, cx: &mut Context<'_>, participant: NodeId, serial: Serial) {
        self.on_vote(cx, participant, serial, Ok(()));
        match self.transactions.get(&serial).map(|transaction| &transaction.stage) {
            Some(Stage::Voting(_)) => self.tell(cx, participant, Message::Pending(serial)),
            Some(_) => {}
            None => self.durably(
                cx,
                move |wrapper| wrapper.recall(serial),
                move |node, cx, outcome| {
                    outcome.into_iter().for_each(|commits| {
                        node.tell(cx, participant, Message::Outcome(serial, commits))
                    });
                },
            ),
        }
    }

    fn silent_voters(&self, serial: Serial) -> Option<String> {
        let Stage::Voting(missing) = &self.transactions.get(&serial)?.stage else { return None };
        Some(format!(
            "no vote from {}",
            Vec::from_iter(missing.iter().map(|it| self.catalog.name(*it))).join(" or ")
        ))
    }

    pub(super) fn tend_transactions(&mut self, cx: &mut Context<'_>) {
        for serial in due(&self.transactions, cx.now(), |transaction| transaction.due) {
            match self.silent_voters(serial) {
                Some(cause) => self.abort(cx, serial, Report::failed(cause)),
                None => self.propose(cx, serial),
            }
        }
    }

    /// The user can wait no longer. A commit that has been proposed goes its way all the same.
    pub(super) fn give_up_transaction(
        &mut self,
        cx: &mut Context<'_>,
        serial: Serial,
        cause: &str,
    ) {
        self.abort(
            cx,
            serial,
            Report::failed(self.silent_voters(serial).as_deref().unwrap_or(cause)),
        );
        let Some(Transaction { terms, stage, report, .. }) = self.transactions.get(&serial) else {
            return;
        };
        let report = match (stage, terms.backup) {
            (Stage::Concluding(false), _) => {
                report.clone().with("outcome", tally::DECIDED[usize::from(report.error.is_none())])
            }
            (_, backup) => {
                let keeper = backup.map_or("the log".into(), |it| {
                    format!("the backup coordinator on {}", self.catalog.name(it))
                });
                let warning = format!(
                    "all voted yes, but {keeper} has not confirmed the commit: it will be applied everywhere or nowhere"
                );
                Report { status: AnswerStatus::Partial, ..report.clone() }
                    .with("outcome", "in doubt")
                    .with("warning", &warning)
            }
        };
        self.answer(cx, serial, report);
    }
}
