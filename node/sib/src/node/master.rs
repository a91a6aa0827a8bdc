//! The first master's work: admitting members, watching them, and handing over.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::seal::Proof;
use emud_core::{Context, Ranges, fingerprint};
use emud_world::{NodeId, Time};

use super::membership::Role;
use super::stability::Recent;
use super::{Node, nodes, ranges, timer};
use crate::inputs::Routing;
use crate::store::Summary;
use crate::tally;
use crate::wire::{Beat, Edition, Message, Pulse, Rank, Stability};

/// After so many heartbeats without an answer a member is asked directly, and then counts as down.
pub(super) const DOUBTED: u8 = 2;
const DOWN: u8 = 6;
/// A member takes a master's place if it is this much more stable, for so many heartbeats.
const HYSTERESIS: (Stability, u8) = (300, 5);
const HEIRS: usize = 4;
/// The most joins under way.
const MAX_CHALLENGES: usize = 4096;

#[derive(Default)]
pub(super) struct Entry {
    pub(super) pulse: Option<Pulse>,
    pub(super) stability: Stability,
    pub(super) missed: u8,
    pub(super) summary: Option<(Edition, Summary)>,
    /// The latest edition of its summary that is known to exist.
    pub(super) edition: Edition,
    /// Whether its summary was behind at the last heartbeat already.
    was_behind: bool,
    mend_due: Time,
}

impl Entry {
    /// Its summary, if that is up to date.
    pub(super) fn current(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|(edition, _)| *edition >= self.edition).map(|it| &it.1)
    }
}

pub(super) struct Ledger {
    pub(super) rank: Rank,
    /// The members that are up, itself included.
    pub(super) members: BTreeMap<NodeId, Entry>,
    challenges: BTreeMap<NodeId, Proof>,
    deputies: Vec<NodeId>,
    interval: Duration,
    /// When the members last changed.
    changed: Time,
    /// Since when it has been taking in another part of the network.
    healing: Option<Time>,
    /// For how many heartbeats a member has been much more stable.
    outshone: u8,
    quits: Vec<Time>,
    /// Reads and writes for each heartbeat.
    load: [Recent; 2],
}

impl Ledger {
    /// Notes a quit, and says whether they keep coming.
    pub(super) fn is_told_to_quit(&mut self, now: Time) -> bool {
        self.quits.retain(|at| now - *at < self.interval * 6);
        if self.quits.last().is_none_or(|last| now - *last > self.interval / 2) {
            self.quits.push(now);
        }
        self.quits.len() >= 3
    }

    fn those(&self, is_such: impl Fn(&Entry) -> bool) -> Ranges {
        ranges(self.members.iter().filter(|(_, entry)| is_such(entry)).map(|(id, _)| *id))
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
}

impl Node {
    pub(super) fn ledger(&mut self) -> Option<&mut Ledger> {
        if let Role::Leader(ledger) = &mut self.membership.role { Some(ledger) } else { None }
    }

    /// Becomes the first master. The members of its view stay, until they fail to answer.
    pub(super) fn accede(&mut self, cx: &mut Context<'_>, rank: Rank) {
        let view = self.membership.view.as_ref().filter(|_| self.membership.is_admitted);
        let inherited =
            view.iter().flat_map(|view| nodes(&view.up).filter(|id| *id != view.leader.id()));
        let members = inherited.chain([self.id]).map(|id| (id, Entry::default())).collect();
        let deputies = view.iter().flat_map(|view| &view.masters).copied().collect();
        self.membership.role = Role::Leader(Box::new(Ledger {
            rank,
            members,
            challenges: BTreeMap::new(),
            deputies,
            interval: self.conduct.law.heartbeat,
            changed: cx.now(),
            healing: None,
            outshone: 0,
            quits: Vec::new(),
            load: [Recent(0.0); 2],
        }));
        cx.log("is now the first master");
        self.beat(cx);
    }

