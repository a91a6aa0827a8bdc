//! CQP as a scenario's author sees it, in virtual time.

mod ask;
mod contract_net;
mod faults;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod language;
mod long_join;
mod manhattan;
mod ontology;
mod plans;
mod profile;
mod scoring;
mod sqlite;
mod stage;
mod tuned;
