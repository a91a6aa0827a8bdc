//! Features that are a whole track: lines with a time for each position, and moving points.

use emud_world::{Fault, Numbers, Time, cite};
use geojson::{Feature, GeometryValue};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

use super::reference::Reference;
use crate::Position;
use crate::Waypoint;
use crate::trace::TimeUnit;
use crate::trace::axes::on_earth;
use crate::trace::draft::Draft;
use crate::trace::heights;
use crate::trace::label::Label;
use crate::trace::table::Role;
use crate::trace::tracks::{Track, held};
use crate::trace::unit::Unit;

pub(super) const TEMPORAL: &str = "temporalGeometry";
/// What MF-JSON, togeojson, Leaflet and deck.gl call a line's times.
const TIMES: [&str; 7] =
    ["datetimes", "coordtimes", "times", "time", "timestamps", "timestamp", "t"];

pub(super) struct Lines {
    reference: Reference,
    labels: FxHashMap<String, Label>,
    tracks: Vec<Track>,
}

/// The positions and times of one stretch.
struct Stretch<'a> {
    positions: Vec<&'a [f64]>,
    times: Vec<&'a Value>,
    unit: Option<TimeUnit>,
}

impl Lines {
    pub(super) fn new(reference: Reference) -> Self {
        Self { reference, labels: FxHashMap::default(), tracks: Vec::new() }
    }

    pub(super) fn into_tracks(self) -> Vec<Track> {
        self.tracks
    }

    /// Returns whether the feature is a track.
    pub(super) fn take(&mut self, feature: &Feature, draft: &mut Draft<'_>) -> Result<bool, Fault> {
        let foreign = |key| feature.foreign_members.as_ref()?.get(key);
        for crs in [foreign("crs"), foreign(TEMPORAL).and_then(|moving| moving.get("crs"))] {
            if crs.is_some() && Reference::named(crs, draft.options.coordinates)? != self.reference
            {
                return Err(Fault::new("this has another `crs` than the document"));
            }
        }
        let waypoints = match foreign(TEMPORAL) {
            Some(moving) => self.moving(moving, draft)?,
            None => self.line(feature, draft)?,
        };
        if waypoints.is_empty() {
            return Ok(false);
        }
        let name = self.name(feature);
        self.tracks.push(Track::new(&name, waypoints));
        Ok(true)
    }

    fn label(&mut self, key: &str) -> &Label {
        if !self.labels.contains_key(key) {
            self.labels.insert(key.into(), Label::read(key));
        }
        &self.labels[key]
    }

    fn name(&mut self, feature: &Feature) -> String {
        /// A property such as `vehicle_id` is surer than the feature's own id, and `name` is not.
        const OWN_ID: usize = 5;
        let own = feature.id.iter().map(|id| (OWN_ID, super::id_text(id)));
        let given = feature.properties_iter().filter_map(|(key, value)| {
            Some((Role::Node.doubt(self.label(key))?, super::points::text(value)?))
        });
        own.chain(given).min_by_key(|(doubt, _)| *doubt).unwrap_or_default().1
    }

    fn line(&mut self, feature: &Feature, draft: &mut Draft<'_>) -> Result<Vec<Waypoint>, Fault> {
        let positions: Vec<&[f64]> = match feature.geometry.as_ref().map(|it| &it.value) {
            Some(
                GeometryValue::LineString { coordinates }
                | GeometryValue::MultiPoint { coordinates },
            ) => coordinates.iter().map(|position| position.as_slice()).collect(),
            Some(GeometryValue::MultiLineString { coordinates }) => {
                coordinates.iter().flatten().map(|position| position.as_slice()).collect()
            }
            _ => return Ok(Vec::new()),
        };
        let nested = feature.property("coordinateProperties").and_then(Value::as_object);
        let mut lists = feature.properties_iter().chain(nested.into_iter().flatten());
        let found = lists.find_map(|(key, value)| {
            let label = self.label(key);
            let list = value.as_array().filter(|_| TIMES.contains(&&*label.name))?;
            Some((key, list, label.unit.clone()))
        });
        // kepler.gl has the time as a fourth number.
        let fourths: Option<Vec<Value>> =
            positions.iter().map(|it| Some((*it.get(3)?).into())).collect();
        let (times, unit) = match (found, &fourths) {
            (Some((_, list, Unit::Time(unit))), _) => (list, Some(unit)),
            (Some((_, list, Unit::Unnamed)), _) | (None, Some(list)) => (list, None),
            (Some((_, list, _)), _) if draft.options.time_unit.is_some() => (list, None),
            (Some((key, ..)), _) => {
                return Err(Fault::new(format!("{} is in an unknown unit", cite(key)))
                    .help("say what it counts, as in `time_unit: ms`"));
            }
            (None, None) => return Ok(Vec::new()),
        };
        let times = times
            .iter()
            .flat_map(|time| time.as_array().map_or(std::slice::from_ref(time), |it| it));
        self.waypoints(&Stretch { positions, times: times.collect(), unit }, draft)
    }

