//! The protocols that this program knows: the built-in ones, and any that its `main` has added.

use std::sync::Mutex;

use emud_core::{Experiment, Registry};
use emud_node::REGISTRY;
use emud_world::Fault;

use crate::lock;

/// Numbers on the wire below this are kept for built-in protocols, present and future.
const FIRST_FREE_NUMBER: u8 = 128;

static KNOWN: Mutex<Registry<'static>> = Mutex::new(REGISTRY);

/// The built-in ones first.
pub fn known() -> Registry<'static> {
    *lock(&KNOWN)
}

/// Whether emud itself has the protocol of this name.
pub fn is_built_in(name: &str) -> bool {
    REGISTRY.iter().any(|protocol| protocol.name() == name)
}

/// Adds to them. Those that are known already are passed over.
pub fn add(more: &[&'static dyn Experiment]) -> Result<(), Fault> {
    let mut known = lock(&KNOWN);
    let mut all = known.to_vec();
    for &protocol in more {
        let name = protocol.name();
        let number = protocol.number();
        if known[REGISTRY.len()..].iter().any(|own| own.name() == name && own.number() == number) {
            continue;
        }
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
    // There can be no more than 128, so little is ever leaked.
    if all.len() > known.len() {
        *known = all.leak();
    }
    Ok(())
}
