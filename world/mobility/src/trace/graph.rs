//! Graphs of mesh networks in JSON: NetJSON's, and meshnet-lab's.

mod entry;

use std::collections::BTreeMap;

use emud_world::{Fault, NodeId, Point, Ratio, Text, Time};
use serde::Deserialize;

use self::entry::{Edge, Vertex};
use super::Format;
use super::axes::Axes;
use super::draft::Draft;
use crate::{Degrees, LinkEdit, Stay};

/// What OLSR's own interfaces give for an ETX of 1.
const OLSR_UNIT: f64 = 1024.0;

#[derive(Deserialize)]
struct Graph {
    #[serde(rename = "type", alias = "Type", alias = "TYPE")]
    kind: Option<String>,
    #[serde(alias = "Metric", alias = "METRIC")]
    metric: Option<String>,
    #[serde(default, alias = "Nodes", alias = "NODES")]
    nodes: Vec<Vertex>,
    #[serde(alias = "Links", alias = "LINKS", alias = "edges")]
    links: Option<Vec<Edge>>,
    #[serde(default)]
    collection: Vec<Graph>,
}

/// Whether a text is one JSON object with lists in it, as opposed to a row on each line.
pub(super) fn is_graph(head: &str) -> bool {
    let opening = head
        .trim_start()
        .strip_prefix('{')
        .and_then(|rest| rest.find(['[', '}']).map(|at| &rest[at..]));
    opening.is_some_and(|rest| rest.starts_with('['))
        || (opening.is_some() && ["\"links\"", "\"edges\""].iter().any(|key| head.contains(key)))
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<Format, Fault> {
    let name = text.name();
    draft.begin(name, 1);
    let text = text.whole()?;
    let graph: Graph = serde_json::from_str(&text).map_err(|error| {
        let said = error.to_string();
        let cause: String = said
            .rsplit_once(" at line ")
            .map_or(&*said, |(cause, _)| cause)
            .chars()
            .take(200)
            .collect();
        Fault::new(format!("the graph is faulty: {cause}")).in_file(name).quoting(
            &text,
            error.line(),
            error.column(),
        )
    })?;
    let format = if graph.kind.is_some() { Format::Netjson } else { Format::Meshnet };
    let mut graphs: Vec<&Graph> = graph.collection.iter().chain([&graph]).collect();
    graphs.retain(|graph| graph.links.is_some());
    if graphs.is_empty() {
        let help =
            "a graph is `{\"nodes\": [{\"id\": …}], \"links\": [{\"source\": …, \"target\": …}]}`";
        return Err(Fault::new("this JSON has no `links`").or_at(name, 1).help(help));
    }
    let mut add = || {
        add_nodes(&Vec::from_iter(graphs.iter().flat_map(|graph| &graph.nodes)), draft)?;
        graphs.iter().try_for_each(|graph| add_links(graph, draft))
    };
    add().map(|()| format).map_err(|fault| fault.or_at(name, 1))
}

fn add_nodes(nodes: &[&Vertex], draft: &mut Draft<'_>) -> Result<(), Fault> {
    // meshnet-lab's maps of real networks have the latitude as x. Its generated ones have metres.
    let is_fine = |angle: f64| (angle * 100.0 - (angle * 100.0).round()).abs() > 1e-6;
    let is_geographic = |&[x, y]: &[f64; 2]| {
        Degrees::checked(x, y).is_ok() && (is_fine(x) || is_fine(y)) && x.hypot(y) > 2.0
    };
    let placed = || nodes.iter().filter_map(|node| node.place);
    let is_on_earth = match draft.options.coordinates {
        Some(unit) => unit == super::Coordinates::Degrees,
        None => {
            placed().filter(is_geographic).count() * 10 > placed().count() * 9
                || nodes.iter().any(|node| node.is_geographic)
        }
    };
    for Vertex { id, place, .. } in nodes {
        let node = draft.node(id)?;
        let Some([first, second]) = *place else { continue };
        match is_on_earth {
            true if Degrees::checked(first, second).is_ok() => {
                draft.place(node, Time::ZERO, Point::new(second, first))?
            }
            false if first.hypot(second) <= Point::LIMIT => {
                draft.place(node, Time::ZERO, Point::new(first, second))?
            }
            _ => draft.omit("left out positions that are nowhere on the Earth"),
        }
    }
    match placed().next() {
        Some(_) => draft.set_axes(if is_on_earth { Axes::DEGREES } else { Axes::METRES }),
        None => Ok(()),
    }
}

/// The share of frames that arrive each way, from a link's cost, if the metric tells.
fn delivery(metric: &str, costs: &[f64]) -> Option<impl Fn(f64) -> f64> {
    let (least, most) =
        costs.iter().fold((f64::MAX, 0_f64), |(a, b), cost| (a.min(*cost), b.max(*cost)));
    let is_raw = (100.0..=255.0).contains(&most) && costs.iter().all(|cost| cost.fract() == 0.0);
    let (unit, power) = match metric.to_lowercase() {
        name if name.starts_with("etx") || name.ends_with("etx") => {
            (if least >= OLSR_UNIT { OLSR_UNIT } else { 1.0 }, -0.5)
        }
        name if name == "tq" && most <= 1.0 => (1.0, 1.0),
        name if name == "tq" && is_raw => (255.0, 1.0),
        name if name == "tq" => (1.0, -1.0),
        _ => return None,
    };
    Some(move |cost: f64| (cost / unit).powf(power).min(1.0))
}

/// A link works both ways, unless the way back is listed too. Of several, the best holds.
fn add_links(graph: &Graph, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let edges = graph.links.as_deref().unwrap_or_default();
    let costs: Vec<f64> = edges.iter().filter_map(|edge| edge.cost).collect();
    let by_cost = delivery(graph.metric.as_deref().unwrap_or_default(), &costs);
    // D3 and older NetworkX give a link's ends as places in the list of nodes.
    let by_place = |id: &String| Some(&graph.nodes.get(id.parse::<usize>().ok()?)?.id);
    let are_places = edges
        .iter()
        .flat_map(|edge| &edge.ends)
        .all(|id| !draft.knows(id) && by_place(id).is_some());
    let mut ways = BTreeMap::<[NodeId; 2], ((bool, f64), LinkEdit)>::new();
    for edge in edges {
        let [a, b] =
            edge.ends.each_ref().map(|id| by_place(id).filter(|_| are_places).unwrap_or(id));
        let are_listed = draft.knows(a) && draft.knows(b);
        if !graph.nodes.is_empty() && !are_listed {
            draft.omit("added nodes that only a link names");
        }
        let a = draft.node(a)?;
        let b = draft.node(b)?;
        let priced = edge.cost.zip(by_cost.as_ref()).map(|(cost, share)| share(cost));
        if edge.delivery[0].or(priced).is_none() && edge.cost.is_some_and(|cost| cost != costs[0]) {
            draft.omit("left out costs in a metric that says nothing of loss");
        }
        for (way, ends) in [[a, b], [b, a]].into_iter().enumerate().take(if a == b { 1 } else { 2 })
        {
            let share = edge.delivery[way].or(priced);
            let merit = (way == 0 || edge.delivery[way].is_some(), share.unwrap_or(1.0));
            let quality = LinkEdit {
                delay: edge.delay[way],
                jitter: None,
                loss: share.map(|share| Ratio(1.0 - share)),
            };
            if ways.get(&ends).is_none_or(|(best, _)| merit > *best) {
                ways.insert(ends, (merit, quality));
            }
        }
    }
    let working = ways.into_iter().filter(|(_, ((_, share), _))| *share > 0.0);
    working
        .into_iter()
        .try_for_each(|(ends, (_, quality))| draft.link(ends, false, Stay::ALWAYS, quality))
}
