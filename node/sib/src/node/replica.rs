//! Changing the store: to the disk first, then to the closure, and then telling the master.

use std::time::Duration;

use emud_core::{Context, Ranges, TransferId, Unusable};
use emud_world::NodeId;

use super::membership::Role;
use super::{Node, Sequel};
use crate::inputs::Routing;
use crate::journal::{JOURNAL, Record};
use crate::store::{Change, Fact, Tags};
use crate::term::Quad;
use crate::wire::{Edition, Message};

/// What a write to the disk takes in virtual time.
const WRITE: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Keeping {
    life: u32,
    changes: u64,
    inserted: u32,
    /// Whether it is handing its facts over, and so takes no more.
    pub(super) is_leaving: bool,
    /// The whole summary, if that is on its way to the master.
    summary: Option<TransferId>,
}

impl Keeping {
    pub(super) fn edition(&self) -> Edition {
        (self.life, self.changes)
    }

    pub(super) fn note_end_of(&mut self, transfer: TransferId) {
        self.summary.take_if(|it| *it == transfer);
    }
}

impl Node {
    /// Reads the journal, and writes it anew. One that cannot be read is left as it is.
    pub(super) fn recover(&mut self, cx: &mut Context<'_>) {
        let disk = cx.disk();
        let recovered = JOURNAL.read(&disk).and_then(|records| {
            for record in records {
                match record {
                    Record::Life(life) => self.keeping.life = life,
                    Record::Change(change) => _ = self.store.apply(&change),
                    Record::Known(known) => {
                        self.membership.known = self.membership.known.with(&known)
                    }
                }
            }
            self.keeping.life += 1;
            let facts = self.store.facts(|(writer, _), _| writer != (self.id, 0));
            let all = Change { facts, cancelled: self.store.cancelled().clone() };
            let known = Record::Known(self.membership.known.clone());
            JOURNAL.rewrite(&disk, &[Record::Life(self.keeping.life), Record::Change(all), known])
        });
        if let Err(error) = recovered {
            self.break_down(cx, &error);
        }
    }

    fn break_down(&mut self, cx: &mut Context<'_>, error: &Unusable) {
        cx.log(error);
        self.membership.role = Role::Out(error.to_string());
        self.abandon_operations(cx, &error.to_string());
    }

    /// Gives quads the tags of a new insert.
    pub(super) fn tagged(&mut self, quads: Vec<Quad>) -> Vec<Fact> {
        let fact = |quad| {
            self.keeping.inserted += 1;
            Fact {
                tag: ((self.id, self.keeping.life), self.keeping.inserted),
                is_shared: self.conduct.is_shared(&quad),
                quad,
            }
        };
        quads.into_iter().map(fact).collect()
    }

    /// A SIB whose disk fails leaves the space, since it could acknowledge nothing.
    fn record(
        &mut self,
        cx: &mut Context<'_>,
        record: Record,
        then: impl FnOnce(&mut Self, &mut Context<'_>, Record) + Send + 'static,
    ) {
        let disk = cx.disk();
        cx.start_job(move |ticket| -> Sequel {
            ticket.takes(WRITE);
            let written = JOURNAL.append(&disk, &record).map(drop);
            Box::new(move |node, cx| match written {
                Ok(()) => then(node, cx, record),
                Err(error) => node.break_down(cx, &error),
            })
        });
    }

    /// Makes a change durable and applies it, and then goes on.
    pub(super) fn keep(
        &mut self,
        cx: &mut Context<'_>,
        change: Change,
        then: impl FnOnce(&mut Self, &mut Context<'_>) + Send + 'static,
    ) {
        let change = self.store.news_in(change);
        if change.is_empty() {
            return then(self, cx);
        }
        self.record(cx, Record::Change(change), |node, cx, record| {
            if let Record::Change(change) = record
                && let Some(more) = node.store.apply(&change)
            {
                let since = node.keeping.edition();
                node.keeping.changes += 1;
                if let Some(leader) = node
                    .membership
                    .leader()
                    .filter(|_| node.conduct.law.routing != Routing::Broadcast)
                {
                    node.send(
                        cx,
                        leader,
                        &Message::Summary(Some(since), node.keeping.edition(), more),
                    );
                }
                node.review_sessions(cx);
            }
            then(node, cx);
        });
    }

    pub(super) fn learn_of(&mut self, cx: &mut Context<'_>, members: &Ranges) {
        let new = members.without(&self.membership.known);
        if !new.is_empty() {
            self.membership.known = self.membership.known.with(&new);
            self.record(cx, Record::Known(new), |_, _, _| ());
        }
    }

    pub(super) fn send_summary(&mut self, cx: &mut Context<'_>) {
        if let Some(leader) = self.membership.leader().filter(|_| self.keeping.summary.is_none()) {
            let message =
                Message::Summary(None, self.keeping.edition(), self.store.summary().clone());
            self.keeping.summary = self.send(cx, leader, &message);
        }
    }

    pub(super) fn on_store(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        number: u64,
        mut change: Change,
    ) {
        let is_leaving = self.keeping.is_leaving;
        change.facts.retain(|fact| fact.is_shared || !is_leaving);
        self.keep(cx, change, move |node, cx| {
            let stored = Message::Stored(number, node.keeping.edition());
            node.send(cx, from, &if is_leaving { Message::Declined(number) } else { stored });
        });
    }

    /// Sends the shared facts and the cancellations that a digest lacks.
    pub(super) fn mend(
        &mut self,
        cx: &mut Context<'_>,
        to: NodeId,
        (shared, cancelled): (Tags, Tags),
        is_mutual: bool,
    ) {
        /// The rest goes after the next heartbeat.
        const MAX_FACTS: usize = 20_000;
        let mut facts = self
            .store
            .facts(|(writer, number), is_shared| is_shared && !shared.contains(writer, number));
        facts.truncate(MAX_FACTS);
        let mut change = Change { facts, cancelled: self.store.cancelled().clone() };
        change.cancelled.remove(&cancelled);
        let own = is_mutual.then(|| (self.store.shared().clone(), self.store.cancelled().clone()));
        if is_mutual || !change.is_empty() {
            self.send(cx, to, &Message::Mend(change, own));
        }
    }

    pub(super) fn on_mend(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        change: Change,
        digest: Option<(Tags, Tags)>,
    ) {
        if let Some(digest) = digest {
            self.mend(cx, from, digest, false);
        }
        self.keep(cx, change, Self::pulse);
    }
}
