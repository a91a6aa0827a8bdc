//! What went on the air, when and from whom, and what was lost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use emud_core::{Series, Unit};
use maud::{Markup, html};

use super::{Page, count, figure};
use crate::chart::{self, Axis, Curve, MOST_SERIES, Plot};
use crate::traffic::Flow;
use crate::{Tally, Volume, format_value};

const BUSIEST: usize = 8;

/// The frames of a run or of a capture.
pub(crate) struct TrafficView<'a> {
    pub(crate) tally: &'a Tally,
    pub(crate) flows: &'a [Flow<'a>],
    /// How long they were counted for.
    pub(crate) seconds: f64,
    /// In the tally's order.
    pub(crate) senders: Vec<&'a str>,
}

pub(super) fn section(page: &Page<'_>) -> Markup {
    if page.flows.is_empty() {
        return html! { p.note { "No frame was sent." } };
    }
    let names = page.evidence.interface_names();
    let view = &TrafficView {
        tally: &page.traffic.tally,
        flows: page.flows,
        seconds: page.evidence.elapsed.as_secs_f64(),
        senders: names.iter().map(String::as_str).collect(),
    };
    let protocols = BTreeSet::from_iter(page.flows.iter().map(|flow| &flow.protocol));
    let has_messages =
        BTreeSet::from_iter(page.flows.iter().map(full_name)).len() > protocols.len();
    html! {
        p.note { "Each transmission counts once, with all its headers. " (page.traffic.source) }
        .grid {
            // Otherwise one of the two would only repeat the other.
            @if protocols.len() > 1 || !has_messages {
                (over_time(view, "Traffic by protocol", |flow| flow.protocol.clone()))
            }
            @if has_messages { (over_time(view, "Traffic by message", full_name)) }
            (totals(view))
            @if !page.evidence.networks.is_empty() {
                (table_of_totals("Network", page.evidence.networks.sent(view.tally), view.tally))
            }
            .stack { (drops(page)) (senders(view)) }
        }
    }
}

pub(super) fn of_captures(view: &TrafficView<'_>) -> Markup {
    html! {
        @if !view.flows.is_empty() {
            p.note { "Each frame counts at its full size, and once for every capture that holds it." }
            .grid { (over_time(view, "Traffic by kind", full_name)) (totals(view)) (senders(view)) }
        }
    }
}

fn full_name(flow: &Flow<'_>) -> String {
    format!("{} {}", flow.protocol, flow.message).trim().to_owned()
}

