//! Finding a master, following it, and offering to be one.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use emud_core::seal::Proof;
use emud_core::{Context, Ranges};
use emud_world::{NodeId, Time};
use rand::RngExt;

use super::local::{Local, ranges};
use super::master::Master;
use super::timer;
use crate::tally;
use crate::wire::{Beat, Message, Rank};

/// A master is lost after so many intervals without a heartbeat.
const SILENCE: f64 = 3.5;
/// How long a SIB that a space has refused stays out.
const EXCLUSION: Duration = Duration::from_secs(15);
/// So many may ask a master to let them join at once. More would overflow its queue with its
/// answers, so each further one widens the time over which they spread their requests.
const JOINS_AT_ONCE: usize = 16;
const JOIN_SPACING: Duration = Duration::from_millis(5);
const LEFT: &str = "this SIB has left the space";

enum Role {
    /// It has asked its neighbours for a master, or stands back for a better candidate.
    Seeking,
    /// It has offered to be master.
    Offering(Rank),
    /// It is one of a crowd, and waits for its turn to ask this master.
    Queuing(NodeId),
    Joining(NodeId),
    Member,
    Leader(Box<Master>),
    /// It has left the space, or cannot use its disk.
    Out(String),
}

/// A heartbeat has become the SIB's view, so that its operations may get further.
#[must_use]
pub(super) struct NewView {
    /// Whether the space may have changed since the last.
    pub(super) is_changed: bool,
    /// Whether another master sent it. [`Membership::await_heartbeat`] has to follow.
    pub(super) is_received: bool,
}

pub(super) struct Membership {
    /// The interval until a master has named one.
    heartbeat: Duration,
    role: Role,
    /// The latest heartbeat that it has followed.
    view: Option<Beat>,
    /// When that was sent, and when it arrived.
    heard: [Time; 2],
    /// Whether it has proved its key since it started.
    is_admitted: bool,
    /// Since when it has known that it has no master.
    orphaned: Option<Time>,
    /// Whether the space has settled once since it started.
    has_settled: bool,
    refused_until: Time,
    /// The neighbours that are SIBs of its space.
    peers: BTreeSet<NodeId>,
}

fn own_rank(cx: &Context<'_>, local: &Local) -> Rank {
    Rank(local.gauges.stability(cx), Reverse(cx.id()))
}

/// Whether it has never known another member.
fn is_alone(local: &Local) -> bool {
    local.replica.known().len() <= 1
}

impl Membership {
    pub(super) fn new(heartbeat: Duration) -> Self {
        Self {
            heartbeat,
            role: Role::Seeking,
            view: None,
            heard: [Time::ZERO; 2],
            is_admitted: false,
            orphaned: None,
            has_settled: false,
            refused_until: Time::ZERO,
            peers: BTreeSet::new(),
        }
    }

    pub(super) fn is_out(&self) -> bool {
        matches!(self.role, Role::Out(_))
    }

    pub(super) fn is_refused(&self, now: Time) -> bool {
        now < self.refused_until
    }

    /// Why it cannot serve clients, if it cannot.
    pub(super) fn obstacle(&self, now: Time, space: &str) -> Option<String> {
        match &self.role {
            Role::Out(cause) => Some(cause.clone()),
            _ if self.is_refused(now) => {
                Some(format!("the space `{space}` has refused this SIB's key"))
            }
            _ => None,
        }
    }

    pub(super) fn has_settled(&self) -> bool {
        self.has_settled
    }

    /// Its last view, even if that master is lost.
    pub(super) fn view(&self) -> Option<&Beat> {
        self.view.as_ref()
    }

    /// Its view, while it has a master.
    pub(super) fn current(&self) -> Option<&Beat> {
        self.view().filter(|_| matches!(self.role, Role::Member | Role::Leader(_)))
    }

    pub(super) fn leader(&self) -> Option<NodeId> {
        self.current().map(|view| view.leader.id())
    }

