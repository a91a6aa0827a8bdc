//! When each node next wakes.
//!
//! A calendar queue (Brown, 1988): setting and taking an alarm cost the same however many nodes
//! there are, where a heap would cost their logarithm for every hello.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use emud_world::{NodeId, Time};

/// The calendar spans 2^31 ns, which is two hellos at the usual interval.
const SPAN_BITS: u32 = 31;
/// Ends a slot's list.
const END: u32 = u32::MAX;

/// How many slots are looked ahead at a time. Each has an alarm or two.
const AHEAD: u64 = 24;

type Alarm = (Time, NodeId);

/// An alarm that has been moved stays in the calendar, and is passed over when its time comes.
pub(crate) struct Alarms {
    /// By node.
    due: Vec<Time>,
    /// A slot is 2 to this power nanoseconds wide.
    width_bits: u32,
    /// The number of the slot that has been opened last, counted from time 0.
    open: u64,
    /// All alarms up to the end of that slot.
    near: BinaryHeap<Reverse<Alarm>>,
    /// For each of the coming slots, the first of its `entries`.
    slots: Vec<u32>,
    /// Each with the next of its slot, or the next that is free.
    entries: Vec<(Alarm, u32)>,
    free: u32,
    in_slots: usize,
    /// The last slot that [`Self::look_ahead`] has listed.
    foreseen: u64,
    /// Those that were beyond the calendar when they were set.
    far: BinaryHeap<Reverse<Alarm>>,
}

impl Alarms {
    pub(crate) fn new(nodes: usize) -> Self {
        let slots = nodes.next_power_of_two().max(64);
        Self {
            due: vec![Time::NEVER; nodes],
            width_bits: SPAN_BITS - slots.ilog2(),
            open: 0,
            near: BinaryHeap::new(),
            slots: vec![END; slots],
            entries: Vec::new(),
            free: END,
            in_slots: 0,
            foreseen: 0,
            far: BinaryHeap::new(),
        }
    }

    /// Moves a node's alarm, or clears it with [`Time::NEVER`].
    pub(crate) fn set(&mut self, node: NodeId, at: Time) {
        if std::mem::replace(&mut self.due[node.index()], at) == at || at == Time::NEVER {
            return;
        }
        let alarm = (at, node);
        let slot = self.slot_of(at);
        if slot <= self.open {
            self.near.push(Reverse(alarm));
        } else if slot - self.open >= self.slots.len() as u64 {
            self.far.push(Reverse(alarm));
        } else {
            let place = self.place_of(slot);
            let entry = (alarm, self.slots[place]);
            self.slots[place] = match self.entries.get_mut(self.free as usize) {
                Some(free) => std::mem::replace(&mut self.free, std::mem::replace(free, entry).1),
                None => {
                    self.entries.push(entry);
                    self.entries.len() as u32 - 1
                }
            };
            self.in_slots += 1;
        }
    }

    /// When the first alarm rings.
    pub(crate) fn next(&mut self) -> Time {
        loop {
            match self.near.peek() {
                Some(&Reverse((at, node))) if self.due[node.index()] == at => return at,
                Some(_) => drop(self.near.pop()),
                None if self.in_slots > 0 => self.open_slot(self.open + 1),
                None => match self.far.peek() {
                    Some(&Reverse((at, _))) => self.open_slot(self.slot_of(at)),
                    None => return Time::NEVER,
                },
            }
        }
    }

    /// Clears the alarm that [`Self::next`] has just found, and returns its node.
    pub(crate) fn pop(&mut self) -> Option<NodeId> {
        let Reverse((_, node)) = self.near.pop()?;
        self.due[node.index()] = Time::NEVER;
        Some(node)
    }

    /// Now and then, lists most of the nodes that are about to wake, and returns true.
    pub(crate) fn look_ahead(&mut self, nodes: &mut Vec<NodeId>) -> bool {
        if self.open < self.foreseen {
            return false;
        }
        self.foreseen = self.open + AHEAD;
        nodes.clear();
        for slot in self.open + 1..=self.foreseen {
            let mut index = self.slots[self.place_of(slot)];
            while let Some(&((_, node), next)) = self.entries.get(index as usize) {
                nodes.push(node);
                index = next;
            }
        }
        true
    }

    fn slot_of(&self, time: Time) -> u64 {
        time.nanos() >> self.width_bits
    }

    fn place_of(&self, slot: u64) -> usize {
        slot as usize & (self.slots.len() - 1)
    }

    fn open_slot(&mut self, slot: u64) {
        self.open = slot;
        let place = self.place_of(slot);
        let mut index = std::mem::replace(&mut self.slots[place], END);
        while let Some((alarm, next)) = self.entries.get_mut(index as usize) {
            self.near.push(Reverse(*alarm));
            self.in_slots -= 1;
            index = std::mem::replace(next, std::mem::replace(&mut self.free, index));
        }
        while self.far.peek().is_some_and(|Reverse((at, _))| self.slot_of(*at) <= slot) {
            self.near.extend(self.far.pop());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use emud_world::Seed;
    use rand::RngExt;

    use super::*;

    #[test]
    fn alarms_ring_in_the_order_that_a_search_of_all_nodes_gives() {
        const NODES: u32 = 90;
        let mut alarms = Alarms::new(NODES as usize);
        let mut plain = [Time::NEVER; NODES as usize];
        let mut random = Seed(5).stream();
        let mut now = Time::ZERO;
        let mut rung = 0;
        for _ in 0..40_000 {
            if random.random_bool(0.5) {
                let reach =
                    [1, 1_000_000, 3_000_000_000, 90_000_000_000][random.random_range(0..4)];
                let at = now + Duration::from_nanos(random.random_range(0..reach));
                let at = if random.random_bool(0.05) { Time::NEVER } else { at };
                let node = NodeId(random.random_range(0..NODES));
                alarms.set(node, at);
                plain[node.index()] = at;
                continue;
            }
            let (at, node) = plain.into_iter().zip((0..).map(NodeId)).min().unwrap();
            assert_eq!(alarms.next(), at);
            if at < Time::NEVER && random.random_bool(0.8) {
                assert_eq!(alarms.pop(), Some(node));
                (now, plain[node.index()], rung) = (at, Time::NEVER, rung + 1);
            }
        }
        assert!(rung > 10_000, "{rung}");
    }
}
