//! Bringing results back: a broker's own share of a [round](super::round), and its children's.

use emud_core::Context;
use emud_core::wire::MAX_TRANSFER;
use emud_world::NodeId;

use super::processor::{Done, Scanned};
use super::round::{Stage, Wait};
use super::{Node, send_report, tell};
use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::history::Scope;
use crate::inputs::Strategy;
use crate::report::Report;
use crate::wire::{Message, Phase, RoundId};
use crate::{filter, tally};

impl Node {
    /// Has the processor work the query out over this broker's share.
    pub(super) fn scan(&mut self, cx: &mut Context<'_>, id: RoundId, scope: Scope) {
        while !self.take_in(cx) {}
        let budget = self
            .budget()
            .filter(|_| id.origin == self.id && self.conduct.strategy == Strategy::Broker);
        let Some(round) = self.rounds.get_mut(&id) else { return };
        let (plan, at) = (round.plan.clone(), round.circumstances());
        let phase = if let Scope::Only(_) = scope { Phase::Copies } else { Phase::Originals };
        let mut selection = self.history.select(&plan, scope, &at, &self.catalogue);
        cx.count(tally::SAVED_BY_INDEX, selection.skipped);
        if phase == Phase::Copies {
            cx.count(tally::COPIES_USED, selection.covered.len());
        } else {
            selection.gone.add(&self.intake.bygone(self.id, &plan, at.now));
            round.offers.insert(0, (self.id, selection.spare.clone()));
        }
        if budget.is_some_and(|budget| round.stated_cost.unwrap_or(selection.len()) > budget) {
            let blocks = std::mem::take(&mut selection.blocks);
            let tuples = blocks.iter().flat_map(|block| block.tuples()).filter(|tuple| {
                let source = plan.source(tuple.lane.stream);
                selection.has(tuple)
                    && source.is_some_and(|it| it.window(at.now).contains(tuple.time))
            });
            round.unread.push(Batch::new(&self.catalogue, tuples, Vec::new()));
        }

        round.is_scanning = true;
        let mut memo = if phase == Phase::Originals {
            self.plans.take_memo(&plan)
        } else {
            Default::default()
        };
        self.processor.push(round.call.priority, selection.len(), move |_| {
            let (partial, effort) = filter::scan(&plan, &selection, &at, &mut memo);
            let report = Report {
                partial,
                covered: selection.covered,
                spare: selection.spare,
                gone: selection.gone,
                has_forgotten: selection.has_forgotten,
                summarised: effort.summarised,
                doubtful: selection.doubtful,
                ..Report::new(&plan.query)
            };
            Done::Scanned(Scanned { round: id, phase, plan, report, memo, effort }.into())
        });
    }

    pub(super) fn on_scanned(&mut self, cx: &mut Context<'_>, scanned: Scanned) {
        let Scanned { round: id, phase, plan, report, memo, effort } = scanned;
        self.battery.steps += effort.steps();
        cx.count(tally::COMPUTED, effort.computed);
        cx.count(tally::RECHECKED, effort.rechecked);
        cx.count(tally::RETURNED, effort.returned);
        cx.count(tally::SAVED_BY_CAUSE, effort.remembered);
        if phase == Phase::Originals {
            self.plans.keep_memo(&plan, memo, &mut self.history);
        }
        if let Some(round) = self.rounds.get_mut(&id) {
            round.is_scanning = false;
            round.report.merge(&plan.query, &report);
            self.advance(cx, id);
        }
    }

    pub(super) fn on_report(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        id: RoundId,
        (phase, depth): (Phase, u8),
        report: &Report,
    ) {
        let Some(round) = self.rounds.get_mut(&id) else { return };
        let is_wanted = matches!(round.stage, Stage::Gathering(now) if now == phase)
            && (phase == Phase::Originals || round.awaited.contains_key(&from));
        if is_wanted {
            // One that was too deep has more to report once it has heard of the shorter way.
            if !report.is_cut || depth <= round.call.depth.saturating_add(1) {
                round.place(from);
            }
            if round.report.merge(&round.plan.query, report) {
                round.offers.push((from, report.spare.clone()));
            } else {
                round.report.missed.insert(from.0);
            }
            self.advance(cx, id);
        }
    }