    /// The SIBs that are up, as far as it knows.
    pub(super) fn reachable(&self, own: NodeId) -> Ranges {
        let up = self.view().map(|view| view.up.clone());
        up.unwrap_or_default().with(&ranges([own]))
    }

    pub(super) fn interval(&self) -> Duration {
        self.view().map_or(self.heartbeat, |view| view.interval)
    }

    /// Takes a role for so many heartbeat intervals.
    fn assume(&mut self, cx: &mut Context<'_>, role: Role, intervals: f64) {
        self.role = role;
        cx.set_timer(timer::MEMBERSHIP, cx.now() + self.interval().mul_f64(intervals));
    }

    pub(super) fn await_heartbeat(&mut self, cx: &mut Context<'_>) {
        self.assume(cx, Role::Member, SILENCE);
    }

    pub(super) fn enter(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        if !self.is_out() {
            self.orphaned = Some(cx.now());
            local.transport.multicast(cx, &Message::Join);
            let wait = cx.random().random_range(0.2..0.5);
            self.assume(cx, Role::Seeking, wait);
        }
    }

    pub(super) fn leave(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        if let Some(leader) = self.leader() {
            local.transport.send(cx, leader, &Message::Leave);
        }
        self.drop_out(LEFT.into());
    }

    pub(super) fn drop_out(&mut self, cause: String) {
        self.role = Role::Out(cause);
    }

    /// Enters the space afresh, if it has left of its own accord.
    pub(super) fn rejoin(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        if matches!(&self.role, Role::Out(cause) if cause == LEFT) {
            let peers = std::mem::take(&mut self.peers);
            *self = Self { peers, ..Self::new(self.heartbeat) };
            local.gauges.start(cx.now());
            self.enter(cx, local);
        }
    }

    fn join(&mut self, cx: &mut Context<'_>, local: &mut Local, master: NodeId) {
        if master != cx.id() && !matches!(self.role, Role::Joining(asked) if asked == master) {
            local.transport.send(cx, master, &Message::Join);
            self.assume(cx, Role::Joining(master), 2.0);
        }
    }

    /// Joins the master of a heartbeat. Its other neighbours that are no members will do so too.
    fn join_in_turn(&mut self, cx: &mut Context<'_>, local: &mut Local, beat: &Beat) {
        let master = beat.leader.id();
        if matches!(self.role, Role::Queuing(own) | Role::Joining(own) if own == master) {
            return;
        }
        let outsiders = cx.neighbour_count().saturating_sub(beat.up.len() as usize);
        if outsiders <= JOINS_AT_ONCE || master == cx.id() {
            return self.join(cx, local, master);
        }
        let spread = JOIN_SPACING * (outsiders - JOINS_AT_ONCE) as u32;
        let wait = spread.mul_f64(cx.random().random());
        self.role = Role::Queuing(master);
        cx.set_timer(timer::MEMBERSHIP, cx.now() + wait);
    }

    pub(super) fn on_timer(&mut self, cx: &mut Context<'_>, local: &mut Local) -> Option<NewView> {
        match self.role {
            Role::Queuing(master) => self.join(cx, local, master),
            Role::Seeking | Role::Joining(_) => {
                // One that had a master until it was told to join anew notices the loss only now.
                self.orphaned.get_or_insert(cx.now());
                let rank = own_rank(cx, local);
                local.transport.flood(cx, &Message::Offer(rank));
                self.assume(cx, Role::Offering(rank), 0.5);
            }
            Role::Offering(rank) => {
                let tag = if self.view.is_some() { tally::TO_FAIL_OVER } else { tally::TO_ELECT };
                cx.latency(tag, cx.now() - self.orphaned.unwrap_or(cx.now()));
                cx.count(tally::ELECTIONS, 1);
                return self.take_office(cx, local, rank);
            }
            // The heirs offer in their order, so that mostly only one does.
            Role::Member => {
                let mut heirs = self.view.iter().flat_map(|view| &view.heirs);
                let wait = match heirs.position(|heir| *heir == cx.id()) {
                    Some(place) => place as f64 * 0.2,
                    None => cx.random().random_range(0.9..1.3),
                };
                self.orphaned = Some(cx.now());
                self.assume(cx, Role::Seeking, wait);
            }
            Role::Leader(_) => return self.beat(cx, local),
            Role::Out(_) => {}
        }
        None
    }

