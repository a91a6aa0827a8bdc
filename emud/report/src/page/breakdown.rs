//! The results by flow and by node. The page holds them as columns, and its scripts show a few rows
//! at a time.

use emud_core::Unit::{self, BitsPerSecond, Count, Ratio, Seconds};
use emud_scenario::FlowKind;
use emud_world::NodeId;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::embedded::short;
use super::{Page, count};
use crate::tables::{FlowRow, Tables};
use crate::{Loss, Timing};

/// The nodes' figures that come first, as metric, label and explanation.
const NODE_LABELS: [(&str, &str, &str); 7] = [
    ("medium.frames_sent", "Frames sent", "Its transmissions"),
    ("medium.bytes_sent", "Bytes sent", "With all headers"),
    ("medium.airtime", "Airtime", "The share of the run for which it transmitted"),
    ("traffic.sent", "Datagrams", "Those of the flows that begin at it"),
    ("traffic.delivered", "Arrived", "Of its datagrams"),
    ("traffic.delivery_ratio", "Delivery", "The share of its datagrams that arrived"),
    ("traffic.delivery_when_reachable", "With a path", WITH_A_PATH),
];
/// The same for each protocol, after its name.
const ANSWER_LABELS: [(&str, &str, &str); 3] = [
    ("first_answer.count", "queries", "Those that it asked, and that were answered or failed"),
    ("first_answer.complete_ratio", "complete", "The share whose first answer was complete"),
    ("first_answer.time", "time to answer", "The mean, of complete first answers"),
];
const WITH_A_PATH: &str = "The share that arrived of those sent while a path existed";

/// A cause's label and explanation.
pub(super) fn describe(loss: Loss) -> (&'static str, &'static str) {
    match loss {
        Loss::NoPath => ("no path", "No chain of links led to the receiver"),
        Loss::NoRoute => ("no route", "A path existed, but a node had no route, or a stale one"),
        Loss::Loop => ("loop", "It came to a node for the second time"),
        Loss::Queue => ("queue", "A queue had no room for it, or still held it at the end"),
        Loss::Air => ("air", "A link lost it, or it collided"),
        Loss::Untraced => ("untraced", "It went through a tunnel, and could not be followed"),
    }
}

pub(super) fn flows_section(tables: &Tables) -> Markup {
    let has = |kind| tables.flows.iter().any(|row| row.kind_name() == kind);
    html! {
        @if !tables.flows.is_empty() {
            p.note {
                "After the warm-up. Click a heading to sort, or a row to follow that flow in the replay. "
                @if has("tcp") { "A TCP flow counts transfers, and its latency is their time. " }
                @if has("broadcast") { "A broadcast arrives once for each receiver. " }
                "Exact values are in " code { "flows.csv" } "."
            }
            .card #flow-table {}
        }
    }
}

pub(super) fn nodes_section(tables: &Tables) -> Markup {
    html! {
        @if !tables.nodes.is_empty() {
            p.note {
                "Click a heading to sort, or a row to follow that node in the replay. "
                @if Loss::ALL.iter().any(|loss| tables.nodes.contains_key(&loss.metric())) {
                    "A lost datagram counts at the last node that it reached. "
                }
                "Exact values are in " code { "nodes.csv" } "."
            }
            .card #node-table {}
        }
    }
}

/// Says so if the evidence holds only some of the outages.
pub(super) fn unlisted_outages(Page { evidence, tables, .. }: &Page<'_>) -> String {
    let each = tables.flows.iter().filter_map(|row| row.sums.outages());
    let all = each.fold(0, u64::saturating_add);
    let listed = evidence.fates.outages.len() as u64;
    if listed < all {
        format!(" Of the run's {}, the first {} to end are listed.", count(all), count(listed))
    } else {
        String::new()
    }
}

struct Column {
    label: String,
    hint: &'static str,
    unit: Unit,
    values: Vec<Option<f64>>,
}

impl Column {
    fn has_any(&self) -> bool {
        self.values.iter().any(Option::is_some)
    }

    fn has_any_but_zero(&self) -> bool {
        self.values.iter().flatten().any(|value| *value != 0.0)
    }

    fn to_json(&self) -> Value {
        let values = Value::from_iter(self.values.iter().map(|value| short(*value, self.unit)));
        json!({"label": self.label, "hint": self.hint, "unit": self.unit, "values": values})
    }
}

