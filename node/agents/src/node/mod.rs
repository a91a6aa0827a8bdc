//! One member, and what it does with each input.

mod asking;
mod backup;
mod community;
mod coordinator;
mod courier;
mod manager;
mod participant;
mod root;
mod runner;
mod search;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use emud_core::seal::{Opened, Seal};
use emud_core::wire::{deflate, inflate};
use emud_core::{Context, JobId, JobResult, Protocol, Received, Ticket, TransferId};
use emud_world::{NodeId, Time};

use self::asking::Asks;
use self::community::Community;
use self::coordinator::Transaction;
use self::courier::Courier;
use self::participant::Duty;
use self::root::Root;
use self::runner::Visitors;
use self::search::Quest;
use crate::agent::{Agent, Serial};
use crate::catalog::Catalog;
use crate::inputs::{Conduct, Holding, Inputs};
use crate::source::Outcome;
use crate::tally;
use crate::wire::{Message, Role};
use crate::wrapper::Wrapper;

/// In virtual time, what a visit to the wrapper takes, and each durable write in it.
const VISIT: Duration = Duration::from_micros(200);
const WRITE: Duration = Duration::from_millis(1);

/// What a job comes back to.
type Sequel = Box<dyn FnOnce(&mut Node, &mut Context<'_>) + Send>;

pub(crate) struct Node {
    id: NodeId,
    conduct: Conduct,
    seal: Seal,
    /// Until the start.
    holdings: Vec<Holding>,
    /// Nothing while it is being opened, and the member is deaf until then.
    wrapper: Option<Outcome<Arc<Mutex<Wrapper>>>>,
    /// The last serial that it gave out.
    serial: Serial,
    /// Its messages to itself, which are handled once the input in hand has been.
    notes: VecDeque<Message>,
    catalog: Catalog,
    community: Community,
    courier: Courier,
    asks: Asks,
    quests: BTreeMap<Serial, Quest>,
    roots: BTreeMap<Serial, Root>,
    visitors: Visitors,
    transactions: BTreeMap<Serial, Transaction>,
    duties: BTreeMap<Serial, Duty>,
}

fn encoded(message: &Message) -> Vec<u8> {
    deflate(postcard::to_stdvec(message).unwrap_or_default())
}

/// The keys of those whose time has come.
fn due<T>(all: &BTreeMap<Serial, T>, now: Time, time: impl Fn(&T) -> Time) -> Vec<Serial> {
    all.iter().filter(|(_, it)| time(it) <= now).map(|(serial, _)| *serial).collect()
}

fn start_job<R: Send + 'static>(
    cx: &mut Context<'_>,
    work: impl FnOnce(&Ticket) -> R + Send + 'static,
    then: impl FnOnce(&mut Node, &mut Context<'_>, R) + Send + 'static,
) -> JobId {
    cx.start_job(move |ticket| -> Sequel {
        let result = work(ticket);
        Box::new(move |node, cx| then(node, cx, result))
    })
}

impl Node {
    pub(crate) fn new(Inputs { id, conduct, sources, script }: Inputs) -> Self {
        Self {
            id,
            seal: Seal::new(id, &conduct.community, &conduct.key),
            conduct,
            holdings: sources,
            wrapper: None,
            serial: Serial { origin: id, life: 0, number: 0 },
            notes: VecDeque::new(),
            catalog: Catalog::default(),
            community: Community::default(),
            courier: Courier::default(),
            asks: Asks::following(script),
            quests: BTreeMap::new(),
            roots: BTreeMap::new(),
            visitors: Visitors::default(),
            transactions: BTreeMap::new(),
            duties: BTreeMap::new(),
        }
    }

    fn next_serial(&mut self) -> Serial {
        self.serial.number += 1;
        self.serial
    }

    /// Has the wrapper do something in a job, and goes on with the result. Both happen in order.
    fn wrapped<R: Send + 'static>(
        &mut self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut Wrapper) -> R + Send + 'static,
        then: impl FnOnce(&mut Self, &mut Context<'_>, R) + Send + 'static,
    ) {
        let Some(Ok(wrapper)) = self.wrapper.clone() else { return };
        let visit = move |ticket: &Ticket| {
            let mut wrapper = wrapper.lock().unwrap_or_else(PoisonError::into_inner);
            let result = work(&mut wrapper);
            ticket.takes(VISIT + WRITE * std::mem::take(&mut wrapper.ledger.writes));
            let offers = std::mem::take(&mut wrapper.is_changed).then(|| wrapper.offers());
            (
                result,
                std::mem::take(&mut wrapper.ledger.marks),
                std::mem::take(&mut wrapper.remarks),
                offers,
            )
        };
        start_job(cx, visit, |node, cx, (result, marks, remarks, offers)| {
            marks.into_iter().for_each(|mark| cx.mark(mark));
            remarks.iter().for_each(|remark| cx.log(remark));
            offers.into_iter().for_each(|offers| node.publish(cx, offers));
            then(node, cx, result);
        });
    }

    /// Like [`Self::wrapped`], for a step that may go on only if the ledger has it.
    fn durably<R: Send + 'static>(
        &mut self,
        cx: &mut Context<'_>,
        work: impl FnOnce(&mut Wrapper) -> Outcome<R> + Send + 'static,
        then: impl FnOnce(&mut Self, &mut Context<'_>, R) + Send + 'static,
    ) {
        self.wrapped(cx, work, |node, cx, result| match result {
            Ok(result) => then(node, cx, result),
            Err(cause) => cx.log(cause),
        });
    }

    fn on_opened(&mut self, cx: &mut Context<'_>, opened: Outcome<Wrapper>) {
        let wrapper = opened.inspect_err(|cause| cx.log(cause)).map(|mut wrapper| {
            self.serial.life = wrapper.ledger.life;
            self.enter(cx, wrapper.ledger.met.clone());
            self.publish(cx, wrapper.offers());
            wrapper.is_changed = false;
            for promise in wrapper.ledger.prepared.values() {
                self.await_outcome(cx, promise.terms.clone(), Duration::ZERO);
            }
            wrapper.ledger.proposed.values().for_each(|terms| self.resume(cx, terms.clone()));
            Arc::new(Mutex::new(wrapper))
        });
        self.wrapper = Some(wrapper);
        // This passes on what the ledger's reading has marked and remarked.
        self.wrapped(cx, |_| (), |_, _, ()| ());
        self.take_up_questions(cx);
    }

    /// Sends a short message, and repeats it for a while if it is lost.
    fn tell(&mut self, cx: &mut Context<'_>, to: NodeId, message: Message) {
        if to == self.id {
            return self.notes.push_back(message);
        }
        let sealed = self.seal.close(cx.now(), Some(to), &encoded(&message));
        _ = match message {
            // Their senders repeat these themselves.
            Message::Inquiry(..) | Message::Pending(_) => {
                cx.unicast(to, message.kind(), &sealed).map(drop)
            }
            _ => cx.transfer(to, message.kind(), &sealed).map(drop),
        };
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message, bytes: usize) {
        match message {
            Message::Announce(digest, is_flooded) => self.on_announce(cx, from, digest, is_flooded),
            Message::Migration(_, until, agent) if from == self.id => {
                self.host(cx, from, *agent, until)
            }
            Message::Migration(serial, until, agent) => {
                self.on_migration(cx, from, (serial, until), *agent, bytes)
            }
            Message::Receipt(serial, is_admitted) => self.on_receipt(cx, from, serial, is_admitted),
            Message::Propose(serial, commits) => self.on_proposal(cx, serial, commits),
            Message::Outcome(serial, commits) => {
                self.follow(cx, serial, commits);
                self.settle(cx, serial, commits);
            }
            Message::Inquiry(serial, Role::Coordinator) => self.inform(cx, from, serial),
            Message::Inquiry(serial, Role::Backup) => self.take_over(cx, from, serial),
            Message::Inquiry(serial, Role::Participant) => self.testify(cx, from, serial),
            Message::Pending(serial) => self.on_pending(cx, serial),
        }
    }

    /// Runs an agent that has been admitted. It is void from `until` on.
    fn host(&mut self, cx: &mut Context<'_>, from: NodeId, agent: Agent, until: Time) {
        match agent {
            Agent::Tour(tour) => self.on_tour(cx, tour, until),
            Agent::Search(search) => self.on_search(cx, search, until),
            Agent::Found(query, host) => self.on_found(cx, query, host),
            Agent::Mission(mission) => self.on_mission(cx, mission, until),
            Agent::Errand(errand) => self.visit(cx, errand, until),
            Agent::Return(load) | Agent::Loader(load) => self.on_load(cx, load),
            Agent::Report(query, report) => {
                self.answer(cx, query, report.with("root", &self.catalog.name(from)))
            }
            Agent::Work(work) => self.on_work(cx, work, until),
            Agent::Vote(transaction, vote) => self.on_vote(cx, from, transaction, vote),
        }
    }

    /// Ends each input.
    fn wind_up(&mut self, cx: &mut Context<'_>) {
        while let Some(note) = self.notes.pop_front() {
            self.receive(cx, self.id, note, 0);
        }
        let next = [self.community.due(), self.courier.due(), self.asks.due()]
            .into_iter()
            .chain(self.quests.values().map(|quest| quest.due))
            .chain(self.roots.values().map(Root::due))
            .chain(self.transactions.values().map(|transaction| transaction.due))
            .chain(self.duties.values().map(|duty| duty.due));
        match next.min().filter(|at| *at < Time::NEVER) {
            Some(at) => cx.set_timer(0, at),
            None => cx.cancel_timer(0),
        }
    }
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        self.seal.start(cx.now());
        self.asks.skip_to(cx.now());
        let (disk, holdings, storage) =
            (cx.disk(), std::mem::take(&mut self.holdings), self.conduct.storage);
        start_job(cx, move |_| Wrapper::open(&disk, holdings, storage), Self::on_opened);
        self.wind_up(cx);
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        if !matches!(self.wrapper, Some(Ok(_))) {
            return;
        }
        let decode = |bytes| postcard::from_bytes::<Message>(&inflate(bytes)?).ok();
        match self.seal.open(cx.now(), received.from, received.payload) {
            Opened::Authentic(bytes, _) => match decode(bytes) {
                Some(message) => self.receive(cx, received.from, message, received.frame_bytes),
                None => cx.count(tally::MALFORMED, 1),
            },
            Opened::Forged(_) => self.on_stranger(cx, received.from),
            Opened::Replayed => cx.count(tally::REPLAYED, 1),
            Opened::OtherGroup => {}
            Opened::Malformed => cx.count(tally::MALFORMED, 1),
        }
        self.wind_up(cx);
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, _token: u64) {
        self.tend_community(cx);
        self.tend_roots(cx);
        self.tend_transactions(cx);
        self.tend_duties(cx);
        self.tend_asks(cx);
        self.tend_quests(cx);
        self.tend_migrations(cx);
        self.wind_up(cx);
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.ask(cx, id, text, false);
        self.wind_up(cx);
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.abandon_roots(cx);
        self.abandon_duties(cx);
        self.abandon_asks(cx);
    }

    fn on_neighbour_up(&mut self, cx: &mut Context<'_>, _neighbour: NodeId) {
        self.community.announce_soon(cx);
        self.courier.hurry(cx.now());
        self.wind_up(cx);
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, acknowledged: bool) {
        self.courier.note_end_of(transfer, acknowledged, cx.now());
        self.wind_up(cx);
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        if let Ok(sequel) = result.downcast::<Sequel>() {
            sequel(self, cx);
        }
        self.wind_up(cx);
    }
}
