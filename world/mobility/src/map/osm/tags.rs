//! What OpenStreetMap's tags mean for a car.

use std::collections::BTreeMap;

use emud_world::Speed;

/// The kinds of `highway` that through traffic uses. Each may have a `_link` as well.
const DRIVABLE: [&str; 9] = [
    "motorway",
    "trunk",
    "primary",
    "secondary",
    "tertiary",
    "unclassified",
    "residential",
    "living_street",
    "road",
];
/// The keys that grant or deny access, from the most particular to the most general.
const ACCESS_KEYS: [&str; 4] = ["motorcar", "motor_vehicle", "vehicle", "access"];
const DENIED: [&str; 10] = [
    "no",
    "private",
    "agricultural",
    "forestry",
    "delivery",
    "emergency",
    "military",
    "permit",
    "bus",
    "psv",
];
const WALKING_PACE: f64 = 7.0 / 3.6;

/// One element's tags, in lower case.
#[derive(Default)]
pub(super) struct Tags(BTreeMap<String, String>);

/// How a car may use a way.
#[derive(Debug, Clone, Copy)]
pub(super) struct Rules {
    pub(super) one_way: bool,
    /// Whether traffic runs against the order of the way's nodes.
    pub(super) reversed: bool,
    /// In metres per second, and infinite where none is known.
    pub(super) speed_limit: f64,
}

impl Tags {
    pub(super) fn insert(&mut self, key: &str, value: &str) {
        self.0.insert(key.trim().to_lowercase(), value.trim().to_lowercase());
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_lights(&self) -> bool {
        self.get("highway") == Some("traffic_signals")
    }

    /// The rules on a way with these tags, unless it is closed to cars.
    pub(super) fn rules(&self) -> Option<Rules> {
        let kind = self.get("highway")?;
        let access = ACCESS_KEYS.iter().find_map(|key| self.get(key)).unwrap_or("yes");
        if !DRIVABLE.contains(&kind.trim_end_matches("_link"))
            || access.split(';').all(|who| DENIED.contains(&who.trim()))
            || self.get("area") == Some("yes")
        {
            return None;
        }
        let implied = matches!(kind, "motorway" | "motorway_link")
            || matches!(self.get("junction"), Some("roundabout" | "circular"));
        let (one_way, reversed) = match self.get("oneway") {
            Some("yes" | "true" | "1") => (true, false),
            Some("-1" | "reverse") => (true, true),
            Some("no" | "false" | "0" | "alternating") => (false, false),
            // Its direction depends on the hour, so neither is safe.
            Some("reversible") => return None,
            _ => (implied, false),
        };
        let limits = self.get("maxspeed").unwrap_or_default().split(';').filter_map(speed_limit);
        Some(Rules { one_way, reversed, speed_limit: limits.fold(f64::INFINITY, f64::min) })
    }
}

/// A bare number is km/h. Values such as `none`, `signals` and `de:urban` set no limit.
fn speed_limit(text: &str) -> Option<f64> {
    if text == "walk" {
        return Some(WALKING_PACE);
    }
    let Speed(speed) = text.parse().or_else(|_| format!("{text}km/h").parse()).ok()?;
    (speed > 0.0).then_some(speed)
}
