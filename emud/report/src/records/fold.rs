//! From records to evidence. A run that ends and one that is cut short go through the same steps.

use std::collections::BTreeMap;

use emud_core::Counters;
use emud_mobility::Stay;
use emud_world::{NetworkId, NodeId, Time};

use super::{Counter, MediumShare, Record};
use crate::thinning::Courses;
use crate::{Ending, Evidence, KnownNode, MediumCounts, Reach};

/// The evidence as far as the records have got.
pub struct Fold {
    evidence: Evidence,
    shares: BTreeMap<Counter, MediumShare>,
    courses: Courses,
    /// The listed contacts that last, each with its place in the evidence.
    contacts: BTreeMap<(NetworkId, [NodeId; 2]), usize>,
}

impl Fold {
    /// Starts from the evidence at time 0. Until a record says otherwise, the run was cut short.
    pub fn new(start: Evidence) -> Self {
        Self {
            evidence: Evidence { ending: Ending::CutShort, ..start },
            shares: BTreeMap::new(),
            courses: Courses::default(),
            contacts: BTreeMap::new(),
        }
    }

    /// Adds records to evidence that is finished.
    pub fn amend(evidence: Evidence, records: Vec<Record>) -> Evidence {
        let mut fold = Self { evidence, ..Self::new(Evidence::default()) };
        for record in records {
            fold.add(record);
        }
        fold.finish()
    }

    /// What the next record will change.
    #[inline]
    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// Takes the next record.
    pub fn add(&mut self, record: Record) {
        let evidence = &mut self.evidence;
        match record {
            Record::Ready(setup_time) => evidence.setup_time = setup_time,
            Record::Amended => {}
            Record::Known(node) => add_node(evidence, *node),
            Record::Present(at, node, is_present) => {
                // A damaged file may name any node.
                if let Some(record) = evidence.nodes.get_mut(node.index()) {
                    record.presence.set_from(at, is_present);
                }
            }
            Record::Moved(until, movements) => self.courses.add(&evidence.nodes, until, movements),
            Record::Range(at, nodes, range) => evidence.ranges.push((at, nodes, range)),
            Record::Contact { at, nodes, network, begins: true } => {
                let stay = Stay { from: at, until: Time::NEVER };
                if network.is_default() {
                    self.contacts.insert((network, nodes), evidence.listed.len());
                    evidence.listed.push((nodes, stay));
                } else {
                    self.contacts.insert((network, nodes), evidence.networks.contacts.len());
                    evidence.networks.contacts.push((network, nodes, stay));
                }
            }
            Record::Contact { at, nodes, network, begins: false } => {
                if let Some(place) = self.contacts.remove(&(network, nodes)) {
                    contact(evidence, network, place).until = at;
                }
            }
            Record::Links(later) => evidence.link_history.append(later),
            Record::Medium(counter, share) => _ = self.shares.insert(counter, share),
            Record::Contention(contention) => evidence.contention = Some(contention),
            Record::Flows(flows) => evidence.flows = flows,
            Record::Transfers(transfers) => evidence.transfers = transfers,
            Record::Fates(change) => evidence.fates.apply(*change),
            Record::Activity(change) => evidence.activity.apply(*change),
            Record::Sent(change) => evidence.tally.apply(change),
            Record::Overhead(bytes) => evidence.overhead_bytes = bytes,
            Record::Oversized(frames) => evidence.oversized = Some(frames),
            Record::Counted(node, counted) => add_counters(evidence, node, counted),
            Record::PeakMemory(bytes) => evidence.peak_memory = bytes,
            Record::CpuWait(wait) => evidence.cpu_wait = Some(wait),
            Record::WarmedUp(readings) => evidence.warm_readings = readings,
            Record::ReadingsGrew(growth) => evidence.readings_growth.push(growth),
            Record::Draining(from) => {
                if let Some(measured) = &mut evidence.measured {
                    measured.until = measured.until.min(from).max(measured.from);
                }
            }
            Record::Rescored(name, key) => {
                if let Some(protocol) = evidence.protocols.iter_mut().find(|it| it.name == name) {
                    protocol.key = key;
                }
            }
            Record::Happened(at, what) => evidence.events.push((at, what)),
            Record::Switched(switch) => evidence.switches.push(switch),
            Record::Measured(sample) => evidence.link_samples.push(sample),
            Record::Cards(cards) => evidence.cards = cards,
            Record::Tagged(tag) => {
                if let Some(part) = &mut evidence.part {
                    part.tag = tag;
                }
            }
            Record::Heard(signal) => {
                if let Some(part) = &mut evidence.part {
                    part.signals.push(signal);
                }
            }
            Record::Failed(failure) => evidence.failures.push(failure),
            Record::Warning(warning) => evidence.warnings.push(warning),
            Record::Withdrawn(warning) => evidence.warnings.retain(|it| *it != warning),
            Record::Doubt(doubt) => evidence.doubts.push(doubt),
            Record::Ended { ending, teardown_time } => {
                evidence.ending = ending;
                evidence.teardown_time = teardown_time;
            }
            Record::Checkpoint { elapsed, wall_time } => {
                evidence.elapsed = elapsed;
                evidence.wall_time = wall_time;
            }
        }
    }

    /// What all counters together have made of the frames so far.
    pub fn medium(&self) -> MediumCounts {
        let mut counts = self.evidence.medium;
        for share in self.shares.values() {
            counts += share.counts;
        }
        for share in self.shares.values() {
            counts.frames_delivered = counts.frames_delivered.saturating_sub(share.undelivered);
        }
        counts
    }

    /// The evidence of all that it has taken.
    pub fn finish(mut self) -> Evidence {
        self.evidence.medium = self.medium();
        let Self { mut evidence, courses, contacts, .. } = self;
        let end = evidence.end();
        for ((network, _), place) in contacts {
            let stay = contact(&mut evidence, network, place);
            stay.until = end.max(stay.from);
        }
        courses.finish(&mut evidence.nodes, end);
        evidence.events.sort_by_key(|(at, _)| *at);
        evidence.switches.sort_by_key(|switch| switch.at);
        evidence
    }
}

fn contact(evidence: &mut Evidence, network: NetworkId, place: usize) -> &mut Stay {
    match network.is_default() {
        true => &mut evidence.listed[place].1,
        false => &mut evidence.networks.contacts[place].2,
    }
}

fn add_node(evidence: &mut Evidence, KnownNode { record, reach, networks }: KnownNode) {
    let id = NodeId::from_index(evidence.nodes.len());
    let usual = Reach::emulated(evidence.range);
    if reach != usual || !evidence.reaches.is_empty() {
        evidence.reaches.resize(id.index(), usual);
        evidence.reaches.push(reach);
    }
    if !evidence.networks.is_empty() {
        evidence.networks.interfaces.extend(networks.into_iter().map(|network| (id, network)));
    }
    evidence.net_counters.push(Counters::new());
    for protocol in &mut evidence.protocols {
        protocol.counters.push(Counters::new());
    }
    evidence.nodes.push(record);
}

fn add_counters(evidence: &mut Evidence, node: NodeId, counted: Vec<(String, Counters)>) {
    for (owner, counters) in counted {
        let protocol = evidence.protocols.iter_mut().find(|protocol| protocol.name == owner);
        let by_node = protocol.map_or(&mut evidence.net_counters, |it| &mut it.counters);
        // A damaged file may name any node.
        let Some(totals) = by_node.get_mut(node.index()) else { continue };
        for (name, count) in counters {
            let total = totals.entry(name).or_default();
            *total = total.saturating_add(count);
        }
    }
}
