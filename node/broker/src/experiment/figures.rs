//! The brokers' section of the report.

use std::collections::BTreeSet;

use emud_core::{Chart, Figure, Headline, Series, Unit};

use super::marks::Mark;
use super::metrics::{Evidence, mean};
use crate::tally;

const MAX_QUERIES: usize = 16;

pub(super) fn headlines() -> Vec<Headline> {
    [
        ("Recall", "broker.recall"),
        ("Precision", "broker.precision"),
        ("Warnings in time", "broker.warnings.arrived_in_time"),
        ("Error from summaries", "broker.summary_error"),
        ("Energy", "broker.energy.total"),
    ]
    .map(Headline::from)
    .into()
}

fn bars(
    title: &str,
    caption: &str,
    unit: Unit,
    names: &[&str],
    series: Vec<(&str, Vec<f64>)>,
) -> Figure {
    Figure {
        title: title.into(),
        caption: caption.into(),
        unit,
        chart: Chart::Bars(names.iter().map(|name| (*name).into()).collect()),
        series: series
            .into_iter()
            .map(|(name, values)| Series { name: name.into(), values })
            .collect(),
    }
}

/// The figures that have something to show.
pub(super) fn figures(evidence: &Evidence<'_>) -> Vec<Figure> {
    let totals =
        |counters: &[&str], per: f64| counters.iter().map(|it| evidence.total(it) / per).collect();
    let relevance = bars(
        "Relevance computations",
        "What became of each stored tuple at each refresh: judged in full, settled by what was remembered, or passed over by an index.",
        Unit::Count,
        &["computed", "saved by the cause", "saved by the indexes"],
        vec![(
            "tuples",
            totals(&[tally::COMPUTED, tally::SAVED_BY_CAUSE, tally::SAVED_BY_INDEX], 1.0),
        )],
    );
    let energy = bars(
        "Energy",
        "Over all brokers. The radio's share includes hellos and what is forwarded for others.",
        Unit::Joules,
        &["computing", "sending", "receiving"],
        vec![("energy", totals(tally::ENERGY, tally::PER_JOULE))],
    );
    let shows = |figure: &Figure| figure.series.iter().flat_map(|it| &it.values).any(|n| *n > 0.0);
    [by_query(evidence), leads(evidence), relevance, energy].into_iter().filter(shows).collect()
}

fn by_query(evidence: &Evidence<'_>) -> Figure {
    let scored = evidence.marks.iter().filter(|mark| mark.wanted > 0).map(|mark| mark.id);
    let ids: Vec<&str> = BTreeSet::from_iter(scored).into_iter().take(MAX_QUERIES).collect();
    let means = |of: &dyn Fn(&Mark<'_>) -> Option<f64>| {
        let of_query =
            |id: &&str| mean(evidence.marks.iter().filter(|it| it.id == *id).filter_map(of));
        ids.iter().map(|id| of_query(id).unwrap_or(0.0)).collect()
    };
    bars(
        "Answers against an all-knowing observer",
        "Recall is the share of the observer's rows that a broker gave, and precision the share of the broker's that the observer has too.",
        Unit::Ratio,
        &ids,
        vec![("recall", means(&|it| it.recall())), ("precision", means(&|it| it.precision()))],
    )
}

fn leads(evidence: &Evidence<'_>) -> Figure {
    const EDGES: [f64; 5] = [0.0, 2.0, 5.0, 10.0, 20.0];
    let shares = |which: usize| {
        let mut shares = vec![0.0; EDGES.len() + 1];
        for lead in &evidence.leads {
            let band = EDGES.partition_point(|edge| lead[which].is_some_and(|lead| lead > *edge));
            shares[band] += 1.0 / evidence.leads.len() as f64;
        }
        shares
    };
    bars(
        "How early drivers are warned",
        "Of the vehicles that really met an event, the share that had it, and that showed it, so long before.",
        Unit::Ratio,
        &["not in time", "up to 2 s", "2 to 5 s", "5 to 10 s", "10 to 20 s", "over 20 s"],
        vec![("arrived", shares(0)), ("shown", shares(1))],
    )
}
