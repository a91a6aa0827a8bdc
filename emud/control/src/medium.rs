//! A network's settings, as events have left them.

use emud_runner::sender_settings;
use emud_scenario::{Scenario, Sending};
use emud_world::{NetworkId, NodeId};

/// So many of those that differ from the rest are named.
const NAMED: usize = 3;

/// Brings the rows that a run began with up to date. `sendings` has each interface's.
pub(crate) fn update(
    rows: &mut [(String, String)],
    scenario: &Scenario,
    network: NetworkId,
    sendings: &[Sending],
) {
    let interfaces = scenario.all_interfaces().zip(sendings);
    let own = interfaces.filter(|(it, _)| it.network == network && it.jammer.is_none());
    let senders = Vec::from_iter(own.map(|(interface, sending)| (interface.node, sending)));
    let is_wired = scenario.networks[network.index()].medium.wired;
    // A range takes a while to work out, and neighbours in the list are mostly alike.
    let kinds = senders.chunk_by(|(_, a), (_, b)| a == b);
    let kinds = Vec::from_iter(kinds.map(|alike| (alike, sender_settings(alike[0].1, is_wired))));
    for (label, value) in rows {
        let mut values: Vec<(&String, Vec<NodeId>)> = Vec::new();
        for (alike, settings) in &kinds {
            let Some((_, value)) = settings.iter().find(|(own, _)| own == label) else { break };
            let nodes = alike.iter().map(|(node, _)| *node);
            match values.iter_mut().find(|(known, _)| *known == value) {
                Some((_, known)) => known.extend(nodes),
                None => values.push((value, nodes.collect())),
            }
        }
        values.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
        if let [(usual, _), others @ ..] = &values[..] {
            value.clone_from(usual);
            for (other, nodes) in others {
                *value += &format!("; {other} for {}", names(scenario, nodes));
            }
        }
    }
}

/// A whole group goes by its name.
fn names(scenario: &Scenario, nodes: &[NodeId]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for members in nodes.chunk_by(|a, b| scenario.node(*a).group == scenario.node(*b).group) {
        let group = scenario.group_of(members[0]);
        if members == group.members {
            names.push(&group.name);
        } else {
            names.extend(members.iter().map(|node| scenario.node(*node).name.as_str()));
        }
    }
    match names.split_at_checked(NAMED) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
