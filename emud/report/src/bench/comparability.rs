//! Whether two cases measured the same thing, on the same kind of machine.

use std::collections::BTreeSet;

use emud_scenario::Secrets;
use serde_json::Value;

use super::Case;
use crate::{Machine, RunRecord};

const SETTINGS_NAMED: usize = 3;
const LONGEST_VALUE: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Another scenario or backend: the figures mean different things.
    Subject,
    Settings,
    /// Only virtual-time metrics are comparable.
    Hardware,
    Kernel,
}

pub(super) struct Difference {
    pub(super) kind: Kind,
    pub(super) words: String,
}

/// A run's scenario, less what changes no figure and what differs between two checkouts, and
/// with a digest in place of each secret.
pub(super) fn settings(run: &RunRecord) -> Value {
    fn remove_paths(value: &mut Value, run: &RunRecord) {
        match value {
            Value::String(text) => {
                if let Some(input) = run.inputs.iter().find(|input| input.path == *text) {
                    *text = format!("sha256:{:.12}", input.sha256);
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| remove_paths(item, run)),
            Value::Object(entries) => {
                if entries.contains_key("command") || entries.contains_key("run") {
                    entries.remove("directory");
                }
                for entry in entries.values_mut() {
                    remove_paths(entry, run);
                }
            }
            _ => {}
        }
    }
    let mut settings = run.scenario.clone();
    if let Some(entries) = settings.as_object_mut() {
        entries.retain(|key, _| !["seed", "backend", "expect", "version"].contains(&key.as_str()));
    }
    remove_paths(&mut settings, run);
    Secrets::of(&settings).digest(&mut settings);
    settings
}

/// A case that had no run to its end differs from nothing.
pub(super) fn differences(old: &Case, new: &Case) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut add = |kind, words| found.push(Difference { kind, words });
    let change = |what, old: &str, new: &str| format!("the {what} was {old} and is {new}");
    if old.backend.is_empty() || new.backend.is_empty() {
        return found;
    }
    if old.backend != new.backend {
        add(Kind::Subject, change("backend", &old.backend, &new.backend));
    }
    let mut settings = Vec::new();
    changed_settings("", &old.settings, &new.settings, &mut settings);
    if old.scenario != new.scenario {
        add(Kind::Subject, change("scenario", &old.scenario, &new.scenario));
    } else if !settings.is_empty() {
        if settings.len() > SETTINGS_NAMED {
            let more = format!("and {} more", settings.len() - SETTINGS_NAMED);
            settings.splice(SETTINGS_NAMED.., [more]);
        }
        add(Kind::Settings, format!("the scenario has changed: {}", settings.join("; ")));
    }
    let pairs = || old.machines.iter().flat_map(|old| new.machines.iter().map(move |it| (old, it)));
    if let Some((old, new)) = pairs().find(|(old, new)| !is_same_hardware(old, new)) {
        add(Kind::Hardware, change("machine", &format!("({old})"), &format!("({new})")));
    } else if let Some((old, new)) = pairs().find(|(old, new)| old.kernel != new.kernel) {
        add(Kind::Kernel, change("kernel", &old.kernel, &new.kernel));
    }
    found
}

/// The memory that a kernel reports varies a little from boot to boot.
fn is_same_hardware(old: &Machine, new: &Machine) -> bool {
    old.cpu == new.cpu
        && old.cores == new.cores
        && old.memory.abs_diff(new.memory) <= old.memory / 20
}

fn changed_settings(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    let inside = |key: &str| format!("{path}{}{key}", if path.is_empty() { "" } else { "." });
    let brief = |value: &Value| match value {
        Value::Null => "unset".into(),
        Value::String(text) => format!("{text:.LONGEST_VALUE$}"),
        other => format!("{:.LONGEST_VALUE$}", other.to_string()),
    };
    match (old, new) {
        (Value::Object(before), Value::Object(after)) => {
            for key in BTreeSet::from_iter(before.keys().chain(after.keys())) {
                changed_settings(&inside(key), &old[key], &new[key], found);
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            for (number, (old, new)) in before.iter().zip(after).enumerate() {
                changed_settings(&inside(&number.to_string()), old, new, found);
            }
        }
        _ if old == new => {}
        _ => found.push(format!("`{path}` was {} and is {}", brief(old), brief(new))),
    }
}
