//! Query brokers in virtual time.

mod across;
mod faults;
#[path = "../../../tests/folder/mod.rs"]
mod folder;
mod memory;
mod relevance;
mod scenarios;
mod schedule;
mod sqlite;
mod stage;
mod windows;
