//! The network layer: neighbours, floods, on-demand routes and reliable transfer.

mod discovery;
mod flood;
mod forwarding;
mod neighbour_table;
mod neighbours;
mod reassembly;
mod routes;
mod transfer;

use std::collections::{BTreeMap, VecDeque};

use emud_scenario::NetworkLayer;
use emud_world::{MAX_NODES, NodeId, Stream, Time};

pub use transfer::TransferId;

use crate::tallies::Tallies;
use crate::timers::Timers;
use crate::wire::{Body, HEADER_BYTES, Message, Packet};
use crate::{Neighbour, Output};

/// Everything that the network layer counts.
pub const NET_COUNTERS: [&str; 7] = [
    "forwarded",
    "fragments_refused",
    "fragments_repeated",
    "malformed",
    "route_searches",
    "transfers_failed",
    "unroutable",
];

/// News for the protocols.
pub(crate) enum Notice {
    Message { from: NodeId, hops: u8, kind: u8, payload: Vec<u8>, frame_bytes: usize },
    Advert(NodeId, Vec<u8>),
    NeighbourUp(NodeId),
    NeighbourDown(NodeId),
    Unreachable(NodeId),
    TransferEnd(TransferId, bool),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Timer {
    Search(NodeId),
    Transfer(TransferId),
    Relay(u64),
}

pub(crate) struct Net {
    id: NodeId,
    interfaces: usize,
    settings: NetworkLayer,
    random: Stream,
    /// The last sequence number given out.
    sequence: u64,
    next_hello: Time,
    timers: Timers<Timer>,
    adverts: BTreeMap<u8, Vec<u8>>,
    /// Empty until it is next needed, after a change of advert.
    hello: neighbour_table::Hello,
    /// Whether it has yet to say its first hello.
    is_new: bool,
    neighbours: neighbour_table::NeighbourTable,
    /// No neighbour was last heard before this.
    all_heard_since: Time,
    floods: flood::Seen,
    /// The floods that wait to be passed on, by sequence number.
    relays: BTreeMap<u64, Vec<u8>>,
    routes: routes::Routes,
    searches: BTreeMap<NodeId, discovery::Search>,
    outgoing: BTreeMap<TransferId, transfer::Outgoing>,
    incoming: reassembly::Reassembly,
    sends: VecDeque<Output>,
    /// Each is for the protocol with that number, or for all.
    notices: VecDeque<(Option<u8>, Notice)>,
    counters: Tallies,
    /// Bytes sent and received.
    pub(crate) traffic: [u64; 2],
}

impl Net {
    pub(crate) fn new(
        id: NodeId,
        interfaces: usize,
        settings: NetworkLayer,
        random: Stream,
    ) -> Self {
        Self {
            id,
            interfaces,
            settings,
            random,
            sequence: 0,
            next_hello: Time::NEVER,
            timers: Timers::default(),
            adverts: BTreeMap::new(),
            hello: neighbour_table::Hello::new(),
            is_new: true,
            neighbours: neighbour_table::NeighbourTable::default(),
            all_heard_since: Time::ZERO,
            floods: flood::Seen::default(),
            relays: BTreeMap::new(),
            routes: routes::Routes::default(),
            searches: BTreeMap::new(),
            outgoing: BTreeMap::new(),
            incoming: reassembly::Reassembly::default(),
            sends: VecDeque::new(),
            notices: VecDeque::new(),
            counters: Tallies::default(),
            traffic: [0; 2],
        }
    }

    pub(crate) fn id(&self) -> NodeId {
        self.id
    }

    pub(crate) fn counters(&mut self) -> &mut Tallies {
        &mut self.counters
    }

    #[inline]
    pub(crate) fn poll_send(&mut self) -> Option<Output> {
        let send = self.sends.pop_front();
        if let Some(Output::Send { datagram, .. }) = &send {
            self.traffic[0] += (datagram.len() + HEADER_BYTES) as u64;
        }
        if self.sends.is_empty() {
            // This starts the queue from its first place again, which is the one in the cache.
            self.sends.clear();
        }
        send
    }

    #[inline]
    pub(crate) fn warm_up_to_speak(&self) {
        let queues = self.sends.len() + self.notices.len() + self.hello.len() + self.interfaces;
        let is_idle = self.floods.is_empty() & self.routes.is_empty() & self.incoming.is_empty();
        std::hint::black_box((
            self.next_timeout(),
            self.random.clone(),
            self.settings.hello,
            self.traffic[0],
            self.all_heard_since,
            queues,
            is_idle,
        ));
    }

    pub(crate) fn poll_notice(&mut self) -> Option<(Option<u8>, Notice)> {
        self.notices.pop_front()
    }

