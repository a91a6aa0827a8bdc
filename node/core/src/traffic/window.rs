//! Which of a flow's latest datagrams have arrived, so that a duplicate does not count.

use std::collections::VecDeque;
use std::time::Duration;

const WORD: usize = u64::BITS as usize;
/// So many datagrams are remembered at least.
const SHORTEST: usize = 1 << 16;

/// A bit for each datagram, by its number. It forgets the oldest, so its size has a bound.
pub(super) struct ArrivalWindow {
    words: VecDeque<u64>,
    /// How many words have been forgotten.
    first: usize,
    most: usize,
}

impl ArrivalWindow {
    /// One that covers at least this much time of a flow with this interval.
    pub(super) fn spanning(time: Duration, interval: Duration) -> Self {
        let datagrams = SHORTEST.max(time.div_duration_f64(interval) as usize);
        Self { words: VecDeque::new(), first: 0, most: datagrams / WORD + 2 }
    }

    pub(super) fn contains(&self, number: usize) -> bool {
        let word = (number / WORD).checked_sub(self.first).and_then(|at| self.words.get(at));
        word.is_some_and(|word| word & (1 << (number % WORD)) != 0)
    }

    /// Returns false for a duplicate. A datagram from before the window is taken to be none.
    pub(super) fn insert(&mut self, number: usize) -> bool {
        let is_new = !self.contains(number);
        let first = self.first.max((number / WORD + 1).saturating_sub(self.most));
        self.words.drain(..self.words.len().min(first - self.first));
        self.first = first;
        if let Some(at) = (number / WORD).checked_sub(first) {
            self.words.resize(self.words.len().max(at + 1), 0);
            self.words[at] |= 1 << (number % WORD);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_knows_the_latest_duplicates_however_long_the_flow_lasts() {
        let mut window = ArrivalWindow::spanning(Duration::from_secs(1), Duration::from_millis(1));
        for number in (0..1_000_000).step_by(3) {
            assert!(window.insert(number) && !window.insert(number));
        }
        assert!(window.words.len() < 1100);
        assert!(!window.insert(999_999 - 3 * 20_000) && window.insert(999_998));
        assert!(window.insert(50_000_000) && window.insert(7));
    }
}
