//! The first master's work: admitting members, watching them, and handing over.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::seal::Proof;
use emud_core::{Context, Ranges, fingerprint};
use emud_world::{NodeId, Time};

use super::local::{Local, nodes, ranges};
use super::member::Member;
use super::routing;
use super::stability::Recent;
use crate::inputs::Routing;
use crate::store::Tags;
use crate::tally;
use crate::wire::{Beat, Message, Pulse, Rank, Request, Stability};

/// After so many heartbeats without an answer a member is asked directly, and then counts as down.
const DOUBTED: u8 = 2;
const DOWN: u8 = 6;
/// A member takes a master's place if it is this much more stable, for so many heartbeats.
const HYSTERESIS: (Stability, u8) = (300, 5);
const HEIRS: usize = 4;
/// The most joins under way.
const MAX_CHALLENGES: usize = 4096;

pub(super) struct Master {
    rank: Rank,
    /// The members that are up, itself included.
    members: BTreeMap<NodeId, Member>,
    challenges: BTreeMap<NodeId, Proof>,
    deputies: Vec<NodeId>,
    interval: Duration,
    /// When the members last changed.
    changed: Time,
    /// Since when it has been taking in another part of the network.
    healing: Option<Time>,
    /// Whether a SIB has joined since all members last had the same schema.
    is_sharing_schema: bool,
    /// For how many heartbeats a member has been much more stable.
    outshone: u8,
    quits: Vec<Time>,
    /// Reads and writes for each heartbeat.
    load: [Recent; 2],
}

impl Master {
    /// The members of `view` stay, until they fail to answer.
    pub(super) fn new(
        cx: &Context<'_>,
        rank: Rank,
        view: Option<&Beat>,
        interval: Duration,
    ) -> Self {
        let inherited =
            view.iter().flat_map(|view| nodes(&view.up).filter(|id| *id != view.leader.id()));
        Self {
            rank,
            members: inherited.chain([cx.id()]).map(|id| (id, Member::default())).collect(),
            challenges: BTreeMap::new(),
            deputies: view.iter().flat_map(|view| &view.masters).copied().collect(),
            interval,
            changed: cx.now(),
            healing: None,
            is_sharing_schema: view.is_some_and(|view| !view.other_schema.is_empty()),
            outshone: 0,
            quits: Vec::new(),
            load: [Recent(0.0); 2],
        }
    }

    pub(super) fn rank(&self) -> Rank {
        self.rank
    }

    /// Notes a quit, and says whether they keep coming.
    pub(super) fn is_told_to_quit(&mut self, now: Time) -> bool {
        self.quits.retain(|at| now - *at < self.interval * 6);
        if self.quits.last().is_none_or(|last| now - *last > self.interval / 2) {
            self.quits.push(now);
        }
        self.quits.len() >= 3
    }

    fn those(&self, is_such: impl Fn(&Member) -> bool) -> Ranges {
        ranges(self.members.iter().filter(|(_, entry)| is_such(entry)).map(|(id, _)| *id))
    }

    /// Only a join counts, since a client's change to the schema is answered once all have it.
    fn with_other_schema(&self, local: &Local) -> Ranges {
        let own = local.replica.store().schema();
        let differs = |entry: &Member| entry.pulse.as_ref().is_none_or(|it| it.schema != own);
        let all = self.those(|entry| self.is_sharing_schema && differs(entry));
        all.without(&ranges([self.rank.id()]))
    }

    /// The other members that answer, the most stable first. Deputies keep their place unless they are far outdone.
    fn succession(&self) -> Vec<NodeId> {
        let others = self.members.iter().filter(|(id, _)| **id != self.rank.id());
        let mut ranked: Vec<_> = others
            .map(|(id, entry)| {
                let favour = if self.deputies.contains(id) { HYSTERESIS.0 } else { 0 };
                Rank(entry.stability.saturating_add(favour), Reverse(*id))
            })
            .collect();
        ranked.sort_by_key(|rank| Reverse(*rank));
        ranked.into_iter().map(Rank::id).collect()
    }

