//! Finding a master, following it, and offering to be one.

use std::cmp::Reverse;
use std::time::Duration;

use emud_core::seal::Proof;
use emud_core::{Context, Ranges};
use emud_world::{NodeId, Time};
use rand::RngExt;

use super::master::Ledger;
use super::{Node, timer};
use crate::tally;
use crate::wire::{Beat, Message, Pulse, Rank};

/// A master is lost after so many intervals without a heartbeat.
const SILENCE: f64 = 3.5;
/// How long a SIB that a space has refused stays out.
const BANISHMENT: Duration = Duration::from_secs(15);

pub(super) enum Role {
    /// It has asked its neighbours for a master, or stands back for a better candidate.
    Seeking,
    /// It has offered to be master.
    Offering(Rank),
    Joining(NodeId),
    Member,
    Leader(Box<Ledger>),
    /// It has left the space, or cannot use its disk.
    Out(String),
}

pub(super) struct Membership {
    pub(super) role: Role,
    /// The latest heartbeat that it has followed.
    pub(super) view: Option<Beat>,
    /// When that was sent, and when it arrived.
    heard: [Time; 2],
    /// Every SIB that it has known as a member.
    pub(super) known: Ranges,
    /// Whether it has proved its key since it started.
    pub(super) is_admitted: bool,
    /// Since when it has had no master.
    orphaned: Time,
    /// Whether the space has settled once since it started.
    pub(super) has_settled: bool,
    pub(super) refused_until: Time,
}

impl Membership {
    pub(super) fn with(known: Ranges) -> Self {
        let (view, heard, is_admitted, orphaned, has_settled, refused_until) = Default::default();
        Self {
            role: Role::Seeking,
            view,
            heard,
            known,
            is_admitted,
            orphaned,
            has_settled,
            refused_until,
        }
    }

    pub(super) fn is_out(&self) -> bool {
        matches!(self.role, Role::Out(_))
    }

    /// Its view, while it has a master.
    pub(super) fn current(&self) -> Option<&Beat> {
        self.view.as_ref().filter(|_| matches!(self.role, Role::Member | Role::Leader(_)))
    }

    pub(super) fn leader(&self) -> Option<NodeId> {
        self.current().map(|view| view.leader.id())
    }
}

impl Node {
    pub(super) fn interval(&self) -> Duration {
        self.membership.view.as_ref().map_or(self.conduct.law.heartbeat, |view| view.interval)
    }

    pub(super) fn rank(&self, cx: &Context<'_>) -> Rank {
        Rank(self.stability(cx), Reverse(self.id))
    }

    /// Takes a role for so many heartbeat intervals.
    fn assume(&mut self, cx: &mut Context<'_>, role: Role, intervals: f64) {
        self.membership.role = role;
        cx.set_timer(timer::MEMBERSHIP, cx.now() + self.interval().mul_f64(intervals));
    }

    pub(super) fn enter(&mut self, cx: &mut Context<'_>) {
        if !self.membership.is_out() {
            self.membership.orphaned = cx.now();
            let (kind, bytes) = self.sealed(cx.now(), None, &Message::Join);
            _ = cx.multicast(kind, &bytes);
            let wait = cx.random().random_range(0.2..0.5);
            self.assume(cx, Role::Seeking, wait);
        }
    }

    fn join(&mut self, cx: &mut Context<'_>, master: NodeId) {
        if master != self.id
            && !matches!(self.membership.role, Role::Joining(asked) if asked == master)
        {
            self.send(cx, master, &Message::Join);
            self.assume(cx, Role::Joining(master), 2.0);
        }
    }

    pub(super) fn on_membership_timer(&mut self, cx: &mut Context<'_>) {
        match self.membership.role {
            Role::Seeking | Role::Joining(_) => {
                let rank = self.rank(cx);
                self.flood(cx, &Message::Offer(rank));
                self.assume(cx, Role::Offering(rank), 0.5);
            }
            Role::Offering(rank) => {
                let tag = if self.membership.view.is_some() {
                    tally::TO_FAIL_OVER
                } else {
                    tally::TO_ELECT
                };
                cx.latency(tag, cx.now() - self.membership.orphaned);
                cx.count(tally::ELECTIONS, 1);
                self.accede(cx, rank);
            }
            // The heirs offer in their order, so that mostly only one does.
            Role::Member => {
                let heirs = self.membership.view.iter().flat_map(|view| &view.heirs);
                let place =
                    heirs.clone().position(|heir| *heir == self.id).map(|place| place as f64);
                let wait =
                    place.map_or_else(|| cx.random().random_range(0.9..1.3), |place| place * 0.2);
                self.membership.orphaned = cx.now();
                self.assume(cx, Role::Seeking, wait);
            }
            Role::Leader(_) => self.beat(cx),
            Role::Out(_) => {}
        }
    }

    pub(super) fn on_join(&mut self, cx: &mut Context<'_>, from: NodeId) {
        match (&self.membership.role, self.membership.leader()) {
            (Role::Leader(_), _) => self.challenge(cx, from),
            (_, Some(leader)) => self.tell(cx, from, &Message::Exists(leader)),
            _ => {}
        }
    }

    pub(super) fn on_challenge(&mut self, cx: &mut Context<'_>, from: NodeId, challenge: Proof) {
        let is_expected = match self.membership.role {
            Role::Joining(master) => master == from,
            _ => self.membership.known.len() <= 1 || self.membership.current().is_none(),
        };
        if is_expected {
            let response =
                Message::Response(self.seal.prove(&(challenge, from, self.id)), self.stability(cx));
            self.send(cx, from, &response);
        }
    }

