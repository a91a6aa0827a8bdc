//! SIBs in virtual time.

mod chaos;
mod clients;
mod completeness;
mod faults;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod membership;
mod scoring;
mod sparql;
mod stage;
mod w3c;
