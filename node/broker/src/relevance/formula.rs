//! Relevance as the user writes it: an expression over the tuple and the device.

use emud_query::{Expr, Position, QueryError, Schema, parse_list};
use emud_world::Value;
use serde::{Deserialize, Serialize};

use super::{Cause, Circumstances, Relevance};
use crate::batch::Tuple;
use crate::catalogue::untyped;

/// What a formula may read besides the tuple's attributes, `here` and `now`.
const DEVICE: [&str; 6] = ["producer", "age", "priority", "energy", "free", "speed"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Formula {
    score: Expr,
    /// The nodes' names, if the formula asks who the producer is.
    names: Vec<String>,
    store: f64,
    show: f64,
}

impl Formula {
    pub(crate) fn new<'a>(
        text: &str,
        stream: &Schema,
        names: impl Iterator<Item = &'a str>,
        [store, show]: [f64; 2],
    ) -> Result<Self, QueryError> {
        let list = parse_list(text, &[stream.clone(), untyped("device", DEVICE)])?;
        let [score] = <[Expr; 1]>::try_from(list)
            .map_err(|_| QueryError::new(Position::START, "a score is one expression"))?;
        let names = if score.reads(1, 0) { names.map(Into::into).collect() } else { Vec::new() };
        Ok(Self { score, names, store, show })
    }
}

impl Relevance for Formula {
    fn score(&self, tuple: &Tuple<'_>, at: &Circumstances) -> f64 {
        let producer = self.names.get(tuple.lane.producer.index());
        let device = [
            producer.map_or(Value::Null, |name| Value::Text(name.into())),
            Value::Float(tuple.age(at.now)),
            Value::Int(at.priority.into()),
            Value::Float(at.energy),
            Value::Float(at.free),
            Value::Float(at.velocity[0].hypot(at.velocity[1])),
        ];
        match self.score.value(&[tuple.values, &device], &at.situation()) {
            Value::Bool(truth) => f64::from(u8::from(truth)),
            other => other.number().unwrap_or(0.0).clamp(0.0, 100.0),
        }
    }

    fn is_worth_storing(&self, tuple: &Tuple<'_>, at: &Circumstances) -> bool {
        self.score(tuple, at) > self.store
    }

    fn objection(&self, tuple: &Tuple<'_>, at: &Circumstances) -> Option<Cause> {
        (self.score(tuple, at) <= self.show).then_some(Cause::LowScore)
    }
}