    /// A master of its space's name has another key. One that is alone asks whether it is the intruder.
    pub(super) fn on_stranger(&mut self, cx: &mut Context<'_>, master: NodeId) {
        if self.membership.known.len() <= 1
            && self.membership.refused_until < cx.now() + BANISHMENT / 2
        {
            self.tell(cx, master, &Message::Join);
        }
    }

    pub(super) fn on_refusal(&mut self, cx: &mut Context<'_>, has_members: bool) {
        if has_members && self.membership.known.len() <= 1 {
            self.membership.refused_until = cx.now() + BANISHMENT;
        }
    }

    pub(super) fn on_offer(&mut self, cx: &mut Context<'_>, offer: Rank) {
        match self.membership.role {
            Role::Leader(_) => _ = self.send(cx, offer.id(), &Message::Exists(self.id)),
            Role::Offering(own) if own > offer => {}
            Role::Seeking if self.membership.view.is_none() && self.rank(cx) > offer => {}
            Role::Seeking | Role::Offering(_) => self.assume(cx, Role::Seeking, 1.2),
            // It may not have noticed the loss yet.
            Role::Member | Role::Joining(_) | Role::Out(_) => {}
        }
    }

    pub(super) fn on_exists(&mut self, cx: &mut Context<'_>, master: NodeId) {
        if let Role::Seeking | Role::Offering(_) = self.membership.role {
            self.join(cx, master);
        }
    }

    pub(super) fn on_heartbeat(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        beat: Beat,
        sent: Time,
    ) {
        let (now, [last_sent, last_heard]) = (cx.now(), self.membership.heard);
        let followed = self.membership.view.as_ref().map(|view| view.leader);
        match (&self.membership.role, followed) {
            (Role::Leader(ledger), _) if beat.leader < ledger.rank => {
                if beat.leader.id() != self.id {
                    self.outrank(cx, from);
                }
                return;
            }
            (Role::Leader(_), _) if beat.leader.id() == self.id => return,
            (Role::Leader(_), _) => {
                cx.count(tally::MERGES, 1);
                self.send(cx, beat.leader.id(), &Message::Merge(self.membership.known.clone()));
            }
            (_, Some(leader)) if leader.id() == from && sent < last_sent => return,
            (Role::Member, Some(leader))
                if leader.id() != from && leader.id() != beat.leader.id() =>
            {
                let is_alive = now - last_heard < self.interval().mul_f64(1.5);
                if is_alive && beat.leader < leader {
                    if self.peers.contains(&from) {
                        self.tell(cx, from, &Message::Quit);
                    }
                    return;
                }
            }
            _ => {}
        }
        if followed.is_some_and(|leader| leader.id() == from) {
            let missed = ((now - last_heard).div_duration_f64(self.interval()) - 0.5) as usize;
            (0..missed.min(20)).for_each(|_| self.gauges.delivery.note(0.0));
            self.gauges.delivery.note(1.0);
        }
        self.gauges.round_trip.note(2.0 * (now - sent).as_secs_f64());
        let is_confirmed =
            self.membership.is_admitted || matches!(self.membership.role, Role::Joining(_));
        if !(is_confirmed && beat.up.contains(self.id.0)) {
            return self.join(cx, beat.leader.id());
        }
        self.membership.heard = [sent, now];
        if beat.leader.id() == self.id {
            let rank = beat.leader;
            self.membership.view = Some(beat);
            return self.accede(cx, rank);
        }
        self.membership.role = Role::Member;
        self.follow(cx, beat);
        self.assume(cx, Role::Member, SILENCE);
    }

    /// Takes a heartbeat as its view, the master's own included, and answers it.
    pub(super) fn follow(&mut self, cx: &mut Context<'_>, beat: Beat) {
        self.membership.is_admitted = true;
        self.membership.has_settled |= beat.is_settled;
        self.learn_of(cx, &beat.known);
        let is_changed =
            self.membership.view.as_ref().is_none_or(|view| view.revision != beat.revision);
        let is_unsummarised = beat.unsummarised.contains(self.id.0);
        self.membership.view = Some(beat);
        self.pulse(cx);
        if is_unsummarised {
            self.send_summary(cx);
        }
        if is_changed {
            self.refresh_subscriptions(cx);
        }
        self.tend_operations(cx);
    }

    pub(super) fn pulse(&mut self, cx: &mut Context<'_>) {
        let Some(view) = self.membership.current() else { return };
        let (leader, is_doubted) = (view.leader.id(), view.doubted.contains(self.id.0));
        let pulse = Message::Pulse(Pulse {
            strangers: self.members().without(&view.known),
            stability: self.stability(cx),
            accord: self.store.accord(),
            edition: self.keeping.edition(),
            load: std::mem::take(&mut self.gauges.load),
        });
        if is_doubted { _ = self.send(cx, leader, &pulse) } else { self.tell(cx, leader, &pulse) }
    }

    pub(super) fn on_quit(&mut self, cx: &mut Context<'_>, from: NodeId) {
        let is_over = match &mut self.membership.role {
            Role::Leader(ledger) => ledger.is_told_to_quit(cx.now()),
            _ => self.membership.leader() == Some(from),
        };
        if is_over {
            self.membership.is_admitted = false;
            self.enter(cx);
        }
    }

    /// Tells the master of a neighbour that is not as its list has it.
    pub(super) fn report_neighbour(
        &mut self,
        cx: &mut Context<'_>,
        neighbour: NodeId,
        is_up: bool,
    ) {
        let Some(view) = self.membership.current() else { return };
        let leader = view.leader.id();
        if view.up.contains(neighbour.0) != is_up && neighbour != leader {
            self.tell(
                cx,
                leader,
                &if is_up { Message::Up(neighbour) } else { Message::Down(neighbour) },
            );
        }
    }
}
