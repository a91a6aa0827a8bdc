//! A community of agents in virtual time.

mod bank;
mod changes;
mod chinook;
mod commit;
mod community;
mod faults;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod membership;
mod postgres;
mod postgres_rights;
mod push_down;
mod queries;
mod stage;
mod updates;
mod values;
mod w3c;
