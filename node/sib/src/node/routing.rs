//! Getting a query's wants to the SIBs that have to see them, and their quads back.

use std::collections::BTreeSet;

use emud_core::{Context, Ranges, fingerprint};
use emud_world::NodeId;

use super::canvass::{Canvass, RETRY};
use super::master::DOUBTED;
use super::operation::{Stage, Waiting};
use super::{Node, nodes, ranges};
use crate::inputs::Routing;
use crate::store::{Change, Found, Tags, Want};
use crate::tally;
use crate::wire::{Message, Request};

/// A round of fetches.
pub(super) struct Reading {
    pub(super) request: Request,
    /// What has come for each want.
    pub(super) found: Vec<Found>,
    /// Until the master has said who will answer, those that have already.
    pub(super) early: Option<BTreeSet<NodeId>>,
    /// Whether it has learnt of removals meanwhile, so that what it has gathered may be stale.
    pub(super) is_stale: bool,
}

impl Node {
    /// The SIBs that are up, as far as it knows.
    pub(super) fn reachable(&self) -> Ranges {
        let up = self.membership.view.as_ref().map(|view| view.up.clone());
        up.unwrap_or_default().with(&ranges([self.id]))
    }

    pub(super) fn fetch(&mut self, cx: &mut Context<'_>, id: u64, wants: Vec<Want>) {
        let number = self.next_serial(cx.now());
        let cancelled = Ok(fingerprint(self.store.cancelled()) as u32);
        let request = Request { origin: self.id, number, wants, cancelled };
        let leader = self.membership.current().filter(|view| match self.conduct.law.routing {
            Routing::Broadcast => false,
            Routing::Auto => view.is_steady,
            Routing::Masters | Routing::QueryAware => true,
        });
        let leader = leader.map(|view| view.leader.id());
        let found = vec![Found::default(); request.wants.len()];
        let reading = Reading {
            request: request.clone(),
            found,
            early: Some(BTreeSet::new()),
            is_stale: false,
        };
        let canvass = Canvass::new(number, [].into_iter(), cx.now());
        self.operations
            .entry(id)
            .and_modify(|it| it.stage = Stage::Canvassing(canvass, Waiting::Quads(reading)));
        match leader {
            Some(leader) => _ = self.send(cx, leader, &Message::Send(request)),
            None => self.broadcast(cx, number),
        }
    }

    /// Has every SIB see a request. This is also the way when the master does not answer.
    pub(super) fn broadcast(&mut self, cx: &mut Context<'_>, number: u64) {
        cx.count(tally::BROADCAST, 1);
        let Some((_, _, waiting)) = self.round(number) else { return };
        let (message, all) = (waiting.message(number, NodeId(0)), self.reachable());
        let is_flooded = all.len() > 1 && self.flood(cx, &message);
        self.expect(cx, number, &all, &self.members().without(&all));
        let own = self.id;
        nodes(&all)
            .filter(|to| !is_flooded || *to == own)
            .for_each(|to| self.ask_directly(cx, number, to, &message));
    }

    fn expect(
        &mut self,
        cx: &mut Context<'_>,
        number: u64,
        targets: &Ranges,
        absent: &Ranges,
    ) -> Option<u64> {
        let (id, canvass, Waiting::Quads(reading)) = self.round(number)? else { return None };
        let early = reading.early.take()?;
        canvass
            .awaited
            .extend(nodes(targets).filter(|it| !early.contains(it)).map(|it| (it, None)));
        canvass.retry = cx.now() + RETRY;
        self.operations
            .entry(id)
            .and_modify(|operation| operation.missed = operation.missed.with(absent));
        Some(id)
    }

    pub(super) fn on_notify(
        &mut self,
        cx: &mut Context<'_>,
        number: u64,
        targets: &Ranges,
        absent: &Ranges,
    ) {
        self.expect(cx, number, targets, absent).into_iter().for_each(|id| self.drive(cx, id));
    }

