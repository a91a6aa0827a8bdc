//! The metrics that every run has, whatever its protocols.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::Better::{Higher, Lower};
use emud_core::fidelity::{DELAY_ERROR, LINK_LAG, TIMER_LAG};
use emud_core::{Experiment, NET, NET_COUNTERS, Unit};

use crate::latency::{self, Latencies};
use crate::traffic::Flow;
use crate::{Evidence, Measurement, PeerRecord, Volume, hardware};

pub(crate) type Metrics = BTreeMap<String, Measurement>;

pub(crate) const QUANTILES: [(&str, f64); 3] = [("p50", 0.5), ("p99", 0.99), ("max", 1.0)];

/// Those that only runs with radios, or over several machines, have.
const HARDWARE: [&str; 8] = [
    "radio.signal.min",
    "radio.signal.mean",
    "radio.signal.max",
    "radio.retries",
    "radio.failed",
    "radio.lost",
    "field.clock_offset.max",
    "field.clock_uncertainty.max",
];

/// Every metric that a run of these protocols can yield, in alphabetical order.
pub fn metric_names(protocols: &[&dyn Experiment]) -> Vec<String> {
    let names: Vec<_> = protocols.iter().map(|protocol| protocol.name()).collect();
    let always = measure(&Evidence::default(), &names, &[], &Latencies::new());
    let mut all: BTreeSet<String> = always.into_keys().collect();
    all.extend(HARDWARE.map(String::from));
    for protocol in protocols {
        all.extend(protocol.metrics());
        all.extend(QUANTILES.map(|(suffix, _)| format!("{}.latency.{suffix}", protocol.name())));
    }
    all.into_iter().collect()
}

pub(crate) fn measure(
    evidence: &Evidence,
    protocols: &[&str],
    flows: &[Flow<'_>],
    latencies: &Latencies,
) -> Metrics {
    let mut metrics = Metrics::new();
    let mut add = |stem: &str, name: &str, value: f64, unit, better| {
        metrics.insert(format!("{stem}.{name}"), Measurement { value, unit, better });
    };

    add("run", "setup_time", evidence.setup_time.as_secs_f64(), Unit::Seconds, Some(Lower));
    add("run", "teardown_time", evidence.teardown_time.as_secs_f64(), Unit::Seconds, Some(Lower));
    add("run", "wall_time", evidence.wall_time.as_secs_f64(), Unit::Seconds, Some(Lower));
    add("run", "peak_memory", evidence.peak_memory as f64, Unit::Bytes, Some(Lower));

    let all: Volume = flows.iter().map(Flow::total).sum();
    add("medium", "frames_sent", all.frames as f64, Unit::Count, None);
    add("medium", "bytes_sent", all.bytes as f64, Unit::Bytes, None);
    add("medium", "frames_delivered", evidence.medium.frames_delivered as f64, Unit::Count, None);
    add("capture", "frames", all.frames as f64, Unit::Count, None);
    for (reason, count) in evidence.medium.dropped.by_reason() {
        let better = (reason == "host").then_some(Lower);
        add("medium.dropped", reason, count as f64, Unit::Count, better);
    }

    for protocol in protocols.iter().chain(&[NET]) {
        let own = flows.iter().filter(|flow| flow.protocol == *protocol);
        let Volume { frames, bytes } = own.map(Flow::total).sum();
        add(protocol, "frames_sent", frames as f64, Unit::Count, Some(Lower));
        add(protocol, "bytes_sent", bytes as f64, Unit::Bytes, Some(Lower));
    }

    let mut counters = BTreeMap::from(NET_COUNTERS.map(|name| (name, 0.0)));
    for (name, count) in evidence.net_counters.iter().flatten() {
        *counters.entry(name).or_default() += *count as f64;
    }
    for (name, count) in counters {
        add(NET, name, count, Unit::Count, None);
    }

    for tag in latencies.keys().map(String::as_str).chain([DELAY_ERROR, LINK_LAG, TIMER_LAG]) {
        for (suffix, share) in QUANTILES {
            let value = latencies.get(tag).map_or(0.0, |samples| latency::quantile(samples, share));
            add(tag, suffix, value, Unit::Seconds, Some(Lower));
        }
    }
    metrics.extend(measure_hardware(evidence));
    metrics
}

fn measure_hardware(evidence: &Evidence) -> impl Iterator<Item = (String, Measurement)> {
    let Evidence { cards, machines, .. } = evidence;
    let peers = || cards.iter().flat_map(|card| &card.peers);
    let signal =
        |which: usize| (hardware::signal(peers()).map(|all| all[which]), Unit::Dbm, Higher);
    let total = |count: fn(&PeerRecord) -> Option<u64>| {
        (
            peers().filter_map(count).map(|count| count as f64).reduce(|a, b| a + b),
            Unit::Count,
            Lower,
        )
    };
    let lost = cards.iter().filter(|card| card.lost.is_some()).count() as f64;
    let others = || machines.iter().skip(1);
    let offsets = others().filter_map(|machine| machine.clock_offset.map(f64::abs));
    let bounds = others().filter_map(|machine| Some(machine.uncertainty?.as_secs_f64()));
    let values = [
        signal(0),
        signal(1),
        signal(2),
        total(|peer| peer.retries),
        total(|peer| peer.failed),
        ((!cards.is_empty()).then_some(lost), Unit::Count, Lower),
        (offsets.reduce(f64::max), Unit::Seconds, Lower),
        (bounds.reduce(f64::max), Unit::Seconds, Lower),
    ];
    HARDWARE.into_iter().zip(values).filter_map(|(name, (value, unit, better))| {
        Some((name.into(), Measurement { value: value?, unit, better: Some(better) }))
    })
}
