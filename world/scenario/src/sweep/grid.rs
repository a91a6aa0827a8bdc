//! What a sweep varies, and which combinations it runs.

use std::collections::BTreeSet;

use emud_world::Fault;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Located, Place, Secrets, Setting, overrides};

/// For each axis, the number of a value.
pub type Point = Vec<usize>;

/// One thing that varies.
#[derive(Debug)]
pub struct Axis {
    /// Its key under `vary`.
    pub name: Located<String>,
    /// Its values, as they are shown.
    pub labels: Vec<String>,
    /// The same as they were written, which is how the rest of the file names them.
    written: Vec<String>,
    /// Whether the labels are the user's own words, and not the values.
    is_labelled: bool,
    /// The dotted keys that take each value.
    keys: Vec<Located<String>>,
    values: Vec<Setting>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a list of values, or `{keys, values}`")]
struct Named {
    keys: Option<Vec<Located<String>>>,
    /// A list, or a map from labels to values.
    values: Setting,
}

impl Axis {
    fn read(name: &Located<String>, written: &Setting) -> Result<Self, Fault> {
        let Named { keys, values } = match written.items() {
            Some(_) => Named { keys: None, values: written.clone() },
            None => written.decode()?,
        };
        let labelled: Vec<_> = match values.entries() {
            Some(entries) => {
                entries.iter().map(|(label, v)| (label.value.clone(), v.clone())).collect()
            }
            None => values.decode::<Vec<Setting>>()?.into_iter().map(|v| (label(&v), v)).collect(),
        };
        let is_labelled = values.entries().is_some();
        let keys = keys.unwrap_or_else(|| vec![name.clone()]);
        if labelled.is_empty() || keys.is_empty() {
            return Err(written.fault(format!("`{}` has nothing to vary", name.value)));
        }
        let mut seen = BTreeSet::new();
        if let Some((_, twice)) = labelled.iter().find(|(label, _)| !seen.insert(label)) {
            return Err(twice.fault("this value is listed twice"));
        }
        let (labels, values): (Vec<_>, _) = labelled.into_iter().unzip();
        Ok(Self { name: name.clone(), written: labels.clone(), labels, is_labelled, keys, values })
    }

    pub(super) fn add_secrets_to(&self, secrets: &mut Secrets) {
        for key in &self.keys {
            let path = Vec::from_iter(key.split('.'));
            self.values.iter().for_each(|value| secrets.learn(&path, &value.to_json()));
        }
    }

    /// A value that holds a secret is shown without it, and with its number to tell it apart.
    pub(super) fn hide(&mut self, secrets: &Secrets) {
        if self.is_labelled {
            return;
        }
        for (number, (label, value)) in (1..).zip(self.labels.iter_mut().zip(&self.values)) {
            let mut shown = value.to_json();
            for key in &self.keys {
                secrets.mask_at(&Vec::from_iter(key.split('.')), &mut shown);
            }
            if shown != value.to_json() {
                let text = shown.as_str().map_or_else(|| shown.to_string(), String::from);
                *label = format!("{text} ({number})");
            }
        }
    }

    /// The dotted keys that take its labels as their values. None does, if they are the user's words.
    pub fn keys_of_labels(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().filter(|_| !self.is_labelled).map(|key| key.as_str())
    }

    /// Whether any of its values is not shown as it was written.
    pub fn has_hidden_values(&self) -> bool {
        self.labels != self.written
    }

    /// The dotted keys of the innermost settings that its values replace.
    fn leaves(&self) -> BTreeSet<String> {
        let mut leaves = BTreeSet::new();
        let with_values = |key: &Located<String>| {
            Vec::from_iter(self.values.iter().map(|v| (key.value.clone(), v)))
        };
        let mut branches = Vec::from_iter(self.keys.iter().flat_map(with_values));
        while let Some((key, value)) = branches.pop() {
            match value.entries() {
                Some(all) => {
                    branches.extend(all.iter().map(|(own, v)| (format!("{key}.{}", **own), v)))
                }
                None => _ = leaves.insert(key),
            }
        }
        leaves
    }

