//! The settings of the movement models.

use std::time::Duration;

use emud_mobility::{Driver, Driving, Field, Gait, Heights, Position, Roaming, Trajectory};
use emud_world::{Fault, Period, Point, Speed};
use serde::de::DeserializeOwned;

use super::geography::{Geography, heights_of, metres};
use super::movement::Movement;
use super::waypoints::{Course, course};
use crate::document::movement::{Mobility, Model};
use crate::{Located, Setting};

const AREA: [f64; 2] = [1000.0; 2];
/// Within the default range, though a grid's diagonals are not.
const SPACING: f64 = 100.0;
const SPEED: [f64; 2] = [1.0, 5.0];
const PARTY: usize = 5;
const RADIUS: f64 = 50.0;
const ALPHA: f64 = 0.75;

impl Model {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Taxi | Self::Tourist => &["top_speed", "turn_speed", "pause"],
            Self::Grid => &["spacing", "columns", "origin"],
            Self::Line => &["spacing", "origin"],
            Self::Random => &["area", "origin"],
            Self::RandomWaypoint | Self::RandomDirection => &["area", "origin", "speed", "pause"],
            Self::RandomWalk => &["area", "origin", "speed", "interval"],
            Self::GaussMarkov => &["area", "origin", "speed", "interval", "alpha"],
            Self::ReferencePointGroup => {
                &["area", "origin", "speed", "pause", "interval", "size", "radius"]
            }
            Self::Waypoints => &["waypoints", "speed", "loop"],
        }
    }
}

/// What a model makes of a group.
pub(super) struct Modelled<'a> {
    pub(super) movements: Vec<Movement<'a>>,
    /// How long they take, if they have an end.
    pub(super) length: Duration,
    pub(super) heights: Heights,
}

/// Reads a group's `mobility`, for `count` nodes.
pub(super) fn read<'a>(
    written: &Setting,
    count: usize,
    geography: &mut Geography<'a>,
) -> Result<Modelled<'a>, Fault> {
    let settings: Mobility = written.decode()?;
    let model = settings.model.or(settings.waypoints.as_ref().map(|_| Model::Waypoints));
    let model =
        model.ok_or_else(|| written.fault("`mobility` takes either a `model` or a `trace`"))?;
    let mut given = written
        .entries()
        .into_iter()
        .flatten()
        .filter(|(key, value)| **key != "model" && !value.is_null());
    if let Some((key, _)) = given.find(|(key, _)| !model.keys().contains(&key.as_str())) {
        return Err(key
            .fault(format!("this model has no `{}`", **key))
            .suggest("", model.keys().iter().copied()));
    }
    let origin = settings.origin.as_ref().map(|origin| geography.position(origin));
    let origin = origin.transpose()?.unwrap_or_default();
    let heights = match &settings.origin {
        Some(written) if origin.height.is_some() => heights_of(written, origin),
        _ if field(&settings, origin)?.depth() > 0.0 => Heights::AboveGround,
        _ => Heights::Absent,
    };
    let endless = |movements| Ok(Modelled { movements, length: Duration::ZERO, heights });
    let roaming = |gait, seconds| roaming(&settings, gait, origin, Duration::from_secs(seconds));
    let movement = match model {
        Model::Taxi | Model::Tourist => {
            let map = Some(geography.streets(written.place())?).filter(|map| map.is_drivable());
            let map = map.ok_or_else(|| {
                written.fault("no street on the map leads back to where it began")
            })?;
            let driver = if model == Model::Taxi { Driver::Taxi } else { Driver::Tourist };
            Movement::Driven(map, driver, driving(&settings)?)
        }
        Model::Grid | Model::Line => {
            let square =
                if model == Model::Grid { (count as f64).sqrt().ceil() as usize } else { count };
            let columns = settings.columns.map_or(square, usize::from);
            let spacing = settings.spacing.map_or(SPACING, |m| m.0);
            let point = |index: usize| {
                let point = Point::new(
                    origin.point.x + (index % columns) as f64 * spacing,
                    origin.point.y + (index / columns) as f64 * spacing,
                );
                Position { point, ..origin }
            };
            return endless(
                (0..count).map(|index| Movement::Known(Trajectory::fixed(point(index)))).collect(),
            );
        }
        Model::Random => Movement::Scattered(field(&settings, origin)?),
        Model::RandomWaypoint => Movement::Roaming(roaming(Gait::Waypoint, 1)?),
        Model::RandomWalk => Movement::Roaming(roaming(Gait::Walk, 10)?),
        Model::RandomDirection => Movement::Roaming(roaming(Gait::Direction, 1)?),
        Model::GaussMarkov => Movement::Roaming(roaming(
            Gait::GaussMarkov(settings.alpha.map_or(ALPHA, |share| share.0)),
            1,
        )?),
        Model::ReferencePointGroup => {
            let mut model = roaming(Gait::Waypoint, 30)?;
            let radius = settings.radius.map_or(RADIUS, |m| m.0);
            let room = model
                .field
                .inset(radius)
                .filter(|field| field.size.iter().all(|length| *length >= 1.0));
            model.field = room.ok_or_else(|| {
                written.fault("the `area` must be wider and higher than twice the `radius`")
            })?;
            let party = |index: usize| (index / settings.size.map_or(PARTY, usize::from)) as u64;
            return endless(
                (0..count).map(|index| Movement::Escort(model, radius, party(index))).collect(),
            );
        }
        Model::Waypoints => {
            let Course { path, length, heights } = course(written, &settings, geography)?;
            let (movement, length) = if settings.repeats == Some(true) && !length.is_zero() {
                (Movement::Looped(path, length), Duration::ZERO)
            } else {
                (Movement::Known(path), length)
            };
            return Ok(Modelled { movements: vec![movement; count], length, heights });
        }
    };
    endless(vec![movement; count])
}