    /// Ends a phase if nothing more is to come, or else sets the round's timer.
    pub(super) fn advance(&mut self, cx: &mut Context<'_>, id: RoundId) {
        let now = cx.now();
        let Some(round) = self.rounds.get_mut(&id) else { return };
        let is_waiting = round.is_scanning || !round.awaited.is_empty() || now < round.settled;
        match round.stage {
            Stage::Gathering(Phase::Originals)
                if !is_waiting && id.origin == self.id && !round.report.spare.is_empty() =>
            {
                let copies = round.report.spare.clone();
                self.fetch(cx, id, copies);
            }
            Stage::Gathering(_) if !is_waiting && id.origin == self.id => self.close(cx, id),
            Stage::Gathering(phase) if !is_waiting => {
                let (query, parent) = (&round.plan.query, round.call.parent);
                let mut report = std::mem::replace(&mut round.report, Report::new(query));
                report.partial.trim(query);
                round.report.is_cut = report.is_cut && phase == Phase::Originals;
                // One that is too large to send leaves its brokers missed.
                let apology =
                    Report { missed: report.brokers.with(&report.missed), ..Report::new(query) };
                let seal = |report: Report| {
                    Message::Report(id, phase, round.call.depth, report.into()).seal(self.id)
                };
                let whole = Some(seal(report)).filter(|sealed| sealed.bytes.len() <= MAX_TRANSFER);
                let sealed = whole.unwrap_or_else(|| seal(apology));
                let transfer = send_report(cx, parent, &sealed);
                round.stage = Stage::Reported(phase, sealed, transfer);
                cx.set_timer(round.token, round.due(now));
            }
            _ => cx.set_timer(round.token, round.due(now)),
        }
    }

    /// Deals `copies` out among itself and its children, so that no two get the same.
    fn fetch(&mut self, cx: &mut Context<'_>, id: RoundId, mut copies: Coverage) {
        let probe_due = cx.now() + self.retry();
        let Some(round) = self.rounds.get_mut(&id) else { return };
        (round.stage, round.report.is_cut) = (Stage::Gathering(Phase::Copies), false);
        round.deadline = round.deadline.max(cx.now() + self.conduct.patience / 2);
        let mut own = None;
        for (holder, offer) in std::mem::take(&mut round.offers) {
            let share = copies.within(&offer);
            copies.remove(&share);
            if holder == self.id {
                own = Some(share).filter(|share| !share.is_empty());
            } else if !share.is_empty() {
                tell(cx, holder, &Message::Fetch(id, share.clone()));
                round.awaited.insert(holder, Wait { probe_due, unanswered: 0, share: Some(share) });
            }
        }
        if let Some(share) = own {
            self.scan(cx, id, Scope::Only(share));
        }
        self.advance(cx, id);
    }

    pub(super) fn on_fetch(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        id: RoundId,
        copies: Coverage,
    ) {
        let round =
            self.rounds.get_mut(&id).filter(|it| it.call.parent == from && id.origin != self.id);
        match round.map(|round| &mut round.stage) {
            Some(Stage::Reported(Phase::Originals, ..)) => self.fetch(cx, id, copies),
            Some(Stage::Reported(Phase::Copies, report, under_way @ None)) => {
                *under_way = send_report(cx, from, report);
            }
            Some(_) => tell(cx, from, &Message::Busy(id)),
            None => {}
        }
    }

    pub(super) fn on_busy(&mut self, cx: &mut Context<'_>, from: NodeId, id: RoundId) {
        if let Some(round) = self.rounds.get_mut(&id).filter(|it| it.awaited.contains_key(&from)) {
            round.hear_from_child(from, cx.now());
            self.advance(cx, id);
        }
    }
}
