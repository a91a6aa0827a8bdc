//! A SIB's durable state. A change goes to the disk first, and then to the store and its closure.

use std::sync::Arc;
use std::time::Duration;

use emud_core::{Context, Ranges, TransferId, Unusable};
use emud_world::NodeId;

use super::job::{AfterWrite, Done};
use super::register;
use super::transport::Transport;
use crate::inputs::{NodeConfig, Routing};
use crate::journal::{JOURNAL, Record};
use crate::store::{Change, Fact, Store, Tags};
use crate::term::Quad;
use crate::wire::{Message, Version};

/// What a write to the disk takes in virtual time.
const WRITE: Duration = Duration::from_millis(2);

pub(super) struct Replica {
    id: NodeId,
    config: Arc<NodeConfig>,
    store: Store,
    /// Every SIB that it has known as a member.
    known: Ranges,
    life: u32,
    changes: u64,
    inserted: u32,
    /// Whether it is handing its facts over, and so takes no more.
    pub(super) is_leaving: bool,
    /// The whole summary, if that is on its way to the master.
    summary: Option<TransferId>,
}

impl Replica {
    /// With what its files hold.
    pub(super) fn new(id: NodeId, config: Arc<NodeConfig>, quads: Vec<Quad>) -> Self {
        let fact = |(quad, number)| Fact {
            tag: ((id, 0), number),
            is_shared: config.is_shared(&quad),
            quad,
        };
        let facts = quads.into_iter().zip(0..).map(fact).collect();
        let mut store = Store::new(&config.space_config.rules);
        store.apply(&Change { facts, ..Change::default() });
        Self {
            id,
            config,
            store,
            known: Ranges::default(),
            life: 0,
            changes: 0,
            inserted: 0,
            is_leaving: false,
            summary: None,
        }
    }

    pub(super) fn store(&self) -> &Store {
        &self.store
    }

    pub(super) fn known(&self) -> &Ranges {
        &self.known
    }

    /// All that have been members and have not left.
    pub(super) fn members(&self) -> Ranges {
        self.known.without(&register::departed(&self.store))
    }

    pub(super) fn version(&self) -> Version {
        (self.life, self.changes)
    }

    /// Reads the journal, and writes it anew. One that cannot be read is left as it is.
    pub(super) fn recover(&mut self, cx: &mut Context<'_>) -> Result<(), Unusable> {
        let disk = cx.disk();
        for record in JOURNAL.read(&disk)? {
            match record {
                Record::Life(life) => self.life = life,
                Record::Change(change) => _ = self.store.apply(&change),
                Record::Known(known) => self.known = self.known.with(&known),
            }
        }
        self.life += 1;
        let facts = self.store.facts(|(writer, _), _| writer != (self.id, 0));
        let all = Change { facts, cancelled: self.store.cancelled().clone() };
        let known = Record::Known(self.known.clone());
        JOURNAL.rewrite(&disk, &[Record::Life(self.life), Record::Change(all), known]).map(drop)
    }

    /// Gives quads the tags of a new insert.
    pub(super) fn tagged(&mut self, quads: Vec<Quad>) -> Vec<Fact> {
        let fact = |quad| {
            self.inserted += 1;
            let tag = ((self.id, self.life), self.inserted);
            Fact { tag, is_shared: self.config.is_shared(&quad), quad }
        };
        quads.into_iter().map(fact).collect()
    }

    /// Starts to make a change durable. If nothing in it is new, `then` is handed back at once.
    pub(super) fn write(
        &self,
        cx: &mut Context<'_>,
        change: Change,
        then: AfterWrite,
    ) -> Option<AfterWrite> {
        let change = self.store.news_in(change);
        if change.is_empty() {
            return Some(then);
        }
        append(cx, Record::Change(change), Some(then));
        None
    }

    /// Applies a change that is on the disk, and tells the master. Returns whether it was new.
    pub(super) fn apply(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        leader: Option<NodeId>,
        change: &Change,
    ) -> bool {
        let Some(more) = self.store.apply(change) else { return false };
        let since = self.version();
        self.changes += 1;
        if let Some(leader) = leader
            && self.config.space_config.routing != Routing::Broadcast
        {
            transport.send(cx, leader, &Message::Summary(Some(since), self.version(), more));
        }
        true
    }

    pub(super) fn learn_of(&mut self, cx: &mut Context<'_>, members: &Ranges) {
        let new = members.without(&self.known);
        if !new.is_empty() {
            self.known = self.known.with(&new);
            append(cx, Record::Known(new), None);
        }
    }

    pub(super) fn send_summary(
        &mut self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        leader: NodeId,
    ) {
        if self.summary.is_none() {
            let message = Message::Summary(None, self.version(), self.store.summary().clone());
            self.summary = transport.send(cx, leader, &message);
        }
    }

    pub(super) fn on_transfer_end(&mut self, transfer: TransferId) {
        self.summary.take_if(|it| *it == transfer);
    }

    /// Sends the shared facts and the cancellations that a digest lacks.
    pub(super) fn send_missing(
        &self,
        cx: &mut Context<'_>,
        transport: &mut Transport,
        to: NodeId,
        (shared, cancelled): (Tags, Tags),
        is_mutual: bool,
    ) {
        /// The rest goes after the next heartbeat.
        const MAX_FACTS: usize = 20_000;
        let store = &self.store;
        let mut facts = store
            .facts(|(writer, number), is_shared| is_shared && !shared.contains(writer, number));
        facts.truncate(MAX_FACTS);
        let mut change = Change { facts, cancelled: store.cancelled().clone() };
        change.cancelled.remove(&cancelled);
        let own = is_mutual.then(|| (store.shared().clone(), store.cancelled().clone()));
        if is_mutual || !change.is_empty() {
            transport.send(cx, to, &Message::Mend(change, own));
        }
    }
}

fn append(cx: &mut Context<'_>, record: Record, then: Option<AfterWrite>) {
    let disk = cx.disk();
    cx.start_job(move |ticket| {
        ticket.takes(WRITE);
        match JOURNAL.append(&disk, &record) {
            Ok(_) => Done::Written(record, then),
            Err(error) => Done::DiskFailed(error),
        }
    });
}
