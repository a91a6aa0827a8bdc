//! Solar in virtual time.

mod clients;
mod faults;
mod first_events;
mod flows;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod generated;
mod keys;
mod names;
mod recovery;
mod stage;
