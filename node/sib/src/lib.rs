//! Semantic information brokers (SIBs): one RDF space over many nodes, after Boldyrev, Oliver and
//! Honkola's design for Smart-M3. [`Sib`] is all that a program needs to name.
//!
//! `store` holds one SIB's facts and their closure. `sparql` works out which quads a query needs,
//! rewrites it, and has Oxigraph's evaluator run it over them. `node` keeps the membership, and moves quads and
//! changes between SIBs. `experiment` has the whole view.

mod experiment;
mod inputs;
mod journal;
mod node;
mod sparql;
mod store;
mod tally;
mod term;
mod timetable;
mod wire;

pub use experiment::Sib;
