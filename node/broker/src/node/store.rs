//! What a broker holds, and what it gives up when memory runs short.

use std::sync::Arc;

use emud_core::Context;
use emud_world::NodeId;

use super::plans::Plans;
use crate::batch::{TIMELESS, Tuple};
use crate::catalogue::{Catalogue, Layout};
use crate::energy::Battery;
use crate::history::{Block, History, Reduction};
use crate::inputs::NodeConfig;
use crate::language::DEFAULT_PRIORITY;
use crate::relevance::{Circumstances, Rules};
use crate::scheduler::Scheduler;
use crate::tally;

/// The tuples, with all that decides which are worth their memory.
pub(super) struct Store {
    config: Arc<NodeConfig>,
    pub(super) catalogue: Catalogue,
    pub(super) history: History,
    pub(super) plans: Plans,
    pub(super) scheduler: Scheduler,
    pub(super) battery: Battery,
}

impl Store {
    pub(super) fn new(
        id: NodeId,
        config: Arc<NodeConfig>,
        catalogue: Catalogue,
        rules: Rules,
    ) -> Self {
        Self {
            catalogue,
            history: History::new(id, config.memory.try_into().unwrap_or(usize::MAX)),
            plans: Plans::default(),
            scheduler: Scheduler::new(rules, config.clock),
            battery: Battery::new(config.energy_model),
            config,
        }
    }

    pub(super) fn circumstances(&self, cx: &Context<'_>) -> Circumstances {
        Circumstances {
            now: cx.now(),
            time_of_day: cx.time_of_day().as_secs_f64(),
            here: cx.position(),
            velocity: cx.velocity(),
            energy: self.battery.charge(),
            free: self.history.free(),
            priority: DEFAULT_PRIORITY,
        }
    }

    /// The steps that it can afford for one query. They fall with the charge, by eighths.
    pub(super) fn budget(&self) -> Option<u64> {
        let share = (self.battery.charge() * 8.0).ceil() / 8.0;
        self.config.budget.map(|steps| (steps as f64 * share) as u64)
    }

    /// Stores a tuple if it is relevant enough, and says whether it did.
    pub(super) fn admit(
        &mut self,
        cx: &mut Context<'_>,
        tuple: &Tuple<'_>,
        layout: Layout,
        at: &Circumstances,
    ) -> bool {
        self.battery.steps += 1;
        let stream = tuple.lane.stream;
        let mut cell = None;
        if let Some(rule) = self.scheduler.rules.get(&stream) {
            let at = Circumstances { priority: self.scheduler.priority_of(stream), ..*at };
            if !self.config.strategy.stores(rule, tuple, &at) {
                cx.count(tally::FILTERED, 1);
                return false;
            }
            cell = rule.bounds().0.map(|reach| (reach / 2.0).max(1.0));
        }
        if self.history.free() <= self.config.summaries.free && tuple.time != TIMELESS {
            self.make_room(cx, at);
        }
        let mut is_stored = self.history.insert(tuple, layout, cell).is_ok();
        if !is_stored && self.history.could_hold(tuple) {
            self.make_room(cx, at);
            is_stored = self.history.insert(tuple, layout, cell).is_ok();
        }
        if !is_stored {
            let policy = &self.config.summaries;
            let reduction =
                self.history.pass_over((tuple, layout), policy, &self.catalogue, at.energy);
            self.note(cx, reduction);
        }
        is_stored
    }

    /// Gives up what queries remember and what has become irrelevant, and only then relevant tuples.
    fn make_room(&mut self, cx: &mut Context<'_>, at: &Circumstances) {
        const WORTHWHILE: f64 = 0.1;
        self.plans.forget();
        self.history.lend(0);
        self.sweep(cx);
        if self.history.free() > self.config.summaries.free + WORTHWHILE {
            return;
        }
        let score = |block: &Block| match self.scheduler.rules.get(&block.stream) {
            Some(rule) => block.tuples().map(|tuple| rule.score(&tuple, at)).fold(0.0, f64::max),
            None => 100.0,
        };
        let energy = self.battery.charge();
        let reduction =
            self.history.relieve(&self.config.summaries, &self.catalogue, energy, score);
        self.note(cx, reduction);
    }

    /// Evicts what has fallen below the storage threshold, and returns how many tuples it looked at.
    pub(super) fn sweep(&mut self, cx: &mut Context<'_>) -> u64 {
        let mut at = self.circumstances(cx);
        let mut total = 0;
        for (stream, rule) in &self.scheduler.rules {
            at.priority = self.scheduler.priority_of(*stream);
            let keep = |tuple: &Tuple<'_>| self.config.strategy.stores(rule, tuple, &at);
            let [looked_at, evicted] = self.history.evict(*stream, keep);
            cx.count(tally::EVICTED, evicted);
            total += looked_at;
        }
        self.battery.steps += total;
        total
    }

    pub(super) fn summarise(&mut self, cx: &mut Context<'_>) {
        let energy = self.battery.charge();
        let reduction = self.history.summarise(&self.config.summaries, &self.catalogue, energy);
        self.note(cx, reduction);
    }

    fn note(&mut self, cx: &mut Context<'_>, Reduction { summarised, dropped }: Reduction) {
        cx.count(tally::SUMMARISED, summarised);
        cx.count(tally::DROPPED, dropped);
        self.battery.steps += summarised;
    }
}
