//! A street map, or the buildings, from an OpenStreetMap extract.

mod footprints;
mod pbf;
mod tags;
#[cfg(test)]
mod tests;
mod xml;

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Fault, Point, Source, Text};

use super::{Block, Corner, Heading, Street, StreetMap};
use crate::{Degrees, Projection};
pub(crate) use footprints::{Footprints, has_walls};
pub(crate) use pbf::is_pbf;
use tags::Rules;

pub(crate) const CREDIT: &str = "© OpenStreetMap contributors, ODbL";
/// Further from the middle than this, in metres, a flat map is wrong by more than 0.3%.
const MAX_REACH: f64 = 500_000.0;

/// What a file says, whatever its encoding.
#[derive(Default)]
struct Extract {
    nodes: BTreeMap<i64, Node>,
    /// Those that are streets.
    ways: BTreeMap<i64, Way>,
    /// If the buildings are wanted.
    footprints: Option<Footprints>,
}

struct Node {
    place: Degrees,
    has_lights: bool,
    line: Option<usize>,
}

struct Way {
    nodes: Vec<i64>,
    rules: Rules,
}

/// A place on some street. Nodes drawn on top of each other are one vertex.
struct Vertex {
    place: Degrees,
    has_lights: bool,
    line: Option<usize>,
    neighbours: BTreeSet<usize>,
    /// How many times runs pass here or end here.
    visits: usize,
    ends_a_run: bool,
}

/// An unbroken part of a way, in the direction of travel if it has only one.
struct Run {
    vertices: Vec<usize>,
    rules: Rules,
}

pub(super) fn from_xml(text: Text<'_>) -> Result<StreetMap, Fault> {
    let name = text.name();
    draw(name, &xml::read(text, Extract::default())?)
}

pub(super) fn from_pbf(source: &Source) -> Result<StreetMap, Fault> {
    draw(&source.name, &pbf::read(source, Extract::default())?)
}

pub(crate) fn buildings_from_xml(text: Text<'_>) -> Result<Footprints, Fault> {
    Footprints::gather(|extract| xml::read(text, extract))
}

pub(crate) fn buildings_from_pbf(source: &Source) -> Result<Footprints, Fault> {
    Footprints::gather(|extract| pbf::read(source, extract))
}

/// The south-west corner of the box around the streets becomes the origin.
fn draw(name: &str, extract: &Extract) -> Result<StreetMap, Fault> {
    let fault = |cause: &str| Fault::new(cause).in_file(name);
    let (vertices, runs) = survey(extract);
    let places: Vec<_> = vertices.iter().map(|vertex| vertex.place).collect();
    let projection = Projection::around(&places).ok_or_else(|| {
        fault("the map has no street that a car may use").help(
            "export the ways tagged `highway`, such as `highway=residential`, with their nodes",
        )
    })?;
    let project = |place: &Degrees| projection.project(*place).unwrap_or_default();
    let points: Vec<_> = places.iter().map(project).collect();
    let reaches = points.iter().filter_map(|point| projection.reach(*point)).zip(&vertices);
    if let Some((reach, furthest)) = reaches.max_by(|a, b| a.0.total_cmp(&b.0))
        && reach > MAX_REACH
    {
        let Degrees { latitude, longitude } = furthest.place;
        let fault = fault(&format!(
            "the node at {latitude}, {longitude} is {:.0} km from the middle of the map",
            reach / 1e3
        ));
        let fault = fault.help("a map may reach 500 km from its middle; cut out a smaller one");
        return Err(furthest.line.into_iter().fold(fault, Fault::on_line));
    }
    let (corners, blocks) = cut_into_blocks(&vertices, &points, &runs);
    let map = StreetMap::assemble(&corners, blocks);
    if !map.is_drivable() {
        return Err(fault("every street on the map is one-way, and none leads back")
            .help("export a larger area, so that a car can drive round a block"));
    }
    Ok(StreetMap { credit: Some(CREDIT), projection: Some(projection), ..map })
}

