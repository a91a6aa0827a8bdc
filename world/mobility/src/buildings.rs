//! Buildings, and how much of them lies between two places.

mod geojson;
mod osm;
mod outlines;
mod section;
mod sumo;
#[cfg(test)]
mod tests;

use emud_world::{Fault, Metres, Point, Source};
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree, SelectionFunction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::outlines::Outlines;
pub(crate) use self::outlines::{Height, height_of};
use self::section::Segment;
use crate::trace::Coordinates;
use crate::{Projection, StreetMap, map, xml};

/// An upright prism with a flat roof.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Building {
    /// Its outer walls and those of its courtyards. A ring's last corner leads to its first.
    pub rings: Vec<Vec<Point>>,
    /// In metres above the ground.
    pub height: f64,
}

/// What a user may say about a file of buildings.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BuildingOptions {
    /// The height of those that have none of their own. 10m by default.
    pub height: Option<Metres>,
    /// Whether a GeoJSON file has metres or degrees.
    pub coordinates: Option<Coordinates>,
}

/// What a straight line passes through.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Obstruction {
    /// How often it enters a building or leaves one, through a wall or a roof.
    pub walls: u32,
    /// Its length inside.
    pub metres: f64,
}

/// The box around the building at a place in the list.
type Footprint = GeomWithData<Rectangle<[f64; 2]>, usize>;

/// All the buildings of a scenario.
#[derive(Debug)]
pub struct Buildings {
    all: Vec<Building>,
    index: RTree<Footprint>,
    /// How degrees became their metres, if they are of a real place.
    pub projection: Option<Projection>,
    /// The notice that a picture of them has to carry.
    pub credit: Option<&'static str>,
    /// What was left out.
    pub warning: Option<String>,
}

impl Buildings {
    fn new(all: Vec<Building>) -> Self {
        let footprint = |(place, building): (usize, &Building)| {
            let corners = Vec::from_iter(building.rings.iter().flatten().map(|it| [it.x, it.y]));
            Footprint::new(AABB::from_points(&corners).into(), place)
        };
        let index = RTree::bulk_load(all.iter().enumerate().map(footprint).collect());
        Self { all, index, projection: None, credit: None, warning: None }
    }

    /// One on each block of a generated city.
    pub fn of_blocks(city: &StreetMap) -> Self {
        Self::new(city.buildings.clone())
    }

    /// Reads OpenStreetMap's XML or PBF, SUMO's polygons or GeoJSON, whichever the content is.
    /// Degrees go by `projection` if there is one.
    pub fn read(
        source: &Source,
        options: BuildingOptions,
        projection: Option<&Projection>,
    ) -> Result<Self, Fault> {
        let outlines = Self::outlines(source, options)?;
        outlines.build(options, projection).map_err(|fault| fault.or_at(&source.name, 1))
    }

    fn outlines(source: &Source, options: BuildingOptions) -> Result<Outlines, Fault> {
        if map::osm::is_pbf(source)? {
            return Ok(osm::outlines(&map::osm::buildings_from_pbf(source)?));
        }
        let text = source.text()?;
        match xml::root(text.ahead()).as_deref() {
            Some("osm") => Ok(osm::outlines(&map::osm::buildings_from_xml(text)?)),
            Some(root @ ("additional" | "add" | "shapes")) => sumo::read(text, root),
            Some("net") => Err(source
                .fault(1, "a SUMO network has no buildings")
                .help("name its polygons, as in `buildings: city.poly.xml`")),
            None if text.ahead().trim_start().starts_with('{') => {
                geojson::read(text, options.coordinates)
            }
            _ => Err(source
                .fault(1, "this is not a file of buildings")
                .help("give OpenStreetMap XML or PBF, a SUMO `.poly.xml`, or GeoJSON")),
        }
    }

    /// In the order of their file.
    pub fn all(&self) -> &[Building] {
        &self.all
    }

    /// Whether any may lie within a distance of the box that has these opposite corners.
    pub fn any_near(&self, [a, b]: [Point; 2], distance: f64) -> bool {
        let lower = [a.x.min(b.x) - distance, a.y.min(b.y) - distance];
        let upper = [a.x.max(b.x) + distance, a.y.max(b.y) + distance];
        self.index
            .locate_in_envelope_intersecting(AABB::from_corners(lower, upper))
            .next()
            .is_some()
    }

    /// What lies between two points that are so high above the ground. It is the same both ways.
    pub fn between(&self, points: [Point; 2], heights: [f64; 2]) -> Obstruction {
        let segment = Segment::new(points, heights);
        let mut whole = Obstruction::default();
        let mut crossings = Vec::new();
        for footprint in self.index.locate_with_selection_function(&segment) {
            let part = segment.through(&self.all[footprint.data], &mut crossings);
            whole.walls += part.walls;
            whole.metres += part.metres;
        }
        whole
    }
}

impl SelectionFunction<Footprint> for &Segment {
    fn should_unpack_parent(&self, envelope: &AABB<[f64; 2]>) -> bool {
        self.touches(envelope.lower(), envelope.upper())
    }

    fn should_unpack_leaf(&self, leaf: &Footprint) -> bool {
        self.touches(leaf.geom().lower(), leaf.geom().upper())
    }
}
