//! The gate: two records, metric by metric.

use std::collections::BTreeSet;

use serde::Serialize;

use super::comparability::{self, Kind};
use super::metric_test::{Conditions, MetricTest};
use super::tolerance::is_ignored;
use super::{Case, Finding, Judgement, Record, Threshold, statistics};
use crate::store::Versioned;
use crate::sweep::RunStatus;

/// How likely it may be that any interval of a comparison misses. Each gets an equal share.
const RISK: f64 = 0.05;

/// What a whole comparison comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Every metric that gates is within its tolerance, or better.
    Pass,
    /// Nothing fails the gate, but noise or a doubt could hide something that should.
    Inconclusive,
    /// Something is worse, or has gone missing.
    Regression,
}

/// The content of `comparison.json`.
#[derive(Debug, Clone, Serialize)]
pub struct Comparison {
    /// What it comes to.
    pub verdict: Outcome,
    /// The old result's label, time, build and machine.
    pub old: String,
    /// The new one's.
    pub new: String,
    /// Whether runs were made side by side, and compared in pairs.
    pub interleaved: bool,
    /// How many metrics vary and gate, and so share the risk of a false alarm.
    pub tests: usize,
    /// The confidence level of each interval.
    pub confidence: f64,
    /// Cases that have gone missing, or whose runs now fail.
    pub failures: Vec<String>,
    /// Why the two may not be comparable.
    pub doubts: Vec<String>,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// The first sign that the two are results of different things.
    #[serde(skip)]
    pub mismatch: Option<String>,
}

impl Outcome {
    /// In words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "no regression",
            Self::Inconclusive => "inconclusive",
            Self::Regression => "regression",
        }
    }
}

impl Comparison {
    /// `more` thresholds come after the new record's. `force` judges clocks across machines too.
    pub fn of(old: &Record, new: &Record, more: &[Threshold], force: bool) -> Self {
        let thresholds = [&new.thresholds, more].concat();
        let mut comparison = Self {
            verdict: Outcome::Pass,
            old: old.facts(),
            new: new.facts(),
            interleaved: !old.job.is_empty() && old.job == new.job,
            tests: 0,
            confidence: 0.0,
            failures: Vec::new(),
            doubts: Vec::new(),
            findings: Vec::new(),
            mismatch: None,
        };
        for (_, side) in [(old, "old"), (new, "new")].iter().filter(|(own, _)| !own.finished) {
            comparison.doubts.push(format!("the {side} result was interrupted"));
        }
        let mut tests = Vec::new();
        for (old, new) in comparison.pair(old, new) {
            let is_other_machine = comparison.check_comparable(old, new, &thresholds)
                && !force
                && !comparison.interleaved;
            if old.counted() > 0 && new.counted() > 0 {
                let is_paired = comparison.interleaved;
                let conditions =
                    Conditions { thresholds: &thresholds, is_paired, is_other_machine };
                let names = BTreeSet::from_iter(old.metrics.keys().chain(new.metrics.keys()));
                let is_recorded = |name: &&String| {
                    !statistics::is_unrecorded(old, name) && !statistics::is_unrecorded(new, name)
                };
                let names = names.into_iter().filter(is_recorded);
                tests.extend(names.filter_map(|it| MetricTest::new(it, old, new, conditions)));
            }
        }
        // Bonferroni's correction, which holds however the metrics depend on each other.
        comparison.tests = tests.iter().filter(|test| test.is_at_risk()).count();
        let risk = RISK / comparison.tests.max(1) as f64;
        comparison.confidence = 1.0 - risk;
        comparison.findings =
            statistics::fold(tests.into_iter().map(|it| it.conclude(risk)).collect());
        comparison.findings.sort_by_key(|finding| finding.judgement);

        let worst = comparison.findings.first().map(|finding| finding.judgement);
        if !comparison.failures.is_empty() || worst.is_some_and(Judgement::fails) {
            comparison.verdict = Outcome::Regression;
        } else if !comparison.doubts.is_empty() || worst <= Some(Judgement::Inconclusive) {
            comparison.verdict = Outcome::Inconclusive;
        }
        comparison
    }

