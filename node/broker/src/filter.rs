//! The filter: it takes the relevant tuples into a query, and remembers why the others were not.

use emud_query::{Partial, Situation};
use emud_world::{Value, counted_size};
use rustc_hash::FxHashMap;

use crate::batch::Tuple;
use crate::catalogue::StreamId;
use crate::history::{Block, Selection};
use crate::plan::{Gate, Plan, Source};
use crate::relevance::{Cause, Circumstances};

/// What a query made of a tuple at its last refresh.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Verdict {
    /// The tuple has come since.
    New,
    Passed,
    /// It fails a condition that cannot change.
    Never,
    /// It failed that one of the conditions on the asker's place or time.
    Fails(u8),
    Irrelevant(Cause),
}

/// What a query remembers of a block.
#[derive(Debug, Default)]
struct Note {
    /// By the tuples' serial numbers.
    verdicts: Vec<Verdict>,
    /// The query's result over the whole block, when that had so many tuples of so many ever.
    pane: Option<((usize, u32), Partial)>,
    bytes: usize,
}

/// What a standing query remembers between refreshes, by inlet and block.
#[derive(Debug, Default)]
pub(crate) struct Memo(FxHashMap<(usize, u64), Note>);

impl Memo {
    pub(crate) fn bytes(&self) -> usize {
        let table = self.0.capacity() * (const { counted_size::<((usize, u64), Note)>(88) } + 8);
        table + self.0.values().map(|note| note.bytes).sum::<usize>()
    }
}

/// What a refresh took, in tuples.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Effort {
    /// Judged in full.
    pub(crate) computed: u64,
    /// Had their one recorded cause looked at again.
    pub(crate) rechecked: u64,
    /// Had been rejected, and now pass.
    pub(crate) returned: u64,
    /// Settled by what was remembered, without a full judgement.
    pub(crate) remembered: u64,
    /// Went into the query.
    pub(crate) taken: u64,
    /// Had a summary stand in for them.
    pub(crate) summarised: u64,
}

impl Effort {
    pub(crate) fn steps(&self) -> u64 {
        self.computed + self.rechecked + self.taken
    }
}

struct Filter<'a> {
    plan: &'a Plan,
    selection: &'a Selection,
    at: &'a Circumstances,
    situation: Situation,
    effort: Effort,
}

/// Works a query out over a selection, as far as that can be done without other brokers' tuples.
pub(crate) fn scan(
    plan: &Plan,
    selection: &Selection,
    at: &Circumstances,
    memo: &mut Memo,
) -> (Partial, Effort) {
    let situation = at.situation();
    let effort = Effort::default();
    let mut filter = Filter { plan, selection, at, situation, effort };
    let mut partial = Partial::new(&plan.query);
    let mut earlier = std::mem::take(memo);
    for source in &plan.sources {
        for gate in &source.gates {
            for block in selection.blocks.iter().filter(|block| block.stream == source.stream) {
                let mut note = earlier.0.remove(&(gate.inlet, block.id)).unwrap_or_default();
                filter.refresh(source, gate, block, &mut note, &mut partial);
                if plan.is_standing {
                    memo.0.insert((gate.inlet, block.id), note);
                }
            }
        }
        filter.take_summaries(source, &mut partial);
    }
    partial.trim(&plan.query);
    (partial, filter.effort)
}