    #[inline]
    pub(crate) fn next_timeout(&self) -> Time {
        self.next_hello.min(self.timers.next())
    }

    pub(crate) fn handle_timeout(&mut self, now: Time) {
        if self.next_hello <= now {
            // Tables are tidied along with the hello, so that an idle node wakes for nothing else.
            self.expire_neighbours(now);
            self.floods.expire(now);
            self.routes.expire(now);
            self.incoming.expire(now);
            self.say_hello(now);
        }
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Search(target) => self.search_further(now, target),
                Timer::Transfer(transfer) => self.advance_transfer(now, transfer),
                Timer::Relay(number) => {
                    _ = self.relays.remove(&number).map(|it| self.multicast_datagram(it))
                }
            }
        }
    }

    #[inline]
    pub(crate) fn absorbs(&mut self, now: Time, interface: usize, datagram: &[u8]) -> bool {
        let is_absorbed = self.neighbours.hear_again(now, interface, datagram);
        self.traffic[1] += if is_absorbed { (datagram.len() + HEADER_BYTES) as u64 } else { 0 };
        is_absorbed
    }

    pub(crate) fn receive(&mut self, now: Time, interface: usize, datagram: &[u8]) {
        if self.absorbs(now, interface, datagram) {
            return;
        }
        let frame_bytes = datagram.len() + HEADER_BYTES;
        self.traffic[1] += frame_bytes as u64;
        let packet = Packet::decode(datagram).filter(|packet| packet.sender.index() < MAX_NODES);
        let Some(Packet { sender, body }) = packet else { return self.count("malformed") };
        if sender == self.id {
            return;
        }
        self.hear(now, sender, interface);
        match body {
            Body::Hello(adverts) => {
                self.neighbours.note_hello(sender, datagram);
                let notice = |(protocol, advert): (u8, &[u8])| {
                    (Some(protocol), Notice::Advert(sender, advert.into()))
                };
                self.notices.extend(adverts.into_iter().map(notice));
            }
            Body::Local(message) => self.deliver(sender, 1, message, frame_bytes),
            Body::Flood(flood, message) => {
                if self.admit_flood(now, sender, &flood) {
                    self.deliver(flood.origin, flood.hops, message, frame_bytes);
                    self.relay(now, flood, |onward| Body::Flood(onward, message));
                }
            }
            Body::Routed(journey, cargo) => {
                self.on_routed(now, sender, journey, cargo, frame_bytes)
            }
            Body::RouteRequest(flood, target) => {
                if self.admit_flood(now, sender, &flood) {
                    self.on_route_request(now, flood, target);
                }
            }
            Body::RouteReply(journey, sequence) => {
                self.on_route_reply(now, sender, journey, sequence)
            }
            Body::RouteError(lost) => self.on_route_error(now, sender, &lost),
        }
    }

    pub(crate) fn multicast(&mut self, message: Message<'_>) -> usize {
        self.send_to_all(Body::Local(message))
    }

    fn deliver(&mut self, from: NodeId, hops: u8, message: Message<'_>, frame_bytes: usize) {
        let Message { protocol, kind, payload } = message;
        let notice = Notice::Message { from, hops, kind, payload: payload.into(), frame_bytes };
        self.notices.push_back((Some(protocol), notice));
    }

    fn encode(&self, body: Body<'_>) -> Vec<u8> {
        Packet { sender: self.id, body }.encode()
    }

    /// Multicasts on every interface, and returns the size of one frame.
    fn send_to_all(&mut self, body: Body<'_>) -> usize {
        self.multicast_datagram(self.encode(body))
    }

    fn multicast_datagram(&mut self, datagram: Vec<u8>) -> usize {
        let frame_bytes = datagram.len() + HEADER_BYTES;
        for (interface, datagram) in std::iter::repeat_n(datagram, self.interfaces).enumerate() {
            self.sends.push_back(Output::Send { interface, to: None, datagram });
        }
        frame_bytes
    }

    fn send_to(&mut self, neighbour: Neighbour, datagram: Vec<u8>) {
        let Neighbour { id, interface, .. } = neighbour;
        self.sends.push_back(Output::Send { interface: interface.into(), to: Some(id), datagram });
    }

    /// A number above all earlier ones. It follows the clock, so that this holds across a restart.
    fn next_sequence(&mut self, now: Time) -> u64 {
        self.sequence = (self.sequence + 1).max(now.nanos() / 1000);
        self.sequence
    }

    fn count(&mut self, counter: &'static str) {
        debug_assert!(NET_COUNTERS.contains(&counter));
        self.counters.add(counter, 1);
    }
}
