//! VESPA's encounter probability: how likely a vehicle is to meet an event.

use std::time::Duration;

use emud_world::{Point, Time, Value};
use serde::{Deserialize, Serialize};

use super::{Cause, Circumstances, Relevance};
use crate::batch::Tuple;
use crate::catalogue::Layout;

/// The settings for one type of event.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// α, β, γ and ζ.
    pub(crate) penalties: [f64; 4],
    pub(crate) lifetime: Duration,
    /// In degrees. Beyond it, an event with a direction is never shown.
    pub(crate) angle: f64,
    pub(crate) store: f64,
    pub(crate) relay: f64,
    pub(crate) show: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Encounter {
    pub(crate) layout: Layout,
    /// Where a row has `type`, `vx`, `vy` and `heading`.
    pub(crate) columns: [Option<usize>; 4],
    pub(crate) types: Vec<(String, Terms)>,
    pub(crate) otherwise: Terms,
    /// The least time between two sendings of one event in one place.
    pub(crate) repeat: Duration,
}

/// The angle in degrees between a velocity and a compass heading. What stands still faces any way.
pub(crate) fn angle([east, north]: [f64; 2], heading: f64) -> f64 {
    let turn = (east.atan2(north).to_degrees() - heading).rem_euclid(360.0);
    if east == 0.0 && north == 0.0 { 0.0 } else { turn.min(360.0 - turn) }
}

impl Encounter {
    fn cell<'a>(&self, tuple: &Tuple<'a>, which: usize) -> Option<&'a Value> {
        tuple.values.get(self.columns[which]?)
    }

    pub(crate) fn terms(&self, tuple: &Tuple<'_>) -> &Terms {
        let Some(Value::Text(kind)) = self.cell(tuple, 0) else { return &self.otherwise };
        let listed = self.types.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind));
        listed.map_or(&self.otherwise, |(_, terms)| terms)
    }

    fn angle(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64 {
        self.cell(tuple, 3).and_then(Value::number).map_or(0.0, |way| angle(at.velocity, way))
    }

    /// Δd and Δt: how near the two will come, and in how many seconds.
    fn approach(&self, tuple: &Tuple<'_>, at: &Circumstances) -> Option<(f64, f64)> {
        let reported = self.layout.place(tuple.values)?;
        let age = tuple.age(at.now);
        let [vx, vy] = [1, 2].map(|n| self.cell(tuple, n).and_then(Value::number).unwrap_or(0.0));
        let x = reported.x + vx * age - at.here.x;
        let y = reported.y + vy * age - at.here.y;
        let dx = vx - at.velocity[0];
        let dy = vy - at.velocity[1];
        let closing = dx * dx + dy * dy;
        let wait = if closing > 0.0 { (-(x * dx + y * dy) / closing).max(0.0) } else { 0.0 };
        Some((Point::new(x + dx * wait, y + dy * wait).distance(Point::default()), wait))
    }
}

impl Relevance for Encounter {
    fn score(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64 {
        let approach = self.approach(tuple, at).filter(|_| !self.is_expired(tuple, at.now));
        let Some((distance, wait)) = approach else { return 0.0 };
        let [alpha, beta, gamma, zeta] = self.terms(tuple).penalties;
        let age = tuple.age(at.now) + wait;
        let angle = self.angle(tuple, at);
        100.0 / (alpha * distance + beta * wait + gamma * age + zeta * angle + 1.0)
    }

    fn is_worth_storing(&self, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        self.score(tuple, at) > self.terms(tuple).store
    }

    fn is_expired(&self, tuple: &Tuple<'_>, now: Time) -> bool {
        now - tuple.time > self.terms(tuple).lifetime
    }

    fn objection(&self, tuple: &Tuple<'_>, at: &Circumstances) -> Option<Cause> {
        let cheap =
            [Cause::TooOld, Cause::WrongWay].into_iter().find(|it| self.still(*it, tuple, at));
        let is_shown = || self.score(tuple, at) > self.terms(tuple).show;
        cheap.or_else(|| (!is_shown()).then_some(Cause::LowScore))
    }

    fn still(&self, cause: Cause, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        match cause {
            Cause::TooOld => self.is_expired(tuple, at.now),
            Cause::WrongWay => self.angle(tuple, at) > self.terms(tuple).angle,
            Cause::TooFar | Cause::LowScore => false,
        }
    }

    fn bounds(&self) -> (Option<f64>, Option<Duration>) {
        let all = self.types.iter().map(|(_, terms)| terms).chain([&self.otherwise]);
        (None, all.map(|terms| terms.lifetime).max())
    }
}

#[cfg(test)]
mod tests {
    use emud_world::NodeId;

