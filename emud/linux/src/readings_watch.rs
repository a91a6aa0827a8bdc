//! Follows the lengths of nodes' metrics files, since their lines have no times of their own.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_report::ReadingsGrowth;
use emud_world::{NodeId, Time};

use crate::cadence::whole_second;

/// Each time that so many lengths have been recorded, the time between looks doubles. So the
/// record grows only with the logarithm of the run's length.
const LENGTHS_PER_DOUBLING: usize = 50_000;

#[derive(Default)]
pub(crate) struct ReadingsWatch {
    lengths: BTreeMap<NodeId, u64>,
    last_look: Time,
    recorded: usize,
}

impl ReadingsWatch {
    /// When the next look is due. That is a whole second, as the steps of a series are.
    pub(crate) fn due(&self) -> Time {
        let doublings = (self.recorded / LENGTHS_PER_DOUBLING).min(32);
        whole_second(self.last_look) + Duration::from_secs(1 << doublings)
    }

    /// Takes the files' lengths. Returns what is to be recorded, if any has changed.
    pub(crate) fn look(
        &mut self,
        now: Time,
        mut lengths: Vec<(NodeId, u64)>,
    ) -> Option<ReadingsGrowth> {
        let from = std::mem::replace(&mut self.last_look, now);
        lengths.retain(|(node, length)| self.lengths.get(node).unwrap_or(&0) != length);
        self.lengths.extend(lengths.iter().copied());
        self.recorded += lengths.len();
        (!lengths.is_empty()).then_some(ReadingsGrowth { from, until: now, lengths })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lengths_that_have_changed_are_recorded() {
        let [one, two, three] = [1.0, 2.25, 3.0].map(Time::from_seconds);
        let lengths = |a, b| vec![(NodeId(0), a), (NodeId(1), b)];
        let mut watch = ReadingsWatch::default();
        assert_eq!(watch.look(one, lengths(40, 0)).unwrap().lengths, [(NodeId(0), 40)]);
        assert_eq!(watch.look(two, lengths(40, 0)), None);
        assert_eq!(watch.due(), three);
        let expected = ReadingsGrowth { from: two, until: three, lengths: vec![(NodeId(1), 9)] };
        assert_eq!(watch.look(three, lengths(40, 9)), Some(expected));
    }

    #[test]
    fn a_thousand_busy_nodes_take_350_looks_for_6350_seconds() {
        // Fifty looks at each of 1, 2, 4 … 64 seconds.
        let mut watch = ReadingsWatch::default();
        let mut now = Time::ZERO;
        for length in 1..=350 {
            now = watch.due();
            watch.look(now, (0..1000).map(|node| (NodeId(node), length)).collect());
        }
        assert_eq!(now, Time::from_seconds(6350.0));
    }
}
