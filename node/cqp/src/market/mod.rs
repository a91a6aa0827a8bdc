//! The contract net. A contractor holds a tender and then a contract; a bidder runs a
//! [`Service`]. A [`PlanSelection`] chooses among the plans for a query.

mod contract;
mod history;
mod live_join;
mod selection;
mod service;
mod stream;
mod subcontract;
mod tender;

pub(crate) use history::History;
pub(crate) use selection::{Mode, PlanSelection};
pub(crate) use service::Service;
