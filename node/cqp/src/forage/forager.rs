//! The asking side: one errand that serves the whole profile.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::Neighbour;
use emud_core::wire::MAX_PAYLOAD;
use emud_world::{NodeId, Time};
use rustc_hash::FxHashMap;

use super::Tuning;
use super::appetite::{Appetite, Asked};
use super::forecast::Odometer;
use crate::desk::{Desk, Input};
use crate::evaluation::{Evaluated, Finding};
use crate::holdings::{Advert, Instance, InstanceId};
use crate::inputs::Interest;
use crate::tally;
use crate::wire::{self, Bookmark, MAX_WANTS, Message, Request, Rest, Session, Want};

/// A peer that has been drained is left alone for at least this many pauses.
const RESPITE: u32 = 6;
/// What a request takes besides its wants, at most.
const FRAMING: usize = 24;

pub(crate) struct Forager {
    tuning: Tuning,
    /// An appetite is gone once its last need has passed.
    appetites: Vec<Option<Appetite>>,
    reviewing: Option<usize>,
    odometer: Odometer,
    open: BTreeMap<NodeId, Order>,
    /// Requests in a row that a peer in range has left unanswered.
    silences: BTreeMap<NodeId, u8>,
    due: Option<Time>,
}

/// A request that awaits its delivery.
struct Order {
    session: Session,
    sent: Time,
    /// Each want with its appetite and source.
    wants: Vec<(usize, usize, (Want, Bookmark))>,
}

impl Forager {
    pub(crate) fn new(profile: Vec<Interest>, tuning: Tuning) -> Self {
        Self {
            tuning,
            appetites: profile.into_iter().map(|own| Some(Appetite::new(own, tuning))).collect(),
            reviewing: None,
            odometer: Odometer::default(),
            open: BTreeMap::new(),
            silences: BTreeMap::new(),
            due: None,
        }
    }

    pub(crate) fn due(&self) -> Option<Time> {
        self.due
    }

    pub(crate) fn handle(&mut self, desk: &mut Desk<'_, '_>, input: Input) {
        self.odometer.read(desk.now(), desk.cx.position());
        match input {
            Input::Message(from, Message::Delivery(session, rows, rest)) => {
                self.on_delivery(desk, from, session, &rows, rest);
            }
            Input::Message(_, Message::Gossip(rows)) => {
                let new = self.take_in(desk, &rows, None);
                desk.cx.count(tally::GOSSIPED, new);
            }
            Input::Evaluated(Evaluated { finding, .. }) => {
                let appetite = self.reviewing.take().and_then(|n| self.appetites[n].as_mut());
                if let (Some(appetite), Finding::Survey(survey)) = (appetite, finding) {
                    appetite.end_review(desk, survey, &self.odometer, self.tuning);
                }
            }
            Input::Start | Input::Timer | Input::Peer | Input::Message(..) => {}
        }
        self.due = if self.review(desk) { Some(Time::NEVER) } else { self.shop(desk) };
    }

    /// Begins a review if one is due, and returns whether one is under way.
    fn review(&mut self, desk: &mut Desk<'_, '_>) -> bool {
        for (number, place) in self.appetites.iter_mut().enumerate() {
            if self.reviewing.is_none()
                && let Some(appetite) = place.as_mut().filter(|own| own.due <= desk.now())
            {
                match appetite.begin_review(desk, self.tuning) {
                    true => self.reviewing = Some(number),
                    false => *place = None,
                }
            }
        }
        self.reviewing.is_some()
    }

    /// Sends the next request, if there is one, and returns when to look again.
    fn shop(&mut self, desk: &mut Desk<'_, '_>) -> Option<Time> {
        let (now, timers) = (desk.now(), desk.timers());
        let review = self.appetites.iter().flatten().map(|appetite| appetite.due).min()?;
        let overdue = self.open.extract_if(.., |_, order| order.sent + timers.silence <= now);
        for (peer, order) in Vec::from_iter(overdue) {
            let silences = self.silences.entry(peer).or_default();
            *silences = silences.saturating_add(1);
            if *silences > timers.repeats {
                self.settle(desk, peer, &order, &[]);
            }
        }
        self.silences.retain(|peer, _| desk.held.peers.contains(*peer));

        // One at a time, so that each request can leave out what the one before has brought.
        let turn = |open: &BTreeMap<_, Order>| {
            open.values()
                .map(|order| order.sent + timers.retry * 2)
                .filter(|turn| *turn > now)
                .max()
        };
        if turn(&self.open).is_none() {
            let is_there = |peer: &Neighbour| now - peer.heard <= timers.hello;
            let peers = Vec::from_iter(desk.cx.neighbours().filter(is_there));
            peers.into_iter().any(|peer| self.ask(desk, peer));
        }
        let expiry = self.open.values().map(|order| order.sent + timers.silence).min();
        let again = (!desk.held.peers.is_empty()).then(|| now + timers.pause);
        Some([turn(&self.open), expiry, again].into_iter().flatten().fold(review, Time::min))
    }

