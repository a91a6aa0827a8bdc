//! A broker's part in one evaluation of a query across the network.
//!
//! Calls spread from the origin and make a tree. Reports come back along it, merged at each
//! broker. If they tell of copies that no producer has answered for, the origin fetches those along
//! the same tree, each from one holder.

use std::sync::Arc;

use emud_core::wire::MAX_TRANSFER;
use emud_core::{Context, TransferId};
use emud_world::{NodeId, Time};

use super::local::Local;
use super::scan;
use super::transport::{deliver, send_report, tell};
use super::tree::{PROBE_PAUSE, Tree, retry};
use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::history::Scope;
use crate::plan::Plan;
use crate::report::Report;
use crate::wire::{Call, Message, Phase, Sealed};

enum Stage {
    /// Until then a call by a shorter way may still come.
    Listening(Time),
    Gathering(Phase),
    /// The report is kept, in case the parent asks again.
    Reported(Phase, Sealed, Option<TransferId>),
}

/// What an input has made of a round.
#[must_use]
pub(super) enum Progress {
    GoesOn,
    /// At the origin, all that will come has.
    Gathered,
    /// Elsewhere, the parent will not ask for the report again.
    Expired,
}

/// What the origin has at the end of a round.
pub(super) struct Gathered {
    pub(super) plan: Arc<Plan>,
    pub(super) report: Report,
    /// Tuples that it could not afford to read.
    pub(super) unread: Vec<Batch>,
    /// The cost that the query states.
    pub(super) stated_cost: Option<u64>,
}

pub(super) struct Round {
    /// Its timer's.
    pub(super) token: u64,
    tree: Tree,
    plan: Arc<Plan>,
    stage: Stage,
    deadline: Time,
    is_scanning: bool,
    report: Report,
    /// The copies that this broker and each child could answer for, its own first.
    offers: Vec<(NodeId, Coverage)>,
    unread: Vec<Batch>,
    stated_cost: Option<u64>,
}

impl Round {
    pub(super) fn new(
        token: u64,
        tree: Tree,
        plan: Arc<Plan>,
        listens_until: Time,
        deadline: Time,
    ) -> Self {
        Self {
            token,
            tree,
            report: Report::new(&plan.query),
            plan,
            stage: Stage::Listening(listens_until),
            deadline,
            is_scanning: false,
            offers: Vec::new(),
            unread: Vec::new(),
            stated_cost: None,
        }
    }

    pub(super) fn with_stated_cost(self, stated_cost: Option<u64>) -> Self {
        Self { stated_cost, ..self }
    }

    pub(super) fn into_gathered(self) -> Gathered {
        let Self { plan, report, unread, stated_cost, .. } = self;
        Gathered { plan, report, unread, stated_cost }
    }

    pub(super) fn on_call(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        call: &Call,
    ) -> Progress {
        let tree = &mut self.tree;
        // After a loss, a broker may have joined by a longer way than there is. That has to be
        // fixed, or the query would stop short of its `HOPS`.
        let is_shorter = call.depth.saturating_add(1) < tree.call.depth;
        let is_too_deep = call.depth > tree.call.depth.saturating_add(1);
        let is_from_child = call.parent == cx.id();
        match &mut self.stage {
            Stage::Listening(_) => {
                if is_shorter {
                    tree.call.depth = call.depth + 1;
                    tree.call.parent = from;
                }
                if !is_too_deep {
                    tree.place(from);
                }
                return Progress::GoesOn;
            }
            Stage::Gathering(Phase::Originals) if is_shorter => {
                tree.call.depth = call.depth + 1;
                tree.keep_only_parent();
                if !is_from_child {
                    tree.note_placed(from);
                }
                tree.call_others(cx, local, &self.plan, &mut self.report);
                return self.advance(cx, local);
            }
            // Its own tuples are reported, so the new parent gets only those of new children.
            Stage::Reported(Phase::Originals, report, _) if is_shorter && self.report.is_cut => {
                deliver(cx, tree.call.parent, report);
                self.stage = Stage::Gathering(Phase::Originals);
                tree.call.depth = call.depth + 1;
                tree.call.parent = from;
                tree.keep_only_parent();
                tree.call_others(cx, local, &self.plan, &mut self.report);
                return self.advance(cx, local);
            }
            Stage::Gathering(Phase::Originals) if is_too_deep => tree.reclaim(from, cx.now()),
            Stage::Gathering(Phase::Originals) if !is_from_child || from == call.round.origin => {
                tree.place(from);
            }
            Stage::Gathering(Phase::Originals) if !tree.is_placed(from) => {
                tree.hear_from_child(from, cx.now());
            }
            Stage::Reported(Phase::Originals, report, under_way @ None)
                if call.is_probe && from == tree.call.parent =>
            {
                *under_way = send_report(cx, from, report);
            }
            Stage::Gathering(_) | Stage::Reported(..) => {}
        }
        tree.call.depth = tree.call.depth.min(call.depth.saturating_add(1));
        if call.is_probe {
            tell(cx, from, &Message::Call(tree.call.clone().into()));
        }
        self.advance(cx, local)
    }