    /// Cases go by name, unless each side has just one.
    fn pair<'a>(&mut self, old: &'a Record, new: &'a Record) -> Vec<(&'a Case, &'a Case)> {
        if let ([old], [new]) = (&old.cases[..], &new.cases[..]) {
            return vec![(old, new)];
        }
        let mut pairs = Vec::new();
        for before in &old.cases {
            match new.cases.iter().find(|case| case.name == before.name) {
                Some(after) => pairs.push((before, after)),
                None => self.failures.push(format!("{}: the case has gone missing", before.name)),
            }
        }
        if pairs.is_empty() {
            let old = &old.suite;
            let new = &new.suite;
            self.mismatch = Some(format!("`{old}` and `{new}` have no case in common"));
        }
        pairs
    }

    /// Notes what speaks against comparing two cases. Returns whether their hardware differs.
    fn check_comparable(&mut self, old: &Case, new: &Case, thresholds: &[Threshold]) -> bool {
        let is_exact = |name: &String| new.is_virtual(name) || is_ignored(new, name, thresholds);
        let is_all_exact = new.metrics.keys().all(is_exact);
        let about = |words: &str| format!("{}: {words}", new.name);
        let differences = comparability::differences(old, new);
        for difference in &differences {
            let doubt = match difference.kind {
                // The two sides of one job differ only as the user has asked.
                Kind::Settings if self.interleaved => continue,
                Kind::Subject | Kind::Settings => about(&difference.words),
                // Both runs of a pair had the same machine, whichever that was.
                Kind::Hardware | Kind::Kernel if self.interleaved => continue,
                Kind::Hardware | Kind::Kernel if is_all_exact => continue,
                Kind::Hardware | Kind::Kernel => difference.words.clone(),
            };
            if difference.kind == Kind::Subject {
                self.mismatch.get_or_insert(difference.words.clone());
            }
            if !self.doubts.contains(&doubt) {
                self.doubts.push(doubt);
            }
        }
        let had = |status| old.runs.iter().all(|run| run.status == status);
        for (status, words) in new.problems() {
            if status.fails() && !(status == RunStatus::Unmet && had(status)) {
                self.failures.push(about(&words));
            }
        }
        for (case, side) in [(old, "old"), (new, "new")] {
            if case.counted() == 0 {
                let why = case.problems().pop().map(|(_, words)| format!(" ({words})"));
                let why = why.unwrap_or_default();
                self.doubts.push(about(&format!("none of the {side} runs counts{why}")));
            }
        }
        differences.iter().any(|difference| difference.kind == Kind::Hardware)
    }

    /// As it is in the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&Versioned::new(self)).unwrap_or_default()
    }

    /// The findings that a reader should be shown.
    pub fn notable(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.judgement.is_notable())
    }

    /// How many metrics came to each judgement, in words.
    pub fn tally(&self) -> String {
        let groups = self.findings.chunk_by(|a, b| a.judgement == b.judgement);
        let counts = groups.map(|all| format!("{}: {}", all[0].judgement.name(), all.len()));
        let counts = Vec::from_iter(counts).join(", ");
        format!(
            "{} metrics compared{}{counts}",
            self.findings.len(),
            if counts.is_empty() { "" } else { "; " }
        )
    }

    /// What the intervals are, if there are any, and for how many metrics there are too few runs.
    pub fn method(&self) -> Option<String> {
        let mut sentences = Vec::new();
        if let tests @ 1.. = self.tests {
            let runs = if self.interleaved { "pairs of interleaved runs" } else { "separate runs" };
            let whole = 100.0 * (1.0 - RISK);
            sentences.push(format!(
                "Intervals come from {runs}, and hold together at {whole}% for the {tests} gated metrics that vary."
            ));
        }
        let lacks_runs = |finding: &&Finding| finding.too_few_runs && finding.tolerance.is_some();
        if let count @ 1.. = self.findings.iter().filter(lacks_runs).count() {
            sentences.push(format!(
                "There are too few runs to give {count} of the gated metrics an interval."
            ));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

#[cfg(test)]
mod tests;
