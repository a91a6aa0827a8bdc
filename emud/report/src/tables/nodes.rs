//! The figures of each node.

use std::collections::BTreeMap;

use emud_core::{NET, NET_COUNTERS, Unit};
use emud_world::{InterfaceId, NodeId};

use super::Tables;
use crate::fates::node_column;
use crate::flows::Sums;
use crate::{Evidence, Loss, Tally};

pub(super) fn add(tables: &mut Tables, evidence: &Evidence, tally: &Tally) {
    let nodes = || (0..evidence.nodes.len()).map(NodeId::from_index);
    let senders = tally.senders().map(|(sender, sent)| (evidence.networks.node_of(sender), sent));
    let silent =
        nodes().filter(|node| evidence.part.as_ref().is_none_or(|it| it.nodes.contains(node)));
    for (node, sent) in senders.chain(silent.map(|node| (node, Default::default()))) {
        tables.add_to_node(node, "medium.frames_sent", Unit::Count, Some(sent.frames as f64));
        tables.add_to_node(node, "medium.bytes_sent", Unit::Bytes, Some(sent.bytes as f64));
    }
    add_airtimes(tables, evidence);
    for (node, counters) in nodes().zip(&evidence.net_counters) {
        for name in NET_COUNTERS.into_iter().filter(|_| !evidence.protocols.is_empty()) {
            let count = counters.get(name).copied().unwrap_or(0);
            tables.add_to_node(node, &format!("{NET}.{name}"), Unit::Count, Some(count as f64));
        }
    }
    add_flows(tables, evidence);
    for loss in Loss::ALL.into_iter().filter(|_| !evidence.fates.judged.is_empty()) {
        let counts = nodes().map(|node| evidence.fates.by_node.total(node_column(node, loss)));
        let counts = Vec::from_iter(counts);
        if loss != Loss::Untraced || counts.iter().any(|count| *count > 0) {
            for (node, count) in nodes().zip(counts) {
                tables.add_to_node(node, &loss.metric(), Unit::Count, Some(count as f64));
            }
        }
    }
}

/// A node on several shared channels has that of its busiest radio.
fn add_airtimes(tables: &mut Tables, evidence: &Evidence) {
    let Some(contention) = evidence.contention.as_ref().filter(|_| !evidence.elapsed.is_zero())
    else {
        return;
    };
    let mut shares = BTreeMap::<NodeId, f64>::new();
    for (interface, airtime) in (0..).map(InterfaceId).zip(&contention.airtimes) {
        if evidence.networks.contends(interface) {
            let share = shares.entry(evidence.networks.node_of(interface)).or_default();
            *share = share.max(airtime.div_duration_f64(evidence.elapsed));
        }
    }
    for (node, share) in shares {
        tables.add_to_node(node, "medium.airtime", Unit::Ratio, Some(share));
    }
}

fn add_flows(tables: &mut Tables, evidence: &Evidence) {
    for (node, flows) in datagrams_by_sender(evidence) {
        let sums = Sums::of(evidence, flows);
        let figures = [
            ("traffic.sent", Unit::Count, Some(sums.sent as f64)),
            ("traffic.delivered", Unit::Count, Some(sums.delivered as f64)),
            ("traffic.delivery_ratio", Unit::Ratio, sums.delivery_ratio()),
            ("traffic.delivery_when_reachable", Unit::Ratio, sums.delivery_when_reachable()),
        ];
        for (metric, unit, value) in figures {
            tables.add_to_node(node, metric, unit, value);
        }
    }
}

/// The places of the flows of datagrams to one receiver.
pub(super) fn datagrams_by_sender(evidence: &Evidence) -> BTreeMap<NodeId, Vec<usize>> {
    let mut senders = BTreeMap::<NodeId, Vec<usize>>::new();
    for (index, flow) in evidence.flows.iter().enumerate() {
        if flow.to.is_some() && !flow.kind.is_tcp() && evidence.part.is_none() {
            senders.entry(flow.from).or_default().push(index);
        }
    }
    senders
}
