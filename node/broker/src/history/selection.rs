//! Looking up what a query has to read.

use std::sync::Arc;

use emud_world::Value;

use super::{Block, History, Summary};
use crate::batch::{TIMELESS, Tuple};
use crate::catalogue::{Catalogue, StreamId};
use crate::coverage::Coverage;
use crate::plan::{Plan, Source};
use crate::relevance::Circumstances;

/// Which of its tuples a broker answers for.
#[derive(Debug, Clone)]
pub(crate) enum Scope {
    /// Those that it produced. No other broker answers for these, so partials are disjoint.
    Own,
    /// All, when it is the only one to answer.
    All,
    /// These copies, which their producers have not answered for.
    Only(Coverage),
}

/// A part of the history as it was at one moment.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    pub(crate) blocks: Vec<Arc<Block>>,
    /// Set if only some of those blocks' tuples count.
    pub(crate) only: Option<Coverage>,
    pub(crate) summaries: Vec<Arc<Summary>>,
    /// The rows of the view `summaries`, if the query reads that.
    pub(crate) view: Vec<Vec<Value>>,
    /// What it answers for.
    pub(crate) covered: Coverage,
    /// Copies that it could answer for too.
    pub(crate) spare: Coverage,
    /// What it should answer for, but has neither the tuples nor a usable summary of.
    pub(crate) gone: Coverage,
    pub(crate) has_forgotten: bool,
    /// Tuples in the window that came from partial answers.
    pub(crate) doubtful: u64,
    /// Tuples of the query's streams that the indexes ruled out.
    pub(crate) skipped: u64,
}

impl Selection {
    pub(crate) fn len(&self) -> u64 {
        self.blocks.iter().map(|block| block.len() as u64).sum()
    }

    pub(crate) fn has(&self, tuple: &Tuple<'_>) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(tuple.lane, tuple.number))
    }
}

impl History {
    pub(crate) fn select(
        &self,
        plan: &Plan,
        scope: Scope,
        at: &Circumstances,
        catalogue: &Catalogue,
    ) -> Selection {
        let mut selection = Selection { has_forgotten: self.has_forgotten, ..Selection::default() };
        for source in &plan.sources {
            self.select_blocks(source, &scope, at, &mut selection);
        }
        let is_read = |stream| plan.source(stream).is_some();
        selection.covered = match &scope {
            Scope::Own => self.held.of_lanes(|it| it.producer == self.owner && is_read(it.stream)),
            Scope::All => self.held.of_lanes(|lane| is_read(lane.stream)),
            Scope::Only(wanted) => self.held.within(wanted),
        };
        for summary in &self.summaries {
            let lane = summary.lane;
            let whole = summary.coverage();
            let is_ours = match &scope {
                Scope::Own => lane.producer == self.owner,
                Scope::All => true,
                Scope::Only(_) => false,
            };
            if let Some(schema) = catalogue.schema(lane.stream)
                && is_ours
                && is_read(StreamId::SUMMARIES)
            {
                selection.view.extend(summary.view(schema));
            }
            let source = plan.source(lane.stream);
            let Some(source) = source.filter(|it| summary.share_in(it.window(at)) > 0.0) else {
                continue;
            };
            let part = match &scope {
                Scope::Only(wanted) => whole.within(wanted),
                _ if is_ours => whole.clone(),
                _ => {
                    selection.spare.add(&whole);
                    continue;
                }
            };
            if part == whole && source.is_aggregated && summary.function.is_some() {
                selection.summaries.push(summary.clone());
                selection.covered.add(&part);
            } else {
                selection.gone.add(&part);
            }
        }
        if let Scope::Only(wanted) = scope {
            selection.only = Some(wanted);
        }
        selection
    }

    /// Only the blocks, for a history that nothing is ever taken from.
    pub(crate) fn read_all(&self, plan: &Plan, at: &Circumstances) -> Selection {
        let mut selection = Selection::default();
        plan.sources.iter().for_each(|it| self.select_blocks(it, &Scope::All, at, &mut selection));
        selection
    }

    fn select_blocks(
        &self,
        source: &Source,
        scope: &Scope,
        at: &Circumstances,
        into: &mut Selection,
    ) {
        let window = source.window(at);
        for (partition, blocks) in self.partitions_of(source.stream) {
            let is_read = match scope {
                Scope::Own => !partition.is_copy,
                Scope::All => true,
                Scope::Only(_) => partition.is_copy,
            };
            for block in blocks {
                let is_in_time = block.latest == TIMELESS
                    || (block.latest >= window.from && block.earliest <= window.until);
                if !is_in_time || source.reach.is_some_and(|reach| block.distance(at.here) > reach)
                {
                    into.skipped += if is_read { block.len() as u64 } else { 0 };
                } else if is_read {
                    into.blocks.push(block.clone());
                    if block.has_doubtful {
                        let doubtful = block.tuples().filter(|it| it.lane.is_doubtful());
                        into.doubtful +=
                            doubtful.filter(|it| window.contains(it.time)).count() as u64;
                    }
                } else if partition.is_copy {
                    for tuple in block.tuples().filter(|tuple| window.contains(tuple.time)) {
                        into.spare.insert(tuple.lane, tuple.number);
                    }
                }
            }
        }
    }
}