    /// A temporal geometry, or a collection of them.
    fn moving(&self, geometry: &Value, draft: &mut Draft<'_>) -> Result<Vec<Waypoint>, Fault> {
        let parts =
            ["prisms", "members", "sequences"].into_iter().find_map(|key| geometry[key].as_array());
        let mut waypoints = Vec::new();
        for part in parts.map_or(std::slice::from_ref(geometry), |parts| parts) {
            // MobilityDB's sequences share the type and the interpolation of their set.
            let shared = |key: &str| part.get(key).unwrap_or(&geometry[key]);
            if shared("type") != "MovingPoint" {
                continue;
            }
            let positions = Vec::<Vec<f64>>::deserialize(&part["coordinates"]).map_err(|_| {
                Fault::new("a moving point's `coordinates` are not a list of positions")
            })?;
            let times = Vec::from_iter(part["datetimes"].as_array().into_iter().flatten());
            // The standard counts milliseconds. Larger numbers show by their size what they count.
            let is_small = times.iter().all(|time| time.as_f64().is_some_and(|time| time < 1e8));
            let unit = is_small.then_some(TimeUnit::Ms);
            let stretch =
                Stretch { positions: positions.iter().map(Vec::as_slice).collect(), times, unit };
            let fixes = self.waypoints(&stretch, draft)?;
            match shared("interpolation").as_str().or(shared("interpolations")[0].as_str()) {
                None | Some("Linear" | "None") => waypoints.extend(fixes),
                Some("Step" | "Stepwise") => waypoints.extend(held(&fixes)),
                Some(other) => {
                    draft
                        .remarks
                        .warn(format!("took the interpolation {} for straight lines", cite(other)));
                    waypoints.extend(fixes);
                }
            }
        }
        Ok(waypoints)
    }

    fn waypoints(
        &self,
        stretch: &Stretch<'_>,
        draft: &mut Draft<'_>,
    ) -> Result<Vec<Waypoint>, Fault> {
        let Stretch { positions, times, unit } = stretch;
        if positions.len() != times.len() {
            let cause = format!(
                "this feature has {} positions, but {} times",
                positions.len(),
                times.len()
            );
            return Err(Fault::new(cause));
        }
        draft.clock.unit = *unit;
        let mut waypoints = Vec::with_capacity(times.len());
        for (position, time) in positions.iter().zip(times) {
            let Some(time) = read_time(time, draft)? else {
                draft.remarks.omit("left out track points without a time");
                continue;
            };
            let mut point = Some(self.reference.point(position)?);
            if let Some(place) = point.filter(|_| self.reference != Reference::Metres) {
                point = on_earth(place.x, place.y, draft)?;
            }
            let height = position.get(2).copied();
            waypoints.extend(point.map(|point| heights::fix(time, Position { point, height })));
            draft.count()?;
        }
        Ok(waypoints)
    }
}

fn read_time(time: &Value, draft: &mut Draft<'_>) -> Result<Option<Time>, Fault> {
    let Some(text) = super::points::text(time) else { return Ok(None) };
    let is_count = time.is_number() || text.parse::<f64>().is_ok();
    draft.clock.is_bare |= is_count && draft.clock.unit.or(draft.options.time_unit).is_none();
    draft.clock.read(&mut Numbers::ungrouped(), &text).map(Some)
}
