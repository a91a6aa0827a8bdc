//! The program as its users meet it, with real namespaces and real processes.
//!
//! These tests hold on a busy machine: they wait for conditions, and bound times only from the
//! side that no load can move.

#[path = "../addition_cases/mod.rs"]
mod addition_cases;
mod additions;
mod agents;
mod bad_input;
mod bench;
mod brokers;
mod cleanup;
mod commands;
mod compare;
mod corpus;
#[path = "../desk/mod.rs"]
mod desk;
mod dissector;
mod export;
mod external_files;
mod field_traffic;
mod host_limits;
mod images;
#[path = "../interface_cases/mod.rs"]
mod interface_cases;
mod interfaces;
mod isolation;
mod layers;
mod library;
#[cfg(all(target_arch = "x86_64", target_env = "gnu"))]
mod linking;
mod live;
#[path = "../loss_cases/mod.rs"]
mod loss_cases;
mod manual;
mod medium;
mod networks;
mod own_protocol;
mod programs;
mod queries;
mod recovery;
mod relay;
mod released;
mod results;
mod routing;
mod secrets;
mod services;
mod settings;
mod sibs;
mod sim;
mod slurm;
mod solar;
mod streams;
mod surroundings;
mod sweep;
mod tables;
mod traces;
mod user_files;
mod verdict;
mod waiting;
