//! Movement in the open, by the classic random models.
//!
//! Camp, Boleng and Davies describe them all in "A survey of mobility models for ad hoc network
//! research" (2002).

mod field;
#[cfg(test)]
mod tests;

use std::f64::consts::TAU;
use std::time::Duration;

use emud_world::{Point, Seed, Stream, Time};
use rand::RngExt;

pub use field::Field;

use self::field::Bearing;
use crate::legs::Legs;
use crate::trajectory::Generator;
use crate::{Presence, Track, Trajectory, Waypoint};

/// The standard deviation of a Gauss-Markov node's climb and descent, which is 10°.
const PITCH_SPREAD: f64 = TAU / 36.0;

/// How a node chooses where to go next.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Gait {
    /// Straight to a random point, then a pause (Johnson and Maltz, 1996).
    Waypoint,
    /// In a new random direction after each interval.
    Walk,
    /// In a random direction as far as the edge, then a pause (Royer, Melliar-Smith and Moser, 2001).
    Direction,
    /// Speed and heading keep this share of their last value at each interval (Liang and Haas, 1999).
    GaussMarkov(f64),
}

/// A random model and its settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Roaming {
    /// The rule.
    pub gait: Gait,
    /// Where nodes may go.
    pub field: Field,
    /// The least and greatest speed, in metres per second. The least is above 0.
    pub speed: [f64; 2],
    /// The shortest and longest pause.
    pub pause: [Duration; 2],
    /// The time between changes, where the rule has one. It is above 0.
    pub interval: Duration,
}

/// A node's latest waypoints, in seconds that may start before 0. Their own times are not set yet.
struct Trail {
    stops: Vec<(f64, Waypoint)>,
    now: f64,
    here: Waypoint,
    has_started: bool,
}

impl Trail {
    fn starting(now: f64, here: Waypoint) -> Self {
        Self { stops: vec![(now, here)], now, here, has_started: false }
    }

    fn go(&mut self, to: Waypoint, seconds: f64) {
        if seconds > 0.0 {
            self.now += seconds;
            self.here = to;
            self.stops.push((self.now, to));
        }
    }

    /// Moves at `speed`, bouncing off the edges like light. Returns its bearing afterwards.
    fn glide(
        &mut self,
        field: &Field,
        mut bearing: Bearing,
        speed: f64,
        mut seconds: f64,
    ) -> Bearing {
        while seconds > 0.0 {
            let (distance, bounced) = field.edge(self.here, bearing);
            let lasts = seconds.min(distance / speed);
            self.go(field.step(self.here, bearing, lasts * speed), lasts);
            bearing = if lasts < seconds { bounced } else { bearing };
            seconds -= lasts;
        }
        bearing
    }

    /// Hands over the waypoints since the last call. The first is at time 0.
    fn drain_into(&mut self, waypoints: &mut Vec<Waypoint>) {
        if !std::mem::replace(&mut self.has_started, true) {
            let first = self.stops.partition_point(|(time, _)| *time <= 0.0).max(1);
            let (then, there) = self.stops[first - 1];
            let start = self.stops.get(first).map_or(there, |(next, to)| {
                let share = -then / (next - then);
                let height = there.height + (to.height - there.height) * share;
                Waypoint { point: there.point.towards(to.point, share), height, ..there }
            });
            self.stops.splice(..first, [(0.0, start)]);
        }
        let waypoint = |(seconds, place)| Waypoint { time: Time::from_seconds(seconds), ..place };
        waypoints.extend(self.stops.drain(..).map(waypoint));
    }
}

fn between([least, most]: [f64; 2], random: &mut Stream) -> f64 {
    least + (most - least) * random.random::<f64>()
}