/// Bytes a second, stacked by the name that `group` gives each flow, with the largest lowest.
fn over_time(view: &TrafficView<'_>, title: &str, group: fn(&Flow<'_>) -> String) -> Markup {
    let end = view.seconds;
    let bucket = view.tally.bucket_seconds();
    // Over less than a second, a rate shows little but the beat of periodic messages.
    let merged = (1.0 / bucket).ceil().min(4.0) as usize;
    let width = bucket * merged as f64;
    // A sliver at the end joins the step before it, where it cannot make a spike.
    let steps = ((end / width).round() as usize).clamp(1, 512);
    let mut groups = BTreeMap::<String, Vec<f64>>::new();
    for flow in view.flows {
        let bytes = groups.entry(group(flow)).or_insert_with(|| vec![0.0; steps]);
        for (index, volume) in flow.buckets.iter().enumerate() {
            bytes[(index / merged).min(steps - 1)] += volume.bytes as f64;
        }
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by(|(_, a), (_, b)| b.iter().sum::<f64>().total_cmp(&a.iter().sum()));
    let sum = |groups: &[(String, Vec<f64>)]| -> Vec<f64> {
        (0..steps).map(|step| groups.iter().map(|(_, bytes)| bytes[step]).sum()).collect()
    };
    if groups.len() > MOST_SERIES {
        let rest = groups.split_off(MOST_SERIES - 1);
        groups.push((format!("{} others", rest.len()), sum(&rest)));
    }
    let rates = |bytes: &[f64]| -> Vec<(f64, f64)> {
        let level = |(step, bytes): (usize, &f64)| {
            let from = step as f64 * width;
            let to = if step + 1 == steps && end > from { end } else { from + width };
            [from, to].map(|time| (time, bytes / (to - from)))
        };
        bytes.iter().enumerate().flat_map(level).collect()
    };
    let most = rates(&sum(&groups)).into_iter().map(|(_, rate)| rate).fold(0.0, f64::max);
    let curves = groups.into_iter().map(|(name, bytes)| Curve { name, points: rates(&bytes) });
    let y = Axis::linear("Sent", most, Unit::Bytes, "/s");
    let plot = Plot { title, x: Axis::time(end), y, curves: curves.collect() };
    let caption =
        format!("All nodes together, in steps of {}.", format_value(width, Unit::Seconds));
    figure(title, &caption, plot.stacked())
}

fn totals(view: &TrafficView<'_>) -> Markup {
    let rows = view.flows.iter().map(|flow| (full_name(flow), flow.total()));
    table_of_totals("Message", rows.collect(), view.tally)
}

/// `kind` says what each of the `rows` is.
fn table_of_totals(kind: &str, mut rows: Vec<(impl AsRef<str>, Volume)>, tally: &Tally) -> Markup {
    let all = tally.total();
    rows.sort_by_key(|(_, volume)| Reverse(volume.bytes));
    let cells = |name: &str, Volume { frames, bytes }| {
        html! {
            td { (name) }
            td.number { (count(frames)) }
            td.number { (format_value(bytes as f64, Unit::Bytes)) }
            td.number { (format!("{:.1}%", 100.0 * bytes as f64 / all.bytes.max(1) as f64)) }
        }
    };
    let table = html! {
        table {
            tr { th { (kind) } @for label in ["Frames", "Bytes", "Share"] { th.number { (label) } } }
            @for (name, volume) in &rows { tr { (cells(name.as_ref(), *volume)) } }
            tr.total { (cells("all", all)) }
        }
    };
    figure(&format!("Totals by {}", kind.to_lowercase()), "", table)
}

fn drops(page: &Page<'_>) -> Markup {
    let medium = page.evidence.medium;
    let (reasons, values): (Vec<_>, Vec<_>) = medium
        .dropped
        .by_reason()
        .into_iter()
        .filter(|(reason, _)| page.applies(&format!("medium.dropped.{reason}")))
        .map(|(reason, n)| (reason.to_owned(), n as f64))
        .unzip();
    let unseen = if page.evidence.cards.is_empty() {
        ""
    } else {
        " What was lost between real cards is not counted."
    };
    let unmeant = if medium.dropped.host == 0 {
        ""
    } else {
        " Only those that the host dropped were not meant to be lost."
    };
    let caption = format!(
        "{} of {} frames arrived, counting each receiver.{unmeant}{unseen}",
        count(medium.frames_delivered),
        format_value(medium.receptions(), Unit::Count),
    );
    let title = "Drops by reason";
    if values.iter().all(|dropped| *dropped == 0.0) {
        return figure("No drops", &caption, html! {});
    }
    let series = Series { name: "Frames".into(), values };
    figure(title, &caption, chart::bars(title, &reasons, &[series], Unit::Count))
}

fn senders(view: &TrafficView<'_>) -> Markup {
    let mut senders: Vec<_> = view.tally.senders().collect();
    senders.sort_by_key(|(_, volume)| Reverse(volume.bytes));
    let (names, values): (Vec<_>, _) = senders
        .into_iter()
        .filter_map(|(id, volume)| {
            Some((view.senders.get(id.index())?.to_string(), volume.bytes as f64))
        })
        .take(BUSIEST)
        .unzip();
    let title = "Busiest senders";
    let series = Series { name: "Sent".into(), values };
    figure(title, "", chart::bars(title, &names, &[series], Unit::Bytes))
}
