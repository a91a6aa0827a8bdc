//! Fixed sensors that see passing forklifts, and the boxes that those carry.

use std::collections::BTreeMap;

use emud_scenario::{Located, Node, Scenario};
use emud_world::{Fault, Metres, Point, Time, Value};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Generated, MAX_TUPLES, brokers, nodes, tenths, text, too_many, whole};

const CAPACITY: usize = 4;
/// At a sensor away from the docks, the chances that a lift puts a box down and that it picks one up.
const PUTS_DOWN: f64 = 0.3;
const PICKS_UP: f64 = 0.1;

pub(super) const SIGHTINGS: Generated = Generated {
    name: "sightings",
    columns: &["lift", "driver", "x", "y", "time", "boxes"],
    rows: Vec::new(),
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerWarehouse")]
pub(super) struct Warehouse {
    /// The names of the forklifts or of their groups, such as `lift*`.
    lifts: Located<String>,
    /// Those of the sensors.
    sensors: Located<String>,
    /// How near a lift must come to be seen. 3m by default.
    reach: Option<Metres>,
    /// Sensors west of this x are at the docks, where a lift unloads all its boxes and takes new ones.
    #[serde(default)]
    docks: f64,
}

/// The moments at which a lift comes within reach of a point.
fn passes(lift: &Node, sensor: Point, reach: f64) -> impl Iterator<Item = f64> {
    lift.trajectory.waypoints().windows(2).filter_map(move |leg| {
        let from = leg[0].point;
        let length = leg[0].point.distance(leg[1].point);
        let along = ((sensor.x - from.x) * (leg[1].point.x - from.x)
            + (sensor.y - from.y) * (leg[1].point.y - from.y))
            / length;
        let entry = along - (reach * reach - from.distance(sensor).powi(2) + along * along).sqrt();
        let seconds = (leg[1].time - leg[0].time).as_secs_f64();
        (entry > 0.0 && entry <= length)
            .then(|| tenths(leg[0].time.seconds() + seconds * entry / length))
    })
}

impl Warehouse {
    pub(super) fn generate(&self, scenario: &Scenario) -> Result<Generated, Fault> {
        let lifts = nodes(&self.lifts, scenario)?;
        let sensors = brokers(&self.sensors, scenario)?;
        let mut sightings = Vec::new();
        for sensor in sensors {
            let place = sensor.trajectory.position(Time::ZERO);
            for (number, lift) in lifts.iter().enumerate() {
                let times = passes(lift, place, self.reach.map_or(3.0, |reach| reach.0));
                let times = times.filter(|seconds| *seconds <= scenario.duration.as_secs_f64());
                sightings.extend(times.map(|seconds| (seconds, number, sensor.id, place)));
                if sightings.len() > MAX_TUPLES {
                    return Err(too_many(&self.lifts));
                }
            }
        }
        sightings.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));

        let mut random = scenario.seed.named("broker").named("warehouse").stream();
        let mut loads = BTreeMap::<usize, Vec<u32>>::new();
        let mut shelved = Vec::new();
        let mut brought = 0;
        let mut rows = Vec::new();
        for (seconds, lift, sensor, place) in sightings {
            let load = loads.entry(lift).or_default();
            if place.x < self.docks {
                let taken = random.random_range(1..=CAPACITY as u32);
                *load = (brought + 1..=brought + taken).collect();
                brought += taken;
            } else if random.random_bool(PUTS_DOWN) {
                shelved.extend(load.pop());
            } else if load.len() < CAPACITY && random.random_bool(PICKS_UP) {
                load.extend(shelved.pop());
            }
            let boxes = Vec::from_iter(load.iter().map(|number| format!("b{number}"))).join(" ");
            let driver = format!("driver-{}", lift + 1);
            let row = [
                text(&lifts[lift].name),
                text(driver),
                whole(place.x),
                whole(place.y),
                Value::Float(seconds),
                text(boxes),
            ];
            rows.push((sensor, Time::from_seconds(seconds), row.into()));
        }
        Ok(Generated { rows, ..SIGHTINGS })
    }
}
