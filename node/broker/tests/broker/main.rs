//! Query brokers in virtual time.

mod across;
mod faults;
mod memory;
mod relevance;
mod scenarios;
mod schedule;
mod sqlite;
mod stage;