impl Filter<'_> {
    fn refresh(
        &mut self,
        source: &Source,
        gate: &Gate,
        block: &Block,
        note: &mut Note,
        into: &mut Partial,
    ) {
        let query = &self.plan.query;
        let window = source.window(self.at);
        let is_reusable = self.plan.is_sliding
            && !self.plan.is_situated
            && self.selection.only.is_none()
            && (query.inlets()[gate.inlet].is_aggregated || query.limit.is_some())
            && window.contains(block.earliest)
            && window.contains(block.latest);
        let edition = (block.len(), block.appended);
        if let Some((_, pane)) = note.pane.as_ref().filter(|it| is_reusable && it.0 == edition) {
            self.effort.remembered += block.len() as u64;
            return into.merge(query, pane);
        }
        let mut pane = is_reusable.then(|| Partial::new(query));
        let target = pane.as_mut().unwrap_or(&mut *into);
        note.verdicts.reserve_exact(block.appended as usize - note.verdicts.len());
        note.verdicts.resize(block.appended as usize, Verdict::New);
        for (serial, tuple) in block.numbered() {
            if window.contains(tuple.time) && self.selection.has(&tuple) {
                let verdict = &mut note.verdicts[serial];
                *verdict = self.review(*verdict, source, gate, &tuple);
                if *verdict == Verdict::Passed {
                    self.effort.taken += 1;
                    target.add(query, gate.inlet, tuple.values, 1, &self.situation);
                }
            }
        }
        if let Some(pane) = &mut pane {
            pane.trim(query);
            into.merge(query, pane);
        }
        let sized = pane.map(|pane| (pane.bytes(), pane)).filter(|it| it.0 <= block.bytes() / 16);
        note.bytes = size_of_val(&note.verdicts[..]) + sized.as_ref().map_or(0, |it| it.0);
        note.pane = sized.map(|(_, pane)| (edition, pane));
    }

    #[inline]
    fn review(
        &mut self,
        before: Verdict,
        source: &Source,
        gate: &Gate,
        tuple: &Tuple<'_>,
    ) -> Verdict {
        let stands = match before {
            Verdict::New | Verdict::Irrelevant(Cause::LowScore) => false,
            Verdict::Never => true,
            Verdict::Passed => gate.situated.is_empty() && source.rule.is_none(),
            Verdict::Fails(which) => {
                self.effort.rechecked += 1;
                !gate.situated[usize::from(which)].holds(&[tuple.values], &self.situation)
            }
            Verdict::Irrelevant(cause) => {
                self.effort.rechecked += 1;
                source.rule.as_ref().is_some_and(|rule| rule.still(cause, tuple, self.at))
            }
        };
        if stands {
            self.effort.remembered += 1;
            return before;
        }
        self.effort.computed += 1;
        let verdict = self.judge(source, gate, tuple, before == Verdict::New);
        let was_rejected = matches!(before, Verdict::Fails(_) | Verdict::Irrelevant(_));
        self.effort.returned += u64::from(was_rejected && verdict == Verdict::Passed);
        verdict
    }

    #[inline]
    fn judge(&self, source: &Source, gate: &Gate, tuple: &Tuple<'_>, is_new: bool) -> Verdict {
        let fails =
            |condition: &emud_query::Expr| !condition.holds(&[tuple.values], &self.situation);
        if is_new && gate.fixed.iter().any(fails) {
            Verdict::Never
        } else if let Some(which) = gate.situated.iter().position(fails) {
            u8::try_from(which).map_or(Verdict::Irrelevant(Cause::LowScore), Verdict::Fails)
        } else {
            let objection = source.rule.as_ref().and_then(|rule| rule.objection(tuple, self.at));
            objection.map_or(Verdict::Passed, Verdict::Irrelevant)
        }
    }

    /// A summary counts as used even if its stand-in fails the conditions, since some of the tuples
    /// might have passed.
    fn take_summaries(&mut self, source: &Source, into: &mut Partial) {
        let selection = self.selection;
        let query = &self.plan.query;
        for summary in selection.summaries.iter().filter(|it| it.lane.stream == source.stream) {
            let share = summary.share_in(source.window(self.at));
            for (count, values) in summary.stand_ins() {
                let weight = (count as f64 * share).round() as u64;
                self.effort.summarised += weight.max(1);
                let time = summary.middle().min(self.at.now);
                let stand_in = Tuple { lane: summary.lane, number: 0, time, values: &values };
                for gate in source.gates.iter().filter(|_| weight > 0) {
                    if self.judge(source, gate, &stand_in, true) == Verdict::Passed {
                        into.add(query, gate.inlet, &values, weight, &self.situation);
                    }
                }
            }
        }
        for gate in source.gates.iter().filter(|_| source.stream == StreamId::SUMMARIES) {
            let passes = |row: &&Vec<Value>| {
                gate.fixed.iter().chain(&gate.situated).all(|it| it.holds(&[row], &self.situation))
            };
            for row in selection.view.iter().filter(passes) {
                into.add(query, gate.inlet, row, 1, &self.situation);
            }
        }
    }
}
