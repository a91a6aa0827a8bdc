//! A participant. It may abort until it has voted yes, and from then on it only ever asks: the
//! coordinator, then the backup, then the other participants.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::job::Step;
use super::local::{Local, due, earliest};
use super::runner::Visitors;
use crate::agent::{Agent, Serial, Terms, Work};
use crate::inputs::Rule;
use crate::source::Outcome;
use crate::tally;
use crate::wire::{Message, Role};

/// Between two rounds of questions, and two tries to commit to a database that is down.
const REPEAT: Duration = Duration::from_secs(1);

/// What the wrapper has done for the participant.
pub(super) enum Done {
    /// The outer error in `vote` is the ledger's.
    Voted {
        terms: Terms,
        vote: Outcome<Outcome<u64>>,
        is_prepared: bool,
        until: Time,
    },
    Applied {
        serial: Serial,
        commits: bool,
        result: Outcome<()>,
    },
    /// It knows the outcome that another participant has asked for.
    Testified {
        serial: Serial,
        commits: bool,
        peer: NodeId,
    },
    /// It has not voted yes, and now never will.
    TimedOut(Serial),
}

/// Its part in one transaction.
struct Participation {
    /// If it has voted yes.
    doubt: Option<Doubt>,
    /// Known, but not yet applied.
    outcome: Option<bool>,
    due: Time,
}

struct Doubt {
    terms: Terms,
    changes: u64,
    since: Time,
    /// When it began to ask without an answer.
    unheard: Time,
    has_asked_peers: bool,
}

impl Doubt {
    fn note_blocked_time(&self, cx: &mut Context<'_>) {
        let tag =
            if self.terms.rule == Rule::Plain { tally::BLOCKED_PLAIN } else { tally::BLOCKED };
        cx.latency(tag, cx.now() - self.since);
    }