/// A standard normal number, by the method of Box and Muller.
fn normal(random: &mut Stream) -> f64 {
    (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt() * (TAU * random.random::<f64>()).cos()
}

impl Roaming {
    /// About the most waypoints that one node makes in a second.
    pub fn pace(&self) -> f64 {
        let Field { size: [east, north], .. } = self.field;
        let depth = Some(self.field.depth()).filter(|depth| *depth > 0.0);
        let narrowest = east.min(north).min(depth.unwrap_or(f64::INFINITY));
        match self.gait {
            Gait::Waypoint => 6.0 * self.speed[1] / east.max(north),
            Gait::Direction => 6.0 * self.speed[1] / narrowest,
            Gait::Walk | Gait::GaussMarkov(_) => {
                1.0 / self.interval.as_secs_f64() + 2.0 * self.speed[1] / narrowest
            }
        }
    }

    /// One node's movement until `end` at least. A later `end` extends the same one.
    pub fn roam(&self, end: Time, seed: Seed) -> Trajectory {
        let model = *self;
        Trajectory::generated(end, move || Roamer::new(model, seed))
    }

    fn pauses(&self) -> [f64; 2] {
        self.pause.map(|pause| pause.as_secs_f64())
    }

    /// The trip that a node is on at time 0, if it has been roaming for ever.
    ///
    /// A moment falls in a trip in proportion to that trip's length in time, so trips are drawn
    /// until a random moment does (Le Boudec and Vojnović, 2005).
    fn trip_under_way(&self, random: &mut Stream) -> Trail {
        let pauses = self.pauses();
        let diagonal = self.field.size[0].hypot(self.field.size[1]).hypot(self.field.depth());
        let longest = diagonal / self.speed[0] + pauses[1];
        loop {
            let [from, to] = [(); 2].map(|()| self.field.anywhere(random));
            let mut trail = Trail::starting(-between([0.0, longest], random), from);
            trail.go(to, from.distance(to) / between(self.speed, random));
            trail.go(to, between(pauses, random));
            if trail.now > 0.0 {
                return trail;
            }
        }
    }

    /// A member of a group, who strays up to `radius` from its `centre` and reaches a new spot
    /// after each interval (Hong, Gerla, Pei and Chiang, 1999).
    pub fn escort(&self, centre: &Trajectory, radius: f64, end: Time, seed: Seed) -> Trajectory {
        let centre = centre.clone();
        let interval = self.interval;
        Trajectory::generated(end, move || Escort {
            centre: Track::new(&centre, Presence::default()),
            radius,
            interval,
            random: seed.stream(),
            last_offset: None,
        })
    }
}

/// One node under a model.
struct Roamer {
    model: Roaming,
    random: Stream,
    trail: Trail,
    /// For Gauss-Markov: how far speed and heading are from their means, in standard deviations.
    speed_deviation: f64,
    heading_deviation: f64,
    mean_heading: f64,
    /// The same for the pitch, whose mean is level.
    pitch_deviation: f64,
}

impl Roamer {
    fn new(model: Roaming, seed: Seed) -> Self {
        let mut random = seed.stream();
        let trail = match model.gait {
            Gait::Waypoint => model.trip_under_way(&mut random),
            Gait::Direction => Trail::starting(0.0, model.field.anywhere(&mut random)),
            // Nodes should not all turn at the same moments.
            Gait::Walk | Gait::GaussMarkov(_) => {
                let head_start = model.interval.as_secs_f64() * random.random::<f64>();
                Trail::starting(-head_start, model.field.anywhere(&mut random))
            }
        };
        let speed_deviation = normal(&mut random);
        let heading_deviation = normal(&mut random);
        let mean_heading = between([0.0, TAU], &mut random);
        let pitch_deviation = if model.field.depth() > 0.0 { normal(&mut random) } else { 0.0 };
        Self {
            model,
            random,
            trail,
            speed_deviation,
            heading_deviation,
            mean_heading,
            pitch_deviation,
        }
    }

    fn step(&mut self) {
        let Self { model, random, trail, .. } = self;
        let field = &model.field;
        let interval = model.interval.as_secs_f64();
        let speed = between(model.speed, random);
        let heading = between([0.0, TAU], random);
        let is_box = field.depth() > 0.0;
        // All directions in space are equally likely.
        let pitch = if is_box { between([-1.0, 1.0], random).asin() } else { 0.0 };
        let bearing = Bearing { heading, pitch };
        match model.gait {
            Gait::Waypoint | Gait::Direction => {
                let to = match model.gait {
                    Gait::Waypoint => field.anywhere(random),
                    _ => field.step(trail.here, bearing, field.edge(trail.here, bearing).0),
                };
                // At an edge, half of all directions lead nowhere.
                if trail.here.distance(to) > 1e-6 {
                    trail.go(to, trail.here.distance(to) / speed);
                    trail.go(to, between(model.pauses(), random));
                }
            }
            Gait::Walk => _ = trail.glide(field, bearing, speed, interval),
            Gait::GaussMarkov(memory) => {
                let [least, most] = model.speed;
                let speed = (least + most) / 2.0 + self.speed_deviation * (most - least) / 4.0;
                let heading = self.mean_heading + self.heading_deviation * TAU / 8.0;
                let bearing = Bearing { heading, pitch: self.pitch_deviation * PITCH_SPREAD };
                let bounced = trail.glide(field, bearing, speed.clamp(least, most), interval);
                self.mean_heading += bounced.heading - heading;
                let fresh = (1.0 - memory * memory).sqrt();
                for deviation in [&mut self.speed_deviation, &mut self.heading_deviation] {
                    *deviation = memory * *deviation + fresh * normal(random);
                }
                if is_box {
                    self.pitch_deviation =
                        memory * bounced.pitch / PITCH_SPREAD + fresh * normal(random);
                }
            }
        }
    }
}

impl Generator for Roamer {
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool {
        while self.trail.now < until.seconds() {
            self.step();
        }
        self.trail.drain_into(waypoints);
        true
    }
}

/// One member of a group.
struct Escort {
    centre: Track,
    radius: f64,
    interval: Duration,
    random: Stream,
    /// From the centre, at the end of the last interval.
    last_offset: Option<Waypoint>,
}

impl Generator for Escort {
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool {
        while self.last_offset.is_none_or(|last| last.time < until) {
            let time = self.last_offset.map_or(Time::ZERO, |last| last.time + self.interval);
            let distance = self.radius * self.random.random::<f64>().sqrt();
            let (sin, cos) = between([0.0, TAU], &mut self.random).sin_cos();
            let next = Waypoint::new(time, Point::new(distance * cos, distance * sin));
            let leg = [self.last_offset.replace(next).unwrap_or(next), next];

            self.centre.extend_past(time);
            let centre = self.centre.legs();
            for time in centre.turns(leg[0].time, time).map(|turn| turn.time).chain([time]) {
                let centre = centre.waypoint(time);
                let offset = Legs::new(&leg).position(time);
                let point = Point::new(centre.point.x + offset.x, centre.point.y + offset.y);
                waypoints.push(Waypoint { point, ..centre });
            }
            self.centre.forget_before(time);
        }
        true
    }
}
