//! SPARQL: what a client may say, which quads that needs, and the result over them.

mod dataset;
mod evaluate;
mod needs;
pub(crate) mod results;
pub(crate) mod rules;
mod statement;
mod step;

pub(crate) use self::evaluate::Solved;
pub(crate) use self::needs::Gathered;
pub(crate) use self::statement::{Action, BASE, Statement, query, update};
pub(crate) use self::step::{Progress, Step};

/// The parser and the evaluator recurse as deep as a query is long, so they get a stack to match.
fn with_room<T: Send>(work: impl FnOnce() -> T + Send) -> std::thread::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20).spawn_scoped(scope, work);
        thread.map_err(|error| Box::new(error) as _)?.join()
    })
}