/// Follows the ways. One that leaves the extract, or leaves and returns, is kept where it is inside.
fn survey(extract: &Extract) -> (Vec<Vertex>, Vec<Run>) {
    // OpenStreetMap itself keeps seven decimals, which is a centimetre.
    let spot = |node: &Node| {
        [node.place.latitude, node.place.longitude].map(|degrees| (degrees * 1e7).round() as i64)
    };
    let mut index_of = BTreeMap::new();
    let mut vertices: Vec<Vertex> = Vec::new();
    let mut runs = Vec::new();
    for way in extract.ways.values() {
        for ids in way.nodes.split(|id| !extract.nodes.contains_key(id)) {
            let nodes: Vec<&Node> = ids.iter().map(|id| &extract.nodes[id]).collect();
            if nodes.iter().all(|node| spot(node) == spot(nodes[0])) {
                continue;
            }
            let mut run = Vec::new();
            for node in nodes {
                let index = *index_of.entry(spot(node)).or_insert(vertices.len());
                if index == vertices.len() {
                    vertices.push(Vertex::at(node));
                }
                vertices[index].has_lights |= node.has_lights;
                run.push(index);
            }
            run.dedup();
            if way.rules.reversed {
                run.reverse();
            }
            for (position, &index) in run.iter().enumerate() {
                let vertex = &mut vertices[index];
                vertex.visits += 1;
                vertex.ends_a_run |= position == 0 || position == run.len() - 1;
                vertex.neighbours.extend(run[..position].last());
                vertex.neighbours.extend(run.get(position + 1));
            }
            runs.push(Run { vertices: run, rules: way.rules });
        }
    }
    (vertices, runs)
}

/// Cuts the runs wherever a car has a choice or a light, and leaves other vertices as mere shape.
fn cut_into_blocks(
    vertices: &[Vertex],
    points: &[Point],
    runs: &[Run],
) -> (Vec<Corner>, Vec<Block>) {
    let mut corners = Vec::new();
    let mut corner_of = BTreeMap::new();
    let mut corner = |index: usize| {
        *corner_of.entry(index).or_insert_with(|| {
            let vertex = &vertices[index];
            let point = points[index];
            let is_intersection = vertex.is_intersection(point, points);
            corners.push(Corner { point, is_intersection, has_lights: vertex.has_lights });
            corners.len() - 1
        })
    };
    let mut blocks = Vec::new();
    let mut seen = BTreeSet::new();
    for Run { vertices: run, rules } in runs {
        let mut start = 0;
        for (end, &index) in run.iter().enumerate().skip(1) {
            // A ring is cut before it closes, so that every block joins two different corners.
            if !vertices[index].is_corner() && run.get(end + 1) != Some(&run[start]) {
                continue;
            }
            let course = &run[start..=end];
            if seen.insert((course, rules.one_way)) {
                let points = course.iter().map(|&index| points[index]).collect();
                blocks.push(Block {
                    from: corner(run[start]),
                    to: corner(index),
                    street: Street { points, one_way: rules.one_way },
                    speed_limit: rules.speed_limit,
                });
            }
            start = end;
        }
    }
    (corners, blocks)
}

impl Vertex {
    fn at(node: &Node) -> Self {
        Self {
            place: node.place,
            has_lights: false,
            line: node.line,
            neighbours: BTreeSet::new(),
            visits: 0,
            ends_a_run: false,
        }
    }

    fn is_corner(&self) -> bool {
        self.ends_a_run || self.visits > 1 || self.has_lights
    }

    /// Three arms make an intersection, and so do two ways that end in each other at an angle.
    fn is_intersection(&self, here: Point, points: &[Point]) -> bool {
        match Vec::from_iter(&self.neighbours)[..] {
            [] | [_] => false,
            [&a, &b] => {
                let arriving = Heading::between(points[a], here);
                self.ends_a_run && arriving.turns_into(Heading::between(here, points[b]))
            }
            _ => true,
        }
    }
}
