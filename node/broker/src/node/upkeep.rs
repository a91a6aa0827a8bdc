//! What a broker does by the clock: evicting, summarising and minding its battery.

use std::time::Duration;

use emud_core::{Answer, Context};
use emud_world::Time;

use super::{EMPTY, Node, timer};
use crate::desk::next_multiple;
use crate::tally;

const BRISK: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Upkeep {
    sweep_due: Time,
    summary_due: Option<Time>,
    has_met_energy_threshold: bool,
    pub(super) is_exhausted: bool,
    /// What the counters have been told of energy and of the peak of memory.
    counted: [u64; 4],
}

impl Node {
    pub(super) fn keep_up(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        if self.upkeep.sweep_due <= now {
            // A large history is swept less often. Queries judge relevance for themselves.
            let pause = Duration::from_millis(20 * self.sweep(cx)).clamp(BRISK, 2 * IDLE);
            self.upkeep.sweep_due = now + if self.desk.rules.is_empty() { IDLE } else { pause };
        }
        let policy = &self.conduct.summaries;
        let is_low = policy.energy.is_some_and(|threshold| self.battery.charge() <= threshold);
        let has_fallen =
            is_low && !std::mem::replace(&mut self.upkeep.has_met_energy_threshold, true);
        let is_due = self.upkeep.summary_due.is_some_and(|due| due <= now);
        self.upkeep.summary_due =
            policy.every.map(|every| next_multiple(every, Duration::ZERO, now));
        if has_fallen || is_due {
            while !self.take_in(cx) {}
            self.summarise(cx);
        }
        self.advertise(cx);
        self.peers.forget_those_gone(now - self.conduct.remember);
        self.rumours.retain(|(lane, number), _| self.history.holds(*lane, *number));

        let battery_due = self.conduct.tariff.battery.map(|_| now + BRISK);
        let others = self.upkeep.summary_due.into_iter().chain(battery_due);
        cx.set_timer(timer::UPKEEP, others.fold(self.upkeep.sweep_due, Time::min));
    }

    /// Brings the battery and the counters up to date.
    pub(super) fn account(&mut self, cx: &mut Context<'_>) {
        self.battery.traffic = cx.traffic();
        let energy = self.battery.spent().map(|joules| (joules * tally::PER_JOULE) as u64);
        let names = tally::ENERGY.iter().chain([&tally::PEAK_MEMORY]);
        let totals = energy.into_iter().chain([self.history.peak() as u64]);
        for ((name, total), counted) in names.zip(totals).zip(&mut self.upkeep.counted) {
            cx.count(name, total - std::mem::replace(counted, total));
        }
        if self.battery.charge() == 0.0 {
            self.upkeep.is_exhausted = true;
            cx.count(tally::EXHAUSTED, 1);
            cx.log(EMPTY);
            _ = cx.advertise(&[]);
            self.wind_up(cx);
            self.desk.clear().iter().for_each(|id| cx.answer(Answer::failed(id, cx.now(), EMPTY)));
        }
    }

    /// The steps that it can afford for one query. They fall with the charge, by eighths.
    pub(super) fn budget(&self) -> Option<u64> {
        let share = (self.battery.charge() * 8.0).ceil() / 8.0;
        self.conduct.budget.map(|steps| (steps as f64 * share) as u64)
    }
}