    /// Asks the coordinator, and more of the others the longer that has been silent.
    fn inquire(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        let Terms { transaction, backup, participants, .. } = &self.terms;
        let silence = cx.now() - self.unheard;
        let patience = local.config.patience;
        let asks_peers = silence >= patience * (1 + u32::from(backup.is_some()));
        cx.count(tally::TERMINATIONS, (asks_peers && !self.has_asked_peers).into());
        self.has_asked_peers |= asks_peers;
        let own = cx.id();
        let mut ask =
            |member, role| local.transport.tell(cx, member, Message::Inquiry(*transaction, role));
        ask(transaction.origin, Role::Coordinator(self.changes));
        if let Some(backup) = backup.filter(|_| silence >= patience) {
            ask(backup, Role::Backup);
        }
        if asks_peers {
            for &peer in participants.iter().filter(|it| **it != own) {
                ask(peer, Role::Participant);
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Participant {
    transactions: BTreeMap<Serial, Participation>,
}

pub(super) fn on_work(cx: &mut Context<'_>, local: &Local, work: Work, until: Time) {
    local.database.run(cx, move |wrapper| {
        let terms = work.terms.clone();
        let vote = wrapper.prepare(work);
        let is_prepared = wrapper.ledger.prepared.contains_key(&terms.transaction);
        Ok(Step::Participant(Done::Voted { terms, vote, is_prepared, until }))
    });
}

/// Answers another participant in the termination protocol.
pub(super) fn testify(cx: &mut Context<'_>, local: &Local, peer: NodeId, serial: Serial) {
    local.database.run(cx, move |wrapper| {
        let Some(commits) = wrapper.testify(serial)? else { return Ok(Step::Nothing) };
        Ok(Step::Participant(Done::Testified { serial, commits, peer }))
    });
}

/// The wrapper has the last word on whether it has voted, since a vote may be on its way to the disk.
fn time_out(cx: &mut Context<'_>, local: &Local, serial: Serial) {
    local.database.run(cx, move |wrapper| {
        let outcome = wrapper.testify(serial)?;
        Ok(outcome.map_or(Step::Nothing, |_| Step::Participant(Done::TimedOut(serial))))
    });
}

impl Participant {
    pub(super) fn due(&self) -> Time {
        earliest(&self.transactions, |it| it.due)
    }

    pub(super) fn is_idle(&self) -> bool {
        self.transactions.is_empty()
    }

    fn entry(&mut self, serial: Serial, due: Time) -> &mut Participation {
        self.transactions.entry(serial).or_insert(Participation { doubt: None, outcome: None, due })
    }

    /// A clone has taken locks, which are let go at `until` if the transaction gets no further.
    pub(super) fn hold_locks(&mut self, serial: Serial, until: Time) {
        self.entry(serial, until);
    }

    /// It has voted yes, and begins to ask after `wait`.
    pub(super) fn await_outcome(&mut self, now: Time, terms: Terms, changes: u64, wait: Duration) {
        let due = now + wait;
        let participation = self.entry(terms.transaction, due);
        if participation.doubt.is_none() {
            participation.doubt =
                Some(Doubt { terms, changes, since: now, unheard: due, has_asked_peers: false });
            participation.due = due;
        }
    }

    pub(super) fn on_pending(&mut self, serial: Serial, now: Time) {
        if let Some(doubt) = self.transactions.get_mut(&serial).and_then(|it| it.doubt.as_mut()) {
            doubt.unheard = now;
        }
    }

    pub(super) fn on_outcome(
        &mut self,
        cx: &mut Context<'_>,
        local: &Local,
        serial: Serial,
        commits: bool,
    ) {
        if let Some(participation) = self.transactions.get_mut(&serial) {
            participation.due = Time::NEVER;
        }
        local.database.run(cx, move |wrapper| {
            let result = wrapper.apply(serial, commits);
            Ok(Step::Participant(Done::Applied { serial, commits, result }))
        });
    }

    pub(super) fn on_done(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        visitors: &mut Visitors,
        done: Done,
    ) {
        match done {
            Done::Voted { terms, vote, is_prepared, until } => {
                let serial = terms.transaction;
                if is_prepared && let Ok(Ok(changes)) = vote {
                    self.await_outcome(cx.now(), terms, changes, local.config.patience / 2);
                } else if !is_prepared && vote.is_ok() {
                    self.release(cx, local, visitors, serial);
                }
                local.migrate(
                    cx,
                    serial.origin,
                    Agent::Vote(serial, vote.and_then(|it| it)),
                    until,
                );
            }
            Done::Applied { serial, result: Ok(()), .. } => {
                self.release(cx, local, visitors, serial)
            }
            Done::Applied { serial, commits, result: Err(cause) } => {
                let Some(participation) = self.transactions.get_mut(&serial) else { return };
                participation.due = cx.now() + REPEAT;
                if participation.outcome.replace(commits).is_none() {
                    cx.log(cause);
                }
            }
            Done::Testified { serial, commits, peer } => {
                self.release(cx, local, visitors, serial);
                local.transport.tell(cx, peer, Message::Outcome(serial, commits));
            }
            Done::TimedOut(serial) if self.transactions.contains_key(&serial) => {
                cx.count(tally::LOCK_TIMEOUTS, 1);
                self.release(cx, local, visitors, serial);
                let cause =
                    "it held its locks for `lock_timeout`, and the transaction went no further";
                let until = cx.now() + local.config.patience;
                local.migrate(cx, serial.origin, Agent::Vote(serial, Err(cause.into())), until);
            }
            Done::TimedOut(_) => {}
        }
    }

    fn release(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        visitors: &mut Visitors,
        serial: Serial,
    ) {
        let Some(participation) = self.transactions.remove(&serial) else { return };
        if let Some(doubt) = participation.doubt {
            doubt.note_blocked_time(cx);
        }
        local.migrations.recall(|agent| matches!(agent, Agent::Vote(of, Ok(_)) if *of == serial));
        visitors.wake(cx, &local.database);
    }

    pub(super) fn tend(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        for serial in due(&self.transactions, cx.now(), |it| it.due) {
            let Some(participation) = self.transactions.get_mut(&serial) else { continue };
            participation.due = cx.now() + REPEAT;
            match (participation.outcome, &mut participation.doubt) {
                (Some(commits), _) => self.on_outcome(cx, local, serial, commits),
                (None, None) => time_out(cx, local, serial),
                (None, Some(doubt)) => doubt.inquire(cx, local),
            }
        }
    }

    pub(super) fn abandon(&self, cx: &mut Context<'_>) {
        for (serial, participation) in &self.transactions {
            if let Some(doubt) = &participation.doubt {
                doubt.note_blocked_time(cx);
                cx.log(format!(
                    "the run ends with the transaction {serial} prepared and its outcome not applied"
                ));
            }
        }
    }
}
