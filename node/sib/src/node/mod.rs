//! One SIB, and what it does with each input.

mod canvass;
mod clients;
mod http;
mod keeping;
mod master;
mod membership;
mod operation;
mod routing;
mod stability;
mod subscriptions;
mod writing;

use std::collections::{BTreeMap, BTreeSet};

use emud_core::seal::{Opened, Seal};
use emud_core::wire::{MAX_PAYLOAD, deflate, inflate};
use emud_core::{
    Context, HttpRequest, JobId, JobResult, Protocol, Ranges, Received, RequestId, TransferId,
};
use emud_world::{NodeId, Time};

use self::keeping::Keeping;
use self::membership::Membership;
use self::operation::Operation;
use self::stability::Gauges;
use self::subscriptions::Subscription;
use crate::inputs::{Conduct, Inputs, Strategy};
use crate::store::{Change, Fact, Store};
use crate::wire::{Message, NAMES};
use crate::{tally, term};

mod timer {
    pub(super) const MEMBERSHIP: u64 = 0;
    pub(super) const OPERATIONS: u64 = 1;
    pub(super) const SCRIPT: u64 = 2;
}

/// What a job comes back to.
type Sequel = Box<dyn FnOnce(&mut Node, &mut Context<'_>) + Send>;

pub(crate) struct Node {
    id: NodeId,
    conduct: Conduct,
    seal: Seal,
    store: Store,
    keeping: Keeping,
    membership: Membership,
    gauges: Gauges,
    operations: BTreeMap<u64, Operation>,
    /// The last number given to an operation or a round.
    serial: u64,
    subscriptions: BTreeMap<String, Subscription>,
    /// The requests whose results are on their way.
    deliveries: BTreeMap<TransferId, (NodeId, u64)>,
    /// The neighbours that are SIBs of its space.
    peers: BTreeSet<NodeId>,
    script: Vec<(Time, String, String)>,
}

impl Node {
    pub(crate) fn new(Inputs { id, conduct, quads, script }: Inputs) -> Self {
        let mut store = Store::new(&conduct.law.rules);
        let fact = |(quad, number)| Fact {
            tag: ((id, 0), number),
            is_shared: conduct.is_shared(&quad),
            quad,
        };
        store.apply(&Change {
            facts: quads.into_iter().zip(0..).map(fact).collect(),
            ..Change::default()
        });
        let (keeping, gauges, operations, serial, subscriptions, deliveries, peers) =
            Default::default();
        let (seal, membership) =
            (Seal::new(id, &conduct.space, &conduct.key), Membership::with(Ranges::default()));
        Self {
            id,
            conduct,
            seal,
            store,
            keeping,
            membership,
            gauges,
            operations,
            serial,
            subscriptions,
            deliveries,
            peers,
            script,
        }
    }

    /// A number above all earlier ones. It follows the clock, so that this holds across a restart.
    fn next_serial(&mut self, now: Time) -> u64 {
        self.serial = (self.serial + 1).max(now.nanos() / 1000);
        self.serial
    }

    fn sealed(&mut self, now: Time, to: Option<NodeId>, message: &Message) -> (u8, Vec<u8>) {
        let plain = postcard::to_stdvec(message).unwrap_or_default();
        (plain.first().copied().unwrap_or_default(), self.seal.close(now, to, &deflate(plain)))
    }

    /// Sends a message that may be lost.
    fn tell(&mut self, cx: &mut Context<'_>, to: NodeId, message: &Message) {
        let (kind, bytes) = self.sealed(cx.now(), Some(to), message);
        _ = cx.unicast(to, kind, &bytes);
    }

    /// Sends one that is repeated until it arrives. `None` if it is too large.
    fn send(&mut self, cx: &mut Context<'_>, to: NodeId, message: &Message) -> Option<TransferId> {
        let (kind, bytes) = self.sealed(cx.now(), Some(to), message);
        cx.transfer(to, kind, &bytes).ok()
    }

    /// Sends one to everyone, and says whether it was short enough.
    fn flood(&mut self, cx: &mut Context<'_>, message: &Message) -> bool {
        let (kind, bytes) = self.sealed(cx.now(), None, message);
        bytes.len() <= MAX_PAYLOAD && cx.flood(self.conduct.hops, kind, &bytes).is_ok()
    }

    fn receive(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message, sent: Time) {
        cx.count(tally::MESSAGES, (message.is_for_client() && from != self.id).into());
        match message {
            Message::Join => self.on_join(cx, from),
            Message::Challenge(challenge) => self.on_challenge(cx, from, challenge),
            Message::Response(proof, stability) => self.on_response(cx, from, &proof, stability),
            Message::Refusal(has_members) => self.on_refusal(cx, has_members),
            Message::Offer(rank) => self.on_offer(cx, rank),
            Message::Exists(master) => self.on_exists(cx, master),
            Message::Heartbeat(beat) => self.on_heartbeat(cx, from, *beat, sent),
            Message::Pulse(pulse) => self.on_pulse(cx, from, pulse),
            Message::Down(member) => self.on_down(member),
            Message::Up(newcomer) => self.on_up(cx, newcomer),
            Message::Quit => self.on_quit(cx, from),
            Message::Leave => self.on_leave(cx, from),
            Message::Merge(known) => self.on_merge(cx, &known),
            Message::Summary(since, edition, summary) => {
                self.on_summary(from, since, edition, summary)
            }
            Message::Digest(shared, cancelled) => self.mend(cx, from, (shared, cancelled), true),
            Message::Mend(change, digest) => self.on_mend(cx, from, change, digest),
            Message::Send(request) => self.on_send(cx, request),
            Message::Notify(number, targets, absent) => {
                self.on_notify(cx, number, &targets, &absent)
            }
            Message::Forward(request, further) => self.on_forward(cx, request, &further),
            Message::Deliver(number, found) => self.on_deliver(cx, from, number, found),
            Message::Differs(number, cancelled) => self.on_differs(cx, from, number, cancelled),
            Message::Store(number, change) => self.on_store(cx, from, number, change),
            Message::Stored(number, edition) => self.on_stored(cx, from, number, Some(edition)),
            Message::Declined(number) => self.on_stored(cx, from, number, None),
            Message::Changed(editions) => self.on_changed(&editions),
            Message::Stirred(since) => self.stir(cx, since),
        }
    }

    fn follow_script(&mut self, cx: &mut Context<'_>) {
        while let Some((_, id, text)) = self.script.pop_if(|(at, ..)| *at <= cx.now()) {
            self.ask(cx, &id, &text);
        }
        cx.set_timer(timer::SCRIPT, self.script.last().map_or(Time::NEVER, |(at, ..)| *at));
    }
}

impl Conduct {
    /// Whether a quad belongs on every SIB.
    fn is_shared(&self, quad: &term::Quad) -> bool {
        self.law.strategy == Strategy::SpreadUpdates
            || *quad[3] == *term::REGISTER
            || (term::is_schema(quad) && !self.law.rules.is_empty())
    }
}

fn nodes(ids: &Ranges) -> impl Iterator<Item = NodeId> {
    ids.iter().take(emud_world::MAX_NODES).map(NodeId)
}

fn ranges(nodes: impl IntoIterator<Item = NodeId>) -> Ranges {
    nodes.into_iter().map(|node| node.0).collect()
}

impl Protocol for Node {
    fn start(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        cx.count(tally::STARTS, 1);
        self.seal.start(now);
        self.gauges.start(now);
        self.script.retain(|(at, ..)| *at >= now);
        self.follow_script(cx);
        _ = cx.advertise(&self.seal.mark());
        self.recover(cx);
        self.enter(cx);
        self.review_sessions(cx);
        self.return_to_register(cx, operation::Client::Nobody);
    }

    fn on_message(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        let decode = |bytes| postcard::from_bytes::<Message>(&inflate(bytes)?).ok();
        let (from, now) = (received.from, cx.now());
        match self.seal.open(now, from, received.payload) {
            _ if self.membership.is_out() => {}
            Opened::Authentic(bytes, sent) => match decode(bytes) {
                Some(message) => self.receive(cx, from, message, sent),
                None => cx.count(tally::MALFORMED, 1),
            },
            Opened::Forged(bytes) => {
                cx.count(tally::FORGED, 1);
                // Nothing that is long or deflated is decoded for a stranger.
                let short = Some(bytes).filter(|bytes| bytes.len() <= 32);
                match short.and_then(|bytes| postcard::from_bytes::<Message>(bytes).ok()) {
                    Some(message) if message.is_open_to_all() => {
                        self.receive(cx, from, message, now)
                    }
                    _ if NAMES.get(usize::from(received.kind)) == Some(&"heartbeat") => {
                        self.on_stranger(cx, from)
                    }
                    _ => {}
                }
            }
            Opened::Replayed => cx.count(tally::REPLAYED, 1),
            Opened::OtherGroup => {}
            Opened::Malformed => cx.count(tally::MALFORMED, 1),
        }
    }

    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        match token {
            timer::MEMBERSHIP => self.on_membership_timer(cx),
            timer::OPERATIONS => self.tend_operations(cx),
            _ => self.follow_script(cx),
        }
    }

    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        self.ask(cx, id, text);
    }

    fn port(&self) -> Option<u16> {
        self.conduct.http
    }

    fn on_request(&mut self, cx: &mut Context<'_>, id: RequestId, request: &HttpRequest) {
        self.serve(cx, id, request);
    }

    fn finish(&mut self, cx: &mut Context<'_>) {
        self.abandon_operations(cx, "the run ended before the space had answered");
    }

    fn on_advert(&mut self, cx: &mut Context<'_>, from: NodeId, advert: &[u8]) {
        if advert == self.seal.mark() && self.peers.insert(from) {
            self.report_neighbour(cx, from, true);
        }
    }

    fn on_neighbour_down(&mut self, cx: &mut Context<'_>, neighbour: NodeId) {
        if self.peers.remove(&neighbour) {
            self.report_neighbour(cx, neighbour, false);
        }
    }

    fn on_transfer_end(&mut self, cx: &mut Context<'_>, transfer: TransferId, is_whole: bool) {
        self.deliveries.remove(&transfer);
        self.keeping.note_end_of(transfer);
        self.note_end_of(cx, transfer, is_whole);
    }

    fn on_job_end(&mut self, cx: &mut Context<'_>, _job: JobId, result: JobResult) {
        if let Ok(sequel) = result.downcast::<Sequel>() {
            sequel(self, cx);
        }
    }
}
