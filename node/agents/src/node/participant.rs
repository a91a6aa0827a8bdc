//! A participant. It may abort until it has voted yes, and from then on it only ever asks: the
//! coordinator, then the backup, then the other participants.

use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::{Node, due};
use crate::agent::{Agent, Serial, Terms, Work};
use crate::inputs::Rule;
use crate::tally;
use crate::wire::{Message, Role};

/// Between two rounds of questions, and two tries to commit to a database that is down.
const REPEAT: Duration = Duration::from_secs(1);

pub(super) struct Duty {
    /// If it has voted yes.
    doubt: Option<Doubt>,
    /// Known, but not yet applied.
    outcome: Option<bool>,
    pub(super) due: Time,
}

struct Doubt {
    terms: Terms,
    since: Time,
    /// When it began to ask without an answer.
    unheard: Time,
    has_asked_peers: bool,
}

impl Doubt {
    fn note_blocked_time(&self, cx: &mut Context<'_>) {
        cx.latency(
            if self.terms.rule == Rule::Plain { tally::BLOCKED_PLAIN } else { tally::BLOCKED },
            cx.now() - self.since,
        );
    }
}

impl Node {
    pub(super) fn hold_locks(&mut self, cx: &mut Context<'_>, serial: Serial) {
        self.duties.entry(serial).or_insert(Duty {
            doubt: None,
            outcome: None,
            due: cx.now() + self.conduct.lock_timeout,
        });
    }

    pub(super) fn on_work(&mut self, cx: &mut Context<'_>, work: Work, until: Time) {
        let (terms, serial) = (work.terms.clone(), work.terms.transaction);
        let prepare = move |wrapper: &mut crate::wrapper::Wrapper| {
            (wrapper.prepare(work), wrapper.ledger.prepared.contains_key(&serial))
        };
        self.wrapped(cx, prepare, move |node, cx, (vote, is_prepared)| {
            match &vote {
                _ if is_prepared => node.await_outcome(cx, terms, node.conduct.patience / 2),
                Ok(_) => node.release(cx, serial),
                Err(_) => {}
            }
            node.migrate(cx, serial.origin, Agent::Vote(serial, vote.and_then(|vote| vote)), until);
        });
    }

    pub(super) fn await_outcome(&mut self, cx: &mut Context<'_>, terms: Terms, wait: Duration) {
        let due = cx.now() + wait;
        let duty = self.duties.entry(terms.transaction).or_insert(Duty {
            doubt: None,
            outcome: None,
            due,
        });
        if duty.doubt.is_none() {
            (duty.doubt, duty.due) =
                (Some(Doubt { terms, since: cx.now(), unheard: due, has_asked_peers: false }), due);
        }
    }

    pub(super) fn on_pending(&mut self, cx: &mut Context<'_>, serial: Serial) {
        self.duties
            .get_mut(&serial)
            .and_then(|duty| duty.doubt.as_mut())
            .into_iter()
            .for_each(|doubt| doubt.unheard = cx.now());
    }

    pub(super) fn settle(&mut self, cx: &mut Context<'_>, serial: Serial, commits: bool) {
        self.duties.entry(serial).and_modify(|duty| duty.due = Time::NEVER);
        self.wrapped(
            cx,
            move |wrapper| wrapper.apply(serial, commits),
            move |node, cx, applied| match applied {
                Ok(()) => node.release(cx, serial),
                Err(cause) => {
                    let Some(duty) = node.duties.get_mut(&serial) else { return };
                    duty.due = cx.now() + REPEAT;
                    if duty.outcome.replace(commits).is_none() {
                        cx.log(cause);
                    }
                }
            },
        );
    }

    fn release(&mut self, cx: &mut Context<'_>, serial: Serial) {
        if let Some(duty) = self.duties.remove(&serial) {
            duty.doubt.into_iter().for_each(|doubt| doubt.note_blocked_time(cx));
            self.courier.recall(|agent| matches!(agent, Agent::Vote(of, Ok(())) if *of == serial));
            self.wake_visitors(cx);
        }
    }

    /// Answers another participant in the termination protocol.
    pub(super) fn testify(&mut self, cx: &mut Context<'_>, peer: NodeId, serial: Serial) {
        self.durably(
            cx,
            move |wrapper| wrapper.testify(serial),
            move |node, cx, outcome| {
                if let Some(commits) = outcome {
                    node.release(cx, serial);
                    node.tell(cx, peer, Message::Outcome(serial, commits));
                }
            },
        );
    }

    pub(super) fn tend_duties(&mut self, cx: &mut Context<'_>) {
        for serial in due(&self.duties, cx.now(), |duty| duty.due) {
            let Some(duty) = self.duties.get_mut(&serial) else { continue };
            duty.due = cx.now() + REPEAT;
            match (duty.outcome, &mut duty.doubt) {
                (Some(commits), _) => self.settle(cx, serial, commits),
                (None, None) => self.time_out(cx, serial),
                (None, Some(doubt)) => {
                    let (silence, patience) = (cx.now() - doubt.unheard, self.conduct.patience);
                    let backup = doubt.terms.backup.filter(|_| silence >= patience);
                    let asks_peers =
                        silence >= patience * (1 + u32::from(doubt.terms.backup.is_some()));
                    cx.count(tally::TERMINATIONS, (asks_peers && !doubt.has_asked_peers).into());
                    doubt.has_asked_peers |= asks_peers;
                    let peers =
                        doubt.terms.participants.iter().filter(|it| asks_peers && **it != self.id);
                    let asked = [(serial.origin, Role::Coordinator)]
                        .into_iter()
                        .chain(backup.map(|it| (it, Role::Backup)));
                    for (member, role) in
                        Vec::from_iter(asked.chain(peers.map(|it| (*it, Role::Participant))))
                    {
                        self.tell(cx, member, Message::Inquiry(serial, role));
                    }
                }
            }
        }
    }

    /// The wrapper has the last word on whether it has voted, since a vote may be on its way to the disk.
    fn time_out(&mut self, cx: &mut Context<'_>, serial: Serial) {
        self.durably(cx, move |wrapper| wrapper.testify(serial), move |node, cx, outcome| {
            if outcome.is_some() && node.duties.contains_key(&serial) {
                cx.count(tally::LOCK_TIMEOUTS, 1);
                node.release(cx, serial);
                let vote = Agent::Vote(serial, Err("it held its locks for `lock_timeout`, and the transaction went no further".into()));
                node.migrate(cx, serial.origin, vote, cx.now() + node.conduct.patience);
            }
        });
    }

    pub(super) fn abandon_duties(&mut self, cx: &mut Context<'_>) {
        for (serial, doubt) in
            self.duties.iter().filter_map(|(serial, duty)| Some((serial, duty.doubt.as_ref()?)))
        {
            doubt.note_blocked_time(cx);
            cx.log(format!(
                "the run ends with the transaction {serial} prepared and its outcome not applied"
            ));
        }
    }
}
