//! `emud trace info`.

use emud_core::Unit;
use emud_mobility::trace::{Encounters, Spread, Trace};
use emud_report::format_value;
use emud_runner::status::Error;
use emud_world::{Metres, printable};
use serde_json::json;

use crate::terminal;

const IDS_SHOWN: usize = 6;

pub(super) fn info(trace: &Trace, range: Option<Metres>, json: bool) -> Result<(), Error> {
    let encounters = super::contacts(trace, range)?.map(|contacts| trace.encounters(&contacts));
    let paths = || trace.nodes.iter().filter_map(|node| node.trajectory.as_ref());
    let points: usize = paths().map(|path| path.waypoints().len()).sum();
    let corners = paths()
        .flat_map(|path| path.waypoints())
        .map(|stop| [stop.point.x, stop.point.y, stop.point.x, stop.point.y]);
    let bounds =
        corners.reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]);
    let start = trace.start.seconds();
    let end = trace.end.seconds();
    let peak = most_at_once(trace);
    let epoch = trace.epoch.map(|epoch| epoch.to_string());
    let is_in_degrees = trace.projection.is_some();
    if json {
        let mut all = json!({
            "format": trace.format,
            "nodes": trace.nodes.len(),
            "start": start,
            "end": end,
            "epoch": epoch,
            "most_at_once": peak,
            "points": points,
            "links": trace.links.len(),
            "bounds": bounds,
            "coordinates": bounds.map(|_| if is_in_degrees { "degrees" } else { "metres" }),
            "range": range.map(|range| range.0),
            "warnings": trace.warnings,
        });
        for (name, figure) in json!(encounters).as_object().into_iter().flatten() {
            all[name] = figure.clone();
        }
        return terminal::print(format_args!("{all:#}"));
    }
    let count = |number: usize| format_value(number as f64, Unit::Count);
    let mut ids: Vec<String> =
        trace.nodes.iter().take(IDS_SHOWN).map(|node| printable(&node.id)).collect();
    if trace.nodes.len() > IDS_SHOWN {
        ids.push("…".into());
    }
    let area = bounds.map(|[west, south, east, north]| {
        let from = if is_in_degrees { ", from degrees" } else { "" };
        format!(
            "{:.0} × {:.0} m, starting at {west:.0}, {south:.0}{from}",
            east - west,
            north - south
        )
    });
    let facts = [
        ("Format", Some(trace.format.to_string())),
        (
            "Nodes",
            Some(format!(
                "{}{}{}",
                count(trace.nodes.len()),
                if ids.is_empty() { "" } else { ": " },
                ids.join(", ")
            )),
        ),
        ("Most at once", (peak < trace.nodes.len()).then(|| count(peak))),
        ("Time", Some(format!("{start} to {end} s"))),
        ("Time 0", epoch),
        ("Positions", (points > 0).then(|| count(points))),
        ("Area", area),
        ("Contacts", encounters.as_ref().map(|found| count(found.contacts))),
    ];
    let mut lines: Vec<_> = facts
        .into_iter()
        .filter_map(|(label, fact)| Some(format!("{label:<20}{}", fact?)))
        .collect();
    lines.extend(encounters.iter().flat_map(table));
    terminal::print(lines.join("\n"))
}

fn table(found: &Encounters) -> Vec<String> {
    let rows = [
        ("Node degree", found.degree, None),
        ("Contact time", found.contact_time, Some(Unit::Seconds)),
        ("Inter-contact time", found.inter_contact_time, Some(Unit::Seconds)),
        ("Partitions", found.partitions, None),
        ("Largest partition", found.largest_partition, Some(Unit::Ratio)),
    ];
    let line =
        |label: &str, [a, b, c, d]: [String; 4]| format!("{label:<20}{a:>10}{b:>10}{c:>10}{d:>10}");
    let row = |(label, spread, unit): (&str, Option<Spread>, Option<Unit>)| {
        let Spread { min, median, mean, max } = spread?;
        let shown = |value: f64| {
            unit.map_or_else(|| format!("{value:.2}"), |unit| format_value(value, unit))
        };
        Some(line(label, [min, median, mean, max].map(shown)))
    };
    let head = [String::new(), line("", ["least", "median", "mean", "most"].map(String::from))];
    head.into_iter().chain(rows.into_iter().filter_map(row)).collect()
}

fn most_at_once(trace: &Trace) -> usize {
    let stays = trace.nodes.iter().flat_map(|node| node.presence.stays());
    let (mut arrivals, mut departures): (Vec<_>, Vec<_>) =
        stays.map(|stay| (stay.from, stay.until)).unzip();
    arrivals.sort_unstable();
    departures.sort_unstable();
    let present = (1..)
        .zip(arrivals)
        .map(|(count, time)| count - departures.partition_point(|left| *left < time));
    present.max().unwrap_or(0)
}
