//! The medium's model, in virtual time.

mod antennas;
mod bianchi;
mod buildings;
mod bursts;
mod events;
mod groups;
mod heights;
mod interfaces;
mod interference;
mod links;
mod plan;
mod propagation;
mod rates;
mod rig;
mod routes;
mod saturation;
mod shared;
mod throughput;
mod trials;
