//! Every figure that a run yields, besides the latencies.

use std::collections::BTreeMap;

use emud_core::{
    AnswerRecord, AnswerStatus, Better, Chart, Counters, Figure, Headline, Metric, Outcome, Score,
    Series, Unit,
};

use super::central::{Key, print};
use crate::tally;

/// An answer that was due this shortly before the end is not missed.
const GRACE: f64 = 3.0;
const PERIODS: usize = 12;

/// How one query did against the central store.
pub(super) struct Mark {
    at: f64,
    /// The share of the central store's rows that it has, if there are any.
    completeness: Option<f64>,
    /// Whether it says that it is complete, and whether it has exactly those rows.
    is_complete: bool,
    is_exact: bool,
}

fn marks(key: &Key, outcome: &Outcome<'_>) -> Vec<Mark> {
    let answers = BTreeMap::from_iter(outcome.answers.iter().map(|answer| (&*answer.id, answer)));
    let due = key.ideals.iter().filter(|ideal| ideal.at <= outcome.end.seconds() - GRACE);
    due.map(|ideal| {
        let (answer, mut open) = (answers.get(&*ideal.id), BTreeMap::<u32, usize>::new());
        ideal.rows.iter().for_each(|row| *open.entry(*row).or_default() += 1);
        let given = answer.map_or(&[][..], |answer| &answer.rows);
        let is_right = |row: &u32| {
            open.get_mut(row).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
        };
        let right = given.iter().map(|row| print(row.values())).filter(is_right).count();
        Mark {
            at: ideal.at,
            completeness: (!ideal.rows.is_empty()).then(|| right as f64 / ideal.rows.len() as f64),
            is_complete: answer.is_some_and(|answer| answer.status == AnswerStatus::Complete),
            is_exact: right == ideal.rows.len() && right == given.len(),
        }
    })
    .collect()
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

fn counts<'a>(counters: &'a [Counters], name: &'a str) -> impl Iterator<Item = f64> + Clone {
    let sibs = counters.iter().filter(|node| node.contains_key(tally::STARTS));
    sibs.map(move |node| node.get(name).map_or(0.0, |count| *count as f64))
}

/// Each metric's name, and the metric if it has a meaning in this run.
pub(super) fn readings(
    marks: &[Mark],
    answers: &[AnswerRecord],
    counters: &[Counters],
) -> Vec<(String, Option<Metric>)> {
    use Better::{Higher, Lower};
    let mut readings = Vec::new();
    let mut add = |name: &str, unit, better, value: Option<f64>| {
        let name = format!("sib.{name}");
        let value = value.filter(|value| value.is_finite());
        readings.push((name.clone(), value.map(|value| Metric { name, value, unit, better })));
    };
    let total = |name| counts(counters, name).fold(0.0, |sum, count| sum + count);
    add(
        "completeness",
        Unit::Ratio,
        Some(Higher),
        mean(marks.iter().filter_map(|mark| mark.completeness)),
    );
    let complete = marks.iter().filter(|mark| mark.is_complete);
    add(
        "exactness",
        Unit::Ratio,
        Some(Higher),
        mean(complete.map(|mark| f64::from(u8::from(mark.is_exact)))),
    );
    for (name, status) in [
        ("complete", AnswerStatus::Complete),
        ("partial", AnswerStatus::Partial),
        ("failed", AnswerStatus::Failed),
    ] {
        add(
            &format!("answers.{name}"),
            Unit::Count,
            None,
            Some(answers.iter().filter(|it| it.status == status).count() as f64),
        );
    }
    let operations = total(tally::QUERIES) + total(tally::UPDATES);
    add(
        "messages_per_operation",
        Unit::Count,
        Some(Lower),
        Some(total(tally::MESSAGES) / operations),
    );
    let loads = counts(counters, tally::MESSAGES);
    add(
        "load_spread",
        Unit::Count,
        Some(Lower),
        mean(loads.clone()).map(|mean| loads.fold(0.0, f64::max) / mean),
    );
    tally::PLAIN.iter().for_each(|name| add(name, Unit::Count, None, Some(total(name))));
    readings
}

pub(super) fn score(key: &Key, outcome: &Outcome<'_>) -> Score {
    let marks = marks(key, outcome);
    let headlines = [
        ("Completeness", "sib.completeness"),
        ("Query latency", "sib.latency.query.p50"),
        ("Update latency", "sib.latency.update.p50"),
        ("Notification latency", "sib.latency.notification.p50"),
        ("Messages per operation", "sib.messages_per_operation"),
    ];
    let series = |name: &str, values| Series { name: name.into(), values };
    let length = outcome.end.seconds() / PERIODS as f64;
    let period = |number: usize| {
        let within = || marks.iter().filter(|mark| (mark.at / length) as usize == number);
        let said = mean(within().map(|mark| f64::from(u8::from(mark.is_complete))));
        Some((
            (number as f64 + 0.5) * length,
            (mean(within().filter_map(|mark| mark.completeness))?, said?),
        ))
    };
    let (times, (found, said)): (Vec<_>, (Vec<_>, Vec<_>)) =
        (0..PERIODS).filter_map(period).unzip();
    let mut loads: Vec<f64> = counts(outcome.counters, tally::MESSAGES).collect();
    loads.sort_by(f64::total_cmp);
    let quartiles = (0..=4).filter_map(|n| loads.get(loads.len().checked_sub(1)? * n / 4).copied());
    let rounds = [tally::BROADCAST, tally::BY_MASTER, tally::AWARE]
        .map(|it| counts(outcome.counters, it).sum());
    let bars = |names: &[&str]| Chart::Bars(names.iter().map(|name| (*name).into()).collect());
    let mut figures = vec![
        Figure {
            title: "Completeness against a central store".into(),
            caption: "The share of the central store's rows that queries found, and the share of answers that said they were complete.".into(),
            unit: Unit::Ratio,
            chart: Chart::OverTime(times),
            series: vec![series("rows found", found), series("said complete", said)],
        },
        Figure {
            title: "Load on the SIBs".into(),
            caption: "Messages received for clients' operations, from the idlest SIB to the busiest.".into(),
            unit: Unit::Count,
            chart: bars(&["least", "lower quartile", "median", "upper quartile", "most"]),
            series: vec![series("messages", quartiles.collect())],
        },
        Figure {
            title: "Routing".into(),
            caption: "How the rounds of queries found their SIBs.".into(),
            unit: Unit::Count,
            chart: bars(&["broadcast", "masters", "query-aware"]),
            series: vec![series("rounds", rounds.into())],
        },
    ];
    figures
        .retain(|figure| figure.series.iter().flat_map(|it| &it.values).any(|value| *value > 0.0));
    let metrics = readings(&marks, outcome.answers, outcome.counters)
        .into_iter()
        .filter_map(|it| it.1)
        .collect();
    Score { metrics, headlines: headlines.map(Headline::from).into(), figures }
}
