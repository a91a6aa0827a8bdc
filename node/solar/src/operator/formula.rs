//! An expression over an event.

use emud_query::{Expr, QueryError, Situation, parse_open};
use emud_world::Value;
use serde::{Deserialize, Serialize};

use crate::event::Body;

/// It travels as its text. Its `Debug` form is the same however that is spaced or bracketed.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Formula {
    text: String,
    expr: Expr,
    pub(super) reads: Vec<String>,
    clock: f64,
    row: Vec<Value>,
}

impl TryFrom<String> for Formula {
    type Error = QueryError;

    fn try_from(text: String) -> Result<Self, QueryError> {
        parse_open(&text).map(|(expr, reads)| Self {
            text,
            expr,
            reads,
            clock: 0.0,
            row: Vec::new(),
        })
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.text
    }
}

impl std::fmt::Debug for Formula {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (&self.expr, &self.reads).fmt(f)
    }
}

impl Formula {
    pub(super) fn on(self, clock: f64) -> Self {
        Self { clock, ..self }
    }

    /// `now` is the event's own time, so that the result does not depend on where this runs.
    fn load(&mut self, event: &Body) -> Situation {
        self.row.clear();
        self.row.extend(self.reads.iter().map(|name| event.get(name)));
        let now = event.born.seconds();
        Situation { now, time_of_day: (now + self.clock) % 86_400.0, ..Situation::default() }
    }

    pub(super) fn value(&mut self, event: &Body) -> Value {
        let situation = self.load(event);
        self.expr.value(&[&self.row], &situation)
    }

    pub(super) fn holds(&mut self, event: &Body) -> bool {
        let situation = self.load(event);
        self.expr.holds(&[&self.row], &situation)
    }
}