    fn compose(&mut self, now: Time, local: &Local) -> Beat {
        let space_config = &local.config.space_config;
        let accord = local.replica.store().accord();
        let succession = self.succession();
        self.deputies =
            succession.iter().copied().take(usize::from(space_config.masters) - 1).collect();
        let up = self.those(|_| true);
        let other_schema = self.with_other_schema(local);
        self.is_sharing_schema = !other_schema.is_empty();
        let best = self.members.values().map(|entry| entry.stability).max().unwrap_or(0);
        let threshold =
            ((space_config.threshold * 1000.0) as Stability).min(best.saturating_sub(HYSTERESIS.0));
        let is_steady = now - self.changed >= space_config.heartbeat;
        let is_in_accord =
            |entry: &Member| entry.pulse.as_ref().is_some_and(|it| it.accord == accord);
        let versions = Vec::from_iter(self.members.iter().map(|(id, entry)| (id, entry.version)));
        // Each update then costs k, and each query the n / k that it has to ask.
        let size = up.len() as f64;
        let [reads, writes] = self.load.map(|it| it.0 + 0.01);
        Beat {
            leader: self.rank,
            interval: self.interval,
            masters: [self.rank.id()].into_iter().chain(self.deputies.clone()).collect(),
            heirs: succession.into_iter().take(HEIRS).collect(),
            known: local.replica.members().with(&up),
            stable: self.those(|entry| entry.stability >= threshold && entry.missed < DOUBTED),
            doubted: self.those(|entry| entry.missed >= DOUBTED),
            unsummarised: self.those(|entry| {
                space_config.routing != Routing::Broadcast
                    && entry.current().is_none()
                    && (entry.was_behind || entry.summary.is_none())
            }),
            other_schema,
            copies: (size * reads / writes).sqrt().round().clamp(1.0, size) as u16,
            revision: fingerprint(&versions) as u32,
            is_steady,
            is_settled: is_steady && self.members.values().all(is_in_accord),
            up,
        }
    }

    /// Sends the next heartbeat, and returns it with whether it hands over.
    pub(super) fn beat(&mut self, cx: &mut Context<'_>, local: &mut Local) -> (Beat, bool) {
        let now = cx.now();
        let own = cx.id();
        let base = local.config.space_config.heartbeat;
        let answering = self.members.values().filter(|entry| entry.missed == 0).count();
        local.gauges.delivery.note(answering as f64 / self.members.len() as f64);
        if self.members.extract_if(.., |id, entry| entry.missed >= DOWN && *id != own).count() > 0 {
            self.changed = now;
        }
        // Heartbeats are quick while members come and go, and slow down when all is quiet.
        let is_uneasy =
            now - self.changed < base * 3 || self.members.values().any(|it| it.missed >= DOUBTED);
        self.interval = if is_uneasy { base / 2 } else { self.interval.mul_f64(1.1).min(base) };
        for load in &mut self.load {
            load.note(0.0);
        }

        let mut beat = self.compose(now, local);
        for entry in self.members.values_mut() {
            entry.missed += 1;
            entry.was_behind = entry.current().is_none();
        }
        if let Some(since) = self.healing.take_if(|_| beat.is_settled) {
            cx.latency(tally::TO_HEAL, now - since);
        }
        let mut direct = Vec::from_iter(nodes(&beat.doubted));
        let heir = self.successor(local.gauges.stability(cx));
        if let Some(heir) = heir {
            cx.count(tally::HANDOVERS, 1);
            beat.leader = heir;
            direct.push(heir.id());
        }

        let message = Message::Heartbeat(beat.clone().into());
        if !local.transport.flood(cx, &message) {
            direct = nodes(&beat.up).collect();
        }
        for member in direct.into_iter().filter(|id| *id != own) {
            local.transport.send(cx, member, &message);
        }
        (beat, heir.is_some())
    }

    /// The member to hand over to, once one has been much more stable for long enough.
    fn successor(&mut self, own: Stability) -> Option<Rank> {
        let answers = self.members.iter().filter(|(_, entry)| entry.missed == 1);
        let best = answers.map(|(id, entry)| Rank(entry.stability, Reverse(*id))).max();
        let better = best.filter(|best| best.0 >= own + HYSTERESIS.0);
        self.outshone = if better.is_some() { self.outshone + 1 } else { 0 };
        better.filter(|_| self.outshone >= HYSTERESIS.1)
    }

    fn send_heartbeat(&mut self, cx: &mut Context<'_>, local: &mut Local, to: NodeId) {
        let beat = self.compose(cx.now(), local);
        local.transport.send(cx, to, &Message::Heartbeat(beat.into()));
    }

    /// Tells a lesser master that there is a greater.
    pub(super) fn outrank(&mut self, cx: &mut Context<'_>, local: &mut Local, rival: NodeId) {
        self.begin_healing(cx.now());
        self.send_heartbeat(cx, local, rival);
    }

    fn begin_healing(&mut self, now: Time) {
        self.changed = now;
        self.healing.get_or_insert(now);
    }

