//! The times at which a flow sends.

use std::time::Duration;

use emud_scenario::{Flow, Spacing};
use emud_world::Time;

/// They follow from the flow alone, so they are the same on every backend.
#[derive(Debug, Clone)]
pub struct Departures {
    flow: Flow,
    next: Time,
    /// The end of the period in which that lies.
    on_until: Time,
    draws: u64,
}

impl Departures {
    /// Before the first.
    pub fn of(flow: Flow) -> Self {
        let mut departures = Self { flow, next: flow.start, on_until: Time::NEVER, draws: 0 };
        if let Some(periods) = flow.pattern.on_off {
            departures.on_until = flow.start + departures.draw(periods.on, periods.is_random);
        }
        departures
    }

    fn draw(&mut self, mean: Duration, is_random: bool) -> Duration {
        if !is_random {
            return mean;
        }
        self.draws += 1;
        self.flow.pattern.seed.numbered(self.draws).exponential(mean)
    }
}

impl Iterator for Departures {
    type Item = Time;

    fn next(&mut self) -> Option<Time> {
        let Flow { pattern, interval, stop, .. } = self.flow;
        let due = Some(self.next).filter(|due| *due < stop)?;
        self.next = due + self.draw(interval, pattern.spacing == Spacing::Poisson);
        // The wait for the next stands still while the flow rests.
        while let Some(periods) = pattern.on_off
            && (self.on_until..stop).contains(&self.next)
        {
            let rest = self.draw(periods.off, periods.is_random);
            self.next += rest;
            self.on_until = self.on_until + rest + self.draw(periods.on, periods.is_random);
        }
        Some(due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(flow: &str, duration: u32) -> Vec<f64> {
        let text = format!(
            "{{duration: {duration}s, drain: 0s, nodes: {{a: {{}}, b: {{}}}},
              traffic: [{{from: a, to: b, {flow}}}]}}"
        );
        let scenario = emud_scenario::load_text("t", &text, &[]).unwrap();
        Departures::of(scenario.traffic[0]).map(Time::seconds).collect()
    }

    #[test]
    fn poisson_gaps_are_exponential() {
        let times = seconds("rate: 100/s, spacing: poisson", 400);
        assert!(times.len().abs_diff(40_000) < 600, "three standard deviations");
        for multiple in [0.5_f64, 1.0, 3.0] {
            let longer = times.windows(2).filter(|pair| pair[1] - pair[0] > multiple / 100.0);
            let share = longer.count() as f64 / times.len() as f64;
            assert!((share - (-multiple).exp()).abs() < 0.008, "{multiple}: {share}");
        }
    }

    #[test]
    fn fixed_periods_each_hold_the_same_number() {
        let times = seconds("rate: 10/s, on_off: {on: 2s, off: 3s}", 20);
        assert_eq!(times.len(), 80);
        assert!(times.iter().all(|time| time % 5.0 < 2.0), "{times:?}");
    }

    #[test]
    fn random_periods_keep_their_means() {
        let times = seconds("rate: 50/s, on_off: {on: 1s, off: 3s, random: true}", 8000);
        assert!((times.len() as f64 / 100_000.0 - 1.0).abs() < 0.07, "{}", times.len());
        let rests = times.windows(2).map(|pair| pair[1] - pair[0]);
        let long = rests.filter(|rest| *rest > 6.0).count() as f64;
        assert!((long / 2000.0 - (-2.0_f64).exp()).abs() < 0.025, "{long}");
    }

    #[test]
    fn a_transfer_without_a_rate_begins_once_and_on_time() {
        assert_eq!(seconds("transfer: 1MB, start: 3s", 20), [3.0]);
    }
}
