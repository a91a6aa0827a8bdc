//! CQP's section of the report.

use emud_core::{Chart, Figure, Headline, Series, Unit};

use super::metrics::Evidence;
use super::success::{Mark, SIZES, mean};
use crate::cost::{Account, Ledger};
use crate::tally::Plan;

pub(super) fn headlines() -> Vec<Headline> {
    [
        ("Query success", "cqp.success_rate"),
        ("Success ceiling", "cqp.ceiling"),
        ("Queries", "cqp.queries"),
    ]
    .map(Headline::from)
    .into()
}

/// The figures that have something to show.
pub(super) fn figures(evidence: &Evidence<'_>) -> Vec<Figure> {
    let all = [
        by_size(evidence),
        over_time(evidence),
        plans(evidence),
        computing(evidence),
        traffic(evidence),
    ];
    let shows =
        |figure: &Figure| figure.series.iter().flat_map(|series| &series.values).any(|n| *n > 0.0);
    all.into_iter().filter(shows).collect()
}

fn series(name: &str, values: impl IntoIterator<Item = f64>) -> Series {
    Series { name: name.into(), values: values.into_iter().collect() }
}

fn bars<'a>(names: impl IntoIterator<Item = &'a str>) -> Chart {
    Chart::Bars(names.into_iter().map(Into::into).collect())
}

/// Success and the lines that it is measured against, for each group of marks.
fn against_ceiling(groups: &[Vec<&Mark<'_>>]) -> Vec<Series> {
    let means = |of| groups.iter().filter_map(move |group| mean(group.iter().copied(), of));
    vec![
        series("success", means(Mark::success)),
        series("direct delivery", means(Mark::direct_delivery)),
        series("ceiling", means(Mark::ceiling)),
    ]
}

fn by_size(evidence: &Evidence<'_>) -> Figure {
    let sizes = [1..=usize::MAX].into_iter().chain(SIZES);
    let named = ["all queries", "one class", "two classes", "three or more"].into_iter().zip(sizes);
    let (names, groups): (Vec<_>, Vec<Vec<_>>) = named
        .map(|(name, size)| {
            (
                name,
                evidence.marks.iter().filter(|mark| size.contains(&mark.query.classes)).collect(),
            )
        })
        .filter(|(_, group): &(_, Vec<_>)| !group.is_empty())
        .unzip();
    Figure {
        title: "Query success".into(),
        caption:
            "The share of the rows wanted that a query got. With direct delivery it would have had \
            the own data of every node that its node met. The ceiling is what it would have got if \
            all data had spread along every chain of contacts."
                .into(),
        unit: Unit::Ratio,
        chart: bars(names),
        series: against_ceiling(&groups),
    }
}

/// Empty unless there are queries enough for the means to say something.
fn over_time(evidence: &Evidence<'_>) -> Figure {
    const POINTS: usize = 12;
    const LEAST_PER_POINT: usize = 20;
    let mut marks: Vec<_> = evidence.marks.iter().collect();
    marks.sort_by(|a, b| a.query.at.total_cmp(&b.query.at));
    let points = (marks.len() / LEAST_PER_POINT).min(POINTS);
    let groups: Vec<Vec<_>> = match points {
        0..3 => Vec::new(),
        _ => marks.chunks(marks.len().div_ceil(points)).map(Vec::from).collect(),
    };
    Figure {
        title: "Success over time".into(),
        caption: "Queries in the order asked, in groups of equal size. Caches start empty.".into(),
        unit: Unit::Ratio,
        chart: Chart::OverTime(
            groups.iter().map(|group| group[group.len() / 2].query.at).collect(),
        ),
        series: against_ceiling(&groups),
    }
}

fn plans(evidence: &Evidence<'_>) -> Figure {
    Figure {
        title: "Plans for joins".into(),
        caption: "Contracts that gave a join at least one new row, by who did what.".into(),
        unit: Unit::Count,
        chart: bars(["whole", "half", "third party", "delayed", "chained"]),
        series: vec![series("contracts", Plan::ALL.map(|plan| evidence.total(plan.counter())))],
    }
}

const ACCOUNTS: [&str; 3] = ["for itself", "for others", "background"];

fn spending(evidence: &Evidence<'_>, name: &str, item: fn(&Ledger) -> &'static str) -> Series {
    series(
        name,
        Account::ALL.map(|account| evidence.per_car(item(account.ledger())).unwrap_or(0.0)),
    )
}

fn computing(evidence: &Evidence<'_>) -> Figure {
    Figure {
        title: "Computing per car".into(),
        caption: "Weighted operations. Background work is gossip, solicits and explicit queries."
            .into(),
        unit: Unit::Count,
        chart: bars(ACCOUNTS),
        series: vec![spending(evidence, "operations", |ledger| ledger.computing)],
    }
}

fn traffic(evidence: &Evidence<'_>) -> Figure {
    Figure {
        title: "Traffic per car".into(),
        caption: "CQP's frames with their headers. Hellos belong to the network layer.".into(),
        unit: Unit::Bytes,
        chart: bars(ACCOUNTS),
        series: vec![
            spending(evidence, "sent", |ledger| ledger.bytes_sent),
            spending(evidence, "received", |ledger| ledger.bytes_received),
        ],
    }
}
