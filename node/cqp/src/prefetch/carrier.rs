//! Fills a cache's spare room with beacons' rows, for cars that never pass those beacons.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use emud_query::Join;
use emud_world::{Point, Time};

use super::pace::Pace;
use crate::env::Env;
use crate::holdings::{Advert, Instance};
use crate::wire::{MAX_WANTS, Want};

/// Beacons that are nearer to each other than this hold much the same.
const SPACING: f64 = 200.0;
/// After this long, a place has new rows of the transient classes.
const REFRESH: Duration = Duration::from_secs(600);
/// The most rows of one class from one beacon.
const ROWS: u32 = 256;
/// A row that ends within this many seconds is not worth carrying.
const LEAST_LIFE: u32 = 120;
/// Lasting rows fill the cache this far. The rest is for transient ones, and for the node's own.
const FULL: f64 = 0.8;

#[derive(Default)]
pub(super) struct Carrier {
    /// Until then there may be nobody to carry rows for.
    has_met_car: bool,
    /// The classes of which it has seen a row with a lifetime.
    transient: BTreeSet<u16>,
    /// Where it has loaded every class.
    full_stops: Vec<Point>,
    /// Where and when it has lately loaded any.
    recent_stops: Vec<(Point, Time)>,
}

impl Carrier {
    pub(super) fn pace(&self) -> Pace {
        if self.has_met_car { Pace::CARRYING } else { Pace::PLAIN }
    }

    pub(super) fn notice(&mut self, row: &Instance) {
        if row.expires.is_some() {
            self.transient.insert(row.id.class);
        }
    }

    /// What to ask of a peer for others' sake, if anything. The place then counts as visited.
    pub(super) fn wants(&mut self, env: &Env<'_, '_>, advert: &Advert) -> Vec<Want> {
        self.has_met_car |= advert.is_car();
        let now = env.now();
        let here = env.cx.position();
        let is_near = |stop: &Point| stop.distance(here) < SPACING;
        self.recent_stops.retain(|(_, when)| now - *when < REFRESH);
        if advert.is_car()
            || !self.has_met_car
            || self.recent_stops.iter().any(|(stop, _)| is_near(stop))
        {
            return Vec::new();
        }
        self.recent_stops.push((here, now));
        let takes_all = env.held.cache.fullness() < FULL && !self.full_stops.iter().any(is_near);
        if takes_all {
            self.full_stops.push(here);
        }
        let ontology = &env.held.ontology;
        let offered =
            ontology.classes().filter(|class| ontology.knows(*class) && advert.has(*class));
        let wanted = offered.filter(|class| takes_all || self.transient.contains(class));
        let scans = wanted.filter_map(|class| Join::new(vec![class], Vec::new()).ok());
        let alive = now.seconds() as u32 + LEAST_LIFE;
        scans.take(MAX_WANTS).map(|join| Want { join: Arc::new(join), rows: ROWS, alive }).collect()
    }
}
