//! A queue in order of time.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use emud_world::Time;

/// Items come out earliest first, and in the order they went in when their times are equal.
pub(crate) struct EventQueue<T> {
    /// Those that went in after all before them, as nearly all do when links are alike.
    in_order: VecDeque<Entry<T>>,
    others: BinaryHeap<Entry<T>>,
    pushed: u64,
    next: Time,
}

struct Entry<T> {
    due: (Time, u64),
    item: T,
}

impl<T> Default for EventQueue<T> {
    fn default() -> Self {
        Self { in_order: VecDeque::new(), others: BinaryHeap::new(), pushed: 0, next: Time::NEVER }
    }
}

impl<T> EventQueue<T> {
    pub(crate) fn push(&mut self, at: Time, item: T) {
        self.pushed += 1;
        self.next = self.next.min(at);
        let entry = Entry { due: (at, self.pushed), item };
        match self.in_order.back() {
            Some(last) if at < last.due.0 => self.others.push(entry),
            _ => self.in_order.push_back(entry),
        }
    }

    pub(crate) fn next(&self) -> Time {
        self.next
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        // The earlier of two entries is the greater, and any is greater than none.
        let first = match self.in_order.front() > self.others.peek() {
            true => self.in_order.pop_front(),
            false => self.others.pop(),
        };
        let next = self.in_order.front().max(self.others.peek());
        self.next = next.map_or(Time::NEVER, |entry| entry.due.0);
        first.map(|entry| entry.item)
    }
}

impl<T> Ord for Entry<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.due.cmp(&self.due)
    }
}

impl<T> PartialOrd for Entry<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.due == other.due
    }
}

impl<T> Eq for Entry<T> {}
