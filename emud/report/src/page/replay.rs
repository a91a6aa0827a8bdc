//! The map that replays the run: its controls, its data and its scripts.

use emud_mobility::{Building, Heights, Stay, Street, Waypoint};
use emud_world::{NetworkId, Point, Time};
use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};

use super::{Page, count};
use crate::chart::colour;
use crate::{Coverage, Evidence, NetworkRecord, Networks, NodeRecord, Switch};

/// The modules of `assets`, each after those that it imports.
const MODULES: [&str; 10] = [
    include_str!("../../assets/dom.js"),
    include_str!("../../assets/recording.js"),
    include_str!("../../assets/lanes.js"),
    include_str!("../../assets/buildings.js"),
    include_str!("../../assets/coverage.js"),
    include_str!("../../assets/links.js"),
    include_str!("../../assets/camera.js"),
    include_str!("../../assets/pen.js"),
    include_str!("../../assets/map.js"),
    include_str!("../../assets/replay.js"),
];
const SPEEDS: [u32; 7] = [1, 2, 5, 10, 30, 100, 300];
/// At the speed first chosen, a replay lasts at most this many seconds.
const PLAYING_TIME: f64 = 60.0;
const LISTED_GROUPS: usize = 16;
/// How many contacts a replay draws of listed links, and of named networks. They take some 3 MB.
pub const MOST_DRAWN_CONTACTS: usize = 100_000;

pub(super) fn section(Page { evidence, .. }: &Page<'_>) -> Markup {
    let end = evidence.elapsed.as_secs_f64();
    let chosen = SPEEDS.into_iter().find(|speed| end / f64::from(*speed) <= PLAYING_TIME);
    let chosen = chosen.unwrap_or(SPEEDS[SPEEDS.len() - 1]);
    let groups = groups(evidence);
    let default_label = if evidence.networks.is_empty() { "links" } else { "default" };
    html! {
        .card.replay {
            .viewport.tall[!evidence.streets.is_empty() || evidence.coverage.as_ref().is_some_and(|it| !it.buildings.is_empty())] {
                canvas #map role="img" aria-label="The nodes, and the links between them" {}
                ul.legend {
                    @for (index, group) in groups.iter().enumerate().take(LISTED_GROUPS) {
                        li {
                            i style={ "background:" (colour(index)) } {}
                            (group[0].group)
                            @if group.len() > 1 { small { (count(group.len() as u64)) } }
                        }
                    }
                    @if groups.len() > LISTED_GROUPS { li { small { "and more" } } }
                    li { i.link {} (default_label) small #links {} }
                    @for (id, network) in evidence.networks.in_use().filter(|(id, _)| !id.is_default()) {
                        li { i.link style={ "background:" (network_colour(id)) } {} (network.name) }
                    }
                }
                .zoom {
                    button #zoom-in aria-label="Zoom in" { "+" }
                    button #zoom-out aria-label="Zoom out" { "−" }
                    button #zoom-fit { "Fit" }
                }
                p #event {}
                @if let Some(credit) = &evidence.map_credit { p.credit { (credit) } }
            }
            .controls {
                button #play { "Play" }
                input #scrub type="range" min="0" max=(end) step="any" value="0" aria-label="Time";
                output #clock {}
                select #speed aria-label="Speed" {
                    @for speed in SPEEDS { option value=(speed) selected[speed == chosen] { (speed) "×" } }
                }
            }
        }
        p.note {
            "Drag to pan. Double-click, pinch, or hold Ctrl and scroll to zoom. Point at a node for \
             its name and its coverage. A line joins nodes that the scenario lets hear each other. \
             A node that is down is grey."
            @if let Some((_, unseen)) = evidence.listed.get(MOST_DRAWN_CONTACTS) {
                " Listed links that begin after " (unseen.from) " are too many to draw."
            }
            @if let Some((.., unseen)) = evidence.networks.contacts.get(MOST_DRAWN_CONTACTS) {
                " Links on named networks that begin after " (unseen.from) " are too many to draw."
            }
            noscript { " The replay needs JavaScript." }
        }
    }
}

pub(super) fn scripts(page: &Page<'_>) -> Markup {
    // `<` occurs only within strings, where the escape keeps users' text from ending the element.
    let data = recording(page.evidence).to_string().replace('<', "\\u003c");
    // Joined into one module, they need no imports.
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let program: String = lines.filter(|line| !line.starts_with("import ")).collect();
    html! {
        script #recording type="application/json" { (PreEscaped(data)) }
        script type="module" { (PreEscaped(program)) }
    }
}

/// Of the links on a named network. None is like those that mean loss or a cut, or is a group's.
fn network_colour(network: NetworkId) -> &'static str {
    const COLOURS: [&str; 5] = ["#00786b", "#9c3fb5", "#6b8e23", "#a0522d", "#3949ab"];
    COLOURS[network.index().saturating_sub(1) % COLOURS.len()]
}

/// A group's nodes have consecutive ids.
fn groups(evidence: &Evidence) -> Vec<&[NodeRecord]> {
    evidence.nodes.chunk_by(|a, b| a.group == b.group).collect()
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
    let nodes = (groups(evidence).into_iter().enumerate())
        .flat_map(|(index, group)| group.iter().map(move |member| node(index, member)));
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
    })
}
