//! Everything that befalls a signal between two interfaces.

use std::f64::consts::SQRT_2;

use emud_mobility::proximity::pair;
use emud_mobility::{Obstruction, Waypoint};
use emud_scenario::Direction;
use emud_world::{InterfaceId, NodeId, Point, Seed, Time};
use libm::{erfc, exp, log10};
use rand::RngExt;

use crate::Conditions;
use crate::antenna::{self, Aim, Vector};
use crate::decibels::decibels;
use crate::propagation::{Sight, rounded};
use crate::shadow::Shadow;

/// The tallest vehicles of TR 37.885, in metres.
const TRUCK: f64 = 3.0;
/// How far one end moves before other vehicles are in the way, in metres.
const TRAFFIC_DECORRELATION: f64 = 10.0;

/// How one interface's signal reaches another.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reception {
    /// Its mean strength, in dBm.
    pub signal: f64,
    /// How far that is above the noise, in decibels.
    pub snr: f64,
    /// The chance that this and any jammers lose a frame, unless it is too high for a link.
    pub loss: Option<f64>,
    /// What the signal is made of.
    pub parts: SignalParts,
}

/// A signal is its power and both gains, less the four losses. All are in decibels.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct SignalParts {
    /// The sender's, in dBm.
    pub power: f64,
    /// Of the sender's antenna and of the receiver's, where they have one.
    pub gains: [Option<f64>; 2],
    /// To the distance.
    pub path_loss: f64,
    /// The buildings in the way, if the scenario has any.
    pub obstruction: Option<Obstruction>,
    /// To those.
    pub wall_loss: f64,
    /// To other vehicles, under the urban model.
    pub blockage: f64,
    /// To shadowing, which may be a gain.
    pub shadowing: f64,
}

/// What is worth keeping of a pair from one time to the next, and from one direction to the other.
#[derive(Default)]
pub(crate) struct PairMemory {
    shadow: Option<Box<Shadow>>,
    traffic: Option<Box<Shadow>>,
    obstruction: Option<Box<(Placing, Obstruction)>>,
}

/// Two points, and their heights above the ground.
type Placing = ([Point; 2], [f64; 2]);

impl Conditions {
    /// How `from` reaches `to` at `time`, unless its model is a disk.
    pub fn reception(
        &mut self,
        time: Time,
        from: InterfaceId,
        to: InterfaceId,
    ) -> Option<Reception> {
        self.kept_reception(&mut PairMemory::default(), time, from, to)
    }

    /// The power of the jammers at an interface while all are on, in dBm, if any reaches it.
    pub fn jamming(&self, receiver: InterfaceId) -> Option<f64> {
        self.jamming.level(receiver)
    }

    /// Whether each of two interfaces is sure to receive the other's signal as strongly and as well.
    pub(crate) fn is_reciprocal(&self, a: InterfaceId, b: InterfaceId) -> bool {
        self.jamming.is_empty()
            && self.senders.are_alike(a, b)
            && self.edited_rate(a, b) == self.edited_rate(b, a)
    }

    /// How much more energy a bit has at a link's own rate than at its sender's, in decibels. On a
    /// shared channel each frame has the errors of its own rate instead.
    fn rate_gain(&self, from: InterfaceId, to: InterfaceId) -> f64 {
        let sending = self.sending(from);
        let own = self.edited_rate(from, to).filter(|_| sending.phy.is_none());
        own.map_or(0.0, |own| decibels(sending.rate.0 as f64 / own.0 as f64))
    }

