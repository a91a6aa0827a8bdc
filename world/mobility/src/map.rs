//! Streets as a directed graph in metres.

mod heading;
mod light;
mod manhattan;
pub(crate) mod osm;
pub(crate) mod sumo;
mod town;

use std::sync::Arc;

use emud_world::{Fault, Point, Source};
use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use serde::{Deserialize, Serialize};

pub(crate) use heading::Heading;
pub(crate) use light::Light;

use crate::{Building, Projection, xml};

/// A stretch of street between two corners, for drawing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Street {
    /// Its course, in the direction of travel if it has only one.
    pub points: Vec<Point>,
    /// Whether cars may only follow the order of `points`.
    pub one_way: bool,
}

/// A city's streets and traffic lights.
#[derive(Debug, Clone)]
pub struct StreetMap {
    /// The largest part of the map in which a car can get from anywhere to anywhere.
    pub(crate) roads: Arc<DiGraph<Point, Lane>>,
    intersections: Vec<Point>,
    streets: Vec<Street>,
    /// Those of a generated city.
    pub(crate) buildings: Vec<Building>,
    credit: Option<&'static str>,
    projection: Option<Projection>,
}

/// One direction of a street, from one corner to the next.
#[derive(Debug, Clone)]
pub(crate) struct Lane {
    /// At least two points, and no two in a row alike.
    pub(crate) points: Vec<Point>,
    pub(crate) length: f64,
    /// In metres per second, and infinite where none is posted.
    pub(crate) speed_limit: f64,
    /// The light that faces a car at the lane's end.
    pub(crate) light: Option<Light>,
}

/// A place where lanes begin and end, as a map's source describes it.
struct Corner {
    point: Point,
    /// False for a dead end, a light in mid-block or a mere change of speed limit.
    is_intersection: bool,
    has_lights: bool,
}

/// A street between two different corners, as a map's source describes it.
struct Block {
    from: usize,
    to: usize,
    street: Street,
    speed_limit: f64,
}

impl StreetMap {
    /// Reads OpenStreetMap's XML or PBF, or a SUMO network, whichever the content is.
    pub fn read(source: &Source) -> Result<Self, Fault> {
        if osm::is_pbf(source)? {
            return osm::from_pbf(source);
        }
        let text = source.text()?;
        match xml::root(text.ahead()).as_deref() {
            Some("net") => sumo::read(text),
            Some("osm" | "") => osm::from_xml(text),
            _ => {
                let help = "a map is OpenStreetMap XML or PBF, or a SUMO `.net.xml`";
                Err(source.fault(1, "this is not a map").help(help))
            }
        }
    }

    /// Whether a car can drive on it for ever.
    pub fn is_drivable(&self) -> bool {
        self.roads.edge_count() > 0
    }

    /// Joins `blocks` at their `corners`, and sets the lights.
    fn assemble(corners: &[Corner], blocks: Vec<Block>) -> Self {
        let mut graph = DiGraph::<Point, Lane>::new();
        for corner in corners {
            graph.add_node(corner.point);
        }
        for Block { from, to, street, speed_limit } in &blocks {
            let from = NodeIndex::new(*from);
            let to = NodeIndex::new(*to);
            graph.add_edge(from, to, Lane::new(street.points.clone(), *speed_limit));
            if !street.one_way {
                let back = street.points.iter().rev().copied().collect();
                graph.add_edge(to, from, Lane::new(back, *speed_limit));
            }
        }
        for (index, corner) in corners.iter().enumerate().filter(|(_, corner)| corner.has_lights) {
            let (lanes, approaches): (Vec<_>, Vec<_>) = graph
                .edges_directed(NodeIndex::new(index), Incoming)
                .map(|lane| (lane.id(), lane.weight().last_heading()))
                .unzip();
            for (lane, light) in lanes.into_iter().zip(Light::facing(corner.point, &approaches)) {
                graph[lane].light = Some(light);
            }
        }
        Self {
            roads: largest_strong_part(&graph).into(),
            intersections: corners.iter().filter(|c| c.is_intersection).map(|c| c.point).collect(),
            streets: blocks.into_iter().map(|block| block.street).collect(),
            buildings: Vec::new(),
            credit: None,
            projection: None,
        }
    }

