//! The `report.html` of a job or a comparison.

use maud::{Markup, html};

use super::{Case, Comparison, Finding, Judgement, Outcome, Record};
use crate::page::{document, page_header};

pub(super) fn render(record: &Record, comparison: Option<&Comparison>) -> String {
    let body = html! {
        (page_header("emud bench", &record.suite, &html! { (record.facts()) }))
        main {
            p { "Runs: " (record.tally()) }
            @if !record.finished { .notice.doubtful { h3 { "This job was interrupted" } } }
            @if let Some(comparison) = comparison { (compared(comparison)) }
            h2 { "Figures" }
            p.note { "Means, with their 95% intervals where runs differ." }
            .grid { @for case in &record.cases { (card(case)) } }
        }
    };
    document(&record.suite, "benchmark", &body)
}

fn compared(comparison: &Comparison) -> Markup {
    let Comparison { verdict, failures, doubts, .. } = comparison;
    let is_bad = *verdict == Outcome::Regression;
    let is_doubtful = *verdict == Outcome::Inconclusive;
    let (notable, rest): (Vec<_>, Vec<_>) =
        comparison.findings.iter().partition(|it| it.judgement.is_notable());
    let statistics = Vec::from_iter(comparison.findings.iter().flat_map(|it| &it.others));
    html! {
        .notice.bad[is_bad].doubtful[is_doubtful].good[*verdict == Outcome::Pass] {
            h3 { "Verdict: " (verdict.name()) }
            p { "Against " (comparison.old) }
            p { (comparison.tally()) ". " (comparison.method().unwrap_or_default()) }
            ul { @for line in failures.iter().chain(doubts) { li { (line) } } }
        }
        .card.wide {
            @if !notable.is_empty() { (findings(&notable)) }
            @if !statistics.is_empty() {
                details { summary { "The other statistics of programs' metrics" } (findings(&statistics)) }
            }
            details { summary { "The metrics with nothing to tell" } (findings(&rest)) }
        }
    }
}

fn findings(all: &[&Finding]) -> Markup {
    html! {
        table {
            tr { @for head in Finding::HEADS { th { (head) } } }
            @for finding in all {
                @let [cells @ .., verdict] = finding.cells();
                @let own = finding.judgement;
                tr {
                    @for cell in cells { td { (cell) } }
                    td.bad[own.fails()].doubtful[own == Judgement::Inconclusive].good[own == Judgement::Improvement] { (verdict) }
                }
            }
        }
    }
}

fn card(case: &Case) -> Markup {
    html! {
        .card {
            h3 { (case.name) }
            p.note { (case.scenario) " on " (case.backend) "; " (case.counted()) " of " (case.runs.len()) " runs count" }
            @for (status, words) in case.problems() { p.note.bad[status.fails()].doubtful[!status.fails()] { (words) } }
            @for words in case.warnings_in_words() { p.note.doubtful { (words) } }
            table { @for (name, _) in case.key_metrics() { tr { td { (name) } td.number { (case.describe(name)) } } } }
            details {
                summary { "Every metric" }
                table { @for name in case.metrics.keys() { tr { td { (name) } td.number { (case.describe(name)) } } } }
            }
        }
    }
}