    pub(crate) fn kept_reception(
        &mut self,
        memory: &mut PairMemory,
        time: Time,
        from: InterfaceId,
        to: InterfaceId,
    ) -> Option<Reception> {
        self.senders.of(from).budget.as_ref()?;
        let gains = [(from, to), (to, from)].map(|(own, other)| self.gain(time, own, other));
        let (a, b) = pair(self.node_of(from), self.node_of(to));
        let ends = [a, b].map(|node| self.tracks[node.index()].waypoint(time));
        let points = ends.map(|end| end.point);
        let heights = [self.above_ground(a, ends[0]), self.above_ground(b, ends[1])];
        let obstruction = self.scenario.buildings.as_ref().map(|buildings| {
            let known = memory.obstruction.as_deref().filter(|it| it.0 == (points, heights));
            let found = known.map_or_else(|| buildings.between(points, heights), |it| it.1);
            **memory.obstruction.get_or_insert_default() = ((points, heights), found);
            found
        });
        let sight = Sight {
            distance: self.tracks[a.index()].distance(&self.tracks[b.index()], ends),
            heights,
            is_obstructed: obstruction.is_some_and(|it| it.metres > 0.0),
        };

        let budget = self.senders.of(from).budget.as_ref()?;
        let seed = || self.shadows.numbered(a.0.into()).numbered(b.0.into());
        let wall_loss = budget.walls.zip(obstruction).map_or(0.0, |(cost, found)| {
            cost.loss.0 * f64::from(found.walls) + cost.per_metre.0 * found.metres
        });
        let may_be_blocked =
            budget.has_blockage && !sight.is_obstructed && heights[0].min(heights[1]) <= TRUCK;
        let blockage = if may_be_blocked {
            blockage(&mut memory.traffic, seed(), points, sight.distance)
        } else {
            0.0
        };
        let shadowing = -budget.kept_shadow(&mut memory.shadow, seed, points, sight.is_obstructed);
        let path_loss = budget.path_loss(sight);
        let gain: f64 = gains.iter().flatten().sum();
        let signal = budget.power + gain - path_loss - wall_loss - blockage - shadowing;
        let power = budget.power;
        Some(Reception {
            signal,
            snr: budget.snr(signal),
            loss: rounded(self.jamming.loss(to, budget, signal + self.rate_gain(from, to))),
            parts: SignalParts {
                power,
                gains,
                path_loss,
                obstruction,
                wall_loss,
                blockage,
                shadowing,
            },
        })
    }

    fn above_ground(&self, node: NodeId, place: Waypoint) -> f64 {
        if self.tracks[node.index()].heights().is_absent() {
            return 0.0;
        }
        (place.height - self.scenario.ground.unwrap_or(0.0)).max(0.0)
    }

    /// From one node to another.
    fn offset(&mut self, time: Time, from: NodeId, to: NodeId) -> Vector {
        let ends = [from, to].map(|node| self.track(node).waypoint(time));
        let rise = self.tracks[from.index()].rise(&self.tracks[to.index()], ends);
        [ends[1].point.x - ends[0].point.x, ends[1].point.y - ends[0].point.y, rise]
    }

    /// That of an interface's antenna towards another interface, if it has an antenna.
    fn gain(&mut self, time: Time, own: InterfaceId, other: InterfaceId) -> Option<f64> {
        let antenna = self.scenario.interface(own).antenna.clone()?;
        let node = self.node_of(own);
        let elevation = antenna.tilt.to_radians();
        let aim = match antenna.direction {
            Direction::Compass(degrees) => Aim { azimuth: degrees.to_radians(), elevation },
            Direction::Ahead => {
                let [east, north] = self.track(node).course(time);
                Aim { elevation, ..Aim::along([east, north, 0.0]) }
            }
            Direction::Node(target) => Aim::along(self.offset(time, node, target)),
            Direction::Place(target) => {
                let here = self.track(node).waypoint(time);
                let rise = target.height.map_or(0.0, |height| height - here.height);
                Aim::along([target.point.x - here.point.x, target.point.y - here.point.y, rise])
            }
        };
        Some(antenna::gain(&antenna, aim, self.offset(time, node, self.node_of(other))))
    }
}

/// What other vehicles cost a pair in one street, in decibels (section 6.2 of 3GPP TR 37.885).
fn blockage(kept: &mut Option<Box<Shadow>>, pair: Seed, ends: [Point; 2], distance: f64) -> f64 {
    let traffic = kept.get_or_insert_with(|| Box::new(Shadow::new(pair.named("traffic"))));
    let uniform = erfc(traffic.depth(ends, TRAFFIC_DECORRELATION) / SQRT_2) / 2.0;
    if uniform < 1.05 * exp(-0.0114 * distance) {
        return 0.0;
    }
    let deviation: f64 = pair.named("blockage").stream().sample(rand_distr::StandardNormal);
    (5.0 + (15.0 * log10(distance) - 41.0).max(0.0) + 4.0 * deviation).max(0.0)
}
