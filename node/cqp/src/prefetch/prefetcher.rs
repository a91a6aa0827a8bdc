//! The asking side: one active query that serves the whole profile.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::Neighbour;
use emud_core::wire::MAX_PAYLOAD;
use emud_world::{NodeId, Time};
use rustc_hash::FxHashMap;

use super::Tuning;
use super::carrier::Carrier;
use super::demand::{Asked, Demand};
use super::forecast::Odometer;
use crate::env::{Env, Input};
use crate::evaluation::{Evaluated, Finding};
use crate::holdings::{Advert, Instance, InstanceId};
use crate::inputs::Interest;
use crate::tally;
use crate::wire::{self, Cursor, MAX_WANTS, Message, Request, Rest, Session, Want};

/// A peer that has been drained is left alone for at least this many pauses.
const RESPITE: u32 = 6;
/// What a request takes besides its wants, at most.
const FRAMING: usize = 24;

pub(crate) struct Prefetcher {
    tuning: Tuning,
    /// A demand is gone once its last need has passed.
    demands: Vec<Option<Demand>>,
    reviewing: Option<usize>,
    odometer: Odometer,
    carrier: Carrier,
    open: BTreeMap<NodeId, Order>,
    /// Requests in a row that a peer in range has left unanswered.
    silences: BTreeMap<NodeId, u8>,
    due: Option<Time>,
}

/// A request that awaits its delivery.
struct Order {
    session: Session,
    sent: Time,
    /// Each want for the node's own sake, with its demand and source.
    wants: Vec<(usize, usize, (Want, Cursor))>,
}

impl Prefetcher {
    pub(crate) fn new(profile: Vec<Interest>, tuning: Tuning) -> Self {
        Self {
            tuning,
            demands: profile.into_iter().map(|own| Some(Demand::new(own, tuning))).collect(),
            reviewing: None,
            odometer: Odometer::default(),
            carrier: Carrier::default(),
            open: BTreeMap::new(),
            silences: BTreeMap::new(),
            due: None,
        }
    }

    pub(crate) fn due(&self) -> Option<Time> {
        self.due
    }

