//! Events that vehicles report, and which vehicles really meet them.

use std::time::Duration;

use emud_scenario::{Located, Node, Scenario};
use emud_world::{Fault, Metres, Period, Time, Value};
use rand::seq::IndexedRandom;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Generated, MAX_TUPLES, brokers, moments, tenths, text, too_many, whole};
use crate::experiment::{Warning, period};
use crate::relevance::encounter::angle;

/// How often the vehicles' places are looked at, to find who meets an event.
const STEP: Duration = Duration::from_millis(100);
/// Within this many degrees, a vehicle goes the way of an event.
const SAME_WAY: f64 = 45.0;
/// An emergency vehicle says this often where it is.
const BEACON: f64 = 5.0;

pub(super) const EVENTS: Generated = Generated {
    name: "events",
    columns: &["id", "type", "x", "y", "vx", "vy", "heading", "time"],
    rows: Vec::new(),
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerRoad")]
pub(super) struct Road {
    /// The names of the vehicles or of their groups, such as `car*`.
    vehicles: Located<String>,
    /// Those of the emergency vehicles among them.
    emergency: Option<Located<String>>,
    /// The mean time between accidents, over all vehicles. 1m by default.
    accident: Option<Located<Period>>,
    /// Between hard brakings. 6s by default.
    braking: Option<Located<Period>>,
    /// Between free parking spaces. 6s by default.
    parking: Option<Located<Period>>,
    /// How near a vehicle must come to meet an event. 50m by default.
    radius: Option<Metres>,
}

struct Event<'a> {
    kind: &'static str,
    reporter: &'a Node,
    seconds: f64,
    /// For how many seconds it matters.
    lasts: f64,
    heading: Option<f64>,
    /// Whether it goes along with its reporter.
    moves: bool,
}

impl Event<'_> {
    /// When a vehicle first comes within `radius`, going the event's way if that has one. A vehicle
    /// that is within it from the first could not have been warned, and does not count.
    fn met_by(&self, vehicle: &Node, radius: f64, end: Time) -> Option<Time> {
        /// No two vehicles close faster, in metres a second.
        const FASTEST: f64 = 150.0;
        let start = Time::from_seconds(self.seconds);
        let until = Time::from_seconds(self.seconds + self.lasts);
        let gap = |now| {
            let place = self.reporter.trajectory.position(if self.moves { now } else { start });
            vehicle.trajectory.position(now).distance(place) - radius
        };
        let mut now = (gap(start) > 0.0).then_some(start)?;
        while now <= until.min(end) {
            let gap = gap(now);
            let velocity = vehicle.trajectory.velocity(now);
            let goes_its_way =
                |heading| velocity != [0.0; 2] && angle(velocity, heading) <= SAME_WAY;
            if gap <= 0.0 && self.heading.is_none_or(goes_its_way) && vehicle.presence.holds(now) {
                return Some(now);
            }
            now += STEP * ((gap / FASTEST / STEP.as_secs_f64()) as u32).max(1);
        }
        None
    }
}

impl Road {
    fn events<'a>(
        &self,
        vehicles: &[&'a Node],
        scenario: &'a Scenario,
    ) -> Result<Vec<Event<'a>>, Fault> {
        let mut events = Vec::new();
        for (kind, mean, default, lasts, has_direction) in [
            ("accident", &self.accident, 60.0, 120.0, true),
            ("braking", &self.braking, 6.0, 10.0, true),
            ("parking", &self.parking, 6.0, 60.0, false),
        ] {
            let mean =
                mean.as_ref().map(period).transpose()?.map_or(default, |it| it.as_secs_f64());
            let mut random = scenario.seed.named("broker").named(kind).stream();
            for seconds in moments(mean, scenario, &mut random) {
                let now = Time::from_seconds(seconds);
                let is_driving =
                    |it: &&&Node| it.presence.holds(now) && it.trajectory.velocity(now) != [0.0; 2];
                if let Some(&&reporter) =
                    Vec::from_iter(vehicles.iter().filter(is_driving)).choose(&mut random)
                {
                    let [east, north] = reporter.trajectory.velocity(now);
                    let heading = has_direction
                        .then(|| east.atan2(north).to_degrees().round().rem_euclid(360.0));
                    events.push(Event { kind, reporter, seconds, lasts, heading, moves: false });
                }
            }
        }
        let sirens = self.emergency.as_ref().map(|names| brokers(names, scenario)).transpose()?;
        for reporter in sirens.unwrap_or_default() {
            let times = (1..)
                .map(|n| f64::from(n) * BEACON)
                .take_while(|it| *it < scenario.duration.as_secs_f64());
            let times =
                times.filter(|seconds| reporter.presence.holds(Time::from_seconds(*seconds)));
            let event = |seconds| Event {
                kind: "emergency",
                reporter,
                seconds,
                lasts: 2.0 * BEACON,
                heading: None,
                moves: true,
            };
            events.extend(times.take(MAX_TUPLES).map(event));
        }
        events.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        if events.len() > MAX_TUPLES { Err(too_many(&self.vehicles)) } else { Ok(events) }
    }

    pub(super) fn generate(&self, scenario: &Scenario) -> Result<(Generated, Vec<Warning>), Fault> {
        let vehicles = brokers(&self.vehicles, scenario)?;
        let mut rows = Vec::new();
        let mut warnings = Vec::new();
        for (number, event) in self.events(&vehicles, scenario)?.iter().enumerate() {
            let id = format!("#{}", number + 1);
            let now = Time::from_seconds(event.seconds);
            let place = event.reporter.trajectory.position(now);
            let velocity = event.reporter.trajectory.velocity(now);
            let [vx, vy] =
                velocity.map(|it| if event.moves { Value::Float(tenths(it)) } else { Value::Null });
            let heading = event.heading.map_or(Value::Null, whole);
            let row = [
                text(&id),
                text(event.kind),
                whole(place.x),
                whole(place.y),
                vx,
                vy,
                heading,
                Value::Float(event.seconds),
            ];
            rows.push((event.reporter.id, now, row.into()));
            for vehicle in &vehicles {
                let met =
                    event.met_by(vehicle, self.radius.map_or(50.0, |it| it.0), scenario.end());
                let met = met.filter(|_| vehicle.id != event.reporter.id);
                warnings.extend(met.map(|at| Warning {
                    node: vehicle.name.clone(),
                    event: id.clone(),
                    at: at.seconds(),
                }));
            }
        }
        Ok((Generated { rows, ..EVENTS }, warnings))
    }
}
