//! The program on a kernel that has netem and simulated radios.
//!
//! These tests load modules and change the host's cards, so they run only in the throwaway machine
//! of `scripts/in-vm`. Its clock counts instructions, which makes times exact on a busy host.

#[path = "../addition_cases/mod.rs"]
mod addition_cases;
mod additions;
mod backends;
mod cells;
mod conformance;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../desk/mod.rs"]
mod desk;
mod field;
mod guest;
#[path = "../interface_cases/mod.rs"]
mod interface_cases;
mod interfaces;
#[path = "../loss_cases/mod.rs"]
mod loss_cases;
mod losses;
mod networks;
mod protocols;
mod radios;
mod refusals;
mod returning;
mod wires;
