//! The radio medium, without I/O: positions become links, and frames become deliveries.
//!
//! [`LinkPlan`] says when each directed link changes, and every backend follows it. [`Air`] models
//! what happens to frames, for the backends that carry frames themselves. Where the kernel does,
//! an [`Audit`] checks its timing.

mod agenda;
mod air;
mod audit;
mod plan;

pub use air::{Air, Airborne, Counts, Frame, Happening};
pub use audit::{Audit, Fingerprint};
pub use plan::{Gate, LinkChange, LinkPlan, LinkQuality};
