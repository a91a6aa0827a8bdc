//! `trend.html`: each metric from job to job, with its change points.

use std::collections::BTreeSet;

use emud_core::Better;
use maud::{Markup, html};

use super::change_points::{self, ChangePoint, median};
use super::history::Entry;
use super::tolerance::{is_ignored, tolerance};
use super::{Case, Series, comparability, effect};
use crate::chart::{Axis, Curve, Plot, Rule};
use crate::page::{document, page_header};
use crate::quantity::three_figures;
use crate::{files, format_value};

/// The page shows this many of the newest jobs.
const JOBS_SHOWN: usize = 200;
const WORSE: &str = "#d55e00";
const BETTER: &str = "#009e73";
const NEITHER: &str = "#8a94a0";

/// One case over the jobs that have samples of it.
struct CaseHistory<'a> {
    /// The number of each job, from 1, and its case.
    jobs: Vec<(usize, &'a Case)>,
    /// Where the scenario or the machine changed, so that the figures start afresh.
    breaks: Vec<(usize, String)>,
}

/// One metric of a history.
struct Line<'a> {
    metric: &'a str,
    newest: &'a Series,
    points: Vec<(f64, f64)>,
    /// Each at the number of its job.
    changes: Vec<ChangePoint>,
}

pub(super) fn render(
    suite: &str,
    all: &[Entry],
    baseline: Option<&str>,
    unread: &[String],
) -> String {
    let skipped = all.len().saturating_sub(JOBS_SHOWN);
    let shown = Vec::from_iter((1..).zip(all).skip(skipped));
    // Each case as the newest job that has it knows it, since a job may have run only some.
    let mut histories: Vec<(&Case, _, _)> = Vec::new();
    for (_, Entry { record, .. }) in shown.iter().rev() {
        for case in &record.cases {
            if histories.iter().all(|(seen, ..)| seen.name != case.name) {
                let history = CaseHistory::of(&case.name, &shown);
                histories.push((case, history.lines(&record.thresholds), history.breaks));
            }
        }
    }
    let mut changes = Vec::new();
    for (case, lines, _) in &histories {
        changes.extend(
            lines.iter().flat_map(|line| line.changes.iter().map(move |it| (it, case, line))),
        );
    }
    // A program's metric changes once, however many of its statistics show it. Its mean is first.
    let mut listed = BTreeSet::new();
    changes.retain(|(change, case, line)| {
        let subject = case.statistic_of(line.metric).map_or(line.metric, |(name, _)| name);
        listed.insert((change.at, &case.name, subject))
    });
    changes.sort_by_key(|(change, ..)| std::cmp::Reverse(change.at));
    let body = html! {
        (page_header("emud bench: trend", suite, &html! { "Jobs: " (all.len()) ". Change points: " (changes.len()) "." }))
        main {
            @for warning in unread { .notice.doubtful { p { (warning) } } }
            h2 { "Change points" }
            .card.wide {
                @if changes.is_empty() { p { "No metric has changed its level." } } @else {
                    table #changes {
                        tr { th { "Job" } th { "Case" } th { "Metric" } th { "Change" } }
                        @for (change, case, line) in &changes { tr {
                            td { (change.at) ": " (all[change.at - 1].record.title()) }
                            td.name { (case.name) }
                            td.name { (line.metric) }
                            td.name { (line.describe(change).1) }
                        } }
                    }
                }
                p.note {
                    "In virtual time every change is marked. Otherwise the jobs that follow must confirm a new level. "
                    "Red is worse and green is better. Grey is another scenario or machine, after which the figures start afresh."
                }
            }
            @for (case, lines, breaks) in &histories { (section(case, lines, breaks)) }
            h2 { "Jobs" }
            .card.wide { (jobs(&shown, baseline)) }
        }
    };
    document(suite, "trend", &body)
}

