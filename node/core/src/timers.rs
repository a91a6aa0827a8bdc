//! Timers that can be moved and cancelled.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::Hash;

use emud_world::Time;
use rustc_hash::FxHashMap;

/// At most one deadline for each key. Equal deadlines come due in order of key.
pub(crate) struct Timers<K> {
    /// That of the heap's top, kept here since it is asked for after every input.
    next: Time,
    /// Deadlines that have been moved stay in it until they reach the top, which is always valid.
    by_time: BinaryHeap<Reverse<(Time, K)>>,
    by_key: FxHashMap<K, Time>,
}

impl<K: Ord> Default for Timers<K> {
    fn default() -> Self {
        Self { next: Time::NEVER, by_time: BinaryHeap::new(), by_key: FxHashMap::default() }
    }
}

impl<K: Ord + Hash + Copy> Timers<K> {
    pub(crate) fn set(&mut self, key: K, at: Time) {
        if self.by_key.insert(key, at) != Some(at) {
            self.by_time.push(Reverse((at, key)));
            self.tidy();
        }
    }

    pub(crate) fn cancel(&mut self, key: K) {
        if self.by_key.remove(&key).is_some() {
            self.tidy();
        }
    }

    pub(crate) fn next(&self) -> Time {
        self.next
    }

    pub(crate) fn pop_due(&mut self, now: Time) -> Option<K> {
        if self.next > now {
            return None;
        }
        let Reverse((_, key)) = self.by_time.pop()?;
        self.cancel(key);
        Some(key)
    }

    fn tidy(&mut self) {
        let Self { by_time, by_key, .. } = self;
        if by_time.len() > 2 * by_key.len() + 64 {
            // The order of the map does not show, since no two entries of the heap are equal.
            *by_time = by_key.iter().map(|(key, at)| Reverse((*at, *key))).collect();
        }
        while by_time.peek().is_some_and(|Reverse((at, key))| by_key.get(key) != Some(at)) {
            by_time.pop();
        }
        self.next = by_time.peek().map_or(Time::NEVER, |Reverse((at, _))| *at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_setting_of_a_timer_comes_due_and_old_ones_do_not_pile_up() {
        let mut timers = Timers::default();
        timers.set('a', Time::from_nanos(5));
        timers.set('c', Time::from_nanos(6));
        (0..1000).for_each(|n| timers.set('b', Time::from_nanos(2000 - n)));
        timers.cancel('c');
        assert!(timers.by_time.len() < 100);
        let mut due = |now| timers.pop_due(Time::from_nanos(now));
        assert_eq!(
            [4, 1000, 1000, 1001, 9999].map(&mut due),
            [None, Some('a'), None, Some('b'), None]
        );
    }
}
