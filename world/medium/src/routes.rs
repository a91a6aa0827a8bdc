//! Static routes along the shortest paths of a fixed topology.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;
use std::time::Duration;

use emud_scenario::{Interface, Route, Scenario};
use emud_world::{InterfaceId, Time};

use crate::Planner;
use crate::senders::Scope;

/// A link that loses more than this is no way to anywhere.
const MOST_LOSS: f64 = 0.5;
/// Of paths with as many hops, the one that takes a frame of this size soonest is chosen.
const FRAME_BYTES: usize = 1514;

/// One hop towards a destination.
#[derive(Clone, Copy)]
struct Hop {
    from: InterfaceId,
    to: InterfaceId,
    time: Duration,
}

/// Gives each node a route to every address of every node that it can reach, if the scenario asks
/// for that. Written routes, but for a default one, come first. No event counts here.
pub fn add_shortest_routes(scenario: &mut Scenario) {
    if !scenario.wants_shortest_routes {
        return;
    }
    let incoming = hops_by_receiver(scenario);
    let mut added = vec![Vec::new(); scenario.nodes.len()];
    for destination in &scenario.interfaces {
        let address = destination.address;
        for hop in first_hops(scenario, &incoming, destination).into_iter().flatten() {
            let via = scenario.interface(hop.to).address;
            let node = scenario.node(scenario.interface(hop.from).node);
            let covers = |route: &Route| route.to.contains(&address) && route.to.prefix_len() > 0;
            if address != via && !node.routes.iter().any(covers) {
                added[node.id.index()].push(Route { to: address.into(), via, interface: hop.from });
            }
        }
    }
    for (node, added) in scenario.nodes.iter_mut().zip(added) {
        node.routes.extend(added);
        node.routes.sort_by_key(|route| route.to);
    }
}

/// By node, the hops that lead to it over links which work both ways.
fn hops_by_receiver(scenario: &Scenario) -> Vec<Vec<Hop>> {
    let mut planner =
        Planner::within(Arc::new(scenario.with_events(Vec::new())), Scope::WithoutFaint);
    planner.advance(Time::ZERO);
    let usable = planner.links().filter(|(.., link)| link.is_none_or(|it| it.loss.0 <= MOST_LOSS));
    let usable = BTreeMap::from_iter(usable.map(|(from, to, link)| ((from, to), link)));
    let mut incoming = vec![Vec::new(); scenario.nodes.len()];
    for (&(from, to), link) in usable.iter().filter(|((a, b), _)| usable.contains_key(&(*b, *a))) {
        let rate = link.and_then(|it| it.rate).unwrap_or(scenario.interface(from).sending.rate);
        let time = rate.airtime(FRAME_BYTES) + link.map_or(Duration::ZERO, |it| it.delay);
        incoming[scenario.interface(to).node.index()].push(Hop { from, to, time });
    }
    incoming
}

/// By node, its first hop to an interface, on a path that keeps to that one's network as far as it
/// can. They form a tree, so no packet goes in a circle.
fn first_hops(scenario: &Scenario, incoming: &[Vec<Hop>], goal: &Interface) -> Vec<Option<Hop>> {
    let destination = goal.node;
    let mut first = vec![None; scenario.nodes.len()];
    let mut costs = vec![(u32::MAX, u32::MAX, Duration::MAX); scenario.nodes.len()];
    costs[destination.index()] = (0, 0, Duration::ZERO);
    let mut frontier = BinaryHeap::from([Reverse((costs[destination.index()], destination))]);
    while let Some(Reverse(((elsewhere, hops, time), node))) = frontier.pop() {
        // Whether a device forwards is not ours to say.
        let may_relay = node == destination || !scenario.node(node).attachment.is_foreign_device();
        if (elsewhere, hops, time) > costs[node.index()] || !may_relay {
            continue;
        }
        for hop in &incoming[node.index()] {
            let Interface { node: sender, network, .. } = *scenario.interface(hop.from);
            let cost = (elsewhere + u32::from(network != goal.network), hops + 1, time + hop.time);
            if cost < costs[sender.index()] {
                costs[sender.index()] = cost;
                first[sender.index()] = Some(*hop);
                frontier.push(Reverse((cost, sender)));
            }
        }
    }
    first
}