    use super::*;
    use crate::catalogue::StreamId;
    use crate::coverage::Lane;

    /// For a vehicle at the origin, and an event reported 10 s ago at `x, y` that moves at `vx, vy`.
    fn judge(velocity: [f64; 2], event: [f64; 4], heading: Option<f64>) -> (f64, Option<Cause>) {
        let terms = Terms {
            penalties: [0.01, 0.1, 0.02, 0.005],
            lifetime: Duration::from_secs(60),
            angle: 45.0,
            store: 0.0,
            relay: 0.0,
            show: 30.0,
        };
        let function = Encounter {
            layout: Layout { width: 5, place: Some([0, 1]), time: None },
            columns: [None, Some(2), Some(3), Some(4)],
            types: Vec::new(),
            otherwise: terms,
            repeat: Duration::ZERO,
        };
        let mut values = event.map(Value::Float).to_vec();
        values.push(heading.map_or(Value::Null, Value::Float));
        let lane = Lane { stream: StreamId(0), producer: NodeId(0), life: 0 };
        let tuple = Tuple { lane, number: 0, time: Time::ZERO, values: &values };
        let at = Circumstances { now: Time::from_seconds(10.0), velocity, ..Default::default() };
        (function.score(&tuple, &at), function.objection(&tuple, &at))
    }

    #[test]
    fn the_probability_is_as_worked_out_on_paper() {
        const EAST: [f64; 2] = [20.0, 0.0];
        for (case, velocity, event, heading, divisor, cause) in [
            // Now 300 m ahead, closing at 30 m/s: Δd 0, Δt 10, Δg 20, c 180.
            ("head-on", EAST, [400.0, 0.0, -10.0, 0.0], Some(270.0), 3.3, Some(Cause::WrongWay)),
            // Abreast for ever: Δd 30, Δt 0, Δg 10, c 0.
            ("parallel", EAST, [-200.0, 30.0, 20.0, 0.0], Some(90.0), 1.5, None),
            // Now at (100, -50), and relatively going (-20, 15): Δt 2750/625 = 4.4, when it is at
            // (12, 16). So Δd 20, Δg 14.4, c 90.
            ("crossing", EAST, [100.0, -200.0, 0.0, 15.0], Some(0.0), 2.378, Some(Cause::WrongWay)),
            // Behind already: Δd 500, Δt 0, Δg 10, and no direction.
            ("receding", EAST, [-300.0, 400.0, 0.0, 0.0], None, 6.2, Some(Cause::LowScore)),
            // Neither moves: Δd 50, Δt 0, Δg 10, c 0.
            ("at rest", [0.0; 2], [30.0, 40.0, 0.0, 0.0], Some(200.0), 1.7, None),
            // Passed 5 m off in 5 s, across north: Δg 15, c 20.
            ("ahead", [0.0, 20.0], [5.0, 100.0, 0.0, 0.0], Some(340.0), 1.95, None),
        ] {
            let (score, objection) = judge(velocity, event, heading);
            assert!((score - 100.0 / divisor).abs() < 1e-9, "{case}: {score}");
            assert_eq!(objection, cause, "{case}");
        }
    }
}
