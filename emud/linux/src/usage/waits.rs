//! Adds up how long each node's programs have waited for a processor.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use emud_report::{CpuWait, Wait};
use emud_world::{NodeId, Time};

/// How long each thread has waited since it began.
type Threads = BTreeMap<u32, Duration>;

#[derive(Default)]
struct Account {
    threads: Threads,
    total: Duration,
    /// What that was at each reading, back to the last that is a whole window ago.
    history: VecDeque<(Time, Duration)>,
}

pub(super) struct Waits {
    /// The end of the warm-up.
    from: Time,
    accounts: BTreeMap<NodeId, Account>,
    last_reading: Time,
    /// The worst window so far.
    peak: Option<Wait>,
}

impl Waits {
    pub(super) fn new(from: Time) -> Self {
        Self { from, accounts: BTreeMap::new(), last_reading: Time::ZERO, peak: None }
    }

    /// A node's threads are new ones from now on, whatever their ids.
    pub(super) fn restart(&mut self, node: NodeId) {
        self.accounts.entry(node).or_default().threads.clear();
    }

    /// Whether a reading is not the same as the node's last.
    pub(super) fn differs(&self, node: NodeId, threads: &Threads) -> bool {
        self.accounts.get(&node).is_none_or(|account| account.threads != *threads)
    }

    /// Leaves out what a node's threads have waited up to this reading.
    pub(super) fn skip(&mut self, node: NodeId, threads: Threads) {
        self.accounts.entry(node).or_default().threads = threads;
    }

    pub(super) fn add_late_start(&mut self, node: NodeId, due: Time, by: Duration) {
        self.accounts.entry(node).or_default().total += (due + by) - due.max(self.from);
    }

    /// Takes a reading of each node. There is no figure until the warm-up is over.
    pub(super) fn update(
        &mut self,
        now: Time,
        readings: impl IntoIterator<Item = (NodeId, Threads)>,
    ) -> Option<CpuWait> {
        let previous = std::mem::replace(&mut self.last_reading, now);
        for (node, threads) in readings {
            let account = self.accounts.entry(node).or_default();
            let waited = account.read(threads);
            if previous >= self.from {
                account.total += waited;
            }
        }
        if now <= self.from {
            return None;
        }
        let mut overall = None;
        for (&node, account) in &mut self.accounts {
            let whole = Wait { node, waited: account.total, span: now - self.from };
            overall = Some(overall.map_or(whole, |other: Wait| other.worse(whole)));
            if let Some((waited, span)) = account.window(previous.max(self.from), now) {
                let window = Wait { node, waited, span };
                self.peak = Some(self.peak.map_or(window, |other| other.worse(window)));
            }
        }
        overall.map(|overall| CpuWait { overall, peak: self.peak.unwrap_or(overall) })
    }
}

impl Account {
    /// How long its threads have waited since the last reading, together.
    fn read(&mut self, threads: Threads) -> Duration {
        let before = |thread| self.threads.get(thread).copied().unwrap_or_default();
        let waited = threads.iter().map(|(thread, all)| all.saturating_sub(before(thread))).sum();
        self.threads = threads;
        waited
    }

    /// The wait in the window that ends now, and its span, once a whole one has passed.
    fn window(&mut self, previous: Time, now: Time) -> Option<(Duration, Duration)> {
        if self.history.is_empty() {
            self.history.push_back((previous, Duration::ZERO));
        }
        self.history.push_back((now, self.total));
        while self.history.get(1).is_some_and(|(at, _)| now - *at >= CpuWait::WINDOW) {
            self.history.pop_front();
        }
        let &(at, total) = self.history.front()?;
        (now - at >= CpuWait::WINDOW).then(|| (self.total - total, now - at))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_spell_of_starvation_shows_in_the_peak_and_the_warm_up_does_not_count() {
        let [idle, starved] = [0, 1].map(NodeId);
        let mut waits = Waits::new(Time::from_seconds(20.0));
        waits.add_late_start(starved, Time::ZERO, 5 * SECOND);
        let mut waited = Duration::ZERO;
        let mut last = None;
        for second in 1..=120 {
            if second <= 20 || (51..=58).contains(&second) {
                waited += SECOND;
            }
            let readings = [(idle, [(2, Duration::ZERO)].into()), (starved, [(2, waited)].into())];
            last = waits.update(Time::from_seconds(second.into()), readings);
            assert_eq!(last.is_some(), second > 20);
        }
        let CpuWait { overall, peak } = last.unwrap();
        assert_eq!(overall, Wait { node: starved, waited: 8 * SECOND, span: 100 * SECOND });
        assert_eq!(peak, Wait { node: starved, waited: 8 * SECOND, span: 10 * SECOND });
    }

    #[test]
    fn a_late_start_counts_even_if_the_node_is_never_read() {
        let mut waits = Waits::new(Time::ZERO);
        waits.add_late_start(NodeId(0), Time::ZERO, 3 * SECOND);
        assert_eq!(waits.update(Time::from_seconds(4.0), []).unwrap().overall.share(), 0.75);
    }

    #[test]
    fn the_waits_of_threads_that_have_ended_and_of_a_late_start_stay_counted() {
        let node = NodeId(0);
        let mut waits = Waits::new(Time::ZERO);
        waits.add_late_start(node, Time::ZERO, SECOND);
        waits.update(Time::from_seconds(4.0), [(node, [(2, SECOND), (3, SECOND)].into())]);
        waits.restart(node);
        let wait = waits.update(Time::from_seconds(8.0), [(node, [(2, SECOND)].into())]).unwrap();
        assert_eq!((wait.overall.share(), wait.peak.share()), (0.5, 0.5));
    }
}
