//! What netem cannot honour.

use std::collections::BTreeSet;

use emud_host::Wiring;
use emud_medium::{LinkChange, LinkPlan};
use emud_scenario::{Access, Scenario};
use emud_world::{BitRate, Fault, NodeId, Period, Time};

use crate::plan::Plan;

/// How far a rate may be from the one asked for.
const RATE_TOLERANCE: f64 = 0.001;

pub(super) fn bytes_per_second(rate: BitRate) -> u64 {
    (rate.0 + 4) / 8
}

/// The sender with the most receivers at once, and how many.
fn busiest(scenario: &Scenario, links: &LinkPlan) -> (NodeId, usize) {
    let mut receivers = vec![BTreeSet::new(); scenario.nodes.len()];
    let mut most = (NodeId(0), 0);
    for change in &links.changes {
        let own = &mut receivers[change.from.index()];
        _ = if change.quality.is_some() { own.insert(change.to) } else { own.remove(&change.to) };
        if own.len() > most.1 {
            most = (change.from, own.len());
        }
    }
    most
}

/// The first change of a link that loses in bursts both before and after it.
fn change_amid_bursts(links: &LinkPlan) -> Option<&LinkChange> {
    let mut bursty = BTreeSet::new();
    for change in &links.changes {
        let link = (change.from, change.to);
        if change.quality.is_none_or(|quality| quality.bursts().is_none()) {
            bursty.remove(&link);
        } else if !bursty.insert(link) && change.at > Time::ZERO {
            return Some(change);
        }
    }
    None
}

/// The first setting that netem cannot honour, with a node that has it.
fn beyond(
    scenario: &Scenario,
    links: &LinkPlan,
    most_receivers: usize,
) -> Option<(NodeId, String)> {
    let emulated = || scenario.nodes.iter().filter(|node| node.attachment.is_emulated());
    if let Some(node) = emulated().next().filter(|_| scenario.medium.access == Access::Shared) {
        return Some((node.id, "netem has no carrier sense, which `access: shared` needs".into()));
    }
    let first_rates = emulated().map(|node| (node.id, scenario.group_of(node.id).sending.rate));
    for (node, rate) in
        first_rates.chain(links.rates.iter().map(|change| (change.node, change.rate)))
    {
        if (8 * bytes_per_second(rate)).abs_diff(rate.0) as f64 > RATE_TOLERANCE * rate.0 as f64 {
            return Some((node, format!("netem counts whole bytes a second, not {}bit", rate.0)));
        }
    }
    let jitters =
        links.changes.iter().filter_map(|change| Some((change.from, change.quality?.jitter)));
    if let Some((node, jitter)) =
        jitters.into_iter().find(|(_, jitter)| *jitter > Wiring::MAX_JITTER)
    {
        return Some((node, format!("netem's jitter ends at 2.147s, short of {}", Period(jitter))));
    }
    if let Some(&LinkChange { at, from, to, .. }) = change_amid_bursts(links) {
        let [sender, receiver] = [from, to].map(|node| &scenario.node(node).name);
        let cause = format!(
            "netem cannot keep a `burst` going through a change of its link, as from {sender} to \
             {receiver} at {at}"
        );
        return Some((from, cause));
    }
    let (node, receivers) = busiest(scenario, links);
    let name = &scenario.node(node).name;
    (receivers > most_receivers).then(|| {
        (
            node,
            format!(
                "{name} reaches {receivers} nodes at once, and the kernel only {most_receivers}"
            ),
        )
    })
}

/// Refuses a scenario that asks for netem and for more than netem can do.
pub(crate) fn check(scenario: &Scenario, links: &LinkPlan) -> Result<(), Fault> {
    beyond(scenario, links, Wiring::MAX_LINKS).map_or(Ok(()), |(node, cause)| {
        Err(scenario.group_of(node).name.fault(cause).help("use `backend: userspace`"))
    })
}

/// Why `auto` should pass netem over, though the kernel has it.
pub(in crate::realtime) fn objection(plan: &Plan) -> Option<String> {
    // The copies of one frame come due together, and the kernel drops those past its backlog.
    let backlog = std::fs::read_to_string("/proc/sys/net/core/netdev_max_backlog").ok();
    let backlog = backlog.and_then(|text| text.trim().parse().ok()).unwrap_or(1000);
    beyond(&plan.scenario, &plan.links, Wiring::MAX_LINKS.min(backlog)).map(|(_, cause)| cause)
}
