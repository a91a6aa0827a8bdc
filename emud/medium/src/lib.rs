//! The radio medium, without I/O: positions become links, and frames become deliveries.
//!
//! [`LinkPlan`] says when each directed link changes, and every backend follows it. [`Air`] models
//! what happens to frames, for the backends that carry frames themselves. Where the kernel does,
//! an [`Audit`] checks its timing.

mod addresses;
mod agenda;
mod air;
mod audit;
mod conditions;
mod counts;
mod ether;
mod frame;
mod link;
mod plan;
mod planner;
mod propagation;
mod queues;
mod senders;
mod shadow;
mod shared;
mod steps;

pub use addresses::{Addressed, Addresses};
pub use air::Air;
pub use audit::{Audit, Fingerprint};
pub use conditions::{Barrier, Conditions, Reception, Silence};
pub use counts::{Counts, LinkCounts};
pub use frame::{Airborne, Frame, Happening};
pub use plan::{Gate, LinkChange, LinkPlan, LinkQuality, RateChange};
pub use propagation::Budget;
pub use senders::{nominal_range, range_changes};
