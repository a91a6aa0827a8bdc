//! Which series share a chart, and what they are called there.

use std::collections::BTreeSet;

use emud_core::traffic::{LATENCY, ROUND_TRIP, TRANSFER_TIME};
use serde::Serialize;

use crate::Loss;
use crate::chart::colour;
use crate::page::Page;
use crate::page::breakdown::describe;
use crate::summary::LAG_LIMITS;
use crate::tables::Subject;

/// So many of programs' own metrics get a chart.
pub(super) const MOST_PROGRAM_CHARTS: usize = 24;
const BLUE: usize = 0;
const ORANGE: usize = 1;
const GREEN: usize = 2;
const PINK: usize = 3;
const SKY: usize = 4;
const RED: usize = 5;
const VIOLET: usize = 6;
const GREY: usize = 7;

/// It is drawn for each subject that has any of its curves.
#[derive(Serialize)]
pub(super) struct TimeChart {
    pub(super) title: String,
    pub(super) caption: String,
    pub(super) curves: Vec<Curve>,
}

#[derive(Serialize)]
pub(super) struct Curve {
    #[serde(skip)]
    pub(super) metric: String,
    /// Whether the run has it in another chart, so that it is drawn for nodes and flows only.
    #[serde(skip)]
    pub(super) skips_run: bool,
    pub(super) label: String,
    pub(super) colour: &'static str,
    pub(super) shape: Shape,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Shape {
    Line,
    /// Stacked on the chart's earlier areas.
    Area,
}

pub(super) fn curve(metric: &str, label: &str, hue: usize, shape: Shape) -> Curve {
    Curve {
        metric: metric.into(),
        skips_run: false,
        label: label.into(),
        colour: colour(hue),
        shape,
    }
}

fn line(metric: &str, label: &str, hue: usize) -> Curve {
    curve(metric, label, hue, Shape::Line)
}

pub(super) fn chart(title: &str, caption: &str, curves: impl Into<Vec<Curve>>) -> TimeChart {
    TimeChart { title: title.into(), caption: caption.into(), curves: curves.into() }
}

fn percentiles(tag: &str) -> [Curve; 2] {
    [line(&format!("{tag}.p99"), "p99", ORANGE), line(&format!("{tag}.p50"), "median", GREEN)]
}

pub(super) fn of_traffic() -> Vec<TimeChart> {
    let hues = [GREY, RED, VIOLET, ORANGE, SKY, PINK];
    let losses = Loss::ALL.into_iter().zip(hues);
    let losses =
        losses.map(|(loss, hue)| curve(&loss.metric(), describe(loss).0, hue, Shape::Area));
    let reachable = curve("traffic.reachable_ratio", "a path existed", SKY, Shape::Area);
    let delivered = line("traffic.delivery_ratio", "delivered", BLUE);
    let mut latencies = Vec::from(percentiles(LATENCY));
    latencies.push(line("traffic.latency.mean", "mean", BLUE));
    let broadcasts = [
        line("traffic.broadcasts_sent", "sent", GREY),
        line("traffic.broadcasts_received", "received", BLUE),
    ];
    vec![
        chart(
            "Delivery",
            "By when datagrams were sent.",
            [Curve { colour: "#c5e2f3", ..reachable }, delivered],
        ),
        chart("Lost datagrams", "By cause.", Vec::from_iter(losses)),
        chart("Broadcasts", "", broadcasts),
        chart("Latency", "Of the datagrams that arrived.", latencies),
        chart("Round trip", "", percentiles(ROUND_TRIP)),
        chart("TCP throughput", "", [line("traffic.tcp.throughput", "acknowledged", BLUE)]),
        chart("Transfer time", "", percentiles(TRANSFER_TIME)),
    ]
}

/// `has_own_chart` says whether the protocol has drawn the outcome of the run's queries itself.
pub(super) fn of_protocol(page: &Page<'_>, name: &str, has_own_chart: bool) -> Vec<TimeChart> {
    let upper = name.to_uppercase();
    let complete = line(&format!("{name}.first_answer.complete_ratio"), "complete", BLUE);
    let time = line(&format!("{name}.first_answer.time"), "mean", BLUE);
    let has_latency = page.latencies.contains_key(&format!("{name}.latency"));
    let mut charts = vec![
        chart(
            &format!("{upper} answers"),
            "First answers, by when they were asked for.",
            [Curve { skips_run: has_own_chart, ..complete }],
        ),
        chart(
            &format!("{upper} time to answer"),
            "Of complete first answers.",
            [Curve { skips_run: has_latency, ..time }],
        ),
    ];
    // The samples of `sib.latency.query` are in the chart of `sib.latency`.
    let is_part =
        |tag: &str| tag.rsplit_once('.').is_some_and(|it| page.latencies.contains_key(it.0));
    for tag in page.latencies.keys().filter(|tag| !is_part(tag)) {
        if let Some((_, measure)) = tag.split_once('.').filter(|(stem, _)| *stem == name) {
            let title = format!("{upper} {}", measure.replace(['.', '_'], " "));
            charts.push(chart(&title, "", percentiles(tag)));
        }
    }
    charts
}

/// The names of the metrics that programs have reported.
pub(super) fn program_metrics<'a>(page: &Page<'a>) -> BTreeSet<&'a str> {
    let protocols = page.evidence.protocols.iter().map(|protocol| &*protocol.name);
    let stems = Vec::from_iter(protocols.chain(["medium", "traffic", "fidelity"]));
    let is_ours = |metric: &str| metric.split_once('.').is_some_and(|it| stems.contains(&it.0));
    let of_run = page.tables.series.iter().take_while(|series| series.subject == Subject::Run);
    of_run.map(|series| &*series.metric).filter(|metric| !is_ours(metric)).collect()
}

pub(super) fn of_programs(page: &Page<'_>) -> Vec<TimeChart> {
    let own = |metric| chart(metric, "As programs reported it.", [line(metric, "mean", BLUE)]);
    program_metrics(page).into_iter().take(MOST_PROGRAM_CHARTS).map(own).collect()
}

pub(super) fn of_medium(page: &Page<'_>) -> Vec<TimeChart> {
    let reasons = [("loss", SKY), ("queue", ORANGE), ("collision", VIOLET), ("host", RED)];
    let drops = reasons
        .map(|(reason, hue)| curve(&format!("medium.dropped.{reason}"), reason, hue, Shape::Area));
    let frames = [
        line("medium.frames_delivered", "received", GREEN),
        line("medium.frames_sent", "sent", BLUE),
    ];
    let bytes = Curve { skips_run: true, ..line("medium.bytes_sent", "sent", BLUE) };
    let mut lags = Vec::new();
    for (hue, (tag, ..)) in LAG_LIMITS.into_iter().enumerate() {
        if page.applies(tag) {
            lags.push(line(&format!("{tag}.p99"), &crate::page::latency::name(tag), hue));
        }
    }
    vec![
        chart("Dropped frames", "By reason, for each receiver.", drops),
        chart("Frames", "", frames),
        chart("Bytes on the air", "", [bytes]),
        chart("Emulation error", "The 99th percentile.", lags),
    ]
}
