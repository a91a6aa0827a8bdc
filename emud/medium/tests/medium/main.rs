//! The medium's model, in virtual time.

mod amendments;
mod bianchi;
mod bursts;
mod events;
mod groups;
mod links;
mod plan;
mod propagation;
mod rig;
mod saturation;
mod shared;