    /// Handles the messages that only a master reads. `view` is its own last heartbeat.
    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        view: Option<&Beat>,
        from: NodeId,
        message: Message,
    ) {
        match message {
            Message::Response(proof, stability) => {
                self.on_response(cx, local, from, &proof, stability)
            }
            Message::Pulse(pulse) => self.on_pulse(cx, local, from, pulse),
            Message::Down(member) => {
                if let Some(entry) = self.members.get_mut(&member) {
                    entry.missed = entry.missed.max(DOUBTED);
                }
            }
            Message::Up(newcomer) if !self.members.contains_key(&newcomer) => {
                local.transport.tell(cx, newcomer, &Message::Exists(cx.id()));
            }
            Message::Leave if self.rank.id() != from => {
                self.members.remove(&from);
                self.changed = cx.now();
            }
            Message::Merge(known) => {
                self.begin_healing(cx.now());
                local.replica.learn_of(cx, &known);
            }
            Message::Summary(since, version, more) => {
                if let Some(member) = self.members.get_mut(&from) {
                    member.on_summary(since, version, more);
                }
            }
            Message::Changed(versions) => {
                for (holder, version) in versions {
                    if let Some(entry) = self.members.get_mut(&holder) {
                        entry.version = entry.version.max(version);
                    }
                }
            }
            Message::Send(request) => self.route(cx, local, view, &request),
            _ => {}
        }
    }

    pub(super) fn challenge(&mut self, cx: &mut Context<'_>, local: &mut Local, newcomer: NodeId) {
        let fresh = local.transport.seal.prove(&("challenge", cx.id(), newcomer, cx.now()));
        if self.challenges.len() >= MAX_CHALLENGES {
            self.challenges.clear();
        }
        let challenge = *self.challenges.entry(newcomer).or_insert(fresh);
        local.transport.send(cx, newcomer, &Message::Challenge(challenge));
    }

    fn on_response(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        proof: &Proof,
        stability: Stability,
    ) {
        let Some(challenge) = self.challenges.remove(&from) else { return };
        if !local.transport.seal.is_proof(proof, &(challenge, cx.id(), from)) {
            cx.count(tally::REFUSED, 1);
            return local.transport.tell(cx, from, &Message::Refusal(self.members.len() > 1));
        }
        cx.count(tally::JOINS, 1);
        self.is_sharing_schema = true;
        self.changed = cx.now();
        self.members.insert(from, Member { stability, ..Member::default() });
        self.send_heartbeat(cx, local, from);
    }

    fn on_pulse(&mut self, cx: &mut Context<'_>, local: &mut Local, from: NodeId, pulse: Pulse) {
        let Local { transport, replica, .. } = local;
        let Some(entry) = self.members.get_mut(&from) else {
            return transport.tell(cx, from, &Message::Quit);
        };
        for (load, more) in self.load.iter_mut().zip(pulse.load) {
            load.0 += f64::from(more) / 10.0;
        }
        entry.missed = 0;
        entry.stability = pulse.stability;
        entry.version = entry.version.max(pulse.version);
        replica.learn_of(cx, &pulse.strangers);
        let store = replica.store();
        if pulse.accord != store.accord() && from != cx.id() && entry.repair_due <= cx.now() {
            entry.repair_due = cx.now() + self.interval * 2;
            transport.send(
                cx,
                from,
                &Message::Digest(store.shared().clone(), store.cancelled().clone()),
            );
        }
        entry.pulse = Some(pulse);
    }

    /// Picks enough SIBs to miss nothing. The request's key says which of equals acts.
    fn route(
        &self,
        cx: &mut Context<'_>,
        local: &mut Local,
        view: Option<&Beat>,
        request: &Request,
    ) {
        let space_config = &local.config.space_config;
        let mut targets = Ranges::default();
        let mut candidates = Vec::new();
        let mut is_aware = false;
        for (id, entry) in &self.members {
            match entry.current().filter(|_| entry.missed < DOUBTED) {
                None => targets.insert(id.0),
                Some(summary) if space_config.routing == Routing::Masters => {
                    candidates.push((*id, &summary.tags))
                }
                Some(summary) => {
                    is_aware = true;
                    if request.wants.iter().any(|want| want.may_be_in(&summary.keys)) {
                        candidates.push((*id, &summary.tags));
                    }
                }
            }
        }
        let is_stable = |id: &NodeId| view.is_some_and(|view| view.stable.contains(id.0));
        let key = |id: &NodeId| fingerprint(&(id, request.number, request.origin)) >> 16;
        candidates.sort_by_cached_key(|(id, tags)| (Reverse(tags.len()), !is_stable(id), key(id)));
        // The user's rules may need facts that only one SIB has together, so then one must have them all.
        let mut covered: Vec<Tags> = vec![Tags::default()];
        for (id, tags) in candidates {
            if !covered.iter().any(|covered| tags.within(covered).len() == tags.len()) {
                targets.insert(id.0);
                if space_config.has_own_rules {
                    covered.push(tags.clone())
                } else {
                    covered[0].add(tags)
                }
            }
        }
        let absent =
            local.absent(&self.those(|_| true), cx.now()).with(&self.with_other_schema(local));
        cx.count(if is_aware { tally::AWARE } else { tally::BY_MASTER }, 1);
        local.transport.send(
            cx,
            request.origin,
            &Message::Notify(request.number, targets.clone(), absent),
        );
        routing::pass_on(cx, &mut local.transport, request, &targets);
    }
}
