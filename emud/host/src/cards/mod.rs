//! Real network cards, borrowed from the host for a run.
//!
//! [`choose_cards`] only looks, and finds every fault that can be found that way. A [`Loan`] writes
//! down how its card was, moves it into a node, and puts it back. If the controller is killed first,
//! [`mend_cards`] puts it back from what was written down.

mod checks;
mod choice;
pub(crate) mod ingress_filter;
mod inventory;
mod lease;
mod lease_file;
mod loan;
mod managers;
mod nl80211;
mod routes;
mod saved;

pub use choice::{Card, Wish, choose_cards, may_borrow_cards};
pub use inventory::{Block, Radio, radios};
pub use lease_file::mend_cards;
pub use loan::{Loan, Placing};
pub use nl80211::{Cell, Station};
