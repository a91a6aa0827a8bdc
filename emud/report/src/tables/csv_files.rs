//! The tables as tidy CSV. A count is a whole number, and any other number has a point or an exponent.

use std::collections::BTreeMap;

use emud_world::{Time, inert_cell};
use serde::Serialize;

use super::{Subject, Tables};
use crate::{Evidence, Loss, Timing, files};

/// `events.csv` lists no more.
const MOST_EVENTS: usize = 100_000;

/// The first line of the table with this name.
pub(crate) fn header(name: &str) -> Option<&'static str> {
    Some(match name {
        files::FLOWS => {
            "flow,kind,from,to,sent,delivered,delivery_ratio,throughput,latency_p50,latency_p99,\
             jitter,hops,round_trip_p50,round_trip_p99,retransmissions,reachable_ratio,\
             delivery_when_reachable,stretch,outages,recovery_time_max,lost_no_path,lost_no_route,\
             lost_loop,lost_queue,lost_air,lost_untraced"
        }
        files::NODE_FIGURES => "node,metric,value,unit",
        files::SERIES => "time,step,metric,subject,value",
        files::EVENTS => "time,event,number",
        _ => return None,
    })
}

struct Table(csv::Writer<Vec<u8>>);

impl Table {
    fn new(name: &str) -> Self {
        Self::after(format!("{}\n", header(name).unwrap_or_default()).into_bytes())
    }

    fn after(text: Vec<u8>) -> Self {
        Self(csv::WriterBuilder::new().has_headers(false).buffer_capacity(256).from_writer(text))
    }

    fn add(&mut self, row: impl Serialize) {
        self.0.serialize(row).expect("rows are flat and alike, and memory takes them");
    }

    fn finish(self) -> Vec<u8> {
        self.0.into_inner().expect("memory takes them")
    }
}

impl Tables {
    /// Each file's name and content.
    pub(crate) fn csv_files(&self, evidence: &Evidence) -> [(&'static str, Vec<u8>); 4] {
        [
            (files::FLOWS, self.flows_csv(evidence)),
            (files::NODE_FIGURES, self.nodes_csv(evidence)),
            (files::SERIES, self.series_csv(evidence)),
            (files::EVENTS, events_csv(evidence)),
        ]
    }

    fn flows_csv(&self, evidence: &Evidence) -> Vec<u8> {
        let percentiles = |timing: Option<Timing>| {
            [timing.map(|it| it.p50), timing.map(|it| it.p99)]
                .map(|it| it.map(|it| it.as_secs_f64()))
        };
        let mut table = Table::new(files::FLOWS);
        for row in &self.flows {
            let sums = &row.sums;
            let to = row.to.map_or("broadcast", |to| evidence.name_of(to));
            table.add((
                [&*row.name, row.kind_name(), evidence.name_of(row.from), to].map(inert_cell),
                [sums.sent, sums.delivered],
                [sums.delivery_ratio(), row.throughput],
                percentiles(row.latency),
                [sums.jitter(), sums.hops()],
                percentiles(row.round_trip),
                row.kind.is_tcp().then_some(sums.retransmissions),
                [sums.reachable_ratio(), sums.delivery_when_reachable(), sums.stretch()],
                sums.outages(),
                sums.longest_recovery(),
                Loss::ALL.map(|loss| sums.lost(loss)),
            ));
        }
        table.finish()
    }

    fn nodes_csv(&self, evidence: &Evidence) -> Vec<u8> {
        let mut rows = Vec::new();
        for (metric, column) in &self.nodes {
            rows.extend(
                column.values.iter().map(|(node, value)| (*node, metric, value, column.unit)),
            );
        }
        rows.sort_by_key(|(node, ..)| *node);
        let mut table = Table::new(files::NODE_FIGURES);
        for (node, metric, value, unit) in rows {
            table.add((inert_cell(evidence.name_of(node)), inert_cell(metric), value, unit));
        }
        table.finish()
    }

    /// It has by far the most rows, so the cells that they share are made only once.
    fn series_csv(&self, evidence: &Evidence) -> Vec<u8> {
        let mut text = Table::new(files::SERIES).finish();
        let mut times = BTreeMap::new();
        let mut number = ryu::Buffer::new();
        for series in &self.series {
            let names = [&*series.metric, self.name_of(series.subject, evidence)];
            let names = leading_cells(names.map(inert_cell));
            let times: &mut Vec<_> = times.entry(series.step).or_default();
            while times.len() < series.values.len() {
                let start = series.step.saturating_mul(times.len() as u32);
                let length = series.step.min(evidence.elapsed.saturating_sub(start));
                times.push(leading_cells([start, length].map(|time| time.as_secs_f64())));
            }
            for (time, value) in times.iter().zip(&series.values) {
                if let Some(value) = value {
                    text.extend_from_slice(time);
                    text.extend_from_slice(&names);
                    text.extend_from_slice(number.format(*value).as_bytes());
                    text.push(b'\n');
                }
            }
        }
        let mut table = Table::after(text);
        let mut outages = evidence.fates.outages.clone();
        outages.sort_by_key(|outage| (outage.flow, outage.start));
        for outage in outages {
            let flow = inert_cell(self.name_of(Subject::Flow(outage.flow as usize), evidence));
            let times = (outage.start.seconds(), None::<f64>);
            table.add((times, "traffic.recovery_time", flow, outage.recovery.as_secs_f64()));
        }
        table.finish()
    }
}

/// Part of a row, with the comma that comes before the next cell.
fn leading_cells(cells: impl Serialize) -> Vec<u8> {
    let mut table = Table::after(Vec::new());
    table.add((cells, ""));
    let mut text = table.finish();
    text.pop();
    text
}

fn events_csv(evidence: &Evidence) -> Vec<u8> {
    let mut table = Table::new(files::EVENTS);
    let mut add =
        |number, at: &Time, words: &str| table.add((at.seconds(), inert_cell(words), number));
    for (number, (at, words)) in (1..).zip(&evidence.events) {
        if number == MOST_EVENTS && evidence.events.len() > MOST_EVENTS {
            let rest = evidence.events.len() + 1 - MOST_EVENTS;
            add(number, at, &format!("{rest} more events, which are not listed"));
            break;
        }
        add(number, at, words);
    }
    table.finish()
}
