//! The contract net. A contractor holds a tender and then a contract; a bidder runs a
//! [`Service`]. A [`PlanSelection`] chooses among the plans for a query.

mod contract;
mod live_join;
mod selection;
mod service;
mod stream;
mod subcontract;
mod tender;

pub(crate) use selection::{Mode, PlanSelection, Purchases};
pub(crate) use service::Service;
