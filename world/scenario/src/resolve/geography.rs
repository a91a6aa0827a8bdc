//! What all groups share: the map, and the one projection that turns degrees into its metres.

use std::time::Duration;

use emud_mobility::trace::{Options, Trace};
use emud_mobility::{Buildings, Degrees, Heights, Position, Projection, StreetMap};
use emud_world::{Fault, MAX_NODES, Metres, Point, Time};
use serde::Deserialize;

use crate::document::{self, City};
use crate::{FileName, Located, Place, Setting};

pub(crate) fn read_map(map: &Located<document::Map>) -> Result<StreetMap, Fault> {
    match (&map.generate, &map.file, &map.scale) {
        (Some(City::Manhattan), None, None) => Ok(StreetMap::manhattan()),
        (Some(City::Manhattan), None, Some(scale)) => match scale.value {
            1.0..=50.0 => Ok(StreetMap::greater_manhattan(scale.value)),
            _ => Err(scale.fault("`scale` lies between 1 and 50")),
        },
        (Some(City::Town), None, None) => Ok(StreetMap::town()),
        (Some(City::Town), None, Some(scale)) => Err(scale.fault("the town has only one size")),
        (None, Some(_), Some(scale)) => Err(scale.fault("`scale` is for a generated city")),
        (None, Some(file), None) => {
            StreetMap::read(&file.sources(false)?[0]).map_err(|fault| file.place().locate(fault))
        }
        _ => Err(map.fault("a map takes either `generate: manhattan` or `file: FILE`")),
    }
}

pub(crate) struct Geography<'a> {
    map: Option<&'a StreetMap>,
    /// The map's, or else that of whatever had degrees first.
    pub(super) projection: Option<Projection>,
    /// The run's, if it is written.
    duration: Option<Duration>,
    /// The lowest of the traces' heights above the sea, if they have such.
    pub(super) ground: Option<f64>,
    pub(super) warnings: Vec<String>,
}

/// A place on the Earth.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OnEarth {
    /// In degrees north.
    latitude: f64,
    /// In degrees east.
    longitude: f64,
}

/// `[x, y]` or `{latitude, longitude}`, each with any height.
pub(crate) enum Coordinates {
    Metres(Position),
    Degrees(Degrees, Option<f64>),
}

impl Coordinates {
    pub(crate) fn read(written: &Setting) -> Result<Self, Fault> {
        if let Some(parts @ [_, _, _]) = written.items() {
            return in_metres(parts).map(Self::Metres);
        } else if written.items().is_some_and(|parts| parts.len() > 3) {
            return Err(written.fault("a place is `[x, y]` or `[x, y, z]`"));
        } else if written.entries().is_none() {
            return in_metres(&written.decode::<[Setting; 2]>()?).map(Self::Metres);
        }
        let mut on_ground = written.clone();
        let height = on_ground.take("altitude").as_ref().map(metres).transpose()?;
        let OnEarth { latitude, longitude } = on_ground.decode()?;
        let place = Degrees::checked(latitude, longitude);
        Ok(Self::Degrees(place.map_err(|fault| written.place().locate(fault))?, height))
    }

    /// Where it is on the plane of a scenario with this projection.
    pub(crate) fn on_plane(self, projection: Option<&Projection>) -> Result<Position, Fault> {
        match (self, projection) {
            (Self::Metres(place), _) => Ok(place),
            (Self::Degrees(place, height), Some(projection)) => {
                let beyond = || Fault::new("the map's projection does not reach this place");
                Ok(Position { point: projection.project(place).ok_or_else(beyond)?, height })
            }
            (Self::Degrees(..), None) => Err(Fault::new("nothing says where on the Earth the scenario is")
                .help("write `[x, y]` in metres; or give it a real map, a trace in degrees, or an `at` in degrees")),
        }
    }
}

/// The kind of height that a written position has.
pub(super) fn heights_of(written: &Setting, position: Position) -> Heights {
    match position.height {
        None => Heights::Absent,
        Some(_) if written.get("altitude").is_some() => Heights::Altitude,
        Some(_) => Heights::AboveGround,
    }
}

/// Of x, y and perhaps z.
pub(super) fn in_metres(parts: &[Setting]) -> Result<Position, Fault> {
    let point = Point::new(metres(&parts[0])?, metres(&parts[1])?);
    Ok(Position { point, height: parts.get(2).map(metres).transpose()? })
}

/// A bare number of metres, or a distance with its unit.
pub(super) fn metres(written: &Setting) -> Result<f64, Fault> {
    let has_unit = written.text().is_some_and(|text| {
        text.starts_with(char::is_numeric) && text.ends_with(char::is_alphabetic)
    });
    match if has_unit { written.decode::<Metres>()?.0 } else { written.decode()? } {
        metres if metres.abs() <= Point::LIMIT => Ok(metres),
        _ => Err(written.fault(format!("a coordinate lies within {} m of 0", Point::LIMIT))),
    }
}

