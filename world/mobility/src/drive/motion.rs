//! Speeding up, cruising and braking along a straight line, written down as waypoints.

use emud_world::{Point, Time};

use crate::Waypoint;

// In metres per second squared, as in the published CQP experiment.
const ACCELERATION: f64 = 2.5;
const BRAKING: f64 = 4.0;

/// The longest leg, in seconds, while the speed changes. A car is then at most half a metre from
/// where smooth motion would put it.
const LONGEST_LEG: f64 = 1.0;
/// A phase of fewer seconds than this joins its neighbour's leg.
const SHORTEST_LEG: f64 = 1e-3;

pub(super) fn braking_distance(speed: f64) -> f64 {
    speed * speed / (2.0 * BRAKING)
}

/// The highest speed from which a car can slow to `speed` within `distance`.
pub(super) fn before_braking(speed: f64, distance: f64) -> f64 {
    (speed * speed + 2.0 * BRAKING * distance).sqrt()
}

/// A straight line, driven as fast as the limits allow.
pub(super) struct Stretch {
    from: Point,
    to: Point,
    entry: f64,
    peak: f64,
    pub(super) exit: f64,
}

/// A time of constant acceleration.
struct Phase {
    speed: f64,
    acceleration: f64,
    duration: f64,
}

impl Stretch {
    /// `entry` must be low enough for the car to slow to `ceiling` by the end.
    pub(super) fn new(from: Point, to: Point, entry: f64, cruise: f64, ceiling: f64) -> Self {
        let length = from.distance(to);
        let exit = ceiling.min((entry * entry + 2.0 * ACCELERATION * length).sqrt());
        // Where the curve of speeding up from `entry` meets that of braking to `exit`.
        let meeting = (2.0 * ACCELERATION * BRAKING * length
            + BRAKING * entry * entry
            + ACCELERATION * exit * exit)
            / (ACCELERATION + BRAKING);
        Self { from, to, entry, peak: meeting.sqrt().min(cruise).max(entry).max(exit), exit }
    }

    pub(super) fn duration(&self) -> f64 {
        self.phases().iter().map(|phase| phase.duration).sum()
    }

    fn phases(&self) -> [Phase; 3] {
        let change = |speed: f64, to: f64, acceleration: f64| Phase {
            speed,
            acceleration,
            duration: (to - speed) / acceleration,
        };
        let up = change(self.entry, self.peak, ACCELERATION);
        let down = change(self.peak, self.exit, -BRAKING);
        let rest =
            self.from.distance(self.to) - up.covers(up.duration) - down.covers(down.duration);
        [
            up,
            Phase { speed: self.peak, acceleration: 0.0, duration: rest.max(0.0) / self.peak },
            down,
        ]
    }
}

impl Phase {
    fn covers(&self, seconds: f64) -> f64 {
        (self.speed + self.acceleration * seconds / 2.0) * seconds
    }
}

/// A car's movement so far. Its clock, in seconds, may start before time 0; that part is left out.
pub(super) struct Log {
    clock: f64,
    point: Point,
    waypoints: Vec<Waypoint>,
}

impl Log {
    pub(super) fn new(point: Point, clock: f64) -> Self {
        Self { clock, point, waypoints: Vec::new() }
    }

    pub(super) fn clock(&self) -> f64 {
        self.clock
    }

    pub(super) fn drive(&mut self, stretch: &Stretch) {
        let length = stretch.from.distance(stretch.to);
        let arrival = self.clock + stretch.duration();
        let mut start = self.clock;
        let mut covered = 0.0;
        for phase in stretch.phases() {
            let is_steady = phase.acceleration == 0.0;
            let legs = if is_steady { 1.0 } else { (phase.duration / LONGEST_LEG).ceil() };
            for leg in 1..=legs as u32 {
                let seconds = phase.duration * f64::from(leg) / legs;
                if (self.clock + SHORTEST_LEG..arrival - SHORTEST_LEG).contains(&(start + seconds))
                {
                    let share = (covered + phase.covers(seconds)) / length;
                    self.reach(stretch.from.towards(stretch.to, share), start + seconds);
                }
            }
            start += phase.duration;
            covered += phase.covers(phase.duration);
        }
        self.reach(stretch.to, arrival);
    }

    pub(super) fn stand(&mut self, seconds: f64) {
        if seconds > 0.0 {
            self.reach(self.point, self.clock + seconds);
        }
    }

    fn reach(&mut self, point: Point, time: f64) {
        if time > 0.0 {
            if self.clock <= 0.0 {
                let point = self.point.towards(point, -self.clock / (time - self.clock));
                self.waypoints.push(Waypoint::new(Time::ZERO, point));
            }
            self.waypoints.push(Waypoint::new(Time::from_seconds(time), point));
        }
        (self.clock, self.point) = (time, point);
    }

    /// Hands over the waypoints since the last call.
    pub(super) fn drain_into(&mut self, waypoints: &mut Vec<Waypoint>) {
        waypoints.append(&mut self.waypoints);
    }
}
