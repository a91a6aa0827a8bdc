//! The scenario's `traffic`, which one machine sends and another receives.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::traffic::{Arrival, Delivery, FlowRecord, LATENCY};
use emud_world::{NodeId, Time};
use hdrhistogram::Histogram;

use super::Machine;
use crate::latency::Interval;
use crate::{Durations, Evidence, Fates, FlowSum, Timing, TransferRecord, arrivals};

const INTERVAL: Duration = Duration::from_secs(1);

/// The places in the scenario of the flows that have true figures, since folders hold both their ends.
fn counted(machines: &[Machine]) -> Vec<usize> {
    let has_counted = |node: NodeId| {
        machines.iter().any(|it| it.part.nodes.contains(&node) && !it.evidence.flows.is_empty())
    };
    let is_counted = |flow: &FlowRecord| has_counted(flow.from) && flow.to.is_none_or(has_counted);
    let flows = longest(machines).iter().enumerate();
    flows.filter(|(_, flow)| is_counted(flow)).map(|(index, _)| index).collect()
}

fn longest(machines: &[Machine]) -> &[FlowRecord] {
    machines.iter().map(|it| &it.evidence.flows[..]).max_by_key(|it| it.len()).unwrap_or_default()
}

/// Adds the machines' counts up.
pub(super) fn combine(machines: &[Machine]) -> Vec<FlowRecord> {
    let mut all = Vec::new();
    for index in counted(machines) {
        let flow = &longest(machines)[index];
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

/// Each is from the machine of its sender.
pub(super) fn transfers(machines: &[Machine]) -> Vec<TransferRecord> {
    let counted = counted(machines);
    let mut all = Vec::new();
    for machine in machines {
        for record in &machine.evidence.transfers {
            let active = record.active.map(|times| times.map(|time| machine.merged(time)));
            if let Ok(flow) = counted.binary_search(&record.flow) {
                all.push(TransferRecord { flow, active, ..*record });
            }
        }
    }
    all.sort_by_key(|record| record.flow);
    all
}

/// What each machine knows by itself. None knows the true links, so no datagram is judged.
fn own_fates(machines: &[Machine], counted: &[usize]) -> Fates {
    let mut fates = Fates::new(counted.len(), None);
    for machine in machines {
        let own = &machine.evidence.fates;
        let shift = |time| machine.merged(time);
        fates.until = fates.until.max(shift(own.until));
        fates.all.absorb(&own.all, shift, Some);
        fates.by_flow.absorb(&own.by_flow, shift, |column| {
            let flow = counted.binary_search(&(column / FlowSum::COUNT)).ok()?;
            Some(flow * FlowSum::COUNT + column % FlowSum::COUNT)
        });
        for (flow, index) in counted.iter().enumerate() {
            let of = |timings: &[Option<Timing>]| timings.get(*index).copied().flatten();
            fates.timings[flow] = fates.timings[flow].or(of(&own.timings));
            fates.round_trips[flow] = fates.round_trips[flow].or(of(&own.round_trips));
        }
    }
    fates
}

/// Gives `evidence` the fates of all datagrams. Returns the latencies of those that went from one
/// machine to another, on the merged clock.
pub(super) fn latencies(machines: &[Machine], evidence: &mut Evidence) -> Vec<Interval> {
    let counted = counted(machines);
    let mut fates = own_fates(machines, &counted);
    let mut by_flow = vec![Durations::among(counted.len()); counted.len()];
    let mut homes = BTreeMap::new();
    for machine in machines {
        homes.extend(machine.part.nodes.iter().map(|node| (*node, machine)));
    }
    let empty = Histogram::new(3).expect("three significant digits are within the range of 0 to 5");
    let mut seconds: BTreeMap<u64, Histogram<u64>> = BTreeMap::new();
    for receiver in machines {
        let mut logged = 0_u64;
        arrivals::each(&receiver.folder, |Arrival { sender, flow, sent, arrived }| {
            logged += 1;
            let Some(sender) = homes.get(&sender) else { return };
            let arrived = receiver.merged(arrived);
            // The offset's error can exceed a very short latency, which then counts as none.
            let latency = arrived - sender.merged(sent);
            if let Some(flow) = flow.and_then(|flow| counted.binary_search(&(flow as usize)).ok()) {
                // In the step in which its sender has counted it.
                let second = Time::ZERO + Duration::from_secs((sent - Time::ZERO).as_secs());
                let step = sender.merged(second) + INTERVAL / 2;
                let add =
                    if evidence.flows[flow].to.is_some() { Fates::add } else { Fates::add_to_flow };
                add(&mut fates, step, flow, FlowSum::Delivered, 1);
                add(&mut fates, step, flow, FlowSum::Latency, latency.as_nanos() as u64);
                by_flow[flow].add(latency);
            }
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
            evidence
                .warnings
                .push(format!("{file} is missing or empty, so `{LATENCY}` lacks its part"));
        }
    }
    for (timing, remote) in fates.timings.iter_mut().zip(by_flow) {
        *timing = remote.timing().or(*timing);
    }
    evidence.fates = fates;
    let interval = |(second, samples)| Interval {
        tag: LATENCY.into(),
        start: Time::ZERO + Duration::from_secs(second),
        length: INTERVAL,
        samples,
    };
    seconds.into_iter().map(interval).collect()
}
