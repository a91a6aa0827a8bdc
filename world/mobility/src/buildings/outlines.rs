//! What a file says of buildings, whatever its format, and how that becomes sound ones in metres.

use emud_world::{Fault, Metres, Point};

use super::{Building, BuildingOptions, Buildings};
use crate::{Degrees, Projection};

const USUAL_HEIGHT: f64 = 10.0;
const STOREY: f64 = 3.0;
const TALLEST: f64 = 1000.0;
const MAX_BUILDINGS: usize = 2_000_000;
/// The search for a crossing may take the square of this.
const MAX_CORNERS: usize = 20_000;
/// In metres. A file with a wider building has its units wrong.
const WIDEST: f64 = 20_000.0;
const IF_METRES: &str =
    "if the positions are metres, write `buildings: {file: …, coordinates: metres}`";

/// One building as it is written. A ring that is closed ends where it began.
pub(super) struct Outline {
    pub(super) rings: Vec<Vec<Point>>,
    pub(super) height: Height,
}

/// What a file says of a building's height.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Height {
    Metres(f64),
    Absent,
    /// It is no length, or none that a building could have.
    Unusable,
}

/// What a file's pairs of numbers are.
pub(super) enum Plane {
    /// Longitude and latitude.
    Degrees,
    /// Metres, by this projection if the file names one.
    Metres(Option<Projection>),
}

pub(super) struct Outlines {
    pub(super) all: Vec<Outline>,
    pub(super) plane: Plane,
    pub(super) credit: Option<&'static str>,
}

/// The height that OpenStreetMap's tags give, or the properties that were made of them.
pub(crate) fn height_of<T: AsRef<str>>(tag: impl Fn(&str) -> Option<T>) -> Height {
    let mut height = Height::Absent;
    for key in ["height", "building:height", "building:levels", "building_levels", "levels"] {
        let Some(text) = tag(key).filter(|text| !text.as_ref().trim().is_empty()) else { continue };
        let metres = if key.ends_with("levels") {
            number(text.as_ref()).map(|storeys| STOREY * storeys)
        } else {
            length(text.as_ref())
        };
        match metres {
            Some(metres) if 0.0 < metres && metres <= TALLEST => return Height::Metres(metres),
            _ => height = Height::Unusable,
        }
    }
    height
}

fn number(text: &str) -> Option<f64> {
    text.trim().replace(',', ".").parse().ok()
}

/// Such as `12`, `12.5 m` or `40'6"`.
fn length(text: &str) -> Option<f64> {
    const INCH: f64 = 0.0254;
    if let Some((feet, inches)) = text.split_once('\'').or(text.split_once("ft")) {
        let inches = number(inches.trim_end_matches('"')).unwrap_or(0.0);
        return Some((12.0 * number(feet)? + inches) * INCH);
    }
    number(text).or_else(|| text.parse().ok().map(|Metres(metres)| metres))
}

impl Outlines {
    /// `given` is the scenario's projection, if it has one yet.
    pub(super) fn build(
        mut self,
        options: BuildingOptions,
        given: Option<&Projection>,
    ) -> Result<Buildings, Fault> {
        if self.all.len() > MAX_BUILDINGS {
            return Err(Fault::new(format!("there are more than {MAX_BUILDINGS} buildings"))
                .help("cut out a smaller area"));
        }
        let are_degrees = matches!(self.plane, Plane::Degrees);
        let projection = self.project(given)?;
        let written = self.all.len();
        let usual = options.height.map_or(USUAL_HEIGHT, |height| height.0);
        let mut sound = Vec::new();
        let mut guessed = 0;
        for Outline { mut rings, height } in self.all {
            check_size(&rings, are_degrees)?;
            if !rings.is_empty() && rings.iter_mut().all(tidy) && !crosses_itself(&rings) {
                guessed += usize::from(height == Height::Unusable);
                let height = if let Height::Metres(metres) = height { metres } else { usual };
                sound.push(Building { rings, height });
            }
        }
        let skipped = written - sound.len();
        if sound.is_empty() {
            return Err(match written {
                0 => Fault::new("the file has no buildings").help(
                    "export the ways and relations tagged `building`, or polygons of that `type`",
                ),
                _ => Fault::new("every outline in the file is open or crosses itself"),
            });
        }
        let counts = [
            ("left out buildings whose outlines are open or cross themselves".into(), skipped),
            (format!("took {usual} m for buildings whose heights make no sense"), guessed),
        ];
        let counts = counts.iter().filter(|(_, count)| *count > 0);
        let warning =
            counts.map(|(what, count)| format!("{what}: {count}")).reduce(|a, b| a + "; " + &b);
        Ok(Buildings { projection, credit: self.credit, warning, ..Buildings::new(sound) })
    }

