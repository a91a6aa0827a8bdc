//! The medium's model, in virtual time.

mod bianchi;
mod bursts;
mod events;
mod groups;
mod interfaces;
mod links;
mod plan;
mod propagation;
mod rates;
mod rig;
mod routes;
mod saturation;
mod shared;
