//! A street map from a SUMO network. It keeps the network's own metres, as SUMO's traces do.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Fault, Numbers, Point, Text, cite};
use indexmap::IndexMap;

use super::{Block, Corner, Street, StreetMap, osm};
use crate::Projection;
use crate::trace::coordinate;
use crate::xml::{Step, Tag, walk};

struct Edge {
    ends: [String; 2],
    shape: Vec<Point>,
    /// That of its fastest lane for cars, if it has any.
    speed_limit: Option<f64>,
    line: usize,
}

struct Network {
    junctions: IndexMap<String, Corner>,
    edges: Vec<Edge>,
    /// Whether the last of the edges is the element that is open.
    is_in_edge: bool,
    projection: Option<Projection>,
    is_from_osm: bool,
    numbers: Numbers,
}

pub(super) fn read(text: Text<'_>) -> Result<StreetMap, Fault> {
    let name = text.name();
    let (junctions, edges, is_in_edge, projection, is_from_osm) = Default::default();
    let numbers = Numbers::ungrouped();
    let mut network = Network { junctions, edges, is_in_edge, projection, is_from_osm, numbers };
    walk(text, "net", |depth, step| network.take(depth, step))?;
    let Network { mut junctions, edges, projection, is_from_osm, .. } = network;

    // SUMO has an edge for each direction, which a map draws as one street.
    let mut blocks: Vec<Block> = Vec::new();
    let mut unpaired = BTreeMap::<_, usize>::new();
    let mut arms = vec![BTreeSet::new(); junctions.len()];
    for Edge { ends, shape, speed_limit, line } in edges {
        let Some(speed_limit) = speed_limit else { continue };
        let [from, to] = ends.map(|id| {
            let unknown = || Fault::new(format!("there is no junction {}", cite(&id)));
            junctions.get_index_of(&id).ok_or_else(|| unknown().or_at(name, line))
        });
        let from = from?;
        let to = to?;
        let mut points = [&[junctions[from].point], &shape[..], &[junctions[to].point]].concat();
        points.dedup_by(|a, b| a.distance(*b) < 1e-3);
        if from == to || points.len() < 2 {
            continue;
        }
        arms[from].insert(to);
        arms[to].insert(from);
        let is_reverse = |index: &usize| {
            let other = &blocks[*index];
            other.speed_limit == speed_limit && other.street.points.iter().eq(points.iter().rev())
        };
        if let Some(reverse) = unpaired.remove(&(to, from)).filter(is_reverse) {
            blocks[reverse].street.one_way = false;
        } else {
            unpaired.insert((from, to), blocks.len());
            blocks.push(Block { from, to, street: Street { points, one_way: true }, speed_limit });
        }
    }
    if blocks.is_empty() {
        return Err(Fault::new("the network has no street that a car may use").in_file(name));
    }
    for (corner, arms) in junctions.values_mut().zip(arms) {
        corner.is_intersection = arms.len() > 2;
    }
    let map = StreetMap::assemble(&Vec::from_iter(junctions.into_values()), blocks);
    Ok(StreetMap { credit: is_from_osm.then_some(osm::CREDIT), projection, ..map })
}

impl Network {
    fn take(&mut self, depth: usize, step: Step<'_>) -> Result<(), Fault> {
        match (depth, step) {
            (0, Step::Comment(words)) => self.is_from_osm |= words.contains("<osm-files"),
            (1, Step::Open(tag)) if tag.is("location") => {
                self.projection = location(&tag, &mut self.numbers)?
            }
            (1, Step::Open(tag)) if tag.is("edge") => self.edge(&tag)?,
            (2, Step::Open(tag)) if tag.is("lane") && self.is_in_edge => self.lane(&tag)?,
            (1, Step::Open(tag)) if tag.is("junction") => self.junction(&tag)?,
            (1, Step::Close) => self.is_in_edge = false,
            _ => {}
        }
        Ok(())
    }

    fn edge(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        let [function, shape] = tag.attributes(["function", "shape"])?;
        self.is_in_edge = function.is_none_or(|function| function == "normal");
        if self.is_in_edge {
            let ends = tag.needs(["from", "to"])?.map(String::from);
            let shape = shape.unwrap_or_default();
            let shape = shape.split_whitespace().map(|pair| point(pair, &mut self.numbers));
            let shape = shape.collect::<Result<_, _>>()?;
            self.edges.push(Edge { ends, shape, speed_limit: None, line: tag.line });
        }
        Ok(())
    }

    fn lane(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        let [allow, disallow, speed] = tag.attributes(["allow", "disallow", "speed"])?;
        let names_cars =
            |list: &str| list.split_whitespace().any(|who| matches!(who, "passenger" | "all"));
        let is_open = allow.is_none_or(|list| list.is_empty() || names_cars(&list))
            && !disallow.is_some_and(|list| names_cars(&list));
        let speed = self.numbers.read("speed", &speed.ok_or_else(|| tag.lacks("speed"))?)?;
        if let Some(edge) = self.edges.last_mut().filter(|_| is_open && speed > 0.0) {
            edge.speed_limit = Some(edge.speed_limit.unwrap_or(0.0).max(speed));
        }
        Ok(())
    }

    fn junction(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        let [kind] = tag.attributes(["type"])?.map(Option::unwrap_or_default);
        if kind != "internal" {
            let [id, x, y] = tag.needs(["id", "x", "y"])?;
            let point = place(&x, &y, &mut self.numbers)?;
            let has_lights = kind.starts_with("traffic_light");
            self.junctions.insert(id.into(), Corner { point, is_intersection: false, has_lights });
        }
        Ok(())
    }
}

/// The projection that a `<location>` names, if it names one.
pub(crate) fn location(tag: &Tag<'_>, numbers: &mut Numbers) -> Result<Option<Projection>, Fault> {
    match tag.attributes(["netOffset", "projParameter"])? {
        [Some(offset), Some(definition)] if definition.starts_with('+') => {
            Projection::named(&definition, point(&offset, numbers)?).map(Some)
        }
        _ => Ok(None),
    }
}

/// `x,y` or `x,y,z`.
pub(crate) fn point(text: &str, numbers: &mut Numbers) -> Result<Point, Fault> {
    let mut parts = text.split(',');
    place(parts.next().unwrap_or_default(), parts.next().unwrap_or_default(), numbers)
}

fn place(x: &str, y: &str, numbers: &mut Numbers) -> Result<Point, Fault> {
    Ok(Point::new(coordinate(numbers, x)?, coordinate(numbers, y)?))
}
