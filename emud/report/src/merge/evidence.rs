//! Adds up what the machines saw.

use emud_core::Counters;
use emud_world::NodeId;

use super::Machine;
use crate::{CpuWait, Ending, Evidence, LinkSample, MachineRecord};

/// The tally and the overhead are left for the merged capture to fill in.
pub(super) fn combine(machines: &[Machine], records: Vec<MachineRecord>) -> Evidence {
    let mut all = machines[0].evidence.clone();
    for Machine { evidence: own, part, .. } in &machines[1..] {
        all.ending = match (all.ending, &own.ending) {
            (broke @ Ending::Broke(_), _) => broke,
            (so_far, Ending::Completed) => so_far,
            (_, worse) => worse.clone(),
        };
        // Every machine plans every link, for as long as it runs.
        if own.elapsed > all.elapsed {
            all.link_history.clone_from(&own.link_history);
        }
        all.elapsed = all.elapsed.max(own.elapsed);
        all.setup_time = all.setup_time.max(own.setup_time);
        all.teardown_time = all.teardown_time.max(own.teardown_time);
        all.wall_time = all.wall_time.max(own.wall_time);
        all.peak_memory = all.peak_memory.saturating_add(own.peak_memory);
        all.medium += own.medium;
        all.oversized = all.oversized.into_iter().chain(own.oversized).reduce(u64::saturating_add);
        all.cpu_wait = all.cpu_wait.into_iter().chain(own.cpu_wait).reduce(CpuWait::worse);
        adopt(&mut all.net_counters, &own.net_counters, &part.nodes);
        for (protocol, theirs) in all.protocols.iter_mut().zip(&own.protocols) {
            adopt(&mut protocol.counters, &theirs.counters, &part.nodes);
        }
        all.failures.extend(own.failures.iter().cloned());
        all.cards.extend(own.cards.iter().cloned());
        all.doubts.extend(own.doubts.iter().cloned());
        // The scenario's are in every folder, but a card's loss is only in one.
        add_fresh(&mut all.warnings, &own.warnings);
        add_fresh(&mut all.events, &own.events);
        add_fresh(&mut all.switches, &own.switches);
    }
    all.readings_growth.clear();
    for machine in machines {
        for growth in &machine.evidence.readings_growth {
            let [from, until] = [growth.from, growth.until].map(|time| machine.merged(time));
            all.readings_growth.push(crate::ReadingsGrowth { from, until, ..growth.clone() });
        }
    }
    all.link_samples.clear();
    for machine in machines {
        for sample in &machine.evidence.link_samples {
            let [start, end] = [sample.start, sample.end].map(|time| machine.merged(time));
            all.link_samples.push(LinkSample { start, end, ..*sample });
        }
    }
    all.events.sort_by_key(|(at, _)| *at);
    all.switches.sort_by_key(|switch| switch.at);

    for machine in machines.iter().filter(|it| it.evidence.ending == Ending::CutShort) {
        let folder = machine.folder.display();
        all.warnings.push(format!("the part in {folder} {}", machine.evidence.how_cut_short()));
    }
    let has_run = |name: &String| machines.iter().flat_map(Machine::names).any(|ran| ran == name);
    let absent = all.nodes.iter().map(|node| &node.name).filter(|name| !has_run(name));
    let absent: Vec<&str> = absent.map(String::as_str).collect();
    if !absent.is_empty() {
        let absent = absent.join(", ");
        all.warnings.push(format!("no folder holds the part of {absent}, so the figures lack it"));
    }
    for MachineRecord { folder, clock_offset, uncertainty, .. } in &records {
        if clock_offset.is_none() {
            let first = &records[0].folder;
            all.warnings.push(format!(
                "no time signals link {folder} with {first}, so its clock is taken on trust"
            ));
        } else if uncertainty.is_none() {
            all.warnings.push(format!(
                "time signals went only one way, so the clock offset of {folder} is off by their delay"
));
        }
    }
    all.transfers = super::flows::transfers(machines);
    Evidence { machines: records, flows: super::flows::combine(machines), ..all }
}

fn add_fresh<T: Clone + PartialEq>(all: &mut Vec<T>, own: &[T]) {
    if all[..] != *own {
        let fresh: Vec<T> = own.iter().filter(|item| !all.contains(item)).cloned().collect();
        all.extend(fresh);
    }
}

/// Takes over the counters of the nodes that a machine ran.
fn adopt(all: &mut [Counters], own: &[Counters], nodes: &[NodeId]) {
    for node in nodes {
        if let Some((into, from)) = all.get_mut(node.index()).zip(own.get(node.index())) {
            into.clone_from(from);
        }
    }
}
