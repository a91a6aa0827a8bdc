//! The operators behind names that change.

use emud_world::Value;
use indexmap::IndexMap;

use super::{Formula, Keyed, Logic, Outcome, count};
use crate::event::{Event, text};
use crate::names::{Template, part};

pub(super) struct Alias(pub(super) Template, pub(super) Option<Event>);

impl Logic for Alias {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        let target = self.0.of(event).map_or(Value::Null, |name| Value::Text(name.into()));
        // A state push need not be in order of time.
        if self.1.as_ref().is_none_or(|old| old.get("target") != target && old.born <= event.born) {
            out.push(self.1.insert(event.derive(vec![("target".into(), target)])).clone());
        }
        Ok(())
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(self.1.iter().cloned().collect())
    }
}

pub(super) struct Directory {
    pub(super) test: Option<Formula>,
    pub(super) target: Option<Template>,
    /// The event that added each.
    pub(super) children: Keyed<Event>,
    pub(super) latest: Option<Event>,
}

impl Logic for Directory {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        let key = self.children.key(event)?;
        let Some(Some(child)) = key.first().map(|word| word.as_deref().map(part)) else {
            return Ok(());
        };
        let is_there = self.test.as_mut().is_none_or(|test| test.holds(event));
        let target = self.target.as_ref().and_then(|it| it.of(event));
        let old = self.children.all.get(&key).map(|old| old.word("target"));
        if old == is_there.then(|| target.clone()) {
            return Ok(());
        }
        let mut attributes =
            vec![text("child", &child), text("change", if is_there { "added" } else { "removed" })];
        attributes.extend(target.map(|target| text("target", &target)));
        attributes.push(count(
            "count",
            self.children.all.len() + usize::from(is_there) - usize::from(old.is_some()),
        ));
        let change = self.latest.insert(event.derive(attributes));
        _ = if is_there {
            self.children.all.insert(key, change.clone())
        } else {
            self.children.all.shift_remove(&key)
        };
        out.push(change.clone());
        Ok(())
    }

    /// An empty directory says that it is.
    fn state(&mut self) -> Outcome<Vec<Event>> {
        let count = count("count", self.children.all.len());
        let mut state = Vec::from_iter(
            self.children.all.values().map(|added| added.derive(added.with([count.clone()]))),
        );
        if state.is_empty() {
            let empty = crate::event::Body {
                born: emud_world::Time::ZERO,
                source: "".into(),
                attributes: Vec::new(),
            };
            state.push(self.latest.as_deref().unwrap_or(&empty).derive(vec![count]));
        }
        Ok(state)
    }
}

/// It is handed the changes to a name, and keeps the names that are there.
#[derive(Default)]
pub(super) struct Watch(IndexMap<Option<String>, Event>);

impl Logic for Watch {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        _ = match event.word("change").as_deref() {
            Some("removed") => self.0.shift_remove(&event.word("name")),
            _ => self
                .0
                .insert(event.word("name"), event.derive(event.with([text("change", "added")]))),
        };
        out.push(event.clone());
        Ok(())
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(self.0.values().cloned().collect())
    }
}
