//! When each line of a metrics file was written, from how the file grew.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{NodeId, Time};
use serde::{Deserialize, Serialize};

use crate::Evidence;

/// The metrics files whose lengths changed between two looks at them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadingsGrowth {
    /// The time of the look before.
    pub from: Time,
    /// The time of this one.
    pub until: Time,
    /// Each such file's node, and its length in bytes by then.
    pub lengths: Vec<(NodeId, u64)>,
}

/// A time in which one file grew, and the length that it reached.
struct Stretch {
    from: Time,
    until: Time,
    length: u64,
}

/// The growth of every node's file.
pub(super) struct Timing {
    /// In order of time, and of length.
    stretches: BTreeMap<NodeId, Vec<Stretch>>,
    /// The run's last instant.
    last: Time,
}

impl Timing {
    /// `None` if the run has no record of it.
    pub(super) fn of(evidence: &Evidence) -> Option<Self> {
        let mut stretches: BTreeMap<_, Vec<Stretch>> = BTreeMap::new();
        for &ReadingsGrowth { from, until, ref lengths } in &evidence.readings_growth {
            for &(node, length) in lengths {
                let own = stretches.entry(node).or_default();
                // A file that has shrunk was begun again, with `>`.
                if own.last().is_some_and(|last| last.length >= length) {
                    own.clear();
                }
                own.push(Stretch { from, until, length });
            }
        }
        let last = evidence.end() - Duration::from_nanos(1);
        (!stretches.is_empty()).then_some(Self { stretches, last })
    }

    /// When the byte at `offset` was written, if the file grew evenly between two looks. What came
    /// after the last look, or after the run's end, belongs to its last instant.
    pub(super) fn time(&self, node: NodeId, offset: u64) -> Time {
        let stretches = self.stretches.get(&node).map_or(&[][..], Vec::as_slice);
        let place = stretches.partition_point(|stretch| stretch.length <= offset);
        let Some(&Stretch { from, until, length }) = stretches.get(place) else { return self.last };
        let before = stretches[..place].last().map_or(0, |stretch| stretch.length);
        let share = (offset - before) as f64 / (length - before) as f64;
        self.last.min(from + (until - from).mul_f64(share))
    }
}
