//! The top of the page: how the run went, and its headline figures.

use std::time::Duration;

use emud_core::Unit;
use emud_world::Time;
use maud::{Markup, html};

use super::moment::with_rounded_times;
use super::{Page, count, figure};
use crate::{Status, Summary, Verdict, format_value};

/// The figures that follow the protocols' own, as label and metric.
const STANDING_HEADLINES: [(&str, &str); 6] = [
    ("Frames sent", "medium.frames_sent"),
    ("Frames received", "medium.frames_delivered"),
    ("Bytes on the air", "medium.bytes_sent"),
    ("Delay error, p99", "fidelity.delay_error.p99"),
    ("Ready in", "run.setup_time"),
    ("Peak memory", "run.peak_memory"),
];

pub(super) fn heading(Page { summary, run, evidence, .. }: &Page<'_>) -> Markup {
    let status_tone = match summary.status {
        Status::Passed => "good",
        Status::Interrupted => "doubtful",
        Status::Failed | Status::Error => "bad",
    };
    let verdict = summary.fidelity.verdict;
    let verdict_tone = if verdict == Verdict::Good { "good" } else { "doubtful" };
    html! {
        header {
            div {
                p.kind { "emud report" }
                h1 { (summary.scenario) }
                p.facts {
                    (count(summary.nodes as u64)) (if summary.nodes == 1 { " node" } else { " nodes" })
                    " · " (format_value(evidence.elapsed.as_secs_f64(), Unit::Seconds))
                    " · " (summary.backend) " backend · seed " (run.seed)
                    " · " (run.started.get(..16).unwrap_or(&run.started).replace('T', " "))
                }
            }
            .badges {
                span.badge.(status_tone) { small { "status" } (summary.status) }
                span.badge.(verdict_tone) { small { "fidelity" } (verdict) }
            }
        }
    }
}

/// The headline figures and the expectations.
pub(super) fn figures(summary: &Summary) -> Markup {
    let own = summary.headlines.iter().map(|headline| (&*headline.label, &*headline.metric));
    html! {
        .headlines {
            @for (label, name) in own.chain(STANDING_HEADLINES) {
                @if let Some(measurement) = summary.figure(name) {
                    .card title=(name) { strong { (measurement) } span { (label) } }
                }
            }
        }
        @if !summary.expectations.is_empty() {
            (figure("Expectations", "", html! {
                table {
                    tr { th { "Condition" } th.number { "Measured" } th.number { "Outcome" } }
                    @for checked in &summary.expectations {
                        tr {
                            td { code { (checked.expectation) } }
                            td.number {
                                @match summary.metrics.get(&checked.metric) {
                                    Some(measurement) => (measurement),
                                    None => "not measured",
                                }
                            }
                            @if checked.passed { td.number.good { "✓ met" } }
                            @else { td.number.bad { "✗ not met" } }
                        }
                    }
                }
            }))
        }
    }
}

/// All that a reader should know before trusting the figures.
pub(super) fn notices(Page { summary, evidence, .. }: &Page<'_>) -> Markup {
    let seconds = |duration: Duration| format_value(duration.as_secs_f64(), Unit::Seconds);
    let mut lasted = seconds(evidence.elapsed);
    if Time::ZERO + evidence.planned < Time::NEVER {
        lasted = format!("{lasted} of {}", seconds(evidence.planned));
    }
    let list = |title: &str, items: &[String]| {
        html! {
            @if !items.is_empty() {
                .notice.doubtful { h3 { (title) } ul { @for item in items { li { (with_rounded_times(item)) } } } }
            }
        }
    };
    html! {
        @if let Some(error) = &summary.error {
            .notice.bad { h3 { "The run broke after " (lasted) } p { (with_rounded_times(error)) } }
        }
        @if summary.status == Status::Interrupted {
            .notice.doubtful {
                h3 { "The run was interrupted after " (lasted) }
                p { "The figures cover the time until then." }
            }
        }
        @for failure in &summary.failures {
            .notice.bad {
                h3 { (failure.node) " failed" }
                p { (with_rounded_times(&failure.cause)) }
                @if !failure.log_tail.is_empty() { pre { (failure.log_tail) } }
            }
        }
        (list("The host did not keep up with the model", &summary.fidelity.reasons))
        (list("Warnings", &summary.warnings))
    }
}
