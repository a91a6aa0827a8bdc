//! SUMO's polygons, as polyconvert and netedit write them.

use std::collections::BTreeMap;

use emud_world::{Fault, Numbers, Point, Text};

use super::outlines::{Outline, Outlines, Plane, height_of};
use crate::Projection;
use crate::map::{osm, sumo};
use crate::xml::{Step, Tag, walk};

/// A building whose parameters are still being read.
struct Polygon {
    ring: Vec<Point>,
    parameters: BTreeMap<String, String>,
}

struct Reader {
    numbers: Numbers,
    open: Option<Polygon>,
    outlines: Vec<Outline>,
    projection: Option<Projection>,
    /// As the first polygon has it.
    are_degrees: Option<bool>,
    is_from_osm: bool,
}

pub(super) fn read(text: Text<'_>, root: &str) -> Result<Outlines, Fault> {
    let mut reader = Reader {
        numbers: Numbers::ungrouped(),
        open: None,
        outlines: Vec::new(),
        projection: None,
        are_degrees: None,
        is_from_osm: false,
    };
    walk(text, root, |depth, step| reader.take(depth, step))?;
    let Reader { outlines, projection, are_degrees, is_from_osm, .. } = reader;
    let plane = if are_degrees == Some(true) { Plane::Degrees } else { Plane::Metres(projection) };
    Ok(Outlines { all: outlines, plane, credit: is_from_osm.then_some(osm::CREDIT) })
}

fn is_true(value: Option<&str>) -> bool {
    value.is_some_and(|it| ["1", "true", "yes", "on", "x"].contains(&&*it.to_lowercase()))
}

impl Reader {
    fn take(&mut self, depth: usize, step: Step<'_>) -> Result<(), Fault> {
        match (depth, step, &mut self.open) {
            (0, Step::Comment(words), _) => self.is_from_osm |= words.contains("<osm-files"),
            (1, Step::Open(tag), _) if tag.is("location") => {
                self.projection = sumo::location(&tag, &mut self.numbers)?;
            }
            (1, Step::Open(tag), _) if tag.is("poly") => self.open = self.polygon(&tag)?,
            (2, Step::Open(tag), Some(polygon)) if tag.is("param") => {
                let [key, value] = tag.attributes(["key", "value"])?.map(Option::unwrap_or_default);
                polygon.parameters.insert(key.to_lowercase(), value.into());
            }
            (1, Step::Close, open) => {
                if let Some(Polygon { ring, parameters }) = open.take() {
                    let height = height_of(|key| parameters.get(key));
                    self.outlines.push(Outline { rings: vec![ring], height });
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// There is none for a park, a lake or the like.
    fn polygon(&mut self, tag: &Tag<'_>) -> Result<Option<Polygon>, Fault> {
        let [kind, fill, geo, height] = tag.attributes(["type", "fill", "geo", "height"])?;
        if kind.is_some_and(|kind| !kind.is_empty() && !kind.to_lowercase().starts_with("building"))
        {
            return Ok(None);
        }
        let are_degrees = is_true(geo.as_deref());
        if *self.are_degrees.get_or_insert(are_degrees) != are_degrees {
            return Err(Fault::new("some polygons are in degrees, and others in metres"));
        }
        let [shape] = tag.needs(["shape"])?;
        let corners = shape.split_whitespace().map(|pair| sumo::point(pair, &mut self.numbers));
        let mut ring = corners.collect::<Result<Vec<_>, _>>()?;
        // SUMO closes a shape that it fills, and draws any other as a line.
        if is_true(fill.as_deref()) {
            ring.extend(ring.first().copied());
        }
        let parameters =
            height.map(|height| ("height".into(), height.into())).into_iter().collect();
        Ok(Some(Polygon { ring, parameters }))
    }
}
