//! The engine, in virtual time.

mod life_cycle;
mod live_events;
mod rig;
