//! The tuned policy: a node asks each peer that it meets for all that its profile still lacks, in
//! one request, and the peer delivers it in one reply.
//!
//! The `forager` asks and the `purveyor` answers. An `appetite` is one implicit query's state, its
//! `outline` is what can be said of the query ahead of the need, and a `forecast` is where the node
//! may be by then.

mod appetite;
mod forager;
mod forecast;
mod outline;
mod purveyor;
mod tuning;

pub(crate) use forager::Forager;
pub(crate) use purveyor::Purveyor;
pub(crate) use tuning::Tuning;