    fn compose(&mut self, now: Time) -> Option<Beat> {
        let (law, accord, known) = (self.conduct.law.clone(), self.store.accord(), self.members());
        let ledger = self.ledger()?;
        let succession = ledger.succession();
        ledger.deputies = succession.iter().copied().take(usize::from(law.masters) - 1).collect();
        let up = ledger.those(|_| true);
        let best = ledger.members.values().map(|entry| entry.stability).max().unwrap_or(0);
        let threshold =
            ((law.threshold * 1000.0) as Stability).min(best.saturating_sub(HYSTERESIS.0));
        let is_steady = now - ledger.changed >= law.heartbeat;
        let is_in_accord =
            |entry: &Entry| entry.pulse.as_ref().is_some_and(|it| it.accord == accord);
        let editions = Vec::from_iter(ledger.members.iter().map(|(id, entry)| (id, entry.edition)));
        // Each update then costs k, and each query the n / k that it has to ask.
        let (size, [reads, writes]) = (up.len() as f64, ledger.load.map(|it| it.0 + 0.01));
        Some(Beat {
            leader: ledger.rank,
            interval: ledger.interval,
            masters: [ledger.rank.id()].into_iter().chain(ledger.deputies.clone()).collect(),
            heirs: succession.into_iter().take(HEIRS).collect(),
            known: known.with(&up),
            stable: ledger.those(|entry| entry.stability >= threshold && entry.missed < DOUBTED),
            doubted: ledger.those(|entry| entry.missed >= DOUBTED),
            unsummarised: ledger.those(|entry| {
                law.routing != Routing::Broadcast
                    && entry.current().is_none()
                    && (entry.was_behind || entry.summary.is_none())
            }),
            copies: (size * reads / writes).sqrt().round().clamp(1.0, size) as u16,
            revision: fingerprint(&editions) as u32,
            is_steady,
            is_settled: is_steady && ledger.members.values().all(is_in_accord),
            up,
        })
    }

    pub(super) fn beat(&mut self, cx: &mut Context<'_>) {
        let (now, base, own) = (cx.now(), self.conduct.law.heartbeat, self.id);
        let Some(ledger) = self.ledger() else { return };
        let answering = ledger.members.values().filter(|entry| entry.missed == 0).count();
        let delivery = answering as f64 / ledger.members.len() as f64;
        if ledger.members.extract_if(.., |id, entry| entry.missed >= DOWN && *id != own).count() > 0
        {
            ledger.changed = now;
        }
        // Heartbeats are quick while members come and go, and slow down when all is quiet.
        let is_uneasy = now - ledger.changed < base * 3
            || ledger.members.values().any(|it| it.missed >= DOUBTED);
        ledger.interval = if is_uneasy { base / 2 } else { ledger.interval.mul_f64(1.1).min(base) };
        ledger.load.iter_mut().for_each(|load| load.note(0.0));
        self.gauges.delivery.note(delivery);

        let Some(mut beat) = self.compose(now) else { return };
        let stability = self.stability(cx);
        let Some(ledger) = self.ledger() else { return };
        for entry in ledger.members.values_mut() {
            (entry.missed, entry.was_behind) = (entry.missed + 1, entry.current().is_none());
        }
        if let Some(since) = ledger.healing.take_if(|_| beat.is_settled) {
            cx.latency(tally::TO_HEAL, now - since);
        }
        let answers = ledger.members.iter().filter(|(_, entry)| entry.missed == 1);
        let best = answers.map(|(id, entry)| Rank(entry.stability, Reverse(*id))).max();
        let better = best.filter(|best| best.0 >= stability + HYSTERESIS.0);
        ledger.outshone = if better.is_some() { ledger.outshone + 1 } else { 0 };
        let mut direct = Vec::from_iter(nodes(&beat.doubted));
        if let Some(heir) = better.filter(|_| ledger.outshone >= HYSTERESIS.1) {
            cx.count(tally::HANDOVERS, 1);
            (beat.leader, self.membership.role) = (heir, Role::Member);
            direct.push(heir.id());
        }

        let message = Message::Heartbeat(beat.clone().into());
        if !self.flood(cx, &message) {
            direct = nodes(&beat.up).collect();
        }
        direct.into_iter().filter(|id| *id != own).for_each(|id| _ = self.send(cx, id, &message));
        let intervals = if beat.leader.id() == own { 1 } else { 4 };
        cx.set_timer(timer::MEMBERSHIP, now + beat.interval * intervals);
        self.follow(cx, beat);
    }

    fn send_heartbeat(&mut self, cx: &mut Context<'_>, to: NodeId) {
        if let Some(beat) = self.compose(cx.now()) {
            self.send(cx, to, &Message::Heartbeat(beat.into()));
        }
    }

    /// Tells a lesser master that there is a greater.
    pub(super) fn outrank(&mut self, cx: &mut Context<'_>, rival: NodeId) {
        self.on_merge(cx, &Ranges::default());
        self.send_heartbeat(cx, rival);
    }

