//! What the medium has done, over time.

use std::time::Duration;

use emud_world::Time;
use serde::{Deserialize, Serialize};

use crate::grid::{Grid, GridChange};
use crate::{MediumCounts, Tally};

/// The metrics that are followed over time, in the order of their columns.
pub(crate) const METRICS: [&str; 7] = [
    "medium.frames_sent",
    "medium.bytes_sent",
    "medium.frames_delivered",
    "medium.dropped.loss",
    "medium.dropped.queue",
    "medium.dropped.collision",
    "medium.dropped.host",
];
const MOST_SENDER_CELLS: usize = 1 << 16;

/// It is empty in results from before there were series.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Activity {
    /// A column for each of [`METRICS`].
    pub(crate) medium: Grid,
    /// The bytes that each interface has sent.
    pub(crate) senders: Grid,
}

/// What leads from an earlier [`Activity`] to a later one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ActivityChange(GridChange, GridChange);

impl Activity {
    fn new(interfaces: usize) -> Self {
        Self {
            medium: Grid::new(METRICS.len(), usize::MAX),
            senders: Grid::new(interfaces, MOST_SENDER_CELLS),
        }
    }

    /// Adds what only another machine has counted: its receptions and its drops.
    pub(crate) fn absorb_receptions(&mut self, other: &Self, shift: impl Fn(Time) -> Time) {
        self.medium.absorb(&other.medium, shift, |column| Some(column).filter(|it| *it >= 2));
    }

    pub(crate) fn apply(&mut self, ActivityChange(medium, senders): ActivityChange) {
        self.medium.apply(medium);
        self.senders.apply(senders);
    }
}

/// Turns readings of a run's totals into its [`Activity`].
pub struct Sampler {
    activity: Activity,
    /// The totals at the last reading.
    medium: [u64; METRICS.len()],
    senders: Vec<u64>,
    read_at: Time,
}

impl Sampler {
    /// For a run with so many interfaces.
    pub fn new(interfaces: usize) -> Self {
        Self {
            activity: Activity::new(interfaces),
            medium: Default::default(),
            senders: vec![0; interfaces],
            read_at: Time::ZERO,
        }
    }

    /// Makes room for so many interfaces.
    pub fn admit(&mut self, interfaces: usize) {
        self.activity.senders.widen(interfaces, MOST_SENDER_CELLS);
        self.senders.resize(interfaces, 0);
    }

    /// When the last reading was.
    pub fn last(&self) -> Time {
        self.read_at
    }

    /// The end of the present step, when there has to be a reading.
    pub fn next_due(&self) -> Time {
        let step = self.activity.medium.step().as_nanos() as u64;
        Time::from_nanos((self.read_at.nanos() / step + 1).saturating_mul(step))
    }

    /// Takes the totals of all that has happened before `time`.
    pub fn read(&mut self, time: Time, counts: MediumCounts, tally: &Tally) {
        self.read_at = time;
        let within = time - Duration::from_nanos(1);
        let sent = tally.total();
        let [loss, queue, collision, host] = counts.dropped.by_reason().map(|(_, count)| count);
        let totals =
            [sent.frames, sent.bytes, counts.frames_delivered, loss, queue, collision, host];
        let row = self.activity.medium.row_at(within);
        for ((sum, last), total) in row.iter_mut().zip(&mut self.medium).zip(totals) {
            add_growth(sum, last, total);
        }
        let row = self.activity.senders.row_at(within);
        for (sender, volume) in tally.senders() {
            let index = sender.index();
            if let Some((sum, last)) = row.get_mut(index).zip(self.senders.get_mut(index)) {
                add_growth(sum, last, volume.bytes);
            }
        }
    }

    pub(crate) fn finish(self) -> Activity {
        self.activity
    }

    /// What has changed since it was `earlier`.
    pub fn since(&self, earlier: &Activity) -> ActivityChange {
        let Activity { medium, senders } = &self.activity;
        ActivityChange(medium.since(&earlier.medium), senders.since(&earlier.senders))
    }
}

/// Counters are read at different moments, so a total that is made of several can fall for a while.
fn add_growth(sum: &mut u64, last: &mut u64, total: u64) {
    *sum += total.saturating_sub(*last);
    *last = total.max(*last);
}
