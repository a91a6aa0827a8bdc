//! Spreading a query: who is whose child in a [round](super::round).

use std::time::Duration;

use emud_core::Context;
use emud_world::NodeId;

use super::round::{Round, Stage, Wait};
use super::{Node, deliver, fits_a_datagram, send_report, tell, timer};
use crate::history::Scope;
use crate::plan::Plan;
use crate::tally;
use crate::wire::{Call, Message, Phase, RoundId};

/// The most rounds that a broker takes part in at once.
const MAX_ROUNDS: usize = 4096;
/// A broker is given up after so many probes without an answer.
const PROBES: u8 = 12;
const SHORTEST_PROBE: Duration = Duration::from_millis(150);
/// What a search for a route to a coordinator may take.
const ROUTE_SEARCH: Duration = Duration::from_secs(1);

impl Node {
    pub(super) fn next_token(&mut self) -> u64 {
        self.rounds_made += 1;
        timer::ROUNDS + self.rounds_made
    }

    /// The wait for an answer from a neighbour.
    pub(super) fn retry(&self) -> Duration {
        (self.conduct.slot * 5).max(SHORTEST_PROBE)
    }

    pub(super) fn on_call(&mut self, cx: &mut Context<'_>, from: NodeId, call: Call) {
        if !self.conduct.post.talks_to(call.post) {
            return;
        }
        let (id, now) = (call.round, cx.now());
        let Some(round) = self.rounds.get_mut(&id) else { return self.join(cx, from, call) };
        // After a loss, a broker may have joined by a longer way than there is. That has to be
        // mended, or the query would stop short of its `HOPS`.
        let is_shorter = call.depth.saturating_add(1) < round.call.depth;
        let is_too_deep = call.depth > round.call.depth.saturating_add(1);
        match &mut round.stage {
            Stage::Listening(_) => {
                if is_shorter {
                    (round.call.depth, round.call.parent) = (call.depth + 1, from);
                }
                if !is_too_deep {
                    round.place(from);
                }
                return;
            }
            Stage::Gathering(Phase::Originals) if is_shorter => {
                round.call.depth = call.depth + 1;
                round.placed = vec![round.call.parent];
                round.placed.extend(Some(from).filter(|_| call.parent != self.id));
                self.call_others(cx, id);
                return self.advance(cx, id);
            }
            // Its own tuples are reported, so the new parent gets only those of new children.
            Stage::Reported(Phase::Originals, report, _) if is_shorter && round.report.is_cut => {
                deliver(cx, round.call.parent, report);
                (round.call.depth, round.call.parent) = (call.depth + 1, from);
                (round.stage, round.placed) = (Stage::Gathering(Phase::Originals), vec![from]);
                self.call_others(cx, id);
                return self.advance(cx, id);
            }
            Stage::Gathering(Phase::Originals) if is_too_deep => {
                round.placed.retain(|other| *other != from);
                round.awaited.entry(from).or_insert(Wait {
                    probe_due: now,
                    unanswered: 0,
                    share: None,
                });
            }
            Stage::Gathering(Phase::Originals) if call.parent != self.id || from == id.origin => {
                round.place(from);
            }
            Stage::Gathering(Phase::Originals) if !round.placed.contains(&from) => {
                round.hear_from_child(from, now);
            }
            Stage::Reported(Phase::Originals, report, under_way @ None)
                if call.is_probe && from == round.call.parent =>
            {
                *under_way = send_report(cx, from, report);
            }
            Stage::Gathering(_) | Stage::Reported(..) => {}
        }
        round.call.depth = round.call.depth.min(call.depth.saturating_add(1));
        if call.is_probe {
            tell(cx, from, &Message::Call(round.call.clone().into()));
        }
        self.advance(cx, id);
    }

    fn join(&mut self, cx: &mut Context<'_>, from: NodeId, mut call: Call) {
        let (id, now, slot) = (call.round, cx.now(), self.conduct.slot);
        let is_stale = now - id.began() > self.conduct.patience;
        if call.depth >= call.hops
            || id.origin == self.id
            || is_stale
            || self.rounds.len() >= MAX_ROUNDS
        {
            return;
        }
        let plan = match (self.plans.get(call.fingerprint), call.brief.take()) {
            (Some(plan), _) => plan,
            (None, None) => return tell(cx, from, &Message::Lacking(id)),
            (None, Some(brief)) => match Plan::read(&brief, &mut self.catalogue) {
                Some(plan) => plan.into(),
                None => return cx.count(tally::MALFORMED, 1),
            },
        };
        // Each depth has its slot, so that the tree takes the shortest ways and `HOPS` is exact.
        let depth = call.depth + 1;
        let until = (id.began() + slot * u32::from(depth)).clamp(now, now + slot * 2);
        let call = Call { depth, parent: from, post: self.conduct.post, is_probe: false, ..call };
        // A child gives up before its parent does, so that what it has is still in time.
        let deadline = now + self.conduct.patience.mul_f64(0.95f64.powi(depth.into()));
        let mut round =
            Round::new(self.next_token(), call, plan, Stage::Listening(until), deadline);
        round.place(from);
        cx.set_timer(round.token, until);
        self.rounds.insert(id, round);
    }

