//! The metrics that every run has, whatever its protocols.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::Better::{Higher, Lower};
use emud_core::fidelity::{DELAY_ERROR, LINK_LAG, TIMER_LAG};
use emud_core::{Experiment, NET, NET_COUNTERS, Registry, Unit};
use emud_world::InterfaceId;

use crate::latency::{self, Latencies};
use crate::traffic::Flow;
use crate::{Contention, Evidence, Measurement, PeerRecord, Volume, cpu_wait, flows, hardware};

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

/// Those of `access: shared`.
const CONTENTION: [&str; 4] =
    ["medium.airtime.mean", "medium.airtime.max", "medium.retries", "medium.abandoned"];
/// Only real interfaces can send such frames.
const OVERSIZE: &str = "medium.dropped.oversize";
/// The first parts of the names of the metrics that are not a protocol's.
const STEMS: [&str; 8] =
    ["run", "medium", "capture", "fidelity", "radio", "field", NET, emud_core::traffic::NAME];

/// Whether a name is kept for emud's own metrics, present and future, and so is not for a program's.
pub fn is_reserved(name: &str, registry: Registry<'_>) -> bool {
    let mut stems = STEMS.into_iter().chain(registry.iter().map(|protocol| protocol.name()));
    name.split_once('.').is_some_and(|(first, _)| stems.any(|stem| stem == first))
}

/// Every metric that a scenario's `traffic` can yield.
pub fn traffic_metric_names() -> Vec<String> {
    flows::names()
}

/// Every metric that a run of these protocols can yield, in alphabetical order.
pub fn metric_names(protocols: &[&dyn Experiment]) -> Vec<String> {
    let names: Vec<_> = protocols.iter().map(|protocol| protocol.name()).collect();
    let always = measure(&Evidence::default(), &names, &[], &Latencies::new());
    let mut all: BTreeSet<String> = always.into_keys().collect();
    all.extend(HARDWARE.into_iter().chain(CONTENTION).map(String::from));
    all.extend(cpu_wait::NAMES.into_iter().chain([OVERSIZE]).map(String::from));
    for protocol in protocols {
        all.extend(protocol.metrics());
        let usual = format!("{}.latency", protocol.name());
        for tag in protocol.latencies().iter().chain([&usual.as_str()]) {
            all.extend(QUANTILES.map(|(suffix, _)| format!("{tag}.{suffix}")));
        }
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
    add("medium", "bytes_sent", all.bytes as f64, Unit::Bytes, Some(Lower));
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
    if let Some(frames) = evidence.oversized {
        let measured = Measurement { value: frames as f64, unit: Unit::Count, better: None };
        metrics.insert(OVERSIZE.into(), measured);
    }
    metrics.extend(cpu_wait::measure(evidence));
    metrics.extend(measure_hardware(evidence));
    metrics.extend(measure_contention(evidence));
    metrics.extend(flows::measure(evidence));
    metrics
}

fn measure_contention(evidence: &Evidence) -> Metrics {
    let Some(Contention { airtimes, retries, retry_limit_drops }) = &evidence.contention else {
        return Metrics::new();
    };
    let stations = (0..).map(InterfaceId).zip(airtimes);
    let stations = stations.filter(|(id, _)| evidence.networks.contends(*id));
    let shares = stations.map(|(_, airtime)| airtime.div_duration_f64(evidence.elapsed));
    let values = [
        (shares.clone().sum::<f64>() / shares.clone().count() as f64, Unit::Ratio),
        (shares.fold(0.0, f64::max), Unit::Ratio),
        (*retries as f64, Unit::Count),
        (*retry_limit_drops as f64, Unit::Count),
    ];
    let measured = CONTENTION.into_iter().zip(values).filter(|(_, (value, _))| value.is_finite());
    let metric = |(name, (value, unit)): (&str, _)| {
        (name.into(), Measurement { value, unit, better: Some(Lower) })
    };
    measured.map(metric).collect()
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
