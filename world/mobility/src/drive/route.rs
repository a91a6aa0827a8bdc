//! A driver's endless choice of lanes.

use std::sync::Arc;
use std::time::Duration;

use emud_world::{Point, Seed, Stream};
use petgraph::algo::astar;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Driver;
use crate::map::{Heading, Lane};

/// The mean distance between a tourist's stops, in metres.
const SIGHTS_APART: f64 = 4000.0;

/// A lane to drive, and how long to park at its end.
pub(super) struct Step {
    pub(super) lane: EdgeIndex,
    pub(super) pause: Option<Duration>,
}

pub(super) type Roads = DiGraph<Point, Lane>;

pub(super) struct Route {
    /// Strongly connected, with two corners or more.
    roads: Arc<Roads>,
    driver: Driver,
    pause: Duration,
    random: Stream,
    corner: NodeIndex,
    heading: Option<Heading>,
    /// The corners between a taxi and its destination, the nearest last.
    fare: Vec<NodeIndex>,
}

impl Route {
    pub(super) fn new(roads: Arc<Roads>, driver: Driver, pause: Duration, seed: Seed) -> Self {
        let mut random = seed.stream();
        let corner = NodeIndex::new(random.random_range(0..roads.node_count()));
        Self { roads, driver, pause, random, corner, heading: None, fare: Vec::new() }
    }

    /// Where the lanes chosen so far end.
    pub(super) fn position(&self) -> Point {
        self.roads[self.corner]
    }

    fn follow_fare(&mut self) -> Option<Step> {
        if self.fare.is_empty() {
            let corners = self.roads.node_count();
            let elsewhere = self.corner.index() + self.random.random_range(1..corners);
            let destination = NodeIndex::new(elsewhere % corners);
            let (_, path) = astar(
                &*self.roads,
                self.corner,
                |corner| corner == destination,
                |lane| lane.weight().length,
                |corner| self.roads[corner].distance(self.roads[destination]),
            )?;
            self.fare = path.into_iter().skip(1).rev().collect();
        }
        let lanes = self.roads.edges_connecting(self.corner, self.fare.pop()?);
        let lane = lanes.min_by(|a, b| a.weight().length.total_cmp(&b.weight().length))?;
        Some(Step { lane: lane.id(), pause: self.fare.is_empty().then_some(self.pause) })
    }

    /// Takes any lane but the one back, unless there is no other.
    fn wander(&mut self) -> Option<Step> {
        let (back, onward): (Vec<_>, Vec<_>) = self.roads.edges(self.corner).partition(|lane| {
            self.heading.is_some_and(|heading| heading.reverses_into(lane.weight().first_heading()))
        });
        let lane = *if onward.is_empty() { back } else { onward }.choose(&mut self.random)?;
        let parks = self.random.random_bool((lane.weight().length / SIGHTS_APART).min(1.0));
        let pause = parks.then(|| self.pause.mul_f64(self.random.random_range(0.5..1.5)));
        Some(Step { lane: lane.id(), pause })
    }
}

impl Iterator for Route {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        let step = match self.driver {
            Driver::Taxi => self.follow_fare()?,
            Driver::Tourist => self.wander()?,
        };
        (_, self.corner) = self.roads.edge_endpoints(step.lane)?;
        self.heading = Some(self.roads[step.lane].last_heading());
        Some(step)
    }
}