fn section(case: &Case, lines: &[Line<'_>], breaks: &[(usize, String)]) -> Markup {
    let (first, rest): (Vec<_>, Vec<_>) = lines.iter().partition(|line| {
        !line.changes.is_empty() || case.key_metrics().any(|(name, _)| name == line.metric)
    });
    html! {
        h2 { (case.name) }
        @for (job, words) in breaks { p.note.doubtful { "At job " (job) ", " (words) "." } }
        .grid { @for line in first { (line.card(breaks)) } }
        @if !rest.is_empty() {
            details {
                summary { "The other metrics" }
                .grid { @for line in rest { (line.card(breaks)) } }
            }
        }
    }
}

fn jobs(shown: &[(usize, &Entry)], baseline: Option<&str>) -> Markup {
    // Every byte but a letter or a digit is escaped, so that no name can be taken for a scheme.
    let link = |folder: &std::path::Path| {
        let name = folder.file_name().unwrap_or_default().as_encoded_bytes();
        let escape = |byte: &u8| {
            if byte.is_ascii_alphanumeric() || b"-_".contains(byte) {
                char::from(*byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        format!("{}/{}", String::from_iter(name.iter().map(escape)), files::REPORT)
    };
    html! {
        table {
            tr { th { "Job" } th { "Build" } th { "Runs" } }
            @for (number, Entry { folder, record }) in shown.iter().rev() { tr {
                td {
                    (number) ": "
                    @if folder.join(files::REPORT).exists() { a href=(link(folder)) { (record.title()) } }
                    @else { (record.title()) }
                    @if baseline == Some(&record.job) { " " strong { "baseline" } }
                }
                td.name { (record.build.version) " " (record.build.digest) }
                td.name { (record.tally()) }
            } }
        }
    }
}

impl<'a> CaseHistory<'a> {
    fn of(name: &str, entries: &[(usize, &'a Entry)]) -> Self {
        let own = |&(number, entry): &(usize, &'a Entry)| {
            let cases = &entry.record.cases;
            Some((number, cases.iter().find(|case| case.name == name && case.counted() > 0)?))
        };
        let jobs = Vec::from_iter(entries.iter().filter_map(own));
        let breaks = jobs.windows(2).filter_map(|pair| {
            let mut differences = comparability::differences(pair[0].1, pair[1].1).into_iter();
            Some((pair[1].0, differences.find(|it| it.kind != comparability::Kind::Kernel)?.words))
        });
        Self { breaks: breaks.collect(), jobs }
    }

    /// For each metric that gates or stands for the case, and has not always been 0.
    fn lines(&self, thresholds: &[super::Threshold]) -> Vec<Line<'a>> {
        let Some(&(_, newest)) = self.jobs.last() else { return Vec::new() };
        let line = |(metric, series): (&'a String, &'a Series)| {
            let point = |&(job, case): &(usize, &Case)| {
                let samples =
                    case.metrics.get(metric).filter(|it| it.unit == series.unit)?.samples();
                Some((
                    job,
                    effect::centre(&samples)?,
                    effect::standard_error(&samples).unwrap_or(0.0),
                ))
            };
            let points = Vec::from_iter(self.jobs.iter().filter_map(point));
            let level = points.iter().rfind(|point| point.1 != 0.0)?.1;
            let tolerance = tolerance(newest, metric, level, thresholds)
                .filter(|_| !is_ignored(newest, metric, thresholds));
            if tolerance.is_none() && newest.key_metrics().all(|(name, _)| name != metric) {
                return None;
            }
            let is_unbroken =
                |from: usize, to| !self.breaks.iter().any(|(at, _)| (from + 1..=to).contains(at));
            let mut changes = Vec::new();
            for stretch in points.chunk_by(|a, b| is_unbroken(a.0, b.0)) {
                let (values, errors): (Vec<_>, Vec<_>) =
                    stretch.iter().map(|it| (it.1, it.2)).unzip();
                let found = match tolerance {
                    _ if newest.is_virtual(metric) => change_points::exact(&values),
                    Some(tolerance) => change_points::noisy(&values, median(&errors), tolerance),
                    None => Vec::new(),
                };
                changes.extend(found.iter().map(|it| ChangePoint { at: stretch[it.at].0, ..*it }));
            }
            let points = points.iter().map(|(job, value, _)| (*job as f64, *value)).collect();
            Some(Line { metric, newest: series, points, changes })
        };
        newest.metrics.iter().filter_map(line).collect()
    }
}

impl Line<'_> {
    /// A change's colour and words.
    fn describe(&self, &ChangePoint { before, after, .. }: &ChangePoint) -> (&'static str, String) {
        let (colour, word) = match self.newest.better {
            Some(better) if (better == Better::Higher) == (after > before) => (BETTER, "better"),
            Some(_) => (WORSE, "worse"),
            None => (NEITHER, "changed"),
        };
        let share = Some(100.0 * ((after - before) / before).abs()).filter(|it| it.is_finite());
        let share = share.map(|it| format!(" by {}%", three_figures(it))).unwrap_or_default();
        let [before, after] = [before, after].map(|value| format_value(value, self.newest.unit));
        (colour, format!("{word}{share}, from {before} to {after}"))
    }

    fn card(&self, breaks: &[(usize, String)]) -> Markup {
        let values = || self.points.iter().map(|(_, value)| *value);
        let least = values().fold(0.0, f64::min);
        let most = values().fold(0.0, f64::max);
        let [first, last] =
            [self.points.first(), self.points.last()].map(|it| it.map_or(1.0, |it| it.0));
        let plot = Plot {
            title: self.metric,
            x: Axis::numbered("Job", first as usize, last as usize),
            y: Axis::around("Mean", least, most, self.newest.unit),
            curves: vec![Curve { name: self.metric.into(), points: self.points.clone() }],
        };
        let changes = self.changes.iter().map(|change| (change.at, self.describe(change)));
        let breaks = breaks.iter().map(|(job, words)| (*job, (NEITHER, words.clone())));
        let rule = |(job, (colour, words))| Rule { x: job as f64, colour, words };
        html! { figure.card { (plot.ruled(&Vec::from_iter(changes.chain(breaks).map(rule)))) } }
    }
}
