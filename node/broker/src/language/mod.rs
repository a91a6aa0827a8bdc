//! What users ask of a broker: queries, and the commands that change them and post tuples.

mod command;
mod query;
mod target;
mod window;

use emud_query::QueryError;

pub(crate) use self::command::Command;
pub(crate) use self::query::{DEFAULT_PRIORITY, Query, Timing, recurs};
pub(crate) use self::target::Target;
pub(crate) use self::window::Extent;
use crate::catalogue::Catalogue;

pub(crate) enum Statement {
    Query(Box<Query>),
    Command(Command),
}

impl Statement {
    pub(crate) fn parse(text: &str, catalogue: &Catalogue) -> Result<Self, QueryError> {
        match Command::parse(text, catalogue)? {
            Some(command) => Ok(Self::Command(command)),
            None => Ok(Self::Query(Query::parse(text, catalogue)?.into())),
        }
    }
}
