//! Running counts, sums, means and extremes.

use compact_str::CompactString;
use emud_world::Value;
use serde::{Deserialize, Serialize};

use super::{Formula, Keyed, Logic, Outcome};
use crate::event::Event;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Function {
    Count,
    Sum,
    Avg,
    Min,
    Max,
}

impl Function {
    pub(crate) const ALL: [(&str, Self); 5] = [
        ("count", Self::Count),
        ("sum", Self::Sum),
        ("avg", Self::Avg),
        ("min", Self::Min),
        ("max", Self::Max),
    ];
}

#[derive(Clone)]
pub(super) struct Running {
    count: i64,
    value: Value,
}

/// As in SQL, numbers come before text.
fn is_less(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a < b,
        (Value::Text(a), Value::Text(b)) => a < b,
        (Value::Text(_), _) | (_, Value::Text(_)) => matches!(b, Value::Text(_)),
        _ => a.number() < b.number(),
    }
}

impl Running {
    /// NULL is passed over, and by a sum or a mean so is text.
    fn add(&mut self, function: Function, value: Value) -> Value {
        let value = if let Value::Bool(truth) = value { Value::Int(truth.into()) } else { value };
        let is_sum = matches!(function, Function::Sum | Function::Avg);
        if value != Value::Null && (!is_sum || value.number().is_some()) {
            self.count += 1;
            self.value = match (function, std::mem::replace(&mut self.value, Value::Null), value) {
                (_, _, first) if self.count == 1 => first,
                (_, Value::Int(a), Value::Int(b)) if is_sum && a.checked_add(b).is_some() => {
                    Value::Int(a + b)
                }
                (_, a, b) if is_sum => a
                    .number()
                    .zip(b.number())
                    .map(|(a, b)| a + b)
                    .filter(|it| it.is_finite())
                    .map_or(Value::Null, Value::Float),
                (Function::Min, old, new) if is_less(&new, &old) => new,
                (Function::Max, old, new) if is_less(&old, &new) => new,
                (_, old, _) => old,
            };
        }
        match function {
            Function::Count => Value::Int(self.count),
            Function::Avg => {
                self.value.number().map_or(Value::Null, |sum| Value::Float(sum / self.count as f64))
            }
            _ => self.value.clone(),
        }
    }
}

/// For each key it has the running values, and what it last published.
pub(super) struct Aggregate(
    pub(super) Vec<(CompactString, Function, Formula)>,
    pub(super) Keyed<(Vec<Running>, Option<Event>)>,
);

impl Logic for Aggregate {
    fn handle(&mut self, event: &Event, is_marked: bool, out: &mut Vec<Event>) -> Outcome {
        // It may have been counted already.
        if is_marked {
            return Ok(());
        }
        let Self(functions, groups) = self;
        let fresh = Running { count: 0, value: Value::Null };
        let key = groups.key(event)?;
        let (running, last) =
            groups.all.entry(key).or_insert_with(|| (vec![fresh; functions.len()], None));
        let values = functions.iter_mut().zip(running).map(|((name, function, formula), own)| {
            (name.clone(), own.add(*function, formula.value(event)))
        });
        let attributes = Vec::from_iter(
            groups.by.iter().map(|name| (name.into(), event.get(name))).chain(values),
        );
        if last.as_ref().is_none_or(|last| last.attributes != attributes) {
            out.push(last.insert(event.derive(attributes)).clone());
        }
        Ok(())
    }

    fn state(&mut self) -> Outcome<Vec<Event>> {
        Ok(self.1.all.values().filter_map(|group| group.1.clone()).collect())
    }
}
