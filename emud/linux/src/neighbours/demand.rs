//! How many dynamic neighbour entries a run may need, and whether the host's table has room.

use std::collections::BTreeSet;

use emud_medium::{Change, Preview};
use emud_scenario::{Interface, Scenario};
use emud_world::InterfaceId;

use super::both_ways;

/// A node's entries for groups and broadcasts.
const GROUP_ENTRIES: usize = 4;

/// The most dynamic entries that a run's declared nodes may have in one of the kernel's tables.
pub(super) fn entries_needed(scenario: &Scenario, preview: &Preview) -> usize {
    let mut met = BTreeSet::new();
    let mut meet = |(a, b), network| {
        if let Ok([a, b]) = scenario.link_ends([a, b], Some(network)) {
            met.extend(both_ways((a, b)));
        }
    };
    for change in &preview.changes {
        if let Change::Contact(contact) = change {
            meet(contact.nodes, contact.network);
        }
    }
    // Beyond the preview, every listed link may come up, and whoever moves may meet anyone.
    let is_open = !preview.is_complete();
    for link in scenario.links.iter().filter(|_| is_open) {
        meet((link.from, link.to), link.network);
    }
    let moves = |id: InterfaceId| {
        is_open && !scenario.node(scenario.interface(id).node).trajectory.is_fixed()
    };
    // By network, its interfaces and those of them that move.
    let mut sizes = vec![(0, 0); scenario.networks.len()];
    for interface in &scenario.interfaces {
        let (all, movers) = &mut sizes[interface.network.index()];
        *all += 1;
        *movers += usize::from(moves(interface.id));
    }
    let others = |own: &Interface| {
        let (all, movers) = sizes[own.network.index()];
        if moves(own.id) {
            return all - 1;
        }
        let met = met.range((own.id, InterfaceId(0))..=(own.id, InterfaceId(u32::MAX)));
        movers + met.filter(|(_, other)| !moves(*other)).count()
    };
    // With IPv6, each has a link-local address and a global one.
    let addresses = if scenario.ipv6 { 2 } else { 1 };
    let ordinary = scenario.interfaces.iter().filter(|it| scenario.has_ordinary_stack(it.node));
    ordinary.map(|interface| others(interface) * addresses + GROUP_ENTRIES).sum()
}

/// What so many interfaces of added nodes may need besides. There is no telling where those will
/// go, so each may meet all others.
pub(super) fn entries_for_added(scenario: &Scenario, added: usize) -> usize {
    let addresses = if scenario.ipv6 { 2 } else { 1 };
    added * ((2 * scenario.interfaces.len() + added) * addresses + GROUP_ENTRIES)
}

/// Says so, if a table with this limit has no room. A quarter of it is left to the host.
pub(super) fn shortage(needed: usize, limit: u32) -> Option<String> {
    (needed > limit as usize / 4 * 3).then(|| {
        let enough = (2 * needed).next_power_of_two();
        format!(
            "programs get static neighbour entries in place of ARP and neighbour discovery: the \
             run may need {needed} entries, and the host's table has {limit} for all its uses; \
             for the real thing: `sudo sysctl -w net.ipv4.neigh.default.gc_thresh3={enough} \
             net.ipv6.neigh.default.gc_thresh3={enough}`"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needed(text: &str) -> usize {
        let scenario = std::sync::Arc::new(emud_scenario::load_text("t", text, &[]).unwrap());
        entries_needed(&scenario, &Preview::of(&scenario).unwrap())
    }

    #[test]
    fn a_stock_table_has_room_for_a_long_chain_and_not_for_a_small_crowd() {
        let chain = needed("nodes: {n: {count: 100, mobility: {model: line, spacing: 100m}}}");
        assert_eq!(chain, 2 * 99 + 100 * GROUP_ENTRIES);
        assert_eq!(shortage(chain, 1024), None);
        let crowd = needed("nodes: {n: {count: 33}}");
        assert_eq!(crowd, 33 * 32 + 33 * GROUP_ENTRIES);
        assert!(shortage(crowd, 1024).unwrap().contains("gc_thresh3=4096"));
    }

    #[test]
    fn in_a_run_too_long_to_preview_whoever_moves_may_meet_anyone() {
        let text = "{duration: forever, nodes: {mast: {at: [[-9000, 0], [-8950, 0], [9000, 0]]},
                     car: {count: 4, mobility: {model: random_walk}}}}";
        assert_eq!(needed(text), 4 * 6 + 3 * 4 + 2 + 7 * GROUP_ENTRIES);
    }
}
