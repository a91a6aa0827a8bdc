//! The [rounds](super::round) that a broker takes part in: how each begins and ends.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::{Context, TransferId};
use emud_world::NodeId;

use super::local::Local;
use super::round::{Gathered, Progress, Round};
use super::timer;
use super::transport::tell;
use super::tree::Tree;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::tally;
use crate::wire::{Call, Message, RoundId};

/// The most rounds that a broker takes part in at once.
const MAX_ROUNDS: usize = 4096;

#[derive(Default)]
pub(super) struct Rounds {
    open: BTreeMap<RoundId, Round>,
    made: u64,
}

impl Rounds {
    pub(super) fn ids(&self) -> impl Iterator<Item = RoundId> {
        self.open.keys().copied()
    }

    pub(super) fn with_token(&self, token: u64) -> Option<RoundId> {
        self.open.iter().find(|(_, round)| round.token == token).map(|(id, _)| *id)
    }

    /// Gives a round an input, if it is open. Returns what it has gathered, if that completes it.
    pub(super) fn drive(
        &mut self,
        cx: &mut Context<'_>,
        id: RoundId,
        input: impl FnOnce(&mut Round, &mut Context<'_>) -> Progress,
    ) -> Option<Gathered> {
        match input(self.open.get_mut(&id)?, cx) {
            Progress::GoesOn => None,
            Progress::Expired => {
                self.open.remove(&id);
                None
            }
            Progress::Gathered => {
                let round = self.open.remove(&id)?;
                cx.cancel_timer(round.token);
                Some(round.into_gathered())
            }
        }
    }

    pub(super) fn has(&self, id: RoundId) -> bool {
        self.open.contains_key(&id)
    }

    pub(super) fn on_transfer_end(&mut self, transfer: TransferId) {
        for round in self.open.values_mut() {
            round.on_transfer_end(transfer);
        }
    }

    fn next_token(&mut self) -> u64 {
        self.made += 1;
        timer::ROUNDS + self.made
    }

    /// Begins a round of its own.
    pub(super) fn originate(&mut self, cx: &mut Context<'_>, local: &mut Local, request: Request) {
        let Request { id, plan, at, hops, stated_cost } = request;
        let call = Call {
            round: id,
            fingerprint: plan.fingerprint,
            spec: None,
            now: at.now,
            circumstances: plan.is_situated.then_some(at),
            priority: at.priority,
            hops,
            depth: 0,
            parent: cx.id(),
            role: local.config.role,
            has_reached_zones: false,
            is_probe: false,
        };
        let deadline = cx.now() + local.config.patience;
        let round = Round::new(self.next_token(), Tree::new(call), plan, cx.now(), deadline);
        let mut round = round.with_stated_cost(stated_cost);
        round.spread(cx, local);
        self.open.insert(id, round);
    }

    /// Takes part in another broker's round, on hearing its first call.
    pub(super) fn join(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        mut call: Call,
    ) {
        let Local { config, store, .. } = local;
        let id = call.round;
        let now = cx.now();
        let is_stale = now - id.began() > config.patience;
        let is_full = self.open.len() >= MAX_ROUNDS;
        if call.depth >= call.hops || id.origin == cx.id() || is_stale || is_full {
            return;
        }
        let plan = match (store.plans.get(call.fingerprint), call.spec.take()) {
            (Some(plan), _) => plan,
            (None, None) => return tell(cx, from, &Message::Lacking(id)),
            (None, Some(spec)) => match Plan::read(&spec, &mut store.catalogue) {
                Some(plan) => plan.into(),
                None => return cx.count(tally::MALFORMED, 1),
            },
        };
        // Each depth has its slot, so that the tree takes the shortest ways and `HOPS` is exact.
        let depth = call.depth + 1;
        let until = (id.began() + config.slot * u32::from(depth)).clamp(now, now + config.slot * 2);
        // A child gives up before its parent does, so that what it has is still in time.
        let deadline = now + config.patience.mul_f64(0.95f64.powi(depth.into()));
        let mut tree =
            Tree::new(Call { depth, parent: from, role: config.role, is_probe: false, ..call });
        tree.place(from);
        let round = Round::new(self.next_token(), tree, plan, until, deadline);
        cx.set_timer(round.token, until);
        self.open.insert(id, round);
    }
}

/// What the origin wants of a round.
pub(super) struct Request {
    pub(super) id: RoundId,
    pub(super) plan: Arc<Plan>,
    pub(super) at: Circumstances,
    pub(super) hops: u8,
    pub(super) stated_cost: Option<u64>,
}
