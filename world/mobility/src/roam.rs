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

use crate::{Trajectory, Waypoint};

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

/// A node's waypoints so far, in seconds that may start before 0.
struct Trail {
    stops: Vec<(f64, Point)>,
    now: f64,
    here: Point,
}

impl Trail {
    fn starting(now: f64, here: Point) -> Self {
        Self { stops: vec![(now, here)], now, here }
    }

    fn go(&mut self, to: Point, seconds: f64) {
        if seconds > 0.0 {
            (self.now, self.here) = (self.now + seconds, to);
            self.stops.push((self.now, to));
        }
    }

    /// Moves at `speed`, bouncing off the edges like light. Returns its heading afterwards.
    fn glide(&mut self, field: &Field, mut heading: f64, speed: f64, mut seconds: f64) -> f64 {
        while seconds > 0.0 {
            let (distance, bounced) = field.edge(self.here, heading);
            let lasts = seconds.min(distance / speed);
            self.go(field.step(self.here, heading, lasts * speed), lasts);
            heading = if lasts < seconds { bounced } else { heading };
            seconds -= lasts;
        }
        heading
    }

    fn into_trajectory(self) -> Trajectory {
        let first = self.stops.partition_point(|(time, _)| *time <= 0.0).max(1);
        let (then, there) = self.stops[first - 1];
        let start = self
            .stops
            .get(first)
            .map_or(there, |(next, to)| there.towards(*to, -then / (next - then)));
        let stops = [(0.0, start)].into_iter().chain(self.stops.into_iter().skip(first));
        let waypoint = |(seconds, point)| Waypoint { time: Time::from_seconds(seconds), point };
        Trajectory::through(stops.map(waypoint).collect())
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
        let Field { size: [width, height], .. } = self.field;
        match self.gait {
            Gait::Waypoint => 6.0 * self.speed[1] / width.max(height),
            Gait::Direction => 6.0 * self.speed[1] / width.min(height),
            Gait::Walk | Gait::GaussMarkov(_) => {
                1.0 / self.interval.as_secs_f64() + 2.0 * self.speed[1] / width.min(height)
            }
        }
    }

    /// One node's movement until `end` at least. A later `end` extends the same one.
    pub fn roam(&self, end: Time, seed: Seed) -> Trajectory {
        let (random, field, end) = (&mut seed.stream(), &self.field, end.seconds());
        let (interval, pauses) = (self.interval.as_secs_f64(), self.pause.map(|p| p.as_secs_f64()));
        let mut trail = match self.gait {
            Gait::Waypoint => self.trip_under_way(pauses, random),
            Gait::Direction => Trail::starting(0.0, field.anywhere(random)),
            // Nodes should not all turn at the same moments.
            _ => Trail::starting(-interval * random.random::<f64>(), field.anywhere(random)),
        };
        // How far speed and heading are from their means, in standard deviations.
        let (mut haste, mut veer) = (normal(random), normal(random));
        let mut course = between([0.0, TAU], random);
        while trail.now < end {
            let (speed, heading) = (between(self.speed, random), between([0.0, TAU], random));
            match self.gait {
                Gait::Waypoint | Gait::Direction => {
                    let to = match self.gait {
                        Gait::Waypoint => field.anywhere(random),
                        _ => field.step(trail.here, heading, field.edge(trail.here, heading).0),
                    };
                    // At an edge, half of all directions lead nowhere.
                    if trail.here.distance(to) > 1e-6 {
                        trail.go(to, trail.here.distance(to) / speed);
                        trail.go(to, between(pauses, random));
                    }
                }
                Gait::Walk => _ = trail.glide(field, heading, speed, interval),
                Gait::GaussMarkov(memory) => {
                    let [least, most] = self.speed;
                    let speed =
                        ((least + most) / 2.0 + haste * (most - least) / 4.0).clamp(least, most);
                    let heading = course + veer * TAU / 8.0;
                    course += trail.glide(field, heading, speed, interval) - heading;
                    let fresh = (1.0 - memory * memory).sqrt();
                    [haste, veer] = [haste, veer].map(|old| memory * old + fresh * normal(random));
                }
            }
        }
        trail.into_trajectory()
    }

    /// The trip that a node is on at time 0, if it has been roaming for ever.
    ///
    /// A moment falls in a trip in proportion to that trip's length in time, so trips are drawn
    /// until a random moment does (Le Boudec and Vojnović, 2005).
    fn trip_under_way(&self, pauses: [f64; 2], random: &mut Stream) -> Trail {
        let longest = self.field.size[0].hypot(self.field.size[1]) / self.speed[0] + pauses[1];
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
        let random = &mut seed.stream();
        let first = Some(Time::ZERO);
        let ticks =
            std::iter::successors(first, |last| (*last < end).then(|| *last + self.interval));
        let stray = |time| {
            let distance = radius * random.random::<f64>().sqrt();
            let (sin, cos) = between([0.0, TAU], random).sin_cos();
            Waypoint { time, point: Point::new(distance * cos, distance * sin) }
        };
        let strays = Trajectory::through(ticks.map(stray).collect());
        let sum = |&Waypoint { time, .. }: &Waypoint| {
            let (centre, stray) = (centre.position(time), strays.position(time));
            Waypoint { time, point: Point::new(centre.x + stray.x, centre.y + stray.y) }
        };
        Trajectory::through(
            strays.waypoints().iter().chain(centre.after(Time::ZERO)).map(sum).collect(),
        )
    }
}