    /// As the master, picks enough SIBs to miss nothing. The request's key says which of equals acts.
    pub(super) fn on_send(&mut self, cx: &mut Context<'_>, request: Request) {
        let (law, members) = (self.conduct.law.clone(), self.members());
        let stable =
            self.membership.view.as_ref().map(|view| view.stable.clone()).unwrap_or_default();
        let Some(ledger) = self.ledger() else { return };
        let (mut targets, mut candidates, mut is_aware) = (Ranges::default(), Vec::new(), false);
        for (id, entry) in &ledger.members {
            match entry.current().filter(|_| entry.missed < DOUBTED) {
                None => targets.insert(id.0),
                Some(summary) if law.routing == Routing::Masters => {
                    candidates.push((*id, &summary.tags))
                }
                Some(summary) => {
                    is_aware = true;
                    let may_have = request.wants.iter().any(|want| want.may_be_in(&summary.keys));
                    candidates.extend(may_have.then_some((*id, &summary.tags)));
                }
            }
        }
        let key = |id: &NodeId| fingerprint(&(id, request.number, request.origin)) >> 16;
        candidates.sort_by_cached_key(|(id, tags)| {
            (std::cmp::Reverse(tags.len()), !stable.contains(id.0), key(id))
        });
        // The user's rules may need facts that only one SIB has together, so then one must have them all.
        let mut covered: Vec<Tags> = vec![Tags::default()];
        for (id, tags) in candidates {
            if !covered.iter().any(|covered| tags.within(covered).len() == tags.len()) {
                targets.insert(id.0);
                if law.has_own_rules { covered.push(tags.clone()) } else { covered[0].add(tags) }
            }
        }
        let absent = members.without(&ranges(ledger.members.keys().copied()));
        cx.count(if is_aware { tally::AWARE } else { tally::BY_MASTER }, 1);
        self.send(cx, request.origin, &Message::Notify(request.number, targets.clone(), absent));
        self.pass_on(cx, &request, &targets);
    }

    /// Passes a request to its fingers: the first, second, fourth, eighth… of the targets that
    /// follow it on the ring of ids. Each takes on those up to the next finger, so that each target
    /// gets the request once, and nobody sends more than a logarithm's worth.
    fn pass_on(&mut self, cx: &mut Context<'_>, request: &Request, targets: &Ranges) {
        let mut ring: Vec<NodeId> = nodes(targets).collect();
        ring.sort_by_key(|id| id.0.wrapping_sub(self.id.0));
        let (mut rest, mut share) = (&ring[..], 1);
        while let Some((finger, after)) = rest.split_first() {
            let further;
            (further, rest) = after.split_at((share - 1).min(after.len()));
            self.send(
                cx,
                *finger,
                &Message::Forward(request.clone(), ranges(further.iter().copied())),
            );
            share *= 2;
        }
    }

    pub(super) fn on_forward(&mut self, cx: &mut Context<'_>, request: Request, further: &Ranges) {
        self.pass_on(cx, &request, further);
        let Request { origin, number, wants, cancelled } = request;
        if self.deliveries.values().any(|it| *it == (origin, number)) {
            return;
        }
        // A SIB that has missed a removal must not answer with what was removed.
        let cancelled = match cancelled {
            Ok(hash) if hash == fingerprint(self.store.cancelled()) as u32 || origin == self.id => {
                Tags::default()
            }
            Ok(_) => {
                self.send(cx, origin, &Message::Differs(number, self.store.cancelled().clone()));
                return;
            }
            Err(tags) => tags,
        };
        self.keep(cx, Change { facts: Vec::new(), cancelled }, move |node, cx| {
            let found: Vec<Found> = wants.iter().map(|want| node.store.find(want)).collect();
            let quads: usize = found.iter().map(|it| it.quads.len()).sum();
            node.gauges.contribution.note(f64::from(u8::from(quads > 0)));
            cx.count(tally::SERVED, 1);
            cx.count(tally::SHIPPED, if origin == node.id { 0 } else { quads as u64 });
            let too_many = Err("one SIB has more quads for this query than can be sent".into());
            let transfer = [Ok(found), too_many]
                .into_iter()
                .find_map(|it| node.send(cx, origin, &Message::Deliver(number, it)));
            node.deliveries.extend(transfer.map(|transfer| (transfer, (origin, number))));
        });
    }

    pub(super) fn on_differs(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        number: u64,
        cancelled: Tags,
    ) {
        let change = self.store.news_in(Change { facts: Vec::new(), cancelled });
        let Some((_, _, Waiting::Quads(reading))) = self.round(number) else { return };
        reading.is_stale |= !change.is_empty();
        self.keep(cx, change, move |node, cx| {
            let cancelled = Err(node.store.cancelled().clone());
            if let Some((_, _, Waiting::Quads(reading))) = node.round(number) {
                let again = Request { cancelled, ..reading.request.clone() };
                node.send(cx, from, &Message::Forward(again, Ranges::default()));
            }
        });
    }

    pub(super) fn on_deliver(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        number: u64,
        found: Result<Vec<Found>, String>,
    ) {
        let Some((id, canvass, Waiting::Quads(reading))) = self.round(number) else { return };
        let is_new = canvass.awaited.remove(&from).is_some()
            || reading.early.as_mut().is_some_and(|it| it.insert(from));
        match found {
            Err(cause) => return self.conclude(cx, id, Err(cause)),
            Ok(found) => {
                for (all, more) in reading.found.iter_mut().zip(found).filter(|_| is_new) {
                    all.quads.extend(more.quads);
                    all.withheld = all.withheld.saturating_add(more.withheld);
                }
            }
        }
        self.drive(cx, id);
    }
}
