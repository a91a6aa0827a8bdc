//! Every figure that a run yields, besides the latencies.

use std::collections::BTreeMap;

use emud_core::{Better, Chart, Counters, Figure, Headline, Metric, Outcome, Score, Series, Unit};
use serde::{Deserialize, Serialize};

use crate::tally;

const BARS: usize = 8;

#[derive(Debug, Serialize, Deserialize)]
pub struct Key {
    /// Every node's, by id.
    pub(super) names: Vec<String>,
}

/// For each number of subscriptions that the Star has had: the most operators, and as many unshared.
fn sizes(counters: &[Counters]) -> BTreeMap<u64, [u64; 2]> {
    let mut sizes = BTreeMap::<u64, [u64; 2]>::new();
    for mark in
        counters.iter().flat_map(Counters::keys).filter_map(|name| name.strip_prefix(tally::GRAPH))
    {
        if let [subscriptions @ (1..), operators, unshared] =
            Vec::from_iter(mark.split('/').filter_map(|it| it.parse().ok()))[..]
        {
            sizes
                .entry(subscriptions)
                .and_modify(|old| *old = [operators, unshared].max(*old))
                .or_insert([operators, unshared]);
        }
    }
    sizes
}

fn counts<'a>(counters: &'a [Counters], name: &'a str) -> impl Iterator<Item = f64> {
    counters.iter().map(move |node| node.get(name).map_or(0.0, |count| *count as f64))
}

/// A value that is not finite has no meaning in this run.
pub(super) fn readings(counters: &[Counters], seconds: f64) -> Vec<Metric> {
    let metric = |name: &str, better, value| Metric {
        name: format!("solar.{name}"),
        value,
        unit: Unit::Count,
        better,
    };
    let most = |at: usize| sizes(counters).values().map(|it| it[at]).max().unwrap_or(0) as f64;
    let mut readings = vec![
        metric("operators", Some(Better::Lower), most(0)),
        metric("operators_unshared", None, most(1)),
        metric("planet_rate", None, counts(counters, tally::HANDLED).fold(0.0, f64::max) / seconds),
    ];
    let better = |name| {
        [tally::DROPPED, tally::STAR_EVENTS, tally::GAPS].contains(name).then_some(Better::Lower)
    };
    readings.extend(tally::PLAIN.iter().map(|name| {
        metric(name, better(name), counts(counters, name).fold(0.0, |sum, count| sum + count))
    }));
    readings
}

pub(super) fn score(key: &Key, outcome: &Outcome<'_>) -> Score {
    let seconds = outcome.end.seconds();
    let all = Vec::from_iter(sizes(outcome.counters));
    let shown = Vec::from_iter(all.iter().rev().step_by(all.len().div_ceil(BARS).max(1)).rev());
    let operators = |name: &str, at: usize| Series {
        name: name.into(),
        values: shown.iter().map(|it| it.1[at] as f64).collect(),
    };
    let mut planets = Vec::from_iter(
        counts(outcome.counters, tally::HANDLED).zip(&key.names).filter(|it| it.0 > 0.0),
    );
    planets.sort_by(|a, b| b.0.total_cmp(&a.0));
    planets.truncate(BARS);
    let mut figures = vec![
        Figure {
            title: "Operators with and without sharing".into(),
            caption: "By the number of subscriptions, among which count the names that nodes keep defined.".into(),
            unit: Unit::Count,
            chart: Chart::Bars(shown.iter().map(|it| it.0.to_string()).collect()),
            series: vec![operators("running", 0), operators("in the trees", 1)],
        },
        Figure {
            title: "Load on the Planets".into(),
            caption: "The events a second that the operators of the busiest Planets handled.".into(),
            unit: Unit::Count,
            chart: Chart::Bars(planets.iter().map(|it| it.1.clone()).collect()),
            series: vec![Series { name: "events a second".into(), values: planets.iter().map(|it| it.0 / seconds).collect() }],
        },
    ];
    figures.retain(|figure| !figure.series[0].values.is_empty());
    let headlines = [
        ("Event latency", "solar.latency.p50"),
        ("Time to subscribe", "solar.time_to.subscribe.p50"),
        ("Time to rebind", "solar.time_to.rebind.p50"),
        ("Operators", "solar.operators"),
        ("Operators without sharing", "solar.operators_unshared"),
        ("Bytes sent by Solar", "solar.bytes_sent"),
        ("Events a second, busiest Planet", "solar.planet_rate"),
        ("Events through the Star", "solar.star_events"),
    ];
    let metrics = readings(outcome.counters, seconds)
        .into_iter()
        .filter(|metric| metric.value.is_finite())
        .collect();
    Score { metrics, headlines: headlines.map(Headline::from).into(), figures }
}
