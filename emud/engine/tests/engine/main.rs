//! The engine, in virtual time.

mod additions;
mod life_cycle;
mod link_history;
mod live_events;
mod rig;
