//! The operators that remember nothing.

use std::collections::BTreeMap;

use compact_str::CompactString;

use super::{Formula, Logic, Outcome};
use crate::event::{Attributes, Event};

/// Without a condition, it is a merge.
pub(super) struct Filter(pub(super) Option<Formula>);

impl Logic for Filter {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        if self.0.as_mut().is_none_or(|test| test.holds(event)) {
            out.push(event.clone());
        }
        Ok(())
    }
}

pub(super) struct Transform(pub(super) Vec<(CompactString, Formula)>, pub(super) bool);

impl Logic for Transform {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        let new = self.0.iter_mut().map(|(name, formula)| (name.clone(), formula.value(event)));
        out.push(event.derive(if self.1 { event.with(new) } else { new.collect() }));
        Ok(())
    }
}

pub(super) struct Lookup(pub(super) String, pub(super) BTreeMap<String, Attributes>);

impl Logic for Lookup {
    fn handle(&mut self, event: &Event, _: bool, out: &mut Vec<Event>) -> Outcome {
        let found = event.word(&self.0).and_then(|key| self.1.get(&key));
        out.push(
            found.map_or_else(
                || event.clone(),
                |more| event.derive(event.with(more.iter().cloned())),
            ),
        );
        Ok(())
    }
}
