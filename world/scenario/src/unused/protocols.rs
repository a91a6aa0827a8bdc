//! The protocols' own settings. Only a protocol knows what those need, and it is asked after
//! loading, so they are kept as they stood at each stage.

use std::collections::BTreeMap;

use emud_world::Fault;
use serde_json::Value;

use super::{Branch, no_effect};
use crate::{Place, Scenario};

/// By group and protocol, and then by their text, so that each is kept once.
pub(super) type Stages = BTreeMap<(String, String), BTreeMap<String, Stage>>;

#[derive(Debug)]
pub(super) struct Stage {
    settings: Value,
    has_workload: bool,
}

/// A protocol's setting that has an effect only together with something else.
pub struct Dependency {
    /// Its keys within a group's settings for the protocol. `*` stands for any key.
    pub keys: &'static [&'static str],
    /// What it needs, in words.
    pub need: &'static str,
    /// Whether it has that.
    pub is_met: fn(Written<'_>) -> bool,
}

/// What is written around a [`Dependency`]'s setting.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    /// All of its group's settings for the protocol.
    pub settings: &'a Value,
    /// The map that holds it.
    pub beside: &'a Value,
    /// Whether the scenario has a `workload` for the protocol.
    pub has_workload: bool,
}

impl Stage {
    fn of(root: Branch<'_>, protocol: &str, settings: Branch<'_>) -> Self {
        Self {
            settings: settings.0.map(crate::Setting::to_json).unwrap_or_default(),
            has_workload: root.get("workload").get(protocol).0.is_some(),
        }
    }

    fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.settings, |value, key| &value[key])
    }

    fn meets(&self, dependency: &Dependency, keys: &[&str]) -> bool {
        let beside = self.at(&keys[..keys.len().saturating_sub(1)]);
        (dependency.is_met)(Written {
            settings: &self.settings,
            beside,
            has_workload: self.has_workload,
        })
    }
}

pub(super) fn note(root: Branch<'_>, stages: &mut Stages) {
    for (group, settings) in root.get("nodes").entries() {
        let protocols = settings.get("protocols").entries();
        for (protocol, settings) in protocols.filter(|(_, settings)| settings.is_given()) {
            let stage = Stage::of(root, protocol, settings);
            let text = format!("{} {}", stage.settings, stage.has_workload);
            stages.entry((group.into(), protocol.into())).or_default().insert(text, stage);
        }
    }
}

/// The settings that match a pattern of keys, each with its own keys.
fn find<'a>(branch: Branch<'a>, pattern: &[&str]) -> Vec<(Vec<&'a str>, &'a Place)> {
    let Some((first, rest)) = pattern.split_first() else {
        return Vec::from_iter(branch.place().map(|place| (Vec::new(), place)));
    };
    let mut found = Vec::new();
    for (key, inner) in branch.entries().filter(|(key, _)| *first == "*" || key == first) {
        for (mut keys, place) in find(inner, rest) {
            keys.insert(0, key);
            found.push((keys, place));
        }
    }
    found
}

impl Scenario {
    /// Refuses a setting of `protocol` that has no effect, and never had one.
    pub fn refuse_unused_of(&self, protocol: &str, all: &[Dependency]) -> Result<(), Fault> {
        let root = Branch::of(&self.tree);
        for (group, settings) in self.groups_running(protocol) {
            let settings = Branch::of(settings);
            let last = Stage::of(root, protocol, settings);
            let used = self.files.used_settings();
            let earlier = used.stages.get(&(group.name.value.clone(), protocol.into()));
            for dependency in all {
                for (keys, place) in find(settings, dependency.keys) {
                    let mut stages = earlier.into_iter().flat_map(BTreeMap::values).chain([&last]);
                    let has_effect = |stage: &Stage| {
                        stage.at(&keys) == last.at(&keys) && stage.meets(dependency, &keys)
                    };
                    if !(used.is_recorded(place) || stages.any(has_effect)) {
                        return Err(no_effect(place, &keys.join("."), dependency.need));
                    }
                }
            }
        }
        Ok(())
    }
}
