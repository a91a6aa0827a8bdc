//! Every figure that a run yields, besides the latencies.

use std::collections::BTreeMap;

use emud_core::{
    AnswerRecord, AnswerStatus, Better, Chart, Counters, Figure, Headline, Metric, Outcome, Score,
    Series, Unit,
};
use serde::{Deserialize, Serialize};

use super::workload::BASELINE;
use crate::tally;

/// A query that was asked this shortly before the end counts only if it was completed.
const GRACE: f64 = 3.0;
const PERIODS: usize = 12;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Key {
    /// By id: when each is asked, in seconds, and whether it is an update.
    pub(super) asks: BTreeMap<String, (f64, bool)>,
}

/// What the ledgers say of one transaction.
#[derive(Default)]
struct Evidence {
    /// Whether anyone has decided or applied an abort, and a commit.
    outcomes: [bool; 2],
    /// Whether a participant has voted yes and applied nothing.
    is_in_doubt: bool,
}

fn evidence(counters: &[Counters]) -> Vec<Evidence> {
    let mut all = BTreeMap::<&str, Evidence>::new();
    for node in counters {
        for (serial, word) in
            node.keys().filter_map(|name| name.strip_prefix(tally::TRANSACTION)?.split_once('/'))
        {
            let own = all.entry(serial).or_default();
            (0..2).for_each(|at| {
                own.outcomes[at] |= word == tally::APPLIED[at] || word == tally::DECIDED[at]
            });
            let has =
                |word: &&str| node.contains_key(&format!("{}{serial}/{word}", tally::TRANSACTION));
            own.is_in_doubt |= word == tally::PREPARED && !tally::APPLIED.iter().any(has);
        }
    }
    all.into_values().collect()
}

struct Run<'a> {
    key: &'a Key,
    end: f64,
    answers: BTreeMap<&'a str, &'a AnswerRecord>,
    counters: &'a [Counters],
}

impl Run<'_> {
    fn complete(&self, id: &str) -> Option<&AnswerRecord> {
        self.answers.get(id).copied().filter(|answer| answer.status == AnswerStatus::Complete)
    }

    /// The share of the queries, or of the updates, at such times that were completed.
    fn share(&self, of_updates: bool, is_then: impl Fn(f64) -> bool) -> f64 {
        let asks = self.key.asks.iter().filter(|(id, (at, is_update))| {
            *is_update == of_updates && is_then(*at) && (of_updates || !id.ends_with(BASELINE))
        });
        let counted = asks
            .map(|(id, (at, _))| (self.complete(id).is_some(), *at <= self.end - GRACE))
            .filter(|(is_complete, is_due)| *is_complete || *is_due);
        counted.clone().filter(|it| it.0).count() as f64 / counted.count() as f64
    }

    fn bytes(&self, id: &str) -> Option<f64> {
        self.complete(id)?.details.get("bytes")?.as_f64()
    }

    /// Means over the queries that were completed both ways: pushed down, and with whole tables.
    fn against_whole_tables(&self, figure: impl Fn(&str) -> Option<f64>) -> [f64; 2] {
        let pairs = Vec::from_iter(
            self.answers
                .keys()
                .filter_map(|id| Some([figure(id.strip_suffix(BASELINE)?)?, figure(id)?])),
        );
        [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>() / pairs.len() as f64)
    }

    /// A value that is not finite has no meaning in this run.
    fn readings(&self) -> Vec<Metric> {
        use Better::{Higher, Lower};
        let mut readings = Vec::new();
        let mut add = |name: &str, unit, better, value| {
            readings.push(Metric { name: format!("agents.{name}"), value, unit, better })
        };
        add("completed", Unit::Ratio, Some(Higher), self.share(false, |_| true));
        add("committed", Unit::Ratio, Some(Higher), self.share(true, |_| true));
        let bytes = Vec::from_iter(
            self.answers
                .keys()
                .filter(|id| !id.ends_with(BASELINE))
                .filter_map(|id| self.bytes(id)),
        );
        add(
            "bytes_per_query",
            Unit::Bytes,
            Some(Lower),
            bytes.iter().sum::<f64>() / bytes.len() as f64,
        );
        let [pushed, whole] = self.against_whole_tables(|id| self.bytes(id));
        add("bytes_against_whole_tables", Unit::Ratio, Some(Lower), pushed / whole);
        let evidence = evidence(self.counters);
        add(
            "violations",
            Unit::Count,
            Some(Lower),
            evidence.iter().filter(|it| it.outcomes == [true; 2]).count() as f64,
        );
        add(
            "in_doubt",
            Unit::Count,
            Some(Lower),
            evidence.iter().filter(|it| it.is_in_doubt).count() as f64,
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
                self.answers.values().filter(|it| it.status == status).count() as f64,
            );
        }
        for name in tally::PLAIN {
            add(
                name,
                Unit::Count,
                None,
                self.counters.iter().filter_map(|node| node.get(*name)).sum::<u64>() as f64,
            );
        }
        readings
    }

    fn figures(&self) -> Vec<Figure> {
        let series = |name: &str, values: Vec<f64>| vec![Series { name: name.into(), values }];
        let length = self.end / PERIODS as f64;
        let period = |number: usize| {
            (
                (number as f64 + 0.5) * length,
                self.share(false, |at| (at / length) as usize == number),
            )
        };
        let (times, shares) = (0..PERIODS).map(period).filter(|it| it.1.is_finite()).unzip();
        let both_ways = |what: &str, unit, values: [f64; 2]| Figure {
            title: format!("Query {what} against whole tables"),
            caption: format!("The mean {what} of the queries that were completed both ways."),
            unit,
            chart: Chart::Bars(vec!["pushed down".into(), "whole tables".into()]),
            series: series(what, values.into()),
        };
        let mut figures = vec![
            Figure {
                title: "Queries completed".into(),
                caption:
                    "The share of the queries that got a complete answer, by when they were asked."
                        .into(),
                unit: Unit::Ratio,
                chart: Chart::OverTime(times),
                series: series("completed", shares),
            },
            both_ways("bytes", Unit::Bytes, self.against_whole_tables(|id| self.bytes(id))),
            both_ways(
                "latency",
                Unit::Seconds,
                self.against_whole_tables(|id| self.complete(id).map(|it| it.answered - it.asked)),
            ),
        ];
        figures.retain(|figure| figure.series[0].values.iter().any(|value| *value > 0.0));
        figures
    }
}

pub(super) fn names() -> impl Iterator<Item = String> {
    Run { key: &Key::default(), end: 0.0, answers: BTreeMap::new(), counters: &[] }
        .readings()
        .into_iter()
        .map(|metric| metric.name)
}

pub(super) fn score(key: &Key, outcome: &Outcome<'_>) -> Score {
    let answers = outcome.answers.iter().map(|answer| (&*answer.id, answer)).collect();
    let run = Run { key, end: outcome.end.seconds(), answers, counters: outcome.counters };
    let headlines = [
        ("Queries completed", "agents.completed"),
        ("Query latency", "agents.latency.query.p50"),
        ("Latency with whole tables", "agents.latency.whole_tables.p50"),
        ("Bytes against whole tables", "agents.bytes_against_whole_tables"),
        ("Commit latency", "agents.latency.commit.p50"),
        ("Longest blocked", "agents.blocked.mobile.max"),
        ("Longest blocked, plain commit", "agents.blocked.plain.max"),
        ("Atomicity violations", "agents.violations"),
    ];
    let metrics = run.readings().into_iter().filter(|metric| metric.value.is_finite()).collect();
    Score { metrics, headlines: headlines.map(Headline::from).into(), figures: run.figures() }
}