    /// Takes its place in the tree: calls the others, and starts on its own tuples.
    pub(super) fn spread(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        self.stage = Stage::Gathering(Phase::Originals);
        self.report.brokers.insert(cx.id().0);
        if self.tree.call.hops == 0 {
            return self.scan(cx, local, Scope::All);
        }
        self.tree.call_others(cx, local, &self.plan, &mut self.report);
        self.scan(cx, local, Scope::Own);
    }

    fn scan(&mut self, cx: &mut Context<'_>, local: &mut Local, scope: Scope) {
        let plan = self.plan.clone();
        let started = scan::start(cx, local, &self.tree.call, plan, scope, self.stated_cost);
        if let Some(spare) = started.spare {
            self.offers.insert(0, (cx.id(), spare));
        }
        self.unread.extend(started.unread);
        self.is_scanning = true;
    }

    pub(super) fn on_scanned(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        report: &Report,
    ) -> Progress {
        self.is_scanning = false;
        self.report.merge(&self.plan.query, report);
        self.advance(cx, local)
    }

    pub(super) fn on_lacking(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
    ) -> Progress {
        if !matches!(self.stage, Stage::Gathering(Phase::Originals)) || self.tree.is_placed(from) {
            return Progress::GoesOn;
        }
        let spec = Some(self.plan.spec.clone());
        let call = Call { spec, is_probe: true, ..self.tree.call.clone() };
        tell(cx, from, &Message::Call(call.into()));
        self.report.missed.insert(from.0);
        self.tree.expect(from, cx.now() + retry(&local.config));
        self.advance(cx, local)
    }

    pub(super) fn on_report(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        phase: Phase,
        depth: u8,
        report: &Report,
    ) -> Progress {
        let is_wanted = matches!(self.stage, Stage::Gathering(now) if now == phase)
            && (phase == Phase::Originals || self.tree.awaits(from));
        if !is_wanted {
            return Progress::GoesOn;
        }
        // One that was too deep has more to report once it has heard of the shorter way.
        if !report.is_cut || depth <= self.tree.call.depth.saturating_add(1) {
            self.tree.place(from);
        }
        if self.report.merge(&self.plan.query, report) {
            self.offers.push((from, report.spare.clone()));
        } else {
            self.report.missed.insert(from.0);
        }
        self.advance(cx, local)
    }

    pub(super) fn on_fetch(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
        copies: Coverage,
    ) -> Progress {
        if self.tree.call.parent != from || self.is_origin(cx) {
            return Progress::GoesOn;
        }
        match &mut self.stage {
            Stage::Reported(Phase::Originals, ..) => return self.fetch(cx, local, copies),
            Stage::Reported(Phase::Copies, report, under_way @ None) => {
                *under_way = send_report(cx, from, report);
            }
            _ => tell(cx, from, &Message::Busy(self.tree.call.round)),
        }
        Progress::GoesOn
    }

    pub(super) fn on_busy(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        from: NodeId,
    ) -> Progress {
        if !self.tree.awaits(from) {
            return Progress::GoesOn;
        }
        self.tree.hear_from_child(from, cx.now());
        self.advance(cx, local)
    }