    pub(crate) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        self.odometer.read(env.now(), env.cx.position());
        match input {
            Input::Message(from, Message::Delivery(session, rows, rest)) => {
                self.on_delivery(env, from, session, &rows, rest);
            }
            Input::Message(_, Message::Gossip(rows)) => {
                let new = self.take_in(env, &rows, None);
                env.cx.count(tally::GOSSIPED, new);
            }
            Input::Evaluated(Evaluated { finding, .. }) => {
                let demand = self.reviewing.take().and_then(|n| self.demands[n].as_mut());
                if let (Some(demand), Finding::Survey(survey)) = (demand, finding) {
                    demand.end_review(env, survey, &self.odometer, self.tuning);
                }
            }
            Input::Start | Input::Timer | Input::Peer | Input::Message(..) => {}
        }
        self.due = if self.review(env) { Some(Time::NEVER) } else { self.shop(env) };
    }

    /// Begins a review if one is due, and returns whether one is under way.
    fn review(&mut self, env: &mut Env<'_, '_>) -> bool {
        for (number, place) in self.demands.iter_mut().enumerate() {
            if self.reviewing.is_none()
                && let Some(demand) = place.as_mut().filter(|own| own.due <= env.now())
            {
                match demand.begin_review(env, self.tuning) {
                    true => self.reviewing = Some(number),
                    false => *place = None,
                }
            }
        }
        self.reviewing.is_some()
    }

    /// Sends the next request, if there is one, and returns when to look again.
    fn shop(&mut self, env: &mut Env<'_, '_>) -> Option<Time> {
        let now = env.now();
        let timers = env.timers();
        let review = self.demands.iter().flatten().map(|demand| demand.due).min()?;
        let overdue = self.open.extract_if(.., |_, order| order.sent + timers.silence <= now);
        for (peer, order) in Vec::from_iter(overdue) {
            let silences = self.silences.entry(peer).or_default();
            *silences = silences.saturating_add(1);
            if *silences > timers.repeats {
                self.settle(env, peer, &order, &[]);
            }
        }
        self.silences.retain(|peer, _| env.held.peers.contains(*peer));

        // One at a time, so that each request can leave out what the one before has brought.
        let turn = |open: &BTreeMap<_, Order>| {
            open.values()
                .map(|order| order.sent + timers.retry * 2)
                .filter(|turn| *turn > now)
                .max()
        };
        if turn(&self.open).is_none() {
            let is_there = |peer: &Neighbour| now - peer.heard <= timers.hello;
            let peers = Vec::from_iter(env.cx.neighbours().filter(is_there));
            peers.into_iter().any(|peer| self.ask(env, peer));
        }
        let expiry = self.open.values().map(|order| order.sent + timers.silence).min();
        let again = (!env.held.peers.is_empty()).then(|| now + timers.pause);
        Some([turn(&self.open), expiry, again].into_iter().flatten().fold(review, Time::min))
    }

    /// Asks a peer for what it has not been asked lately, and returns whether there was anything.
    fn ask(&mut self, env: &mut Env<'_, '_>, peer: Neighbour) -> bool {
        let now = env.now();
        let peers = &env.held.peers;
        let Some(advert) = peers.get(peer.id).filter(|_| !self.open.contains_key(&peer.id)) else {
            return false;
        };
        if advert.is_car() && !self.tuning.hearsay {
            return false;
        }
        let load = if self.tuning.carry { self.carrier.wants(env, advert) } else { Vec::new() };
        if !load.is_empty() {
            let load = load.into_iter().map(|want| (want, None)).collect();
            self.request(env, peer.id, load, Vec::new());
            return true;
        }
        let pace = self.carrier.pace();
        let mut room = MAX_PAYLOAD - FRAMING;
        let mut wants = Vec::new();
        let demands = self.demands.iter().enumerate().filter_map(|(n, a)| Some((n, a.as_ref()?)));
        'full: for (number, demand) in demands {
            for (source, scan) in demand.scans.iter().enumerate() {
                let Some(scan) = scan else { continue };
                let asked = scan.asked.get(&peer.id);
                let asked = asked.filter(|asked| self.tuning.memory || asked.when >= peer.since);
                let is_spared =
                    |latest| self.tuning.thrift && now < latest + pace.slack(demand.wait(now));
                if (!advert.is_car() && scan.latest.is_some_and(is_spared))
                    || asked.is_some_and(|asked| now < asked.again)
                    || !advert.offers(scan.want.join.classes()[0], &env.held.ontology)
                {
                    continue;
                }
                let want = (scan.want.clone(), asked.and_then(|asked| asked.cursor));
                let size = wire::size(&want);
                if !wants.is_empty()
                    && (size > room || wants.len() == MAX_WANTS || !self.tuning.bundle)
                {
                    break 'full;
                }
                room = room.saturating_sub(size);
                wants.push((number, source, want));
            }
        }
        if wants.is_empty() {
            return false;
        }
        self.request(env, peer.id, wants.iter().map(|(.., want)| want.clone()).collect(), wants);
        true
    }

    fn request(
        &mut self,
        env: &mut Env<'_, '_>,
        peer: NodeId,
        wants: Vec<(Want, Cursor)>,
        own: Vec<(usize, usize, (Want, Cursor))>,
    ) {
        let session = env.new_session();
        env.send(peer, &Message::Request(session, Request { wants, singly: !self.tuning.batch }));
        env.cx.count(tally::REQUESTS, 1);
        self.open.insert(peer, Order { session, sent: env.now(), wants: own });
    }

    fn on_delivery(
        &mut self,
        env: &mut Env<'_, '_>,
        from: NodeId,
        session: Session,
        rows: &[Arc<Instance>],
        rest: Rest,
    ) {
        let met = env.cx.neighbours().find(|peer| peer.id == from).map(|peer| peer.since);
        let new = self.take_in(env, rows, met);
        env.cx.count(tally::ROWS, rows.len() as u64);
        let is_awaited = self.open.get(&from).is_some_and(|order| order.session == session);
        if is_awaited
            && let Rest::Unsent(unsent) = rest
            && let Some(order) = self.open.remove(&from)
        {
            if new > 0 {
                env.cx.latency(tally::LATENCY, env.now() - order.sent);
            }
            self.settle(env, from, &order, &unsent);
        }
    }

    /// Notes that a peer has had its wants. What it holds changes, so it is worth asking again.
    fn settle(&mut self, env: &Env<'_, '_>, peer: NodeId, order: &Order, unsent: &[(u8, Cursor)]) {
        let now = env.now();
        let pause = env.timers().pause;
        self.silences.remove(&peer);
        let is_car = env.held.peers.get(peer).is_some_and(Advert::is_car);
        let pace = self.carrier.pace();
        for (place, (number, source, (want, _))) in (0..).zip(&order.wants) {
            let Some(demand) = &mut self.demands[*number] else { continue };
            let (wait, cursor) = match unsent.iter().find(|(unfinished, _)| *unfinished == place) {
                Some((_, cursor)) => (pace.slack(demand.wait(now)), *cursor),
                None => (pace.respite(demand.wait(now), is_car).max(pause * RESPITE), None),
            };
            let scan = demand.scans.get_mut(*source).and_then(Option::as_mut);
            if let Some(scan) = scan.filter(|scan| scan.want == *want) {
                scan.asked.insert(peer, Asked { when: now, again: now + wait, cursor });
                scan.latest = if is_car { scan.latest } else { Some(now) };
            }
        }
    }

    /// Caches rows, and returns how many are new. `met` is when their seller came into range.
    fn take_in(&mut self, env: &mut Env<'_, '_>, rows: &[Arc<Instance>], met: Option<Time>) -> u64 {
        let now = env.now();
        let mut new = 0;
        for row in rows.iter().filter(|row| env.accepts(row)).collect::<Vec<_>>() {
            if env.held.cache.admit(row, now) {
                new += 1;
                self.carrier.notice(row);
                let pace = self.carrier.pace();
                self.demands.iter_mut().flatten().for_each(|own| own.notice(env, row, met, pace));
            }
        }
        env.charge((rows.len() + new as usize * self.demands.len()) as u64);
        if self.tuning.curate && env.held.cache.is_overfull() {
            let mut worths = FxHashMap::<InstanceId, f64>::default();
            for (id, worth) in self.demands.iter().flatten().flat_map(|own| &own.worths) {
                worths.entry(*id).and_modify(|best| *best = best.max(*worth)).or_insert(*worth);
            }
            env.charge(worths.len() as u64);
            env.held.cache.appraise(|id| worths.get(&id).copied().unwrap_or(0.0));
        }
        env.make_room();
        new
    }
}