    /// Whether one of its values would undo a setting of this key.
    pub(super) fn replaces(&self, key: &str) -> bool {
        self.leaves().iter().any(|leaf| {
            key.strip_prefix(leaf).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    }

    pub(super) fn apply(&self, value: usize, tree: &mut Setting) -> Result<(), Fault> {
        self.keys.iter().try_for_each(|key| set(tree, key, &self.values[value]))
    }

    /// The number of the value that has this label.
    pub(super) fn find(&self, label: &Located<String>) -> Result<usize, Fault> {
        self.written.iter().position(|own| *own == label.value).ok_or_else(|| {
            if self.has_hidden_values() {
                let cause = format!("`{}` has no such value", *self.name);
                let Place { source, line, .. } = &label.place;
                return Fault::new(cause).or_at(&source.name, *line);
            }
            let fault = label.fault(format!("`{}` has no value `{}`", *self.name, label.value));
            fault.suggest(label, self.labels.iter().map(String::as_str))
        })
    }

    pub(super) fn find_written(&self, value: &Setting) -> Result<usize, Fault> {
        self.find(&Located { value: label(value), place: value.place().clone() })
    }
}

/// A value in YAML's one-line style, without quotes.
fn label(value: &Setting) -> String {
    let entry = |(key, value): &(Located<String>, Setting)| format!("{}: {}", **key, label(value));
    match (value.items(), value.entries()) {
        (Some(items), _) => format!("[{}]", Vec::from_iter(items.iter().map(label)).join(", ")),
        (_, Some(all)) => format!("{{{}}}", Vec::from_iter(all.iter().map(entry)).join(", ")),
        _ => value.text().unwrap_or_default().into(),
    }
}

/// As `--set`, except that a key within a group does not add the group: a sweep over one that is
/// not there would run for hours and show nothing.
pub(super) fn set(
    tree: &mut Setting,
    dotted: &Located<String>,
    value: &Setting,
) -> Result<(), Fault> {
    if dotted.value == "seed" {
        return Err(dotted.fault("a sweep chooses the seed").help("write `seeds: [5, 6, 7]`"));
    }
    overrides::set(tree, dotted, value)
}

pub(super) fn axes(vary: &IndexMap<Located<String>, Setting>) -> Result<Vec<Axis>, Fault> {
    let mut axes: Vec<Axis> = Vec::new();
    for (name, written) in vary {
        let axis = Axis::read(name, written)?;
        if let Some(twice) = axes.iter().flat_map(Axis::leaves).find(|key| axis.replaces(key)) {
            return Err(
                name.fault(format!("`{twice}` is varied twice, and this would undo the first"))
            );
        }
        axes.push(axis);
    }
    Ok(axes)
}

/// The number of the axis with this name, or with this key.
pub(super) fn find(axes: &[Axis], name: &Located<String>) -> Result<usize, Fault> {
    let found = axes.iter().position(|axis| axis.name == *name || axis.keys.contains(name));
    found.ok_or_else(|| {
        if name.value == "seed" {
            return name
                .fault("a plot gives the mean over the seeds")
                .help("runs.csv has each seed's figures");
        }
        let fault = name.fault(format!("the sweep does not vary `{}`", name.value));
        fault.suggest(name, axes.iter().map(|axis| axis.name.as_str()))
    })
}

/// A part of the grid: for some axes, the values that they may have.
#[derive(Debug, Clone, Default)]
pub struct Choices(Vec<(usize, Vec<usize>)>);

impl Choices {
    /// Reads `{AXIS: VALUE or [VALUES]}`.
    pub(super) fn read(written: &Setting, axes: &[Axis]) -> Result<Self, Fault> {
        let choice = |(name, values): (Located<String>, Setting)| {
            let number = find(axes, &name)?;
            let axis = &axes[number];
            // A value may itself be a list.
            let chosen = match (axis.find_written(&values), values.items()) {
                (Err(_), Some(items)) => items.iter().map(|item| axis.find_written(item)).collect(),
                (one, _) => one.map(|one| vec![one]),
            };
            Ok((number, chosen?))
        };
        let written: IndexMap<Located<String>, Setting> = written.decode()?;
        written.into_iter().map(choice).collect::<Result<_, _>>().map(Self)
    }

    /// Whether the point is in this part.
    pub fn admit(&self, point: &[usize]) -> bool {
        self.0.iter().all(|(axis, values)| values.contains(&point[*axis]))
    }
}

/// Every point, or those in any of the parts that `only` lists.
pub(super) fn points(axes: &[Axis], only: &[Setting]) -> Result<Vec<Point>, Fault> {
    let parts = only.iter().map(|part| Choices::read(part, axes)).collect::<Result<Vec<_>, _>>()?;
    let mut points = vec![Point::new()];
    for axis in axes {
        let extended =
            |point: Point| (0..axis.labels.len()).map(move |v| [&point[..], &[v]].concat());
        points = points.into_iter().flat_map(extended).collect();
    }
    points.retain(|point| parts.is_empty() || parts.iter().any(|part| part.admit(point)));
    match only.first() {
        Some(part) if points.is_empty() => Err(part.fault("`only` leaves nothing to run")),
        _ => Ok(points),
    }
}