    /// Asks a peer for what it has not been asked lately, and returns whether there was anything.
    fn ask(&mut self, desk: &mut Desk<'_, '_>, peer: Neighbour) -> bool {
        let (now, peers) = (desk.now(), &desk.held.peers);
        let Some(advert) = peers.get(peer.id).filter(|_| !self.open.contains_key(&peer.id)) else {
            return false;
        };
        if advert.is_car() && !self.tuning.hearsay {
            return false;
        }
        let mut room = MAX_PAYLOAD - FRAMING;
        let mut wants = Vec::new();
        let appetites =
            self.appetites.iter().enumerate().filter_map(|(n, a)| Some((n, a.as_ref()?)));
        'full: for (number, appetite) in appetites {
            for (source, scan) in appetite.scans.iter().enumerate() {
                let Some(scan) = scan else { continue };
                let asked = scan.asked.get(&peer.id);
                let asked = asked.filter(|asked| self.tuning.memory || asked.when >= peer.since);
                let is_spared = |latest| self.tuning.thrift && now < latest + appetite.slack(now);
                if (!advert.is_car() && scan.latest.is_some_and(is_spared))
                    || asked.is_some_and(|asked| now < asked.again)
                    || !advert.offers(scan.want.join.classes()[0], &desk.held.ontology)
                {
                    continue;
                }
                let want = (scan.want.clone(), asked.and_then(|asked| asked.bookmark));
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
        let session = desk.new_session();
        let request = Request {
            wants: wants.iter().map(|(.., want)| want.clone()).collect(),
            singly: !self.tuning.batch,
        };
        desk.send(peer.id, &Message::Request(session, request));
        desk.cx.count(tally::REQUESTS, 1);
        self.open.insert(peer.id, Order { session, sent: now, wants });
        true
    }

    fn on_delivery(
        &mut self,
        desk: &mut Desk<'_, '_>,
        from: NodeId,
        session: Session,
        rows: &[Arc<Instance>],
        rest: Rest,
    ) {
        let met = desk.cx.neighbours().find(|peer| peer.id == from).map(|peer| peer.since);
        let new = self.take_in(desk, rows, met);
        desk.cx.count(tally::ROWS, rows.len() as u64);
        let is_awaited = self.open.get(&from).is_some_and(|order| order.session == session);
        if is_awaited
            && let Rest::Unsent(unsent) = rest
            && let Some(order) = self.open.remove(&from)
        {
            if new > 0 {
                desk.cx.latency(tally::LATENCY, desk.now() - order.sent);
            }
            self.settle(desk, from, &order, &unsent);
        }
    }

    /// Notes that a peer has had its wants. What it holds changes, so it is worth asking again
    /// halfway to the need.
    fn settle(
        &mut self,
        desk: &Desk<'_, '_>,
        peer: NodeId,
        order: &Order,
        unsent: &[(u8, Bookmark)],
    ) {
        let (now, pause) = (desk.now(), desk.timers().pause);
        self.silences.remove(&peer);
        let is_car = desk.held.peers.get(peer).is_some_and(Advert::is_car);
        for (place, (number, source, (want, _))) in (0..).zip(&order.wants) {
            let Some(appetite) = &mut self.appetites[*number] else { continue };
            let (wait, bookmark) = match unsent.iter().find(|(unfinished, _)| *unfinished == place)
            {
                Some((_, bookmark)) => (appetite.slack(now), *bookmark),
                None => ((appetite.wait(now) / 2).max(pause * RESPITE), None),
            };
            let scan = appetite.scans.get_mut(*source).and_then(Option::as_mut);
            if let Some(scan) = scan.filter(|scan| scan.want == *want) {
                scan.asked.insert(peer, Asked { when: now, again: now + wait, bookmark });
                scan.latest = if is_car { scan.latest } else { Some(now) };
            }
        }
    }

    /// Caches rows, and returns how many are new. `met` is when their seller came into range.
    fn take_in(
        &mut self,
        desk: &mut Desk<'_, '_>,
        rows: &[Arc<Instance>],
        met: Option<Time>,
    ) -> u64 {
        let (now, mut new) = (desk.now(), 0);
        for row in rows.iter().filter(|row| desk.accepts(row)).collect::<Vec<_>>() {
            if desk.held.cache.admit(row, now) {
                new += 1;
                self.appetites.iter_mut().flatten().for_each(|own| own.notice(desk, row, met));
            }
        }
        desk.charge((rows.len() + new as usize * self.appetites.len()) as u64);
        if self.tuning.curate && desk.held.cache.is_overfull() {
            let mut worths = FxHashMap::<InstanceId, f64>::default();
            for (id, worth) in self.appetites.iter().flatten().flat_map(|own| &own.worths) {
                worths.entry(*id).and_modify(|best| *best = best.max(*worth)).or_insert(*worth);
            }
            desk.charge(worths.len() as u64);
            desk.held.cache.appraise(|id| worths.get(&id).copied().unwrap_or(0.0));
        }
        desk.make_room();
        new
    }
}