    fn corners(&mut self) -> impl Iterator<Item = &mut Point> {
        self.all.iter_mut().flat_map(|outline| outline.rings.iter_mut().flatten())
    }

    /// Puts the corners on the scenario's plane. Returns the projection, if they have one.
    fn project(&mut self, given: Option<&Projection>) -> Result<Option<Projection>, Fault> {
        let places: Option<Vec<Degrees>> =
            match std::mem::replace(&mut self.plane, Plane::Metres(None)) {
                Plane::Degrees => {
                    let places = self.corners().map(|corner| Degrees::checked(corner.y, corner.x));
                    let places = places.collect::<Result<_, _>>();
                    Some(places.map_err(|fault| fault.help(IF_METRES))?)
                }
                Plane::Metres(Some(own)) if given.is_some() => {
                    self.corners().map(|corner| own.unproject(*corner)).collect()
                }
                Plane::Metres(own) => return Ok(own),
            };
        let beyond = || Fault::new("the map's projection does not reach all of these buildings");
        let places = places.ok_or_else(beyond)?;
        let Some(projection) = given.cloned().or_else(|| Projection::around(&places)) else {
            return Ok(None);
        };
        for (corner, place) in self.corners().zip(places) {
            *corner = projection.project(place).ok_or_else(beyond)?;
        }
        Ok(Some(projection))
    }
}

fn check_size(rings: &[Vec<Point>], are_degrees: bool) -> Result<(), Fault> {
    if rings.iter().map(Vec::len).sum::<usize>() > MAX_CORNERS {
        return Err(Fault::new(format!("a building has more than {MAX_CORNERS} corners")));
    }
    if rings.iter().any(|ring| ring.iter().any(|corner| corner.distance(ring[0]) > WIDEST)) {
        let fault = Fault::new(format!("a building is more than {} km wide", WIDEST / 1e3));
        return Err(if are_degrees { fault.help(IF_METRES) } else { fault });
    }
    Ok(())
}

/// Drops a ring's repeated corners. Returns whether it was closed, and encloses anything.
fn tidy(ring: &mut Vec<Point>) -> bool {
    ring.dedup();
    let is_closed = ring.len() > 3 && ring.pop() == Some(ring[0]);
    is_closed && ring.windows(2).any(|wall| turn(ring[0], wall[0], wall[1]) != 0.0)
}

/// Positive if `c` lies to the left of the line from `a` to `b`.
fn turn(a: Point, b: Point, c: Point) -> f64 {
    (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
}

/// Walls may touch, as where a courtyard's ring is joined to the outer one.
fn crosses_itself(rings: &[Vec<Point>]) -> bool {
    let mut walls = Vec::new();
    for ring in rings {
        for (&a, &b) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            walls.push(if a.x <= b.x { [a, b] } else { [b, a] });
        }
    }
    walls.sort_by(|one, other| one[0].x.total_cmp(&other[0].x));
    let straddles = |[a, b]: [Point; 2], [c, d]: [Point; 2]| turn(a, b, c) * turn(a, b, d) < 0.0;
    walls.iter().enumerate().any(|(place, &wall)| {
        let mut beside = walls[place + 1..].iter().take_while(|other| other[0].x <= wall[1].x);
        beside.any(|&other| straddles(wall, other) && straddles(other, wall))
    })
}