/// A column that no flow has is left out, and so is a cause that lost nothing.
pub(super) fn flows(Page { tables, .. }: &Page<'_>) -> Value {
    let rows = &tables.flows;
    let column = |label: &str, hint, unit, value: &dyn Fn(&FlowRow) -> Option<f64>| Column {
        label: label.into(),
        hint,
        unit,
        values: rows.iter().map(value).collect(),
    };
    let p50 = |timing: Option<Timing>| Some(timing?.p50.as_secs_f64());
    let p99 = |timing: Option<Timing>| Some(timing?.p99.as_secs_f64());
    // An unlimited transfer cannot be completed.
    let is_counted = |row: &FlowRow| row.kind != FlowKind::Transfers(None);
    let mut columns = vec![
        column("Sent", "", Count, &|row| is_counted(row).then_some(row.sums.sent as f64)),
        column("Arrived", "", Count, &|row| is_counted(row).then_some(row.sums.delivered as f64)),
        column("Delivery", "The share that arrived", Ratio, &|row| row.sums.delivery_ratio()),
        column("Path existed", "The share that was sent while a path existed", Ratio, &|row| {
            row.sums.reachable_ratio()
        }),
        column("With a path", WITH_A_PATH, Ratio, &|row| row.sums.delivery_when_reachable()),
    ];
    let losses = Loss::ALL.map(|loss| {
        let (label, hint) = describe(loss);
        column(&format!("Lost: {label}"), hint, Count, &|row| Some(row.sums.lost(loss)? as f64))
    });
    columns.extend(losses.into_iter().filter(Column::has_any_but_zero));
    let outages =
        column("Outages", "Gaps between arrivals in which datagrams were due", Count, &|row| {
            Some(row.sums.outages()? as f64)
        });
    if outages.has_any_but_zero() {
        columns.push(outages);
    }
    columns.extend([
        column("Longest recovery", "Silent although a path existed", Seconds, &|row| {
            row.sums.longest_recovery()
        }),
        column("Latency", "The median", Seconds, &|row| p50(row.latency)),
        column("Latency, p99", "", Seconds, &|row| p99(row.latency)),
        column("Jitter", "The mean difference between successive latencies", Seconds, &|row| {
            row.sums.jitter()
        }),
        column("Round trip", "The median", Seconds, &|row| p50(row.round_trip)),
        column("Hops", "The mean", Count, &|row| row.sums.hops()),
        column("Stretch", "Hops taken, over the fewest possible", Count, &|row| row.sums.stretch()),
        column("Throughput", "", BitsPerSecond, &|row| row.throughput),
        column("Resent", "TCP segments that were sent again", Count, &|row| {
            row.kind.is_tcp().then_some(row.sums.retransmissions as f64)
        }),
    ]);
    columns.retain(Column::has_any);
    let are_alike = rows.windows(2).all(|pair| pair[0].kind_name() == pair[1].kind_name());
    json!({
        "from": Vec::from_iter(rows.iter().map(|row| row.from)),
        "to": Vec::from_iter(rows.iter().map(|row| row.to)),
        "kinds": (!are_alike).then(|| Vec::from_iter(rows.iter().map(FlowRow::kind_name))),
        "columns": Value::from_iter(columns.iter().map(Column::to_json)),
    })
}

/// A counter that is 0 at every node is left out.
pub(super) fn nodes(Page { evidence, tables, .. }: &Page<'_>) -> Value {
    let mut labels = Vec::new();
    for (metric, label, hint) in NODE_LABELS {
        labels.push((metric.to_owned(), label.to_owned(), hint));
    }
    for loss in Loss::ALL {
        let (label, hint) = describe(loss);
        labels.push((loss.metric(), format!("Lost here: {label}"), hint));
    }
    for protocol in &evidence.protocols {
        let upper = protocol.name.to_uppercase();
        for (metric, label, hint) in ANSWER_LABELS {
            labels.push((format!("{}.{metric}", protocol.name), format!("{upper} {label}"), hint));
        }
    }
    let named = labels.len();
    for metric in tables.nodes.keys() {
        if labels[..named].iter().all(|(known, ..)| known != metric) {
            labels.push((metric.clone(), metric.clone(), ""));
        }
    }
    let mut columns = Vec::new();
    for (metric, label, hint) in labels {
        let Some(own) = tables.nodes.get(&metric) else { continue };
        let nodes = (0..evidence.nodes.len()).map(NodeId::from_index);
        let values = nodes.map(|node| own.values.get(&node).copied()).collect();
        let column = Column { label, hint, unit: own.unit, values };
        let is_counter = metric.starts_with("net.") || metric.starts_with("traffic.lost.");
        if !is_counter || column.has_any_but_zero() {
            columns.push(column.to_json());
        }
    }
    json!({"columns": columns})
}

/// In order of time.
pub(super) fn outages(Page { evidence, tables, .. }: &Page<'_>) -> Value {
    let mut outages = evidence.fates.outages.clone();
    outages.retain(|outage| (outage.flow as usize) < tables.flows.len());
    outages.sort_by_key(|outage| (outage.start, outage.flow));
    let recoveries = outages.iter().map(|it| short(Some(it.recovery.as_secs_f64()), Seconds));
    json!({
        "flows": Vec::from_iter(outages.iter().map(|outage| outage.flow)),
        "starts": Vec::from_iter(outages.iter().map(|outage| outage.start.seconds())),
        "recoveries": Value::from_iter(recoveries),
    })
}