    pub(super) fn on_merge(&mut self, cx: &mut Context<'_>, known: &Ranges) {
        if let Some(ledger) = self.ledger() {
            ledger.changed = cx.now();
            ledger.healing.get_or_insert(cx.now());
            self.learn_of(cx, known);
        }
    }

    pub(super) fn challenge(&mut self, cx: &mut Context<'_>, newcomer: NodeId) {
        let fresh = self.seal.prove(&("challenge", self.id, newcomer, cx.now()));
        let Some(ledger) = self.ledger() else { return };
        if ledger.challenges.len() >= MAX_CHALLENGES {
            ledger.challenges.clear();
        }
        let challenge = *ledger.challenges.entry(newcomer).or_insert(fresh);
        self.send(cx, newcomer, &Message::Challenge(challenge));
    }

    pub(super) fn on_response(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        proof: &Proof,
        stability: Stability,
    ) {
        let Some(challenge) = self.ledger().and_then(|it| it.challenges.remove(&from)) else {
            return;
        };
        let is_proven = self.seal.is_proof(proof, &(challenge, self.id, from));
        let Some(ledger) = self.ledger() else { return };
        if !is_proven {
            cx.count(tally::REFUSED, 1);
            let refusal = Message::Refusal(ledger.members.len() > 1);
            return self.tell(cx, from, &refusal);
        }
        cx.count(tally::JOINS, 1);
        ledger.changed = cx.now();
        ledger.members.insert(from, Entry { stability, ..Entry::default() });
        self.send_heartbeat(cx, from);
    }

    pub(super) fn on_pulse(&mut self, cx: &mut Context<'_>, from: NodeId, pulse: Pulse) {
        let (now, accord, own) = (cx.now(), self.store.accord(), self.id);
        let Some(ledger) = self.ledger() else { return };
        let Some(entry) = ledger.members.get_mut(&from) else {
            return self.tell(cx, from, &Message::Quit);
        };
        for (load, more) in ledger.load.iter_mut().zip(pulse.load) {
            load.0 += f64::from(more) / 10.0;
        }
        (entry.missed, entry.stability) = (0, pulse.stability);
        entry.edition = entry.edition.max(pulse.edition);
        let is_apart = pulse.accord != accord && from != own && entry.mend_due <= now;
        if is_apart {
            entry.mend_due = now + ledger.interval * 2;
        }
        let strangers = pulse.strangers.clone();
        entry.pulse = Some(pulse);
        self.learn_of(cx, &strangers);
        if is_apart {
            self.send(
                cx,
                from,
                &Message::Digest(self.store.shared().clone(), self.store.cancelled().clone()),
            );
        }
    }

    pub(super) fn on_down(&mut self, member: NodeId) {
        if let Some(entry) = self.ledger().and_then(|ledger| ledger.members.get_mut(&member)) {
            entry.missed = entry.missed.max(DOUBTED);
        }
    }

    pub(super) fn on_up(&mut self, cx: &mut Context<'_>, newcomer: NodeId) {
        if self.ledger().is_some_and(|ledger| !ledger.members.contains_key(&newcomer)) {
            self.tell(cx, newcomer, &Message::Exists(self.id));
        }
    }

    pub(super) fn on_leave(&mut self, cx: &mut Context<'_>, from: NodeId) {
        if let Some(ledger) = self.ledger().filter(|ledger| ledger.rank.id() != from) {
            ledger.members.remove(&from);
            ledger.changed = cx.now();
        }
    }

    pub(super) fn on_summary(
        &mut self,
        from: NodeId,
        since: Option<Edition>,
        edition: Edition,
        more: Summary,
    ) {
        let Some(entry) = self.ledger().and_then(|ledger| ledger.members.get_mut(&from)) else {
            return;
        };
        entry.edition = entry.edition.max(edition);
        match &mut entry.summary {
            Some((had, summary)) if since == Some(*had) => {
                summary.add(&more);
                *had = edition;
            }
            Some((had, _)) if *had >= edition => {}
            summary if since.is_none() => *summary = Some((edition, more)),
            _ => {}
        }
    }

    pub(super) fn on_changed(&mut self, editions: &[(NodeId, Edition)]) {
        let Some(ledger) = self.ledger() else { return };
        for (holder, edition) in editions {
            ledger
                .members
                .entry(*holder)
                .and_modify(|entry| entry.edition = entry.edition.max(*edition));
        }
    }
}