    pub(super) fn on_peer_gone(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        peer: NodeId,
    ) -> Progress {
        if !self.tree.give_up(peer) {
            return Progress::GoesOn;
        }
        self.report.missed.insert(peer.0);
        self.advance(cx, local)
    }

    pub(super) fn on_timer(&mut self, cx: &mut Context<'_>, local: &mut Local) -> Progress {
        match self.stage {
            Stage::Listening(_) => self.spread(cx, local),
            Stage::Gathering(_) => {
                self.tree.probe(cx, retry(&local.config), self.deadline, &mut self.report.missed);
            }
            Stage::Reported(..) => return Progress::Expired,
        }
        self.advance(cx, local)
    }

    pub(super) fn on_transfer_end(&mut self, transfer: TransferId) {
        if let Stage::Reported(.., under_way) = &mut self.stage {
            under_way.take_if(|it| *it == transfer);
        }
    }

    /// Makes do with what has come so far.
    pub(super) fn cut_short(&mut self) -> Progress {
        for peer in self.tree.awaited() {
            self.report.missed.insert(peer.0);
        }
        self.report.has_forgotten |= self.is_scanning;
        Progress::Gathered
    }

    fn is_origin(&self, cx: &Context<'_>) -> bool {
        self.tree.call.round.origin == cx.id()
    }

    /// Ends a phase if nothing more is to come, and sets the timer if the round goes on.
    fn advance(&mut self, cx: &mut Context<'_>, local: &mut Local) -> Progress {
        if let Stage::Gathering(phase) = self.stage
            && !self.is_scanning
            && !self.tree.is_waiting(cx.now())
        {
            if !self.is_origin(cx) {
                self.report_to_parent(cx, phase);
            } else if phase == Phase::Originals && !self.report.spare.is_empty() {
                return self.fetch(cx, local, self.report.spare.clone());
            } else {
                return Progress::Gathered;
            }
        }
        cx.set_timer(self.token, self.due(cx.now()));
        Progress::GoesOn
    }

    fn report_to_parent(&mut self, cx: &mut Context<'_>, phase: Phase) {
        let query = &self.plan.query;
        let call = &self.tree.call;
        let mut report = std::mem::replace(&mut self.report, Report::new(query));
        report.partial.trim(query);
        self.report.is_cut = report.is_cut && phase == Phase::Originals;
        // One that is too large to send leaves its brokers missed.
        let fallback = Report { missed: report.brokers.with(&report.missed), ..Report::new(query) };
        let seal = |report: Report| {
            Message::Report(call.round, phase, call.depth, report.into()).seal(cx.id())
        };
        let whole = Some(seal(report)).filter(|sealed| sealed.bytes.len() <= MAX_TRANSFER);
        let sealed = whole.unwrap_or_else(|| seal(fallback));
        let transfer = send_report(cx, call.parent, &sealed);
        self.stage = Stage::Reported(phase, sealed, transfer);
    }

    /// Deals `copies` out among itself and its children, so that no two get the same.
    fn fetch(&mut self, cx: &mut Context<'_>, local: &mut Local, mut copies: Coverage) -> Progress {
        let probe_due = cx.now() + retry(&local.config);
        self.stage = Stage::Gathering(Phase::Copies);
        self.report.is_cut = false;
        self.deadline = self.deadline.max(cx.now() + local.config.patience / 2);
        let mut own = None;
        for (holder, offer) in std::mem::take(&mut self.offers) {
            let share = copies.within(&offer);
            copies.remove(&share);
            if holder == cx.id() {
                own = Some(share).filter(|share| !share.is_empty());
            } else if !share.is_empty() {
                tell(cx, holder, &Message::Fetch(self.tree.call.round, share.clone()));
                self.tree.expect_copies(holder, share, probe_due);
            }
        }
        if let Some(share) = own {
            self.scan(cx, local, Scope::Only(share));
        }
        self.advance(cx, local)
    }

    /// When it next needs attention.
    fn due(&self, now: Time) -> Time {
        match self.stage {
            Stage::Listening(until) => until,
            Stage::Gathering(_) if self.deadline > now => self.tree.due(now).min(self.deadline),
            Stage::Gathering(_) => self.tree.due(now),
            Stage::Reported(..) => self.deadline.max(now + PROBE_PAUSE[1] * 2),
        }
    }
}
