//! What all groups share: the map, and the one projection that turns degrees into its metres.

use std::time::Duration;

use emud_mobility::trace::{Options, Trace};
use emud_mobility::{Degrees, Projection, StreetMap};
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

pub(super) struct Geography<'a> {
    map: Option<&'a StreetMap>,
    /// The map's, or else that of whatever had degrees first.
    pub(super) projection: Option<Projection>,
    /// The run's, if it is written.
    duration: Option<Duration>,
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

/// `[x, y]` or `{latitude, longitude}`.
pub(crate) enum Position {
    Metres(Point),
    Degrees(Degrees),
}

impl Position {
    pub(crate) fn read(written: &Setting) -> Result<Self, Fault> {
        if written.entries().is_none() {
            let [x, y]: [Setting; 2] = written.decode()?;
            return Ok(Self::Metres(Point::new(metres(&x)?, metres(&y)?)));
        }
        let OnEarth { latitude, longitude } = written.decode()?;
        Degrees::checked(latitude, longitude)
            .map(Self::Degrees)
            .map_err(|fault| written.place().locate(fault))
    }

    /// Where it is on the plane of a scenario with this projection.
    pub(crate) fn on_plane(self, projection: Option<&Projection>) -> Result<Point, Fault> {
        match (self, projection) {
            (Self::Metres(point), _) => Ok(point),
            (Self::Degrees(place), Some(projection)) => {
                projection.project(place).ok_or_else(|| Fault::new("the map's projection does not reach this place"))
            }
            (Self::Degrees(_), None) => Err(Fault::new("nothing says where on the Earth the scenario is")
                .help("write `[x, y]` in metres; or give it a real map, a trace in degrees, or an `at` in degrees")),
        }
    }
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
        Ok(Self { map, projection, duration, warnings: Vec::new() })
    }

    /// The map, for a setting at `place` that cannot do without.
    pub(super) fn streets(&self, place: &Place) -> Result<&'a StreetMap, Fault> {
        let help = "add `map: {generate: manhattan}` or `map: {file: city.osm}`";
        self.map.ok_or_else(|| place.fault("this needs a street map").help(help))
    }

    /// The first position in degrees settles the projection, if nothing has.
    pub(super) fn point(&mut self, written: &Setting) -> Result<Point, Fault> {
        let position = Position::read(written)?;
        if let Position::Degrees(place) = position {
            self.adopt(Projection::around(&[place]));
        }
        position.on_plane(self.projection.as_ref()).map_err(|fault| written.place().locate(fault))
    }

    /// The same with any height: `[x, y, z]`, or an `altitude` beside the degrees.
    pub(super) fn raised_point(
        &mut self,
        written: &Setting,
    ) -> Result<(Point, Option<f64>), Fault> {
        if let Some([x, y, z]) = written.items() {
            return Ok((Point::new(metres(x)?, metres(y)?), Some(metres(z)?)));
        }
        let mut on_ground = written.clone();
        let height = on_ground.take("altitude").as_ref().map(metres).transpose()?;
        Ok((self.point(&on_ground)?, height))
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
