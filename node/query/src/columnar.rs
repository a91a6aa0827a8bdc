//! Rows as they travel: column by column, with short decimals as steps from the one above. That
//! deflates to much less than the rows do.

use emud_world::Value;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Malformed;

/// Rows without values take no bytes, so their number needs a bound of its own.
const MAX_EMPTY_ROWS: usize = 1 << 24;

#[derive(Serialize, Deserialize)]
enum Cell<V> {
    Plain(V),
    Hundredths(i64),
}

pub(crate) fn serialize<S: Serializer>(rows: &[Vec<Value>], to: S) -> Result<S::Ok, S::Error> {
    let column = |index: usize| {
        let mut above = 0;
        let cell = |value| match value {
            &Value::Float(number) => {
                let hundredths = (number * 100.0).round() as i32;
                match (f64::from(hundredths) / 100.0).to_bits() == number.to_bits() {
                    true => Cell::Hundredths(
                        i64::from(hundredths) - std::mem::replace(&mut above, hundredths.into()),
                    ),
                    false => Cell::Plain(value),
                }
            }
            other => Cell::Plain(other),
        };
        Vec::from_iter(rows.iter().map(|row| row.get(index).unwrap_or(&Value::Null)).map(cell))
    };
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    (rows.len(), Vec::from_iter((0..width).map(column))).serialize(to)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Vec<Value>>, D::Error> {
    let (count, columns) = <(usize, Vec<Vec<Cell<Value>>>)>::deserialize(from)?;
    if columns.iter().any(|it| it.len() != count) || (columns.is_empty() && count > MAX_EMPTY_ROWS)
    {
        return Err(D::Error::custom(Malformed::Inconsistent));
    }
    let mut rows = Vec::from_iter((0..count).map(|_| Vec::with_capacity(columns.len())));
    for column in columns {
        let mut above = 0i64;
        for (row, cell) in rows.iter_mut().zip(column) {
            row.push(match cell {
                Cell::Plain(value) => value,
                Cell::Hundredths(step) => {
                    above = above.wrapping_add(step);
                    Value::Float(above as f64 / 100.0)
                }
            });
        }
    }
    Ok(rows)
}
