//! Changes to a scenario from the command line.

use std::str::FromStr;
use std::sync::Arc;

use emud_world::Fault;

use crate::files::{Files, Location};
use crate::tree::{self, Source};
use crate::{Located, Place, Setting, unused};

const MAX_KEYS: usize = 32;

/// A value from the command line that replaces the scenario's.
#[derive(Debug, Clone)]
pub struct Override {
    flag: String,
    key: String,
    value: String,
}

impl Override {
    /// Sets the dotted `key` to the YAML `value`. Faults are laid at the door of `flag`.
    pub fn new(flag: &str, key: &str, value: &str) -> Self {
        Self { flag: flag.into(), key: key.into(), value: value.into() }
    }

    pub(crate) fn apply(&self, tree: &mut Setting, files: &Arc<Files>) -> Result<(), Fault> {
        let source = |text: &str| {
            let name = self.flag.clone();
            let folder = Location::working_directory();
            Arc::new(Source { name, text: text.into(), folder, files: files.clone() })
        };
        let key_source = source(&self.key);
        let keys =
            split(&self.key, |column| Place { source: key_source.clone(), line: 1, column })?;
        let value = tree::parse(&source(&self.value))?;
        if self.value.trim().is_empty() {
            return Err(value.fault("the value is missing").help("write `null` to remove a key"));
        }
        if let [nodes, group, _, ..] = &keys[..]
            && let Some(groups) = tree.get("nodes").filter(|_| nodes.value == "nodes")
        {
            refuse_misspelt(group, groups)?;
        }
        unused::note(tree);
        tree.set(&keys, value)
    }

    pub(crate) fn key(&self) -> &str {
        &self.key
    }

    pub(crate) fn fault(&self, cause: String) -> Fault {
        Fault::new(cause).in_file(&self.flag)
    }
}

/// The parts of a dotted key. `place` is told the column of each.
pub(crate) fn split(
    dotted: &str,
    place: impl Fn(usize) -> Place,
) -> Result<Vec<Located<String>>, Fault> {
    let mut keys = Vec::new();
    let mut column = 1;
    for key in dotted.split('.') {
        let place = place(column);
        if key.is_empty() || keys.len() == MAX_KEYS {
            return Err(place.fault("write a key such as `medium.loss`"));
        }
        if keys.is_empty() && key == "extends" {
            return Err(place.fault("`extends` can only be written in a scenario"));
        }
        column += key.chars().count() + 1;
        keys.push(Located { value: key.to_owned(), place });
    }
    Ok(keys)
}

impl std::fmt::Display for Override {
    /// As `--set` reads it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

impl FromStr for Override {
    type Err = String;

    /// Reads the `KEY=VALUE` of `--set`.
    fn from_str(text: &str) -> Result<Self, String> {
        let (key, value) =
            text.split_once('=').ok_or("write KEY=VALUE, such as `medium.loss=5%`")?;
        Ok(Self::new(&format!("--set {key}"), key.trim(), value))
    }
}

/// Setting a key of a group that is not there adds the group. With a name close to another's, that
/// would leave the experiment unchanged without a word.
fn refuse_misspelt(name: &Located<String>, groups: &Setting) -> Result<(), Fault> {
    let known: Vec<&str> =
        groups.entries().unwrap_or_default().iter().map(|(name, _)| name.as_str()).collect();
    let member_of =
        name.rsplit_once('-').map(|(group, _)| group).filter(|group| known.contains(group));
    match member_of.or_else(|| emud_world::nearest(name, known.iter().copied())) {
        Some(meant) if !known.contains(&name.as_str()) => {
            let name_text = &name.value;
            let help = format!(
                "did you mean `{meant}`? To add a group, first give `--set 'nodes.{name_text}={{}}'`"
            );
            Err(name.fault(format!("there is no group `{name_text}`")).help(help))
        }
        _ => Ok(()),
    }
}

/// Applies one entry of the `set` of a sweep or a suite.
pub(crate) fn set(
    tree: &mut Setting,
    dotted: &Located<String>,
    value: &Setting,
) -> Result<(), Fault> {
    let keys = split(dotted, |_| dotted.place.clone())?;
    if let [nodes, group, _, ..] = &keys[..]
        && let Some(groups) = tree.get("nodes").filter(|_| nodes.value == "nodes")
        && groups.get(group).is_none()
    {
        let known = groups.entries().unwrap_or_default().iter().map(|(name, _)| name.as_str());
        return Err(group
            .fault(format!("there is no group `{}`", group.value))
            .suggest(group, known));
    }
    unused::note(tree);
    tree.set(&keys, value.clone())
}
