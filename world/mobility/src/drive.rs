//! Cars on a street map. They obey the lights and the limits, and take no notice of each other.

mod motion;
mod route;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use emud_world::{Period, Seed, Speed, Time};
use rand::RngExt;

use crate::map::{Heading, Lane};
use crate::trajectory::Generator;
use crate::{StreetMap, Trajectory, Waypoint};
use motion::{Log, Stretch};
use route::{Roads, Route, Step};

const MILE_PER_HOUR: f64 = 0.44704;
/// How many seconds before time 0 a car sets out, so that time 0 finds the traffic flowing.
const HEAD_START: Range<f64> = 60.0..600.0;
/// The most lanes that a driver looks ahead.
const FORESIGHT: usize = 32;

/// How a car chooses its way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driver {
    /// Takes the shortest path to a random corner, pauses, and starts again.
    Taxi,
    /// Chooses at random at each corner, and parks now and then.
    Tourist,
}

/// How a car is driven. The default speeds are those of the published CQP experiment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Driving {
    /// The most it ever does. A lower posted limit comes first.
    pub top_speed: Speed,
    /// The most it does through a turn.
    pub turn_speed: Speed,
    /// A taxi's pause on arrival, and the mean time for which a tourist parks.
    pub pause: Period,
}

impl Default for Driving {
    fn default() -> Self {
        Self {
            top_speed: Speed(35.0 * MILE_PER_HOUR),
            turn_speed: Speed(17.5 * MILE_PER_HOUR),
            pause: Period(Duration::from_secs(30)),
        }
    }
}

impl StreetMap {
    /// One car's movement from time 0 until at least `until`. A later `until` only adds to it.
    pub fn drive(&self, driver: Driver, driving: &Driving, until: Time, seed: Seed) -> Trajectory {
        let roads = self.roads.clone();
        let driving = *driving;
        let start = move || {
            let route = Route::new(roads.clone(), driver, driving.pause.0, seed.named("route"));
            let head_start = seed.named("start").stream().random_range(HEAD_START);
            let log = Log::new(route.position(), -head_start);
            Car { roads: roads.clone(), driving, route, ahead: VecDeque::new(), speed: 0.0, log }
        };
        if driving.top_speed.0 <= 0.0 {
            return Trajectory::fixed(start().route.position());
        }
        Trajectory::generated(until, start)
    }
}

struct Car {
    roads: Arc<Roads>,
    driving: Driving,
    route: Route,
    /// The lanes that have been chosen, and not yet driven.
    ahead: VecDeque<Step>,
    speed: f64,
    log: Log,
}

impl Generator for Car {
    fn extend(&mut self, until: Time, waypoints: &mut Vec<Waypoint>) -> bool {
        let mut goes_on = true;
        while goes_on && self.log.clock() <= until.seconds() {
            self.look_ahead();
            match self.ahead.pop_front() {
                Some(step) => self.drive(step),
                None => goes_on = false,
            }
        }
        self.log.drain_into(waypoints);
        goes_on
    }
}

impl Car {
    /// Chooses the way far enough beyond the next lane for the car to stop within it.
    fn look_ahead(&mut self) {
        let needed = motion::braking_distance(self.driving.top_speed.0);
        let length = |step: &Step| self.roads[step.lane].length;
        while self.ahead.len() < FORESIGHT
            && self.ahead.iter().skip(1).map(length).sum::<f64>() <= needed
            && let Some(step) = self.route.next()
        {
            self.ahead.push_back(step);
        }
    }

    fn drive(&mut self, Step { lane, pause }: Step) {
        let Self { roads, driving, ahead, speed, log, .. } = self;
        let lane = &roads[lane];
        let exit = if pause.is_some() { 0.0 } else { driving.exit_speed(roads, lane, ahead) };
        let mut stretches = driving.plan(lane, *speed, exit);
        let arrival = log.clock() + stretches.iter().map(Stretch::duration).sum::<f64>();
        let wait = |time| lane.light.map_or(0.0, |light| light.wait(time));
        if wait(arrival) > 0.0 {
            stretches = driving.plan(lane, *speed, 0.0);
        }
        for stretch in &stretches {
            log.drive(stretch);
            *speed = stretch.exit;
        }
        if *speed == 0.0 {
            let pause = pause.unwrap_or_default().as_secs_f64();
            log.stand(pause + wait(log.clock() + pause));
        }
    }
}

impl Driving {
    /// The most that a car may do as it leaves `lane` on green.
    ///
    /// It can then still stop at every later light, so each light is judged only in its own lane.
    fn exit_speed(&self, roads: &Roads, lane: &Lane, ahead: &VecDeque<Step>) -> f64 {
        let mut speed = 0.0;
        for (index, step) in ahead.iter().enumerate().rev() {
            let own = &roads[step.lane];
            if step.pause.is_some() || own.light.is_some() {
                speed = 0.0;
            }
            let before = index.checked_sub(1).map_or(lane, |index| &roads[ahead[index].lane]);
            let corner = self.through(before.last_heading(), own.first_heading());
            speed = self.ceilings(own, speed)[0].min(corner);
        }
        speed
    }

    /// The most that a car may do at each point of `lane`, if it is to leave at `exit` or less.
    fn ceilings(&self, lane: &Lane, exit: f64) -> Vec<f64> {
        let points = &lane.points;
        let mut ceilings = vec![self.cruise(lane).min(exit); points.len()];
        for index in (0..points.len() - 1).rev() {
            let here = points[index];
            let next = points[index + 1];
            let bend = points[..index].last().map_or(f64::INFINITY, |before| {
                self.through(Heading::between(*before, here), Heading::between(here, next))
            });
            let braking = motion::before_braking(ceilings[index + 1], here.distance(next));
            ceilings[index] = self.cruise(lane).min(bend).min(braking);
        }
        ceilings
    }

    /// The quickest way along `lane` from the speed `entry` to at most `exit`.
    fn plan(&self, lane: &Lane, mut entry: f64, exit: f64) -> Vec<Stretch> {
        let ceilings = self.ceilings(lane, exit);
        let stretch = |(ends, ceiling): (&[_], &f64)| {
            let stretch = Stretch::new(ends[0], ends[1], entry, self.cruise(lane), *ceiling);
            entry = stretch.exit;
            stretch
        };
        lane.points.windows(2).zip(&ceilings[1..]).map(stretch).collect()
    }

    fn cruise(&self, lane: &Lane) -> f64 {
        self.top_speed.0.min(lane.speed_limit)
    }

    /// The most that a car may do while it changes from one heading to another.
    fn through(&self, from: Heading, to: Heading) -> f64 {
        if from.reverses_into(to) {
            0.0
        } else if from.turns_into(to) {
            self.turn_speed.0
        } else {
            f64::INFINITY
        }
    }
}
