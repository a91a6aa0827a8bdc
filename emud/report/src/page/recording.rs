//! A run's movement and links, as the scripts of a page are told of them.

use emud_mobility::{Building, Heights, Stay, Street, Waypoint};
use emud_world::{NetworkId, NodeId, Point, Time};
use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::chart::colour;
use crate::{Coverage, Evidence, NetworkRecord, Networks, NodeRecord, Switch};

/// How many contacts a replay draws of listed links, and of named networks. They take some 3 MB.
pub const MOST_DRAWN_CONTACTS: usize = 100_000;

/// Of the links on a named network. None is like those that mean loss or a cut, or is a group's.
pub(super) fn network_colour(network: NetworkId) -> &'static str {
    const COLOURS: [&str; 5] = ["#00786b", "#9c3fb5", "#6b8e23", "#a0522d", "#3949ab"];
    COLOURS[network.index().saturating_sub(1) % COLOURS.len()]
}

/// How many nodes each group has, in order of their first.
pub(super) fn groups(evidence: &Evidence) -> IndexMap<&str, usize> {
    let mut groups = IndexMap::new();
    for node in &evidence.nodes {
        *groups.entry(node.group.as_str()).or_default() += 1;
    }
    groups
}

/// What the scripts of a page are told of a run: the `Recording` of `recording.js`.
pub fn recording(evidence: &Evidence) -> Value {
    let round = |number: f64, parts: f64| (number * parts).round() / parts;
    let flat = |points: &[Point]| {
        Value::from_iter(
            points.iter().flat_map(|point| [round(point.x, 10.0), round(point.y, 10.0)]),
        )
    };
    let street =
        |Street { points, one_way }: &Street| json!({"points": flat(points), "oneWay": one_way});
    let building = |Building { rings, height }: &Building| json!({"rings": Value::from_iter(rings.iter().map(|ring| flat(ring))), "height": height});
    let coverage = |Coverage { buildings, ground, paths, walls, antennas, jammers }: &Coverage| {
        let buildings = Value::from_iter(buildings.iter().map(building));
        json!({
            "buildings": buildings, "ground": ground, "paths": paths, "walls": walls,
            "antennas": antennas, "jammers": jammers,
        })
    };
    let stay = |stay: &Stay| [stay.from, stay.until].map(|time| round(time.seconds(), 1000.0));
    let listed = evidence
        .listed
        .iter()
        .take(MOST_DRAWN_CONTACTS)
        .map(|(ends, when)| json!([ends, stay(when)]));
    let node = |group: usize, node: &NodeRecord| {
        let track =
            node.trajectory.waypoints().iter().flat_map(|Waypoint { time, point, .. }| {
                [round(time.seconds(), 100.0), round(point.x, 10.0), round(point.y, 10.0)]
            });
        let heights =
            Vec::from_iter(node.trajectory.waypoints().iter().map(|it| round(it.height, 10.0)));
        let is_raised = heights.iter().any(|height| *height != 0.0);
        json!({
            "name": node.name,
            "colour": colour(group),
            "datum": if is_raised && node.heights.is_absent() { Heights::AboveGround } else { node.heights },
            "heights": if is_raised { &heights[..] } else { &[] },
            "moves": !node.trajectory.is_fixed(),
            "track": Value::from_iter(track),
            "stays": Value::from_iter(node.presence.stays().iter().map(stay)),
        })
    };
    let groups = groups(evidence);
    let nodes =
        evidence.nodes.iter().map(|it| node(groups.get_index_of(&*it.group).unwrap_or(0), it));
    let switch = |Switch { at, nodes, on, sides }: &Switch| json!({"time": at.seconds(), "nodes": nodes, "on": on, "sides": sides});
    let range = |(time, nodes, range): &(Time, _, _)| json!({"time": time.seconds(), "nodes": nodes, "range": range});
    let events =
        evidence.events.iter().map(|(time, text)| json!({"time": time.seconds(), "text": text}));
    let Networks { contacts, .. } = &evidence.networks;
    let network = |(id, network): (NetworkId, &NetworkRecord)| {
        let own = contacts.iter().take(MOST_DRAWN_CONTACTS).filter(|(network, ..)| *network == id);
        json!({
            "name": network.name,
            "colour": network_colour(id),
            "settings": network.settings,
            "contacts": Value::from_iter(own.map(|(_, ends, when)| json!([ends, stay(when)]))),
        })
    };
    let named = evidence.networks.in_use().filter(|(id, _)| !id.is_default());
    json!({
        "networks": Value::from_iter(named.map(network)),
        "end": evidence.elapsed.as_secs_f64(),
        "range": evidence.reaches.iter().map(|reach| reach.range).reduce(f64::max).unwrap_or(evidence.range),
        "reaches": evidence.reaches,
        "coverage": evidence.coverage.as_ref().map(coverage),
        "streets": Value::from_iter(evidence.streets.iter().map(street)),
        "nodes": Value::from_iter(nodes),
        "listed": Value::from_iter(listed),
        "switches": Value::from_iter(evidence.switches.iter().map(switch)),
        "ranges": Value::from_iter(evidence.ranges.iter().map(range)),
        "events": Value::from_iter(events),
        "history": history(evidence),
    })
}

/// The `LinkHistory` of `recording.js`.
fn history(evidence: &Evidence) -> Value {
    let history = &evidence.link_history;
    let milliseconds = |time: Time| (time.seconds() * 1000.0).round() as u64;
    let flat = |([a, b], stay): ([NodeId; 2], Stay)| {
        [a.0.into(), b.0.into(), milliseconds(stay.from), milliseconds(stay.until)]
    };
    let mut sets = Vec::new();
    for ((id, kind), spans) in history.spans(evidence.end()) {
        let network = evidence.networks.all.get(id.index()).filter(|_| !id.is_default());
        sets.push(json!({
            "network": network.map(|network| &network.name),
            "kind": kind,
            "spans": Value::from_iter(spans.into_iter().flat_map(flat)),
        }));
    }
    json!({
        "hasSoundLinks": history.has_sound_links,
        "fullAt": history.full_at.map(Time::seconds),
        "sets": sets,
    })
}
