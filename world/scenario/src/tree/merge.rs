//! Lays one tree over another, for `extends` and `--set`.

use std::sync::Arc;

use emud_world::Fault;

use super::{Located, Place, Setting, Shape};
use crate::PropagationModel;

const REACH: [&str; 2] = ["range", "power"];

/// Keys of which a map takes only one, so that giving one drops an inherited other.
fn rivals(path: &[String]) -> &'static [&'static str] {
    match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["map"] => &["generate", "file"],
        ["nodes", _] => &["at", "mobility"],
        [.., "propagation"] if is_medium(&path[..path.len() - 1]) => &REACH,
        _ if is_medium(path) => &REACH,
        _ => &[],
    }
}

/// Whether a map takes `propagation`, and `range` and `power` as short for its keys.
fn is_medium(path: &[String]) -> bool {
    matches!(
        path.iter().map(String::as_str).collect::<Vec<_>>()[..],
        ["medium"] | ["networks", _] | ["nodes", _, "medium"] | ["nodes", _, "networks", _]
    )
}

fn is_own_networks(path: &[impl AsRef<str>]) -> bool {
    matches!(path, [nodes, _, key] if nodes.as_ref() == "nodes" && key.as_ref() == "networks")
}

impl Setting {
    /// Maps merge key by key, `null` removes a key, and anything else replaces what was there.
    pub(crate) fn merge(&mut self, over: Setting) {
        self.merge_at(over, &mut Vec::new());
    }

    fn merge_at(&mut self, mut over: Setting, path: &mut Vec<String>) {
        // `capture: none` is short for `{mode: none}`, and merges as that does.
        if *path == ["capture"] {
            for side in [&mut *self, &mut over].into_iter().filter(|side| side.text().is_some()) {
                *side = Self::single(
                    Located { value: "mode".into(), place: side.place.clone() },
                    side.clone(),
                );
            }
        }
        if is_own_networks(path) && over.entries().is_some() {
            self.spell_out_names();
            over.spell_out_names();
        }
        // The settings of a trace mean nothing to a model, nor those of one model to the next.
        if matches!(&path[..], [nodes, _, key] if nodes == "nodes" && key == "mobility") {
            let kind = |side: &Self| match side.get("model").and_then(Self::text) {
                _ if side.get("trace").is_some_and(|trace| !trace.is_null()) => {
                    Some("trace".to_owned())
                }
                Some("taxi" | "tourist") => Some("car".to_owned()),
                model => model.map(String::from),
            };
            if kind(&over).zip(kind(self)).is_some_and(|(new, old)| new != old) {
                *self = over;
                return;
            }
        }
        let (Shape::Map(base), Shape::Map(changes)) = (&mut self.shape, &over.shape) else {
            *self = over;
            return;
        };
        let base = Arc::make_mut(base);
        let rivals = rivals(path);
        if matches!(&path[..], [medium @ .., key] if key == "propagation" && is_medium(medium))
            && let Some(Ok(model)) = over.get("model").map(Self::decode::<PropagationModel>)
        {
            base.retain(|(key, _)| model.takes(key));
        }
        // The short form wins within one map, so an inherited one has to make way.
        if let Some(propagation) = over.get("propagation").filter(|_| is_medium(path))
            && REACH.iter().any(|key| propagation.get(key).is_some_and(|it| !it.is_null()))
        {
            base.retain(|(key, _)| !REACH.contains(&key.as_str()));
        }
        let is_rival = |key: &Located<String>| rivals.contains(&key.as_str());
        if changes.iter().any(|(key, value)| is_rival(key) && !value.is_null()) {
            base.retain(|(key, _)| !is_rival(key) || over.get(key).is_some());
        }
        for (key, value) in changes.iter().cloned() {
            match base.iter().position(|(name, _)| name.value == key.value) {
                Some(index) if value.is_null() => drop(base.remove(index)),
                Some(index) => {
                    path.push(key.value);
                    base[index].1.merge_at(value, path);
                    path.pop();
                }
                // A null that removes nothing stays, so that a misspelt key is still caught.
                None => base.push((key, value)),
            }
        }
    }

    /// Makes a list of names, or a map with bare ones, the map of empty settings that it stands for.
    fn spell_out_names(&mut self) {
        let empty =
            |place: &Place| Self { place: place.clone(), shape: Shape::Map(Arc::default()) };
        let entry = |name: &Self| {
            let key = Located { value: name.text()?.to_owned(), place: name.place.clone() };
            Some((key, empty(&name.place)))
        };
        match &mut self.shape {
            Shape::List(names) => {
                if let Some(entries) = names.iter().map(entry).collect::<Option<Vec<_>>>() {
                    self.shape = Shape::Map(entries.into());
                }
            }
            Shape::Map(entries) => {
                for (_, own) in
                    Arc::make_mut(entries).iter_mut().filter(|(_, own)| own.text() == Some(""))
                {
                    *own = empty(&own.place);
                }
            }
            _ => {}
        }
    }

    /// Merges `value` in at the end of `keys`, where a number picks an item of a list.
    pub(crate) fn set(&mut self, keys: &[Located<String>], value: Setting) -> Result<(), Fault> {
        let mut branch = Some(&*self);
        let names = Vec::from_iter(keys.iter().map(|key| key.as_str()));
        let into_list = keys.iter().enumerate().position(|(depth, key)| {
            let is_list = branch.is_some_and(|branch| branch.items().is_some())
                && !is_own_networks(&names[..depth]);
            branch = branch.and_then(|branch| branch.get(key));
            is_list
        });
        let Some(split) = into_list else {
            self.merge(
                keys.iter().rev().fold(value, |value, key| Self::single(key.clone(), value)),
            );
            return Ok(());
        };
        let index = &keys[split];
        let list = keys[..split].iter().try_fold(self, |branch, key| branch.get_mut(key));
        let item = list.and_then(|list| match &mut list.shape {
            Shape::List(items) => Arc::make_mut(items).get_mut(index.parse::<usize>().ok()?),
            _ => None,
        });
        let missing =
            || index.fault(format!("this list has no item `{}`; they count from 0", **index));
        item.ok_or_else(missing)?.set(&keys[split + 1..], value)
    }

    /// Removes a key from a map, and returns its value.
    pub(crate) fn take(&mut self, key: &str) -> Option<Setting> {
        let Shape::Map(entries) = &mut self.shape else { return None };
        let index = entries.iter().position(|(name, _)| name.value == key)?;
        Some(Arc::make_mut(entries).remove(index).1)
    }

    /// Says that the branch was written at `place`.
    pub(crate) fn move_to(&mut self, place: Place) {
        self.place = place;
    }

    fn single(key: Located<String>, value: Setting) -> Self {
        Self { place: key.place.clone(), shape: Shape::Map(vec![(key, value)].into()) }
    }

    fn get_mut(&mut self, key: &str) -> Option<&mut Setting> {
        let Shape::Map(entries) = &mut self.shape else { return None };
        Arc::make_mut(entries)
            .iter_mut()
            .find(|(name, _)| name.value == key)
            .map(|(_, value)| value)
    }
}
