//! The program as its users meet it, with real namespaces and real processes.
//!
//! These tests hold on a busy machine: they wait for conditions, and bound times only from the
//! side that no load can move.

mod agents;
mod bad_input;
mod brokers;
mod cleanup;
mod commands;
mod corpus;
#[path = "../desk/mod.rs"]
mod desk;
mod host_limits;
mod medium;
mod programs;
mod queries;
mod results;
mod sibs;
mod sim;
mod solar;
mod strangers;
mod sweep;
mod traces;
