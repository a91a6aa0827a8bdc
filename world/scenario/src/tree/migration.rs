//! Brings the scenario in a run's record up to date. 0.1.0 stored it with any synonym that it took.

use std::sync::Arc;

use super::decode::bare;
use super::{Setting, Shape};

/// A key, a value that it once took, and today's word for that.
const VALUES: [(&[&str], &str, &str); 8] = [
    (&["model", "mobility"], "rpgm", "reference_point_group"),
    (&["model", "propagation"], "friis", "free_space"),
    (&["model", "propagation"], "two_ray_ground", "two_ray"),
    (&["format"], "sumo", "fcd"),
    (&["format"], "table", "csv"),
    (&["format"], "sociopatterns", "slots"),
    (&["format"], "meshnet_lab", "meshnet"),
    (&["coordinates"], "meters", "metres"),
];
/// A key as it once was, as it is today, and one that stands beside it.
const KEYS: [(&str, &str, &[&str]); 3] = [
    ("offset", "start", &["trace"]),
    ("lat", "latitude", &["lon", "longitude"]),
    ("lon", "longitude", &["lat", "latitude"]),
];
/// Under these keys, names and values are the user's own or a protocol's.
const OPAQUE: [&str; 6] = ["ask", "columns", "environment", "files", "protocols", "workload"];

impl Setting {
    /// For a whole scenario.
    pub(crate) fn migrate(&mut self) {
        let Shape::Map(sections) = &mut self.shape else { return };
        for (key, section) in Arc::make_mut(sections) {
            match &mut section.shape {
                // The keys of this map are the groups' names.
                Shape::Map(groups) if key.value == "nodes" => {
                    for (_, group) in Arc::make_mut(groups) {
                        group.migrate_under("");
                    }
                }
                _ => section.migrate_under(key),
            }
        }
    }

    fn migrate_under(&mut self, key: &str) {
        if OPAQUE.contains(&key) {
            return;
        }
        let is_stale = |(old, _, beside): &(&str, &str, &[&str])| {
            self.get(old).is_some() && beside.iter().any(|key| self.get(key).is_some())
        };
        let stale_keys = Vec::from_iter(KEYS.into_iter().filter(is_stale));
        match &mut self.shape {
            Shape::Plain(text) | Shape::Quoted(text) => {
                let mut synonyms = VALUES.iter().filter(|(keys, ..)| keys.contains(&key));
                if let Some((.., word)) = synonyms.find(|(_, old, _)| bare(old) == bare(text)) {
                    *text = (*word).into();
                }
            }
            Shape::List(items) => {
                for item in Arc::make_mut(items) {
                    item.migrate_under("");
                }
            }
            Shape::Map(entries) => {
                for (key, value) in Arc::make_mut(entries) {
                    if let Some((_, new, _)) = stale_keys.iter().find(|it| it.0 == key.value) {
                        key.value = (*new).into();
                    }
                    value.migrate_under(key);
                }
            }
        }
    }
}