/// One value, or the least and the most.
fn span<T: DeserializeOwned + PartialOrd + Copy>(written: &Setting) -> Result<[T; 2], Fault> {
    match if written.items().is_some() { written.decode()? } else { [written.decode()?; 2] } {
        [least, most] if least > most => Err(written.fault("the lower value comes first")),
        both => Ok(both),
    }
}

fn field(settings: &Mobility, origin: Position) -> Result<Field, Fault> {
    let floor = origin.height.unwrap_or(0.0);
    let flat = Field { origin: origin.point, size: AREA, heights: [floor; 2] };
    let Some(area) = &settings.area else { return Ok(flat) };
    let (size, depth) = if let Some([east, north, up]) = area.items() {
        ([metres(east)?, metres(north)?], metres(up)?)
    } else {
        let [east, north]: [Setting; 2] = area.decode()?;
        ([metres(&east)?, metres(&north)?], 0.0)
    };
    if size[0].min(size[1]) < 1.0 || (depth != 0.0 && depth < 1.0) {
        return Err(area.fault("an area is at least 1m each way"));
    }
    Ok(Field { size, heights: [floor, floor + depth], ..flat })
}

fn roaming(
    settings: &Mobility,
    gait: Gait,
    origin: Position,
    interval: Duration,
) -> Result<Roaming, Fault> {
    let speed =
        settings.speed.as_ref().map(|written| match span::<Speed>(written)?.map(|speed| speed.0) {
            [least, most] if least >= (most / 1e4).max(1e-4) => Ok([least, most]),
            // Nodes would gather on ever slower trips, and there would be no steady state.
            _ => Err(written
                .fault("the least speed must be above 0, and at least 1/10000 of the greatest")),
        });
    if let Some(brief) =
        settings.interval.as_ref().filter(|interval| interval.0 < Duration::from_millis(1))
    {
        return Err(brief.fault("an `interval` is at least 1ms"));
    }
    Ok(Roaming {
        gait,
        field: field(settings, origin)?,
        speed: speed.transpose()?.unwrap_or(SPEED),
        pause: settings
            .pause
            .as_ref()
            .map(span::<Period>)
            .transpose()?
            .unwrap_or_default()
            .map(|pause| pause.0),
        interval: settings.interval.as_ref().map_or(interval, |interval| interval.0),
    })
}

fn driving(mobility: &Mobility) -> Result<Driving, Fault> {
    let usual = Driving::default();
    let speed = |written: &Option<Located<Speed>>, usual: Speed| match written {
        Some(speed) if (0.1..=200.0).contains(&speed.0) => Ok(speed.value),
        Some(speed) => Err(speed.fault("a car's speed lies between 0.1m/s and 200m/s")),
        None => Ok(usual),
    };
    Ok(Driving {
        top_speed: speed(&mobility.top_speed, usual.top_speed)?,
        turn_speed: speed(&mobility.turn_speed, usual.turn_speed)?,
        pause: mobility.pause.as_ref().map_or(Ok(usual.pause), Setting::decode)?,
    })
}
