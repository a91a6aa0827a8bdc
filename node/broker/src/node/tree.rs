//! A broker's place in the tree of one [round](super::round): its parent, and whom it waits for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_core::{Context, Ranges};
use emud_world::{NodeId, Time};

use super::local::Local;
use super::transport::{fits_a_datagram, tell};
use crate::coverage::Coverage;
use crate::inputs::NodeConfig;
use crate::plan::Plan;
use crate::report::Report;
use crate::wire::{Call, Message};

/// How long a child that is at work goes unprobed: as long as the round has lasted, within these.
pub(super) const PROBE_PAUSE: [Duration; 2] = [Duration::from_millis(400), Duration::from_secs(2)];
/// A broker is given up after so many probes without an answer.
const PROBES: u8 = 12;
const SHORTEST_PROBE: Duration = Duration::from_millis(150);
/// What a search for a route to a coordinator may take.
const ROUTE_SEARCH: Duration = Duration::from_secs(1);

/// The wait for an answer from a neighbour.
pub(super) fn retry(config: &NodeConfig) -> Duration {
    (config.slot * 5).max(SHORTEST_PROBE)
}

/// A broker that this one is waiting to hear from.
struct Wait {
    probe_due: Time,
    /// Probes in a row without an answer.
    unanswered: u8,
    /// The copies that it has been asked for.
    share: Option<Coverage>,
}

impl Wait {
    fn until(probe_due: Time) -> Self {
        Self { probe_due, unanswered: 0, share: None }
    }
}

pub(super) struct Tree {
    /// As this broker passes it on, with its depth and its parent.
    pub(super) call: Call,
    /// Until then, children that it did not know of may still speak up.
    settled: Time,
    /// The brokers whose place in the tree is known to be elsewhere, or that have reported.
    placed: Vec<NodeId>,
    awaited: BTreeMap<NodeId, Wait>,
}

impl Tree {
    pub(super) fn new(call: Call) -> Self {
        Self { call, settled: Time::ZERO, placed: Vec::new(), awaited: BTreeMap::new() }
    }

    pub(super) fn place(&mut self, broker: NodeId) {
        self.awaited.remove(&broker);
        if !self.is_placed(broker) {
            self.placed.push(broker);
        }
    }

    pub(super) fn is_placed(&self, broker: NodeId) -> bool {
        self.placed.contains(&broker)
    }

    /// At a lesser depth, any broker but its parent may become its child.
    pub(super) fn keep_only_parent(&mut self) {
        self.placed = vec![self.call.parent];
    }

    /// Notes where a broker is, and goes on waiting for it if it did.
    pub(super) fn note_placed(&mut self, broker: NodeId) {
        self.placed.push(broker);
    }

    /// Waits for a broker that is deeper than it need be, and so is to become a child.
    pub(super) fn reclaim(&mut self, broker: NodeId, now: Time) {
        self.placed.retain(|other| *other != broker);
        self.expect(broker, now);
    }

    pub(super) fn expect(&mut self, broker: NodeId, probe_due: Time) {
        self.awaited.entry(broker).or_insert(Wait::until(probe_due));
    }

    pub(super) fn expect_copies(&mut self, holder: NodeId, share: Coverage, probe_due: Time) {
        self.awaited.insert(holder, Wait { probe_due, unanswered: 0, share: Some(share) });
    }

    /// A broker has shown that it is at work for this one.
    pub(super) fn hear_from_child(&mut self, child: NodeId, now: Time) {
        let share = self.awaited.remove(&child).and_then(|wait| wait.share);
        let pause = (now - self.call.round.began()).clamp(PROBE_PAUSE[0], PROBE_PAUSE[1]);
        self.awaited.insert(child, Wait { probe_due: now + pause, unanswered: 0, share });
    }

    pub(super) fn awaits(&self, broker: NodeId) -> bool {
        self.awaited.contains_key(&broker)
    }

    pub(super) fn awaited(&self) -> impl Iterator<Item = NodeId> {
        self.awaited.keys().copied()
    }

    /// Returns whether it was waiting for that broker.
    pub(super) fn give_up(&mut self, broker: NodeId) -> bool {
        self.awaited.remove(&broker).is_some()
    }

    pub(super) fn is_waiting(&self, now: Time) -> bool {
        !self.awaited.is_empty() || now < self.settled
    }

    /// When it next needs attention.
    pub(super) fn due(&self, now: Time) -> Time {
        let probes = self.awaited.values().map(|wait| wait.probe_due);
        probes.chain(Some(self.settled).filter(|at| *at > now)).min().unwrap_or(Time::NEVER)
    }

    /// Passes the call on. All that it calls count as missed in `report` until they have answered.
    pub(super) fn call_others(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        plan: &Arc<Plan>,
        report: &mut Report,
    ) {
        let Local { config, store, peers, .. } = local;
        let now = cx.now();
        let own = cx.id();
        let goes_on = self.call.depth < self.call.hops;
        report.is_cut |= !goes_on;
        let calls_zones = goes_on && !config.role.is_sensor() && !self.call.has_reached_zones;
        self.call.has_reached_zones |= calls_zones;
        let spec = (goes_on && store.plans.is_news(plan)).then(|| plan.spec.clone());
        let whole = Message::Call(Call { spec, ..self.call.clone() }.into()).seal(own);
        let bare = || Message::Call(self.call.clone().into()).seal(own);
        let sealed = if fits_a_datagram(&whole) { whole.clone() } else { bare() };
        _ = cx.multicast(sealed.kind, &sealed.bytes);
        if !goes_on {
            return;
        }

        peers.forget_those_gone(now - config.remember);
        report.missed = report.missed.with(&peers.remembered(config.role));
        for peer in peers.partners(config.role) {
            self.awaited.insert(peer, Wait::until(now + retry(config)));
        }
        for &far in config.coordinators.iter().filter(|it| calls_zones && **it != own) {
            report.missed.insert(far.0);
            if !self.awaits(far) && !self.is_placed(far) {
                _ = cx.unicast(far, whole.kind, &whole.bytes);
                self.awaited.insert(far, Wait::until(now + ROUTE_SEARCH));
            }
        }
        self.awaited.retain(|peer, _| !self.placed.contains(peer));
        self.settled = now + config.slot * 3;
    }

    /// Asks again those that are overdue, and adds those that it gives up to `missed`.
    pub(super) fn probe(
        &mut self,
        cx: &mut Context<'_>,
        retry: Duration,
        deadline: Time,
        missed: &mut Ranges,
    ) {
        let now = cx.now();
        let is_lost = |wait: &Wait| wait.probe_due <= now && wait.unanswered == PROBES;
        for (peer, _) in self.awaited.extract_if(.., |_, it| is_lost(it) || deadline <= now) {
            missed.insert(peer.0);
        }
        for (peer, wait) in self.awaited.iter_mut().filter(|(_, it)| it.probe_due <= now) {
            wait.probe_due = now + retry;
            wait.unanswered += 1;
            let probe = match &wait.share {
                Some(copies) => Message::Fetch(self.call.round, copies.clone()),
                None => Message::Call(Call { is_probe: true, ..self.call.clone() }.into()),
            };
            tell(cx, *peer, &probe);
        }
    }
}