    /// Becomes the first master.
    fn take_office(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        rank: Rank,
    ) -> Option<NewView> {
        let view = self.view().filter(|_| self.is_admitted);
        self.role = Role::Leader(Master::new(cx, rank, view, self.heartbeat).into());
        cx.log("is now the first master");
        self.beat(cx, local)
    }

    fn beat(&mut self, cx: &mut Context<'_>, local: &mut Local) -> Option<NewView> {
        let Role::Leader(master) = &mut self.role else { return None };
        let (beat, has_handed_over) = master.beat(cx, local);
        if has_handed_over {
            self.role = Role::Member;
        }
        let intervals = if beat.leader.id() == cx.id() { 1 } else { 4 };
        cx.set_timer(timer::MEMBERSHIP, cx.now() + beat.interval * intervals);
        Some(NewView { is_changed: self.follow(cx, local, beat), is_received: false })
    }

    /// Handles the messages of the membership protocol but heartbeats, and those for the master.
    pub(super) fn receive(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        message: Message,
    ) {
        match message {
            Message::Join => self.on_join(cx, local, from),
            Message::Challenge(challenge) => self.on_challenge(cx, local, from, challenge),
            Message::Refusal(has_members) => {
                if has_members && is_alone(local) {
                    self.refused_until = cx.now() + EXCLUSION;
                }
            }
            Message::Offer(rank) => self.on_offer(cx, local, rank),
            Message::Exists(master) => {
                if let Role::Seeking | Role::Offering(_) = self.role {
                    self.join(cx, local, master);
                }
            }
            Message::Quit => self.on_quit(cx, local, from),
            message => {
                if let Role::Leader(master) = &mut self.role {
                    master.receive(cx, local, self.view.as_ref(), from, message);
                }
            }
        }
    }

    fn on_join(&mut self, cx: &mut Context<'_>, local: &mut Local, from: NodeId) {
        if let Role::Leader(master) = &mut self.role {
            master.challenge(cx, local, from);
        } else if let Some(leader) = self.leader() {
            local.transport.tell(cx, from, &Message::Exists(leader));
        }
    }

    fn on_challenge(
        &self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        challenge: Proof,
    ) {
        let is_expected = match self.role {
            Role::Joining(master) => master == from,
            _ => is_alone(local) || self.current().is_none(),
        };
        if is_expected {
            let proof = local.transport.seal.prove(&(challenge, from, cx.id()));
            let response = Message::Response(proof, local.gauges.stability(cx));
            local.transport.send(cx, from, &response);
        }
    }

    /// A master of its space's name has another key. One that is alone asks whether it is the intruder.
    pub(super) fn on_stranger(&self, cx: &mut Context<'_>, local: &mut Local, master: NodeId) {
        if is_alone(local) && self.refused_until < cx.now() + EXCLUSION / 2 {
            local.transport.tell(cx, master, &Message::Join);
        }
    }

    fn on_offer(&mut self, cx: &mut Context<'_>, local: &mut Local, offer: Rank) {
        match self.role {
            Role::Leader(_) => _ = local.transport.send(cx, offer.id(), &Message::Exists(cx.id())),
            Role::Offering(own) if own > offer => {}
            Role::Seeking if self.view.is_none() && own_rank(cx, local) > offer => {}
            Role::Seeking | Role::Offering(_) => self.assume(cx, Role::Seeking, 1.2),
            // It may not have noticed the loss yet.
            Role::Member | Role::Queuing(_) | Role::Joining(_) | Role::Out(_) => {}
        }
    }

