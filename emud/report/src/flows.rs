//! The metrics of a scenario's `traffic`.

mod figures;

use emud_core::Better::{self, Higher, Lower};
use emud_core::traffic::{LATENCY, NAME, ROUND_TRIP, TRANSFER_TIME};
use emud_core::{Headline, Unit};
use emud_scenario::FlowKind;
use emud_world::Time;
use serde::{Deserialize, Serialize};

pub(crate) use self::figures::Sums;
use crate::metrics::{Metrics, QUANTILES};
use crate::{Evidence, Loss, Measurement};

/// What became of a TCP flow's transfers after the warm-up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TransferRecord {
    /// Its place in the scenario.
    pub flow: usize,
    /// How many were due. An unlimited one, which cannot be completed, does not count.
    pub started: u64,
    /// How many of those were completed.
    pub completed: u64,
    /// The bytes that were acknowledged.
    pub bytes: u64,
    /// The segments that its sender sent again.
    pub retransmissions: u64,
    /// From the beginning of the first to the end of the last.
    pub active: Option<[Time; 2]>,
}

pub(crate) const HEADLINES: [(&str, &str); 10] = [
    ("Traffic delivered", "traffic.delivery_ratio"),
    ("Delivered, given a path", "traffic.delivery_when_reachable"),
    ("Traffic latency, median", "traffic.latency.p50"),
    ("Traffic hops", "traffic.hops"),
    ("Longest recovery", "traffic.recovery_time.max"),
    ("Requests answered", "traffic.reply_ratio"),
    ("Round trip, median", "traffic.round_trip.p50"),
    ("TCP throughput", "traffic.tcp.throughput"),
    ("Transfer time, median", "traffic.tcp.time.p50"),
    ("Overhead", "traffic.overhead_bytes"),
];

pub(crate) fn names() -> Vec<String> {
    let mut names = Vec::from_iter(all(&Evidence::default()).into_iter().map(|(name, ..)| name));
    for tag in [LATENCY, ROUND_TRIP, TRANSFER_TIME] {
        names.extend(QUANTILES.map(|(suffix, _)| format!("{tag}.{suffix}")));
    }
    names
}

pub(crate) fn headlines() -> impl Iterator<Item = Headline> {
    HEADLINES.into_iter().map(Headline::from)
}

/// From the first beginning to the last end.
pub(crate) fn span(spans: impl Iterator<Item = [Time; 2]>) -> Option<[Time; 2]> {
    spans.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])])
}

/// A share of nothing is left out. So is all of it in one machine's part of a field test, which
/// knows only what that machine sent and what it received.
pub(crate) fn measure(evidence: &Evidence) -> Metrics {
    let mut metrics = Metrics::new();
    if !evidence.flows.is_empty() && evidence.part.is_none() {
        for (name, value, unit, better) in all(evidence) {
            if let Some(value) = value {
                metrics.insert(name, Measurement { value, unit, better });
            }
        }
    }
    metrics
}

/// Every metric that is not from a histogram, with its value if the run has one.
fn all(evidence: &Evidence) -> Vec<(String, Option<f64>, Unit, Option<Better>)> {
    let of = |holds: fn(FlowKind, bool) -> bool| {
        let flows = evidence.flows.iter().enumerate();
        let chosen = flows.filter(|(_, flow)| holds(flow.kind, flow.to.is_some()));
        Sums::of(evidence, chosen.map(|(index, _)| index))
    };
    let unicast = of(|kind, has_receiver| has_receiver && !kind.is_tcp());
    let broadcast = of(|_, has_receiver| !has_receiver);
    let requests = of(|kind, _| kind == FlowKind::Requests);
    let replies = of(|kind, _| kind == FlowKind::Replies);
    let tcp = of(|kind, _| kind.is_tcp());
    // These are given for any run with datagrams, so that scripts can rely on them.
    let count = |count: u64| (unicast.flows + broadcast.flows > 0).then_some(count as f64);
    let throughput =
        unicast.throughput(evidence, None).or(broadcast.throughput(evidence, None).map(|_| 0.0));
    let median = evidence.fates.median_recovery.unwrap_or_default().as_secs_f64();
    let median = unicast.longest_recovery().map(|_| median);
    let figures = [
        ("sent", count(unicast.sent), Unit::Count, None),
        ("delivered", count(unicast.delivered), Unit::Count, Some(Higher)),
        ("delivery_ratio", unicast.delivery_ratio(), Unit::Ratio, Some(Higher)),
        ("hops", unicast.hops(), Unit::Count, None),
        ("throughput", throughput, Unit::BitsPerSecond, Some(Higher)),
        ("jitter", unicast.jitter(), Unit::Seconds, Some(Lower)),
        ("overhead_bytes", Some(evidence.overhead_bytes as f64), Unit::Bytes, Some(Lower)),
        ("broadcasts_sent", count(broadcast.sent), Unit::Count, None),
        ("broadcasts_received", count(broadcast.delivered), Unit::Count, Some(Higher)),
        ("reachable_ratio", unicast.reachable_ratio(), Unit::Ratio, None),
        ("delivery_when_reachable", unicast.delivery_when_reachable(), Unit::Ratio, Some(Higher)),
        ("stretch", unicast.stretch(), Unit::Count, Some(Lower)),
        ("outages", unicast.outages().map(|count| count as f64), Unit::Count, None),
        ("recovery_time.p50", median, Unit::Seconds, Some(Lower)),
        ("recovery_time.max", unicast.longest_recovery(), Unit::Seconds, Some(Lower)),
        ("requests", requests.if_any(requests.sent), Unit::Count, None),
        ("reply_ratio", requests.share_answered(&replies), Unit::Ratio, Some(Higher)),
        ("tcp.transfers", tcp.if_any(tcp.sent), Unit::Count, None),
        ("tcp.completed", tcp.if_any(tcp.delivered), Unit::Count, Some(Higher)),
        ("tcp.throughput", tcp.throughput(evidence, None), Unit::BitsPerSecond, Some(Higher)),
        ("tcp.retransmissions", tcp.if_any(tcp.retransmissions), Unit::Count, Some(Lower)),
    ];
    let mut all = Vec::new();
    for (name, value, unit, better) in figures {
        all.push((format!("{NAME}.{name}"), value, unit, better));
    }
    for loss in Loss::ALL {
        let count = unicast.lost(loss).filter(|count| *count > 0 || loss != Loss::Untraced);
        all.push((loss.metric(), count.map(|count| count as f64), Unit::Count, None));
    }
    all
}
