//! Solar: a shared graph of event operators, after Chen and Kotz. [`Solar`] is all that a program
//! needs to name.
//!
//! `tree` turns what an application writes into operators, which `operator` implements, and `names`
//! resolves. `planet` runs them and `star` places them; neither does any I/O. `node` joins the two
//! to the network and to applications. `experiment` has the whole view.

mod event;
mod experiment;
mod inputs;
mod names;
mod node;
mod operator;
mod planet;
mod request;
mod star;
mod tally;
mod tree;
mod wire;

pub use experiment::Solar;