    /// Takes its place in the tree: calls the others, and starts on its own tuples.
    pub(super) fn spread(&mut self, cx: &mut Context<'_>, id: RoundId) {
        let Some(round) = self.rounds.get_mut(&id) else { return };
        round.stage = Stage::Gathering(Phase::Originals);
        round.report.brokers.insert(self.id.0);
        if round.call.hops == 0 {
            return self.scan(cx, id, Scope::All);
        }
        self.call_others(cx, id);
        self.scan(cx, id, Scope::Own);
    }

    fn call_others(&mut self, cx: &mut Context<'_>, id: RoundId) {
        let (now, retry, post) = (cx.now(), self.retry(), self.conduct.post);
        let Some(round) = self.rounds.get_mut(&id) else { return };
        let goes_on = round.call.depth < round.call.hops;
        round.report.is_cut |= !goes_on;
        let calls_zones = goes_on && !post.is_sensor() && !round.call.has_reached_zones;
        round.call.has_reached_zones |= calls_zones;
        let brief = (goes_on && self.plans.is_news(&round.plan)).then(|| round.plan.brief.clone());
        let whole = Message::Call(Call { brief, ..round.call.clone() }.into()).seal(self.id);
        let bare = || Message::Call(round.call.clone().into()).seal(self.id);
        let sealed = if fits_a_datagram(&whole) { whole.clone() } else { bare() };
        _ = cx.multicast(sealed.kind, &sealed.bytes);

        if goes_on {
            let wait = |pause| Wait { probe_due: now + pause, unanswered: 0, share: None };
            self.peers.forget_those_gone(now - self.conduct.remember);
            round.report.missed = round.report.missed.with(&self.peers.remembered(post));
            round.awaited.extend(self.peers.partners(post).map(|peer| (peer, wait(retry))));
            for &far in self.conduct.coordinators.iter().filter(|it| calls_zones && **it != self.id)
            {
                round.report.missed.insert(far.0);
                if !round.awaited.contains_key(&far) && !round.placed.contains(&far) {
                    _ = cx.unicast(far, whole.kind, &whole.bytes);
                    round.awaited.insert(far, wait(ROUTE_SEARCH));
                }
            }
            round.awaited.retain(|peer, _| !round.placed.contains(peer));
            round.settled = now + self.conduct.slot * 3;
        }
    }

    pub(super) fn on_lacking(&mut self, cx: &mut Context<'_>, from: NodeId, id: RoundId) {
        let retry = self.retry();
        if let Some(round) = self.rounds.get_mut(&id)
            && let Stage::Gathering(Phase::Originals) = round.stage
            && !round.placed.contains(&from)
        {
            let brief = Some(round.plan.brief.clone());
            tell(
                cx,
                from,
                &Message::Call(Call { brief, is_probe: true, ..round.call.clone() }.into()),
            );
            round.report.missed.insert(from.0);
            let wait = Wait { probe_due: cx.now() + retry, unanswered: 0, share: None };
            round.awaited.entry(from).or_insert(wait);
            self.advance(cx, id);
        }
    }

    pub(super) fn on_round_timer(&mut self, cx: &mut Context<'_>, token: u64) {
        let (now, retry) = (cx.now(), self.retry());
        let Some((&id, round)) = self.rounds.iter_mut().find(|(_, it)| it.token == token) else {
            return;
        };
        match round.stage {
            Stage::Listening(_) => self.spread(cx, id),
            Stage::Reported(..) => _ = self.rounds.remove(&id),
            Stage::Gathering(_) => {
                let is_lost = |wait: &Wait| wait.probe_due <= now && wait.unanswered == PROBES;
                for (peer, _) in
                    round.awaited.extract_if(.., |_, it| is_lost(it) || round.deadline <= now)
                {
                    round.report.missed.insert(peer.0);
                }
                for (peer, wait) in round.awaited.iter_mut().filter(|(_, it)| it.probe_due <= now) {
                    (wait.probe_due, wait.unanswered) = (now + retry, wait.unanswered + 1);
                    let probe = match &wait.share {
                        Some(copies) => Message::Fetch(id, copies.clone()),
                        None => Message::Call(Call { is_probe: true, ..round.call.clone() }.into()),
                    };
                    tell(cx, *peer, &probe);
                }
            }
        }
        self.advance(cx, id);
    }

    pub(super) fn stop_waiting_for(&mut self, cx: &mut Context<'_>, peer: NodeId) {
        let mut relieved = Vec::new();
        for (id, round) in &mut self.rounds {
            if round.awaited.remove(&peer).is_some() {
                round.report.missed.insert(peer.0);
                relieved.push(*id);
            }
        }
        relieved.into_iter().for_each(|id| self.advance(cx, id));
    }
}
