//! The radio medium, without I/O: positions become links, and frames become receptions.
//!
//! A [`Planner`] works out each [`Change`] of a directed link between two interfaces, as far ahead
//! as it is asked to, and every backend follows those. [`Medium`] models what happens to frames, for
//! the backends that carry frames themselves. Where the kernel does, an [`Audit`] checks its timing.

mod addresses;
mod antenna;
mod audit;
mod backlog;
mod change;
mod conditions;
mod contacts;
mod counts;
mod decibels;
mod doubts;
mod event_queue;
mod fair_queue;
mod frame;
mod jamming;
mod link;
mod listed;
mod medium;
mod modes;
mod planner;
mod propagation;
mod queues;
mod radios;
mod ranges;
mod reception;
mod routes;
mod senders;
mod shadow;
mod shared;
mod stream;
mod wires;

pub use addresses::{Addressed, Addresses};
pub use antenna::gain_off_axis;
pub use audit::{Audit, Fingerprint};
pub use change::{Change, ContactChange, Gate, LinkChange, LinkQuality, LinkSignal, RateChange};
pub use conditions::Conditions;
pub use contacts::{Contacts, contacts};
pub use counts::{Counts, LinkCounts};
pub use doubts::doubts;
pub use frame::{Frame, MediumEvent, MediumFrame};
pub use medium::Medium;
pub use planner::Planner;
pub use propagation::{LinkBudget, Slopes};
pub use radios::group_rate;
pub use reception::{Reception, SignalParts};
pub use routes::add_shortest_routes;
pub use senders::nominal_range;
pub use stream::{LinkStream, Preview};
