//! Graphs of networks, whose links are always up.

mod entry;
pub(super) mod graphml;
mod keys;
pub(super) mod node_link;
pub(super) mod olsr;

use std::collections::BTreeMap;

use emud_world::{Fault, NodeId, Point, Ratio, Time};

use self::entry::{Edge, Vertex};
use super::Coordinates;
use super::axes::{Axes, Order};
use super::draft::Draft;
use crate::Position;
use crate::{Degrees, LinkEdit, Stay};

/// What OLSR's own interfaces give for an ETX of 1.
const OLSR_UNIT: f64 = 1024.0;

#[derive(Default)]
struct Graph {
    /// What its links' costs measure.
    metric: String,
    nodes: Vec<Vertex>,
    edges: Vec<Edge>,
}

/// `order` is that of `x` and `y`, should they be degrees.
fn add(graphs: &[Graph], order: Order, draft: &mut Draft<'_>) -> Result<(), Fault> {
    add_nodes(&Vec::from_iter(graphs.iter().flat_map(|graph| &graph.nodes)), order, draft)?;
    graphs.iter().try_for_each(|graph| add_links(graph, draft))
}

fn add_nodes(nodes: &[&Vertex], order: Order, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let has_degrees = nodes.iter().any(|node| node.degrees.is_some());
    let planes = Vec::from_iter(nodes.iter().filter_map(|node| node.plane));
    let unit = match draft.options.coordinates {
        _ if has_degrees => Some(Coordinates::Degrees),
        None if planes.iter().any(|(_, are_metres)| *are_metres) => Some(Coordinates::Metres),
        None if order == Order::LatitudeFirst && is_region(&planes) => Some(Coordinates::Degrees),
        given => given,
    };
    let is_on_earth = unit == Some(Coordinates::Degrees);
    for vertex in nodes {
        let node = draft.node(&vertex.id)?;
        let [x, y] = match (vertex.degrees, vertex.plane) {
            (Some(degrees), _) => degrees,
            (_, Some(([x, y], _)))
                if !has_degrees && is_on_earth && order == Order::LatitudeFirst =>
            {
                [y, x]
            }
            (_, Some((plane, _))) if !has_degrees => plane,
            _ => continue,
        };
        let is_possible =
            if is_on_earth { Degrees::checked(y, x).is_ok() } else { x.hypot(y) <= Point::LIMIT };
        if !is_possible {
            draft.remarks.omit("left out positions that are nowhere on the Earth");
            continue;
        }
        draft.place(
            node,
            Time::ZERO,
            Position { point: Point::new(x, y), height: vertex.height },
        )?;
        match has_degrees {
            true => draft.set_degrees()?,
            false => draft.set_axes(Axes {
                unit,
                order: if unit.is_none() { order } else { Order::LongitudeFirst },
            })?,
        }
    }
    Ok(())
}

/// Whether nearly all of some pairs are fine latitudes and longitudes, and most lie close together.
fn is_region(planes: &[([f64; 2], bool)]) -> bool {
    let is_fine = |angle: f64| (angle * 100.0 - (angle * 100.0).round()).abs() > 1e-6;
    let is_geographic = |&[x, y]: &[f64; 2]| {
        Degrees::checked(x, y).is_ok() && (is_fine(x) || is_fine(y)) && x.hypot(y) > 2.0
    };
    let mut places = Vec::from_iter(planes.iter().map(|(pair, _)| *pair).filter(is_geographic));
    places.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let Some(&[north, east]) = places.get(places.len() / 2) else { return false };
    let near = places.iter().filter(|[x, y]| (x - north).hypot(y - east) < 2.0).count();
    places.len() * 10 > planes.len() * 9 && near * 2 > places.len()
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

/// The whole of which losses without a unit are parts: 100 if any is above 1.
fn whole_of_losses(edges: &[Edge], draft: &mut Draft<'_>) -> f64 {
    let greatest = edges.iter().flat_map(|edge| edge.bare_loss).flatten().fold(0.0, f64::max);
    if greatest > 0.0 && greatest <= 1.0 {
        draft.remarks.warn("took losses for shares, so that 1 is all; for percentages, call the key `loss_percent`");
    }
    if greatest > 1.0 { 100.0 } else { 1.0 }
}

/// An undirected link works both ways, unless the way back is listed too. Of several, the best holds.
fn add_links(graph: &Graph, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let edges = &graph.edges;
    let whole = whole_of_losses(edges, draft);
    let costs: Vec<f64> = edges.iter().filter_map(|edge| edge.cost).collect();
    let by_cost = delivery(&graph.metric, &costs);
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
            draft.remarks.omit("added nodes that only a link names");
        }
        let a = draft.node(a)?;
        let b = draft.node(b)?;
        let priced = edge.cost.zip(by_cost.as_ref()).map(|(cost, share)| share(cost));
        if edge.delivery[0].or(priced).is_none() && edge.cost.is_some_and(|cost| cost != costs[0]) {
            draft.remarks.omit("left out costs in a metric that says nothing of loss");
        }
        let count = if a == b || edge.is_directed { 1 } else { 2 };
        for (way, ends) in [[a, b], [b, a]].into_iter().enumerate().take(count) {
            let own = edge.delivery[way].or(edge.bare_loss[way].map(|loss| 1.0 - loss / whole));
            let share = own.or(priced);
            let merit = (way == 0 || edge.delivery[way].is_some(), share.unwrap_or(1.0));
            let quality = LinkEdit {
                signal: None,
                delay: edge.delay[way],
                jitter: edge.jitter[way],
                loss: share.map(|share| Ratio(1.0 - share)),
                rate: edge.rate[way],
            };
            if ways.get(&ends).is_none_or(|(best, _)| merit > *best) {
                ways.insert(ends, (merit, quality));
            }
        }
    }
    if edges.iter().any(|edge| edge.is_directed) {
        let lone = ways.keys().filter(|[a, b]| !ways.contains_key(&[*b, *a])).count();
        draft.remarks.omit_many("the graph is directed, and has links without a way back", lone);
    }
    let working = ways.into_iter().filter(|(_, ((_, share), _))| *share > 0.0);
    for (ends, (_, quality)) in working {
        draft.link(ends, false, Stay::ALWAYS, quality)?;
    }
    Ok(())
}
