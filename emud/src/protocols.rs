//! The protocols that this program knows: the built-in ones, and any that its `main` has added.

use std::sync::OnceLock;

use emud_core::{Experiment, Registry};
use emud_node::REGISTRY;
use emud_world::Fault;

/// Numbers on the wire below this are kept for built-in protocols, present and future.
const FIRST_FREE_NUMBER: u8 = 128;

static KNOWN: OnceLock<Vec<&'static dyn Experiment>> = OnceLock::new();

pub(crate) fn known() -> Registry<'static> {
    KNOWN.get().map_or(REGISTRY, Vec::as_slice)
}

pub(crate) fn add(more: &[&'static dyn Experiment]) -> Result<(), Fault> {
    let mut all = REGISTRY.to_vec();
    for &protocol in more {
        let (name, number) = (protocol.name(), protocol.number());
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let objection = if name.is_empty() || !name.chars().all(is_plain) {
            "a name has small letters, digits and `_`".into()
        } else if emud_report::is_reserved(&format!("{name}."), &all) {
            "that name is taken".into()
        } else if number < FIRST_FREE_NUMBER || all.iter().any(|other| other.number() == number) {
            format!("the number {number} is taken; choose one from {FIRST_FREE_NUMBER} to 255")
        } else {
            all.push(protocol);
            continue;
        };
        return Err(Fault::new(format!("cannot add the protocol `{name}`: {objection}")));
    }
    KNOWN.set(all).map_err(|_| Fault::new("protocols can be added only once"))
}
