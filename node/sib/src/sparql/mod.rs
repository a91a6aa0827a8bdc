//! SPARQL: what a client may say, which quads that needs, and the result over them.

mod choice;
mod dataset;
mod evaluate;
mod functions;
mod needs;
pub(crate) mod results;
mod rewrite;
pub(crate) mod rules;
mod skim;
mod statement;
mod step;
#[cfg(test)]
mod tests;

pub(crate) use self::choice::leaves_a_choice;
pub(crate) use self::evaluate::Solved;
pub(crate) use self::needs::Gathered;
pub(crate) use self::statement::{Action, BASE, Statement, query, update};
pub(crate) use self::step::{Progress, Step};

/// The parser and the evaluator recurse as deep as a query is long, so they get a stack to match.
fn with_room<T>(work: impl FnOnce() -> T) -> std::thread::Result<T> {
    stacker::grow(256 << 20, || std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)))
}
