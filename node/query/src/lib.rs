//! Expressions and the SELECT core that protocols share.
//!
//! [`parse`] turns text into a [`Select`] whose names are bound to positions in a list of
//! [`Schema`]s. Its [`Join`] finds the combinations of rows that match, and can be cut into parts
//! and sent to other nodes. Values behave as in SQLite, but for [`Typing`]. Clauses that are not SQL are handed
//! back as text, for each protocol to read its own.
//!
//! [`parse_compound`] adds grouping and unions. Rows go into a [`Partial`] wherever they are, and
//! partials over different rows merge into the result.

mod aggregate;
mod clock;
mod columnar;
mod compound;
mod error;
mod evaluate;
mod expr;
mod grouping;
mod index;
mod join;
mod like;
mod meter;
mod parse;
mod partial;
mod postfix;
mod prefilter;
mod scalar;
mod schema;
mod select;
mod sources;

pub use clock::time_of_day;
pub use compound::{Compound, Inlet};
pub use error::{Position, QueryError};
pub use evaluate::Situation;
pub use expr::{Expr, Op, Variable};
pub use join::{Join, Row};
pub use meter::{Cancelled, Meter};
pub use parse::{Clause, Statement, Typing, parse, parse_compound, parse_list, parse_open};
pub use partial::{Overrun, Partial};
pub use postfix::Malformed;
pub use prefilter::{Numbers, Prefilter};
pub use schema::{Attribute, Kind, Schema};
pub use select::{Column, Select, SortKey};
pub use sources::{MAX_SOURCES, Sources};
