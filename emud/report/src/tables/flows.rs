//! The figures of each flow of `traffic`.

use std::collections::BTreeMap;

use emud_scenario::FlowKind;
use emud_world::NodeId;

use crate::flows::Sums;
use crate::{Evidence, Timing};

pub(crate) struct FlowRow {
    /// Such as `a->b`, or `a->b:2` for the second between the same nodes.
    pub(crate) name: String,
    pub(crate) from: NodeId,
    /// Unless it is broadcast.
    pub(crate) to: Option<NodeId>,
    pub(crate) kind: FlowKind,
    pub(crate) sums: Sums,
    /// In bits a second of the time for which it lasts.
    pub(crate) throughput: Option<f64>,
    /// Of its datagrams, or of its transfers.
    pub(crate) latency: Option<Timing>,
    pub(crate) round_trip: Option<Timing>,
}

/// One machine of a field test counts only one end of a flow, so it has none.
pub(super) fn rows(evidence: &Evidence) -> Vec<FlowRow> {
    let mut rows = Vec::new();
    let mut between = BTreeMap::new();
    for (index, flow) in evidence.flows.iter().enumerate().filter(|_| evidence.part.is_none()) {
        let to = flow.to.map_or("broadcast", |to| evidence.name_of(to));
        let ends = format!("{}->{to}", evidence.name_of(flow.from));
        let name = match *between.entry(ends.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => ends,
            number => format!("{ends}:{number}"),
        };
        let sums = Sums::of(evidence, [index]);
        rows.push(FlowRow {
            name,
            from: flow.from,
            to: flow.to,
            kind: flow.kind,
            throughput: sums.throughput(evidence, flow.lasts),
            sums,
            latency: evidence.fates.timings.get(index).copied().flatten(),
            round_trip: evidence.fates.round_trips.get(index).copied().flatten(),
        });
    }
    rows
}

impl FlowRow {
    pub(crate) fn kind_name(&self) -> &'static str {
        match self.kind {
            FlowKind::Datagrams if self.to.is_none() => "broadcast",
            FlowKind::Datagrams => "udp",
            FlowKind::Requests => "request",
            FlowKind::Replies => "reply",
            FlowKind::Transfers(_) => "tcp",
        }
    }
}
