//! Aggregate functions. Their running totals merge, and give the same result in any order.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use emud_world::Value;
use serde::{Deserialize, Serialize};

use crate::scalar::{Ordered, Scalar};
use crate::{Expr, Row, Situation};

/// A call such as `count(DISTINCT lift)`. `count(*)` counts a constant.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Aggregate {
    pub(crate) function: Function,
    pub(crate) argument: Expr,
    pub(crate) distinct: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Function {
    Count,
    Sum,
    Total,
    Average,
    /// `min` keeps what is less, and `max` what is greater.
    Extreme(Ordering),
    /// `group_concat` with this separator. Values come in rising order.
    List(String),
}

/// What an aggregate has seen so far.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Total {
    Count(u64),
    Sum(Sum),
    Extreme(Value),
    Distinct(BTreeSet<Ordered>),
    List(BTreeMap<Ordered, u64>),
}

/// Whole numbers add exactly. Floats keep what each addition rounded off, so that the order in
/// which parts arrive does not show in the result.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sum {
    count: u64,
    whole: i128,
    floats: Option<(f64, f64)>,
}

impl Sum {
    fn add(&mut self, value: Scalar<'_>, weight: u64) {
        self.count = self.count.saturating_add(weight);
        match value.with_numeric_affinity() {
            Scalar::Int(whole) => {
                self.whole = self.whole.saturating_add(i128::from(whole) * i128::from(weight));
            }
            other => self.add_float(other.to_float().unwrap_or(0.0) * weight as f64),
        }
    }

    fn add_float(&mut self, term: f64) {
        let (sum, lost) = self.floats.get_or_insert_default();
        let next = *sum + term;
        let taken = next - *sum;
        if next.is_finite() {
            *lost += (*sum - (next - taken)) + (term - taken);
        }
        *sum = next;
    }

    fn merge(&mut self, other: &Self) {
        self.count = self.count.saturating_add(other.count);
        self.whole = self.whole.saturating_add(other.whole);
        if let Some((sum, lost)) = other.floats {
            self.add_float(sum);
            self.add_float(lost);
        }
    }

    fn result(mut self, function: &Function) -> Value {
        let exact = i64::try_from(self.whole).ok().filter(|_| self.floats.is_none());
        self.add_float(self.whole as f64);
        let sum = self.floats.map_or(0.0, |(sum, lost)| sum + lost);
        match function {
            Function::Total => Scalar::float(sum).into(),
            _ if self.count == 0 => Value::Null,
            Function::Average => Scalar::float(sum / self.count as f64).into(),
            _ => exact.map_or_else(|| Scalar::float(sum).into(), Value::Int),
        }
    }
}

impl Aggregate {
    pub(crate) fn start(&self) -> Total {
        match self.function {
            Function::Extreme(_) => Total::Extreme(Value::Null),
            _ if self.distinct => Total::Distinct(BTreeSet::new()),
            Function::Count => Total::Count(0),
            Function::Sum | Function::Total | Function::Average => Total::Sum(Sum::default()),
            Function::List(_) => Total::List(BTreeMap::new()),
        }
    }

    /// Takes in one match, which stands for `weight` alike.
    #[inline]
    pub(crate) fn add(&self, total: &mut Total, rows: &[Row<'_>], weight: u64, at: &Situation) {
        let value = self.argument.scalar(rows, at);
        match total {
            _ if value.is_null() => {}
            Total::Count(count) => *count = count.saturating_add(weight),
            Total::Sum(sum) => sum.add(value, weight),
            Total::Extreme(best) if self.prefers(&value, best) => *best = value.into(),
            Total::Extreme(_) => {}
            Total::Distinct(seen) => _ = seen.insert(Ordered(value.into())),
            Total::List(seen) => tally(seen, Ordered(value.into()), weight),
        }
    }

    /// Whether a `min` or `max` would take `value` in place of `best`.
    pub(crate) fn prefers(&self, value: &Scalar<'_>, best: &Value) -> bool {
        let beats = |order| self.function == Function::Extreme(order);
        !value.is_null() && value.compare(&best.into()).is_none_or(beats)
    }

    /// Totals of different kinds are left as they are.
    pub(crate) fn merge(&self, total: &mut Total, other: &Total) {
        match (total, other) {
            (Total::Count(count), Total::Count(more)) => *count = count.saturating_add(*more),
            (Total::Sum(sum), Total::Sum(more)) => sum.merge(more),
            (Total::Extreme(best), Total::Extreme(rival)) if self.prefers(&rival.into(), best) => {
                best.clone_from(rival);
            }
            (Total::Distinct(seen), Total::Distinct(more)) => seen.extend(more.iter().cloned()),
            (Total::List(seen), Total::List(more)) => {
                more.iter().for_each(|(value, times)| tally(seen, value.clone(), *times));
            }
            _ => {}
        }
    }

    pub(crate) fn result(&self, total: Total) -> Value {
        match (total, &self.function) {
            (Total::Count(count), _) => Value::Int(count.try_into().unwrap_or(i64::MAX)),
            (Total::Sum(sum), function) => sum.result(function),
            (Total::Extreme(best), _) => best,
            (Total::Distinct(seen), _) => {
                let each = Self {
                    function: self.function.clone(),
                    argument: Expr::Column { source: 0, index: 0 },
                    distinct: false,
                };
                let mut total = each.start();
                for Ordered(value) in seen {
                    each.add(&mut total, &[&[value]], 1, &Situation::default());
                }
                each.result(total)
            }
            (Total::List(seen), Function::List(separator)) if !seen.is_empty() => {
                const MAX_ITEMS: usize = 1 << 20;
                let texts = seen.iter().flat_map(|(value, times)| {
                    let text = Scalar::from(&value.0).into_text().unwrap_or_default();
                    std::iter::repeat_n(text, usize::try_from(*times).unwrap_or(MAX_ITEMS))
                });
                Value::Text(Vec::from_iter(texts.take(MAX_ITEMS)).join(separator).into())
            }
            (Total::List(_), _) => Value::Null,
        }
    }
}

fn tally(seen: &mut BTreeMap<Ordered, u64>, value: Ordered, times: u64) {
    let count = seen.entry(value).or_default();
    *count = count.saturating_add(times);
}

impl Total {
    /// About how much memory it holds besides itself.
    pub(crate) fn bytes(&self) -> usize {
        let kept = |value: &Ordered| 3 * Value::BYTES + value.0.heap_bytes();
        match self {
            Self::Count(_) | Self::Sum(_) => 0,
            Self::Extreme(value) => value.heap_bytes(),
            Self::Distinct(seen) => 320 + seen.iter().map(kept).sum::<usize>(),
            Self::List(seen) => 400 + seen.keys().map(kept).sum::<usize>(),
        }
    }
}