impl<'a> Geography<'a> {
    /// `origin` is the place in degrees that is to be `[0, 0]`.
    pub(crate) fn new(
        map: Option<&'a StreetMap>,
        origin: Option<&Setting>,
        duration: Option<Duration>,
    ) -> Result<Self, Fault> {
        let mut projection = map.and_then(StreetMap::projection).cloned();
        if let Some(origin) = origin {
            if projection.is_some() {
                return Err(origin.fault("the map says where on the Earth the scenario is"));
            }
            let OnEarth { latitude, longitude } = origin.decode()?;
            let place = Degrees::checked(latitude, longitude);
            projection = Projection::around(&[place.map_err(|it| origin.place().locate(it))?]);
        }
        Ok(Self { map, projection, duration, ground: None, warnings: Vec::new() })
    }

    /// That of a scenario which has been loaded.
    pub(super) fn of(scenario: &'a crate::Scenario) -> Self {
        Self {
            map: scenario.map.as_ref(),
            projection: scenario.projection.clone(),
            duration: None,
            ground: scenario.ground,
            warnings: Vec::new(),
        }
    }

    /// Reads `buildings`. They settle the projection, if nothing has.
    pub(crate) fn buildings(
        &mut self,
        written: &Setting,
        map: Option<&document::Map>,
    ) -> Result<Option<Buildings>, Fault> {
        let mut found =
            super::buildings::read(written, map.zip(self.map), self.projection.as_ref())?;
        if let Some(buildings) = &mut found {
            self.adopt(buildings.projection.take());
            self.warnings.extend(buildings.warning.take());
        }
        Ok(found)
    }

    /// The map, for a setting at `place` that cannot do without.
    pub(super) fn streets(&self, place: &Place) -> Result<&'a StreetMap, Fault> {
        let help = "add `map: {generate: manhattan}` or `map: {file: city.osm}`";
        self.map.ok_or_else(|| place.fault("this needs a street map").help(help))
    }

    /// The first position in degrees settles the projection, if nothing has.
    pub(super) fn position(&mut self, written: &Setting) -> Result<Position, Fault> {
        let coordinates = Coordinates::read(written)?;
        if let Coordinates::Degrees(place, _) = coordinates {
            self.adopt(Projection::around(&[place]));
        }
        coordinates
            .on_plane(self.projection.as_ref())
            .map_err(|fault| written.place().locate(fault))
    }

    /// Reads `{trace: FILE, …}`.
    pub(super) fn trace(&mut self, written: &Setting) -> Result<Trace, Fault> {
        let mut rest = written.clone();
        let file: FileName = rest
            .take("trace")
            .ok_or_else(|| written.fault("the key `trace` is missing"))?
            .decode()?;
        if rest.take("model").is_some_and(|model| !model.is_null()) {
            return Err(written.fault("`mobility` takes either a `model` or a `trace`"));
        }
        let options: Options = rest.decode()?;
        let read = Trace::read(&file.sources(true)?, &options, self.projection.as_ref());
        let mut trace = read.map_err(|fault| written.place().locate(fault))?;
        if let Some(duration) = self.duration.filter(|_| trace.nodes.len() > MAX_NODES) {
            trace.retain(|node| {
                node.presence.stays().first().is_some_and(|stay| stay.from < Time::ZERO + duration)
            });
        }
        if trace.nodes.is_empty() {
            return Err(file
                .place()
                .fault(format!("`{}` has no nodes to replay", file.location())));
        }
        if options.repeats == Some(true) && trace.end == Time::ZERO {
            return Err(written.fault("this trace has no length, so it cannot `loop`"));
        }
        self.adopt(trace.projection.take());
        if trace.has_altitudes {
            let raised = trace.nodes.iter().filter(|node| !node.heights.is_absent());
            let waypoints = raised.flat_map(|node| &node.trajectory).flat_map(|it| it.waypoints());
            self.ground = waypoints.map(|it| it.height).chain(self.ground).reduce(f64::min);
        }
        self.warnings.extend(
            trace.warnings.drain(..).map(|warning| format!("{}: {warning}", file.location())),
        );
        Ok(trace)
    }

    fn adopt(&mut self, projection: Option<Projection>) {
        if self.projection.is_none() && projection.is_some() {
            self.projection = projection;
            let warning =
                "the map is of no real place, so positions in degrees do not line up with it";
            self.warnings.extend(self.map.map(|_| warning.into()));
        }
    }
}
