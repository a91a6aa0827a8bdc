//! What a broker does by the clock: evicting, summarising and advertising.

use std::time::Duration;

use emud_core::Context;
use emud_world::Time;

use super::local::Local;
use super::timer;
use crate::scheduler::next_multiple;

const BRISK: Duration = Duration::from_secs(1);
const IDLE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Upkeep {
    sweep_due: Time,
    summary_due: Option<Time>,
    has_met_energy_threshold: bool,
}

impl Upkeep {
    pub(super) fn run(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        let now = cx.now();
        if self.sweep_due <= now {
            // A large history is swept less often. Queries judge relevance for themselves.
            let pause = Duration::from_millis(20 * local.store.sweep(cx)).clamp(BRISK, 2 * IDLE);
            self.sweep_due =
                now + if local.store.scheduler.rules.is_empty() { IDLE } else { pause };
        }
        let policy = &local.config.summaries;
        let is_low =
            policy.energy.is_some_and(|threshold| local.store.battery.charge() <= threshold);
        let has_fallen = is_low && !self.has_met_energy_threshold;
        self.has_met_energy_threshold |= is_low;
        let is_due = self.summary_due.is_some_and(|due| due <= now);
        self.summary_due = policy.every.map(|every| next_multiple(every, Duration::ZERO, now));
        if has_fallen || is_due {
            local.catch_up(cx);
            local.store.summarise(cx);
        }
        local.peers.advertise(cx, local.advert());
        local.peers.forget_those_gone(now - local.config.remember);
        local.relay.forget_evicted(&local.store);

        let battery_due = local.config.energy_model.battery.map(|_| now + BRISK);
        let others = self.summary_due.into_iter().chain(battery_due);
        cx.set_timer(timer::UPKEEP, others.fold(self.sweep_due, Time::min));
    }
}
