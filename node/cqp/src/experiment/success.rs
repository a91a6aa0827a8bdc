//! Success: rows obtained over rows wanted, capped at 1, averaged per node and then over nodes.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use emud_core::{AnswerStatus, Outcome};

use super::key::{Key, Scored};

/// The sizes of join that are reported apart. The last takes in anything larger.
pub(super) const SIZES: [RangeInclusive<usize>; 3] = [1..=1, 2..=2, 3..=usize::MAX];

/// A query, and how many rows it got.
pub(super) struct Mark<'a> {
    pub(super) query: &'a Scored,
    obtained: usize,
}

/// Marks the queries whose time came. One that was never answered got no rows. One that was still
/// being pursued when the run was stopped is left out.
pub(super) fn marks<'a>(key: &'a Key, outcome: &Outcome<'_>) -> Vec<Mark<'a>> {
    let answers = outcome.answers.iter().map(|answer| ((&answer.node, &answer.id), answer));
    let answers: BTreeMap<_, _> = answers.collect();
    let end = outcome.end.seconds();
    let mark = |query: &'a Scored| {
        let answer = answers.get(&(&query.node, &query.id));
        let is_settled = answer
            .is_some_and(|answer| answer.status == AnswerStatus::Complete || answer.answered < end);
        if !is_settled && query.due.is_some_and(|due| due > end) {
            return None;
        }
        let obtained = answer.map(|answer| answer.rows.len());
        let obtained = obtained.or((query.at <= end).then_some(0))?;
        Some(Mark { query, obtained })
    };
    key.queries.iter().filter_map(mark).collect()
}

impl Mark<'_> {
    pub(super) fn success(&self) -> f64 {
        self.share(self.obtained)
    }

    /// Where the rows of the nodes met could not be counted, they are taken to be enough.
    pub(super) fn direct_delivery(&self) -> f64 {
        self.query.direct.map_or(1.0, |rows| self.share(rows))
    }

    /// Rows can also come where there is no contact: over a link that goes one way, or from a real
    /// card beyond its modelled range. Results of 0.1.0 keep the figure that they were stored with.
    pub(super) fn ceiling(&self) -> f64 {
        match self.query.ceiling {
            Some(rows) => self.share(rows.max(self.obtained)),
            None => self.direct_delivery(),
        }
    }

    fn share(&self, rows: usize) -> f64 {
        if rows >= self.query.wanted { 1.0 } else { rows as f64 / self.query.wanted as f64 }
    }
}

/// `None` if there are no marks.
pub(super) fn mean<'a, 'k: 'a>(
    marks: impl IntoIterator<Item = &'a Mark<'k>>,
    of: fn(&Mark<'k>) -> f64,
) -> Option<f64> {
    let mut nodes: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for mark in marks {
        let (sum, count) = nodes.entry(&mark.query.node).or_default();
        *sum += of(mark);
        *count += 1.0;
    }
    let total: f64 = nodes.values().map(|(sum, count)| sum / count).sum();
    (!nodes.is_empty()).then(|| total / nodes.len() as f64)
}
