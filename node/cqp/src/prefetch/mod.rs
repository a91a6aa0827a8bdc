//! The tuned policy: a node asks each peer that it meets for all that its profile still lacks, in
//! one request, and the peer delivers it in one reply.
//!
//! The `prefetcher` asks and the `bidder` answers. A `demand` is one implicit query's state, its
//! `outline` is what can be said of the query ahead of the need, and a `forecast` is where the node
//! may be by then. The `carrier` asks for rows that other nodes may want, and sets the `pace` of
//! the rest.

mod bidder;
mod carrier;
mod demand;
mod forecast;
mod outline;
mod pace;
mod prefetcher;
mod tuning;

pub(crate) use bidder::Bidder;
pub(crate) use prefetcher::Prefetcher;
pub(crate) use tuning::Tuning;
