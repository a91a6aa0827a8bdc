//! Real network cards, borrowed from the host for a run.
//!
//! [`choose_cards`] only looks, and finds every fault that can be found that way. A [`CardLease`] writes
//! down how its card was, moves it into a node, and puts it back. If the controller is killed first,
//! [`restore_cards`] puts it back from what was written down.

mod card_lease;
mod cell;
mod checks;
mod choice;
pub(crate) mod ingress_filter;
mod inventory;
mod lease;
mod lease_file;
mod managers;
mod nl80211;
mod routes;
mod saved;

pub use card_lease::{CardLease, CardRole, CardSetup};
pub use cell::Cell;
pub use choice::{Card, CardSelector, choose_cards, may_borrow_cards};
pub use inventory::{Block, Radio, radios};
pub use lease_file::restore_cards;
pub use nl80211::Station;
