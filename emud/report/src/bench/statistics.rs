//! A program's metric is a mean and several statistics, which move together. They are one finding.

use std::collections::BTreeMap;

use super::{Case, Finding, Judgement};
use crate::readings::is_percentile;

/// Whether `metric` is a percentile that a case was stored without, though it has the readings' mean.
pub(super) fn is_unrecorded(case: &Case, metric: &str) -> bool {
    let runs = |name: &str| case.metrics.get(name).map_or(0, |series| series.samples().len());
    case.statistic_of(metric)
        .is_some_and(|(name, suffix)| is_percentile(suffix) && runs(metric) < runs(name))
}

/// Leaves one finding for each of a program's metrics: the worst, or the mean's among equals.
pub(super) fn fold(findings: Vec<Finding>) -> Vec<Finding> {
    let mut groups: Vec<Vec<Finding>> = Vec::new();
    let mut places = BTreeMap::new();
    for finding in findings {
        let key = (finding.case.clone(), finding.subject().to_owned());
        let place = *places.entry(key).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(finding);
    }
    groups.into_iter().filter_map(worst_of).collect()
}

fn worst_of(mut group: Vec<Finding>) -> Option<Finding> {
    // Of those with nothing to tell, one that gates says more than one that does not.
    let rank = |finding: &Finding| match finding.judgement {
        Judgement::Ungated => (Judgement::Within, true),
        judgement => (judgement, false),
    };
    group.sort_by_key(|finding| (rank(finding), finding.statistic_of.is_some()));
    let mut group = group.into_iter();
    let worst = group.next()?;
    Some(Finding { others: group.collect(), ..worst })
}
