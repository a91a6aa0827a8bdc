//! Solar in virtual time.

mod clients;
mod faults;
mod flows;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod generated;
mod names;
mod recovery;
mod stage;
