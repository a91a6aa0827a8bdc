//! Where a node may be later on. It knows how fast it has gone so far, but not its route.

use std::time::Duration;

use emud_world::{Point, Time};

use crate::inputs::Area;

#[derive(Default)]
pub(super) struct Odometer {
    last: Option<(Time, Point)>,
    metres: f64,
    seconds: f64,
}

impl Odometer {
    pub(super) fn read(&mut self, now: Time, here: Point) {
        if let Some((then, there)) = self.last.replace((now, here)) {
            self.metres += there.distance(here);
            self.seconds += (now - then).as_secs_f64();
        }
    }

    /// For a need that comes after `wait`, and that the profile places in `area`.
    pub(super) fn forecast(&self, wait: Duration, area: Option<Area>) -> Forecast {
        let centre = self.last.map_or_else(Point::default, |(_, here)| here);
        let spread = self.metres / self.seconds.max(1.0) * wait.as_secs_f64();
        match area {
            Some(area) if area.radius < spread => {
                Forecast { centre: area.centre, spread: area.radius }
            }
            _ => Forecast { centre, spread },
        }
    }
}

/// A bell over the map.
#[derive(Clone, Copy, Default)]
pub(super) struct Forecast {
    pub(super) centre: Point,
    spread: f64,
}

impl Forecast {
    /// About the chance that the node will be within `reach` of a thing this far from the centre.
    pub(super) fn chance(self, distance: f64, reach: f64) -> f64 {
        let beyond = (distance - reach).max(0.0);
        let within = reach * reach / (reach * reach + self.spread * self.spread).max(1e-9);
        within * (-beyond * beyond / (self.spread * self.spread).max(1.0)).exp()
    }
}
