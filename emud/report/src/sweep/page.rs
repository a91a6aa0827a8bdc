//! A sweep's `report.html`. It shows everything by itself, and links to the files beside it.

use maud::{Markup, html};

use super::curves::Figure;
use super::estimate::Estimate;
use super::{MEANS_TABLE, PLOTS, RUNS_TABLE, Record, RunStatus};
use crate::page::{document, page_header};
use crate::quantity::three_figures;
use crate::{files, format_value};

/// A plot, and the name of its files without their endings.
pub(super) struct Drawn {
    pub(super) name: String,
    pub(super) figure: Figure,
    pub(super) svg: Markup,
}

pub(super) fn render(record: &Record, plots: &[Drawn]) -> String {
    let troubled = Vec::from_iter(record.runs.iter().filter(|run| run.cause.is_some()));
    let empty = Vec::from_iter(record.empty_points());
    let warnings = record.warnings();
    let body = html! {
        (page_header("emud sweep", &record.sweep, &html! { (record.runs.len()) " runs of " (record.scenario) ": " (record.tally()) }))
        nav {
            a href=(RUNS_TABLE) { "Every run, as CSV" }
            a href=(MEANS_TABLE) { "Means and intervals, as CSV" }
        }
        main {
            @if record.count(RunStatus::Pending) > 0 {
                .notice.doubtful { h3 { "This sweep was interrupted" } p { "The same command goes on with it." } }
            }
            @if !troubled.is_empty() {
                .notice.bad {
                    h3 { "Runs that did not pass" }
                    ul { @for run in troubled {
                        li { (record.describe(run)) ": " (run.cause.as_deref().unwrap_or_default()) }
                    } }
                }
            }
            @if !empty.is_empty() {
                .notice.bad { h3 { "Points at which no run counts" } ul { @for point in &empty { li { (point) } } } }
            }
            @if !warnings.is_empty() {
                .notice.doubtful { h3 { "Warnings" } ul { @for warning in &warnings { li { (warning) } } } }
            }
            .grid { @for plot in plots { (card(plot)) } }
            h2 { "Runs" }
            .card.wide { (runs(record)) }
        }
    };
    document(&record.sweep, "sweep", &body)
}

fn card(Drawn { name, figure, svg }: &Drawn) -> Markup {
    let show = |value: f64| match figure.unit {
        emud_core::Unit::Ratio => three_figures(value),
        unit => format_value(value, unit),
    };
    let cell = |estimate: &Estimate| {
        let mean = show(estimate.mean);
        let runs = estimate.runs;
        match (estimate.even_margin(), estimate.interval().map(|ends| ends.map(show))) {
            (Some(margin), _) => format!("{mean} ± {} (n = {runs})", show(margin)),
            (None, Some([low, high])) => format!("{mean} ({low} to {high}, n = {runs})"),
            (None, None) => format!("{mean} (n = {runs})"),
        }
    };
    html! {
        figure.card.plot {
            (svg)
            @for doubt in &figure.doubts { p.note.doubtful { "Warning: " (doubt) } }
            p.note { "For a paper: " a href={ (PLOTS) "/" (name) ".pdf" } { "PDF" } ", " a href={ (PLOTS) "/" (name) ".svg" } { "SVG" } }
            details.wide {
                summary { "The figures" }
                table {
                    tr {
                        th { (figure.x_label) }
                        @for curve in &figure.curves { th { (curve.label) } }
                        @for marks in &figure.marks { th { (marks.label) } }
                    }
                    @for (x, value) in figure.values.iter().enumerate() { tr {
                        td { (value) }
                        @for curve in &figure.curves {
                            td.name { @for (_, own) in curve.points.iter().filter(|(at, _)| *at == x) { (cell(own)) } }
                        }
                        @for marks in &figure.marks {
                            td.name { @for (_, own) in marks.figures.iter().filter(|(at, _)| *at == x) { (show(*own)) } }
                        }
                    } }
                }
            }
        }
    }
}

fn runs(record: &Record) -> Markup {
    html! {
        table {
            tr { @for (name, _) in &record.axes { th { (name) } } th { "Seeds" } }
            @for runs in record.by_point() { tr {
                @for (_, value) in record.settings(&runs[0].point) { td { (value) } }
                td { @for run in runs {
                    @if run.metrics.is_empty() { (run.seed) } @else {
                        a href={ (run.folder) "/" (files::REPORT) } { (run.seed) }
                    }
                    @if run.status != RunStatus::Passed { " (" (run.status.name()) ")" }
                    @if !run.warnings.is_empty() { " " span.doubtful title=(run.warnings.join("\n")) { "(warned)" } }
                    " "
                } }
            } }
        }
    }
}
