//! The scenario's `traffic`, which one machine sends and another receives.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::traffic::{Arrival, Delivery, FlowRecord, LATENCY};
use emud_world::{NodeId, Time};
use hdrhistogram::Histogram;

use super::Machine;
use crate::arrivals;
use crate::latency::Interval;

const INTERVAL: Duration = Duration::from_secs(1);

/// Adds the machines' counts up. A flow with an end that no folder holds has no true figures.
pub(super) fn combine(machines: &[Machine]) -> Vec<FlowRecord> {
    let Some(longest) = machines.iter().map(|it| &it.evidence.flows).max_by_key(|it| it.len())
    else {
        return Vec::new();
    };
    let has_counted = |node: NodeId| {
        machines.iter().any(|it| it.part.nodes.contains(&node) && !it.evidence.flows.is_empty())
    };
    let mut all = Vec::new();
    for (index, flow) in longest.iter().enumerate() {
        if !(has_counted(flow.from) && flow.to.is_none_or(has_counted)) {
            continue;
        }
        let mut sum =
            FlowRecord { sent: 0, delivered: 0, hops: 0, recent: Delivery::default(), ..*flow };
        for own in machines.iter().filter_map(|machine| machine.evidence.flows.get(index)) {
            sum.sent = sum.sent.saturating_add(own.sent);
            sum.delivered = sum.delivered.saturating_add(own.delivered);
            sum.hops = sum.hops.saturating_add(own.hops);
            sum.recent.sent = sum.recent.sent.saturating_add(own.recent.sent);
            sum.recent.delivered = sum.recent.delivered.saturating_add(own.recent.delivered);
        }
        let arrivals = |machine: &Machine| {
            Some(machine.evidence.flows.get(index)?.arrivals?.map(|time| machine.merged(time)))
        };
        sum.arrivals = crate::flows::span(machines.iter().filter_map(arrivals));
        // A sender that was cut short did not get to count its last datagrams.
        if flow.to.is_some() {
            sum.sent = sum.sent.max(sum.delivered);
        }
        all.push(sum);
    }
    all
}

/// The latencies of the datagrams that went from one machine to another, on the merged clock.
pub(super) fn latencies(machines: &[Machine], warnings: &mut Vec<String>) -> Vec<Interval> {
    let mut homes = BTreeMap::new();
    for machine in machines {
        homes.extend(machine.part.nodes.iter().map(|node| (*node, machine)));
    }
    let empty = Histogram::new(3).expect("three significant digits are within the range of 0 to 5");
    let mut seconds: BTreeMap<u64, Histogram<u64>> = BTreeMap::new();
    for receiver in machines {
        let mut logged = 0_u64;
        arrivals::each(&receiver.folder, |Arrival { sender, sent, arrived }| {
            logged += 1;
            let Some(sender) = homes.get(&sender) else { return };
            let arrived = receiver.merged(arrived);
            // The offset's error can exceed a very short latency, which then counts as none.
            let latency = arrived - sender.merged(sent);
            let second = (arrived - Time::ZERO).as_secs();
            let samples = seconds.entry(second).or_insert_with(|| empty.clone());
            // Only a value past a century could be refused.
            _ = samples.record(latency.as_nanos() as u64);
        });
        let flows = receiver.evidence.flows.iter();
        let mut remote = flows.filter(|flow| !receiver.part.nodes.contains(&flow.from));
        if logged == 0 && remote.any(|flow| flow.delivered > 0) {
            let file = receiver.folder.join(crate::files::ARRIVALS);
            let file = file.display();
            warnings.push(format!("{file} is missing or empty, so `{LATENCY}` lacks its part"));
        }
    }
    let interval = |(second, samples)| Interval {
        tag: LATENCY.into(),
        start: Time::ZERO + Duration::from_secs(second),
        length: INTERVAL,
        samples,
    };
    seconds.into_iter().map(interval).collect()
}
