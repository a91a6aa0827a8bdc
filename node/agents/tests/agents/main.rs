//! A community of agents in virtual time.

mod bank;
mod chinook;
mod commit;
mod community;
mod faults;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod postgres;
mod push_down;
mod queries;
mod stage;
mod updates;
mod w3c;
