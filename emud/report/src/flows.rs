//! The metrics of a scenario's `traffic`.

use emud_core::Better::{Higher, Lower};
use emud_core::traffic::{Delivery, FlowRecord, LATENCY, NAME};
use emud_core::{Headline, Unit};
use emud_world::Time;

use crate::metrics::{Metrics, QUANTILES};
use crate::{Ending, Evidence, Measurement};

const NAMES: [&str; 8] = [
    "sent",
    "delivered",
    "delivery_ratio",
    "hops",
    "throughput",
    "overhead_bytes",
    "broadcasts_sent",
    "broadcasts_received",
];

pub(crate) const HEADLINES: [(&str, &str); 4] = [
    ("Traffic delivered", "traffic.delivery_ratio"),
    ("Traffic latency, median", "traffic.latency.p50"),
    ("Traffic hops", "traffic.hops"),
    ("Overhead", "traffic.overhead_bytes"),
];

pub(crate) fn names() -> impl Iterator<Item = String> {
    let latencies = QUANTILES.map(|(suffix, _)| format!("{LATENCY}.{suffix}"));
    NAMES.map(|name| format!("{NAME}.{name}")).into_iter().chain(latencies)
}

pub(crate) fn headlines() -> impl Iterator<Item = Headline> {
    HEADLINES.into_iter().map(Headline::from)
}

/// What a flow's delivery ratio is of. A run that did not come to its end had no drain, so its last
/// datagrams are left out, whether or not they had arrived.
pub(crate) fn settled(evidence: &Evidence, flow: &FlowRecord) -> Delivery {
    let recent =
        if evidence.ending == Ending::Completed { Delivery::default() } else { flow.recent };
    Delivery {
        sent: flow.sent.saturating_sub(recent.sent),
        delivered: flow.delivered.saturating_sub(recent.delivered),
    }
}

/// From the first beginning to the last end.
pub(crate) fn span(spans: impl Iterator<Item = [Time; 2]>) -> Option<[Time; 2]> {
    spans.reduce(|one, other| [one[0].min(other[0]), one[1].max(other[1])])
}

/// A share of nothing is left out. So is all of it in one machine's part of a field test, which
/// knows only what that machine sent and what it received.
pub(crate) fn measure(evidence: &Evidence) -> Metrics {
    if evidence.flows.is_empty() || evidence.part.is_some() {
        return Metrics::new();
    }
    let sum = |is_unicast: bool, count: &dyn Fn(&FlowRecord) -> u64| {
        let flows = evidence.flows.iter().filter(|flow| flow.to.is_some() == is_unicast);
        flows.map(|flow| count(flow) as f64).fold(0.0, |sum, more| sum + more)
    };
    let sent = sum(true, &|flow| flow.sent);
    let delivered = sum(true, &|flow| flow.delivered);
    let ratio = sum(true, &|flow| settled(evidence, flow).delivered)
        / sum(true, &|flow| settled(evidence, flow).sent);
    let [from, until] =
        evidence.measured.map_or([Time::ZERO, Time::NEVER], |it| [it.from, it.until]);
    // A full queue goes on delivering during the drain, and that takes time too.
    let unicast = evidence.flows.iter().filter(|flow| flow.to.is_some());
    let [first, last] = span(unicast.filter_map(|flow| flow.arrivals)).unwrap_or([from; 2]);
    let seconds = (until.min(evidence.end()) - from).max(last - first).as_secs_f64();
    let bits = 8.0 * sum(true, &|flow| flow.delivered.saturating_mul(flow.size));
    let hops = if evidence.tally.hides_hops { f64::NAN } else { sum(true, &|flow| flow.hops) };
    let values = [
        (sent, Unit::Count, None),
        (delivered, Unit::Count, Some(Higher)),
        (ratio, Unit::Ratio, Some(Higher)),
        (hops / delivered, Unit::Count, None),
        (bits / seconds, Unit::BitsPerSecond, Some(Higher)),
        (evidence.overhead_bytes as f64, Unit::Bytes, Some(Lower)),
        (sum(false, &|flow| flow.sent), Unit::Count, None),
        (sum(false, &|flow| flow.delivered), Unit::Count, Some(Higher)),
    ];
    let measured = names().zip(values).filter(|(_, (value, ..))| value.is_finite());
    measured
        .map(|(name, (value, unit, better))| (name, Measurement { value, unit, better }))
        .collect()
}
