//! The scalars of tables, queries and answers.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// One cell of a table or of an answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// Any other finite number.
    Float(f64),
    /// Text. On a 64-bit machine, up to 24 bytes of it need no memory of their own.
    Text(CompactString),
}

impl Value {
    /// What it counts for in a budget of memory, less [`Self::heap_bytes`].
    pub const BYTES: usize = crate::counted_size::<Self>(24);

    /// The number that it is, if it is one.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(whole) => Some(whole as f64),
            Self::Float(float) => Some(float),
            _ => None,
        }
    }

    /// The memory that it holds besides itself, as a 64-bit machine would.
    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Text(text) if text.len() > Self::BYTES => text.capacity().max(32),
            _ => 0,
        }
    }
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => (*truth).into(),
            Value::Int(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
        }
    }
}
