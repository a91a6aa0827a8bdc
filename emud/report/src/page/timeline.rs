//! The charts over time that stand beside the replay, for the run and for each flow and node.

mod charts;

use std::collections::BTreeMap;

use emud_core::{Chart, Figure, Unit};
use maud::{Markup, html};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use self::charts::{MOST_PROGRAM_CHARTS, Shape, TimeChart};
use super::embedded::short;
use super::{Page, breakdown, figure};
use crate::tables::{Series, Subject};

pub(super) fn section(page: &Page<'_>) -> Markup {
    let has_flows = !page.tables.flows.is_empty();
    let sought = if has_flows { "Find a node or a flow" } else { "Find a node" };
    let outages = format!(
        "Gaps between arrivals in which datagrams were due. Recovery is the part for which a path existed.{}",
        breakdown::unlisted_outages(page)
    );
    html! {
        .card.timeline {
            form #chooser {
                select #subject aria-label="What the charts show" {}
                input #search type="search" list="matches" placeholder=(sought) aria-label=(sought) autocomplete="off";
                datalist #matches {}
                button #whole-run type="button" hidden { "Whole run" }
            }
            p.note #unfound role="status" hidden {}
            ul #subject-figures {}
            #charts {}
            @if charts::program_metrics(page).len() > MOST_PROGRAM_CHARTS {
                p.note { "Programs' first " (MOST_PROGRAM_CHARTS) " metrics are drawn. All are in " code { "series.csv" } "." }
            }
        }
        @if !page.evidence.fates.outages.is_empty() {
            (figure("Outages", &outages, html! { #outage-table {} }))
        }
        @if !page.evidence.events.is_empty() { (figure("Events", "", html! { #event-table {} })) }
    }
}

/// The `Timeline` of `results.js`. As a tree of JSON values, it would take many times the memory.
#[derive(Serialize)]
pub(super) struct Timeline {
    charts: Vec<TimeChart>,
    run: Vec<Points>,
    flows: BTreeMap<usize, Vec<Points>>,
    nodes: BTreeMap<usize, Vec<Points>>,
}

/// A curve's chart and its place there, its unit, its step or its times, and its values.
#[derive(Serialize)]
struct Points([usize; 2], Unit, Value, Box<RawValue>);

impl Points {
    fn new(
        place: [usize; 2],
        unit: Unit,
        times: Value,
        values: impl Iterator<Item = Option<f64>>,
    ) -> Self {
        let values = Vec::from_iter(values.map(|value| short(value, unit)));
        Self(place, unit, times, to_raw_value(&values).unwrap_or_default())
    }
}

pub(super) fn data(page: &Page<'_>) -> Timeline {
    let mut charts = charts::of_traffic();
    let mut run = Vec::new();
    for (name, figures) in page.figures {
        let before = charts.len();
        for figure in figures {
            add_figure(&mut charts, &mut run, name, figure);
        }
        let has_own_chart = charts.len() > before;
        charts.extend(charts::of_protocol(page, name, has_own_chart));
    }
    charts.extend(charts::of_programs(page));
    charts.extend(charts::of_medium(page));

    let mut places = BTreeMap::new();
    for (chart, TimeChart { curves, .. }) in charts.iter().enumerate() {
        for (index, curve) in curves.iter().enumerate() {
            places.insert(&*curve.metric, ([chart, index], curve.skips_run));
        }
    }
    let mut flows = BTreeMap::<usize, Vec<Points>>::new();
    let mut nodes = BTreeMap::<usize, Vec<Points>>::new();
    for Series { metric, subject, unit, step, values } in &page.tables.series {
        let Some(&(place, skips_run)) = places.get(&**metric) else { continue };
        let own = match subject {
            Subject::Run if skips_run => continue,
            Subject::Run => &mut run,
            // Among very many flows each has one step, which says no more than its row does.
            _ if values.len() < 2 && step.as_secs() > 1 => continue,
            Subject::Flow(flow) => flows.entry(*flow).or_default(),
            Subject::Node(node) => nodes.entry(node.index()).or_default(),
        };
        own.push(Points::new(place, *unit, json!(step.as_secs()), values.iter().copied()));
    }
    Timeline { charts, run, flows, nodes }
}

/// Adds a protocol's own figure if it is over time.
fn add_figure(charts: &mut Vec<TimeChart>, run: &mut Vec<Points>, protocol: &str, figure: &Figure) {
    let Chart::OverTime(times) = &figure.chart else { return };
    let mut curves = Vec::new();
    for (index, series) in figure.series.iter().enumerate() {
        curves.push(charts::curve("", &series.name, index, Shape::Line));
        let values = series.values.iter().copied().map(Some);
        run.push(Points::new([charts.len(), index], figure.unit, json!(times), values));
    }
    let title = format!("{}: {}", protocol.to_uppercase(), figure.title);
    charts.push(charts::chart(&title, &figure.caption, curves));
}
