//! A broker's own share of a [round](super::round): the query over the tuples that it holds.

use std::sync::Arc;

use emud_core::Context;

use super::local::Local;
use super::processor::Done;
use super::store::Store;
use crate::batch::Batch;
use crate::coverage::Coverage;
use crate::filter::{self, Effort, Memo};
use crate::history::Scope;
use crate::inputs::Strategy;
use crate::plan::Plan;
use crate::relevance::Circumstances;
use crate::report::Report;
use crate::tally;
use crate::wire::{Call, Phase, RoundId};

/// What is known of a scan before the processor has run it.
pub(super) struct Started {
    /// In the first phase, the copies that this broker could answer for.
    pub(super) spare: Option<Coverage>,
    /// At the origin, tuples that it cannot afford to read.
    pub(super) unread: Option<Batch>,
}

/// What the processor hands back.
pub(super) struct Scanned {
    pub(super) round: RoundId,
    pub(super) effort: Effort,
    phase: Phase,
    plan: Arc<Plan>,
    report: Report,
    memo: Memo,
}

/// Has the processor work the query out over `scope`.
pub(super) fn start(
    cx: &mut Context<'_>,
    local: &mut Local,
    call: &Call,
    plan: Arc<Plan>,
    scope: Scope,
    stated_cost: Option<u64>,
) -> Started {
    local.catch_up(cx);
    let Local { config, store, intake, processor, .. } = local;
    let round = call.round;
    let may_delegate = round.origin == cx.id() && config.strategy == Strategy::Broker;
    let budget = store.budget().filter(|_| may_delegate);
    let at =
        call.circumstances.unwrap_or(Circumstances { now: call.now, ..Circumstances::default() });
    let phase = if let Scope::Only(_) = scope { Phase::Copies } else { Phase::Originals };
    let mut selection = store.history.select(&plan, scope, &at, &store.catalogue);
    cx.count(tally::SAVED_BY_INDEX, selection.skipped);

    let mut started = Started { spare: None, unread: None };
    if phase == Phase::Copies {
        cx.count(tally::COPIES_USED, selection.covered.len());
    } else {
        selection.gone.add(&intake.lost_rows(cx.id(), &plan, &at));
        started.spare = Some(selection.spare.clone());
    }
    if budget.is_some_and(|budget| stated_cost.unwrap_or(selection.len()) > budget) {
        let blocks = std::mem::take(&mut selection.blocks);
        let tuples = blocks.iter().flat_map(|block| block.tuples()).filter(|tuple| {
            let source = plan.source(tuple.lane.stream);
            selection.has(tuple) && source.is_some_and(|it| it.window(&at).contains(tuple.time))
        });
        started.unread = Some(Batch::new(&store.catalogue, tuples, Vec::new()));
    }

    let mut memo = match phase {
        Phase::Originals => store.plans.take_memo(&plan),
        Phase::Copies => Memo::default(),
    };
    processor.push(call.priority, selection.len(), move |_| {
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
        Done::Scanned(Scanned { round, effort, phase, plan, report, memo }.into())
    });
    started
}

impl Scanned {
    /// Accounts for the work and keeps its memo, whether or not the round still wants the report.
    pub(super) fn finish(self, cx: &mut Context<'_>, store: &mut Store) -> Report {
        store.battery.steps += self.effort.steps();
        cx.count(tally::COMPUTED, self.effort.computed);
        cx.count(tally::RECHECKED, self.effort.rechecked);
        cx.count(tally::RETURNED, self.effort.returned);
        cx.count(tally::SAVED_BY_CAUSE, self.effort.remembered);
        if self.phase == Phase::Originals {
            store.plans.keep_memo(&self.plan, self.memo, &mut store.history);
        }
        self.report
    }
}