    pub(super) fn on_heartbeat(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        beat: Beat,
        sent: Time,
    ) -> Option<NewView> {
        let now = cx.now();
        let own = cx.id();
        let interval = self.interval();
        let [last_sent, last_heard] = self.heard;
        let followed = self.view().map(|view| view.leader);
        match (&mut self.role, followed) {
            (Role::Leader(_), _) if beat.leader.id() == own => return None,
            (Role::Leader(master), _) if beat.leader < master.rank() => {
                master.outrank(cx, local, from);
                return None;
            }
            (Role::Leader(_), _) => {
                cx.count(tally::MERGES, 1);
                let merge = Message::Merge(local.replica.known().clone());
                local.transport.send(cx, beat.leader.id(), &merge);
            }
            (_, Some(leader)) if leader.id() == from && sent < last_sent => return None,
            (Role::Member, Some(leader))
                if leader.id() != from && leader.id() != beat.leader.id() =>
            {
                let is_alive = now - last_heard < interval.mul_f64(1.5);
                if is_alive && beat.leader < leader {
                    if self.peers.contains(&from) {
                        local.transport.tell(cx, from, &Message::Quit);
                    }
                    return None;
                }
            }
            _ => {}
        }
        if followed.is_some_and(|leader| leader.id() == from) {
            let missed = ((now - last_heard).div_duration_f64(interval) - 0.5) as usize;
            for _ in 0..missed.min(20) {
                local.gauges.delivery.note(0.0);
            }
            local.gauges.delivery.note(1.0);
        }
        local.gauges.round_trip.note(2.0 * (now - sent).as_secs_f64());
        let is_confirmed = self.is_admitted || matches!(self.role, Role::Joining(_));
        if !(is_confirmed && beat.up.contains(own.0)) {
            self.join_in_turn(cx, local, &beat);
            return None;
        }
        self.heard = [sent, now];
        if beat.leader.id() == own {
            let rank = beat.leader;
            self.view = Some(beat);
            return self.take_office(cx, local, rank);
        }
        self.role = Role::Member;
        Some(NewView { is_changed: self.follow(cx, local, beat), is_received: true })
    }

    /// Takes a heartbeat as its view, the master's own included, and answers it. Returns whether
    /// the space may have changed.
    fn follow(&mut self, cx: &mut Context<'_>, local: &mut Local, beat: Beat) -> bool {
        self.is_admitted = true;
        self.orphaned = None;
        self.has_settled |= beat.is_settled;
        local.replica.learn_of(cx, &beat.known);
        let is_changed = self.view().is_none_or(|view| view.revision != beat.revision);
        let is_unsummarised = beat.unsummarised.contains(cx.id().0);
        self.view = Some(beat);
        self.pulse(cx, local);
        if is_unsummarised && let Some(leader) = self.leader() {
            local.replica.send_summary(cx, &mut local.transport, leader);
        }
        is_changed
    }

    pub(super) fn pulse(&self, cx: &mut Context<'_>, local: &mut Local) {
        let Some(view) = self.current() else { return };
        let pulse = Message::Pulse(local.pulse(cx, &view.known));
        if view.doubted.contains(cx.id().0) {
            local.transport.send(cx, view.leader.id(), &pulse);
        } else {
            local.transport.tell(cx, view.leader.id(), &pulse);
        }
    }

    fn on_quit(&mut self, cx: &mut Context<'_>, local: &mut Local, from: NodeId) {
        let is_over = match &mut self.role {
            Role::Leader(master) => master.is_told_to_quit(cx.now()),
            _ => self.leader() == Some(from),
        };
        if is_over {
            self.is_admitted = false;
            self.enter(cx, local);
        }
    }

    /// Notes that a SIB of its space has come or gone, and tells the master if its list differs.
    pub(super) fn on_peer(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        peer: NodeId,
        is_up: bool,
    ) {
        let is_news = if is_up { self.peers.insert(peer) } else { self.peers.remove(&peer) };
        let Some(view) = self.current().filter(|_| is_news) else { return };
        let leader = view.leader.id();
        if view.up.contains(peer.0) != is_up && peer != leader {
            let message = if is_up { Message::Up(peer) } else { Message::Down(peer) };
            local.transport.tell(cx, leader, &message);
        }
    }
}