    /// Every place where streets meet.
    pub fn intersections(&self) -> Vec<Point> {
        self.intersections.clone()
    }

    /// `count` intersections that cover the map evenly, or none if it has too few.
    ///
    /// The first choice is the most central, and each further one the furthest from all before it.
    pub fn spread(&self, count: usize) -> Option<Vec<Point>> {
        let all = &self.intersections;
        if count >= all.len() {
            return (count == all.len()).then(|| all.clone());
        }
        let mean = |of: fn(&Point) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        let middle = Point::new(mean(|point| point.x), mean(|point| point.y));
        let mut next = (0..all.len())
            .min_by(|&a, &b| all[a].distance(middle).total_cmp(&all[b].distance(middle)))?;
        let mut gaps = vec![f64::INFINITY; all.len()];
        let mut chosen = Vec::with_capacity(count);
        while chosen.len() < count {
            chosen.push(next);
            for (gap, point) in gaps.iter_mut().zip(all) {
                *gap = gap.min(point.distance(all[next]));
            }
            next = (0..all.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b]))?;
        }
        chosen.sort_unstable();
        Some(chosen.into_iter().map(|index| all[index]).collect())
    }

    /// Every street, those that cars cannot reach included.
    pub fn streets(&self) -> Vec<Street> {
        self.streets.clone()
    }

    /// The notice that a picture of this map has to carry.
    pub fn credit(&self) -> Option<&str> {
        self.credit
    }

    /// How degrees became this map's metres, if it is of a real place.
    pub fn projection(&self) -> Option<&Projection> {
        self.projection.as_ref()
    }
}

impl Lane {
    fn new(points: Vec<Point>, speed_limit: f64) -> Self {
        let length = points.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
        Self { points, length, speed_limit, light: None }
    }

    pub(crate) fn first_heading(&self) -> Heading {
        Heading::between(self.points[0], self.points[1])
    }

    pub(crate) fn last_heading(&self) -> Heading {
        let last = self.points.len() - 1;
        Heading::between(self.points[last - 1], self.points[last])
    }
}

fn largest_strong_part(graph: &DiGraph<Point, Lane>) -> DiGraph<Point, Lane> {
    let mut kept = vec![false; graph.node_count()];
    for corner in kosaraju_scc(graph).into_iter().max_by_key(Vec::len).unwrap_or_default() {
        kept[corner.index()] = true;
    }
    graph.filter_map(
        |corner, point| kept[corner.index()].then_some(*point),
        |_, lane| Some(lane.clone()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_leaves_no_gap_wider_than_its_own_spacing() {
        let map = StreetMap::manhattan();
        let chosen = map.spread(50).unwrap();
        assert_eq!(chosen.len(), 50);
        let nearest = |to: Point| {
            chosen.iter().filter(|c| **c != to).map(|c| c.distance(to)).fold(f64::MAX, f64::min)
        };
        let spacing = chosen.iter().map(|point| nearest(*point)).fold(f64::MAX, f64::min);
        assert!(spacing > 450.0, "{spacing}");
        for point in map.intersections().into_iter().filter(|point| !chosen.contains(point)) {
            assert!(nearest(point) <= spacing);
        }
    }

    #[test]
    fn a_spread_takes_from_none_to_all_of_the_intersections_and_no_more() {
        let map = StreetMap::manhattan();
        assert_eq!(map.spread(0), Some(Vec::new()));
        assert_eq!(map.spread(793), Some(map.intersections()));
        assert_eq!(map.spread(794), None);
    }
}
