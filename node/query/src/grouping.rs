//! `GROUP BY` and `HAVING`.

use emud_world::{Value, counted_size};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::aggregate::{Aggregate, Function, Total};
use crate::scalar::{Ordered, Scalar, order_rows};
use crate::{Expr, Row, Situation};

/// While a query is bound, its aggregates are the attributes of a row with this number.
pub(crate) const AGGREGATED: u8 = u8::MAX;

const TOTAL_BYTES: usize = counted_size::<Total>(48);
const GROUP_BYTES: usize = counted_size::<(Key, Group)>(128);

type Key = SmallVec<[Ordered; 2]>;

/// How matches fall into groups. What is worked out for each group reads three rows: its keys, its
/// aggregates and its sample.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Grouping {
    keys: Vec<Expr>,
    aggregates: Vec<Aggregate>,
    /// Attributes that are neither grouped by nor aggregated. They come from one match: as in
    /// SQLite, one that gave the `min` or `max`; and among those the least, so that it is always the same.
    sampled: Vec<Expr>,
    having: Option<Expr>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Groups(
    #[serde(with = "indexmap::map::serde_seq")] IndexMap<Key, Group, FxBuildHasher>,
);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Group {
    totals: Vec<Total>,
    /// The match's value under the `min` or `max`, and its sampled attributes.
    sample: Option<(Value, Vec<Value>)>,
}

impl Grouping {
    /// Also turns `outputs` into expressions over a group.
    pub(crate) fn new(
        keys: Vec<Expr>,
        aggregates: Vec<Aggregate>,
        having: Option<Expr>,
        outputs: &mut [Expr],
    ) -> Self {
        let mut grouping = Self { keys, aggregates, sampled: Vec::new(), having: None };
        grouping.having = having.map(|having| grouping.over_group(&having));
        outputs.iter_mut().for_each(|output| *output = grouping.over_group(output));
        grouping
    }

    fn over_group(&mut self, expr: &Expr) -> Expr {
        let column = |source, index: usize| Expr::Column { source, index: index as u16 };
        if let Some(index) = self.keys.iter().position(|key| key == expr) {
            return column(0, index);
        }
        match expr {
            Expr::Column { source: AGGREGATED, index } => column(1, usize::from(*index)),
            Expr::Column { .. } => {
                let known = self.sampled.iter().position(|sampled| sampled == expr);
                if known.is_none() {
                    self.sampled.push(expr.clone());
                }
                column(2, known.unwrap_or(self.sampled.len() - 1))
            }
            Expr::Apply(op, operands) => {
                Expr::Apply(*op, operands.iter().map(|next| self.over_group(next)).collect())
            }
            Expr::Literal(_) | Expr::Variable(_) => expr.clone(),
        }
    }

    /// What it works out for each match.
    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Expr> {
        let arguments = self.aggregates.iter().map(|aggregate| &aggregate.argument);
        self.keys.iter().chain(&self.sampled).chain(arguments)
    }

    pub(crate) fn having(&self) -> Option<&Expr> {
        self.having.as_ref()
    }

    fn fresh(&self) -> Group {
        Group { totals: self.aggregates.iter().map(Aggregate::start).collect(), sample: None }
    }

    fn extreme(&self) -> Option<&Aggregate> {
        self.aggregates.iter().rfind(|aggregate| matches!(aggregate.function, Function::Extreme(_)))
    }

    #[inline]
    pub(crate) fn add(&self, groups: &mut Groups, rows: &[Row<'_>], weight: u64, at: &Situation) {
        let group = match groups.0.first_mut() {
            Some((_, only)) if self.keys.is_empty() => only,
            _ => {
                let key = self.keys.iter().map(|key| Ordered(key.value(rows, at))).collect();
                groups.0.entry(key).or_insert_with(|| self.fresh())
            }
        };
        for (aggregate, total) in self.aggregates.iter().zip(&mut group.totals) {
            aggregate.add(total, rows, weight, at);
        }
        if !self.sampled.is_empty() {
            let rank = self.extreme().map_or(Scalar::Null, |by| by.argument.scalar(rows, at));
            let values = || self.sampled.iter().map(|sampled| sampled.value(rows, at)).collect();
            self.offer(group, rank, values);
        }
    }

    fn offer(&self, group: &mut Group, rank: Scalar<'_>, values: impl FnOnce() -> Vec<Value>) {
        match &mut group.sample {
            Some((best, kept)) if rank == Scalar::from(&*best) => {
                let values = values();
                if order_rows(&values, kept).is_lt() {
                    *kept = values;
                }
            }
            Some((best, _)) if !self.extreme().is_some_and(|by| by.prefers(&rank, best)) => {}
            sample => *sample = Some((rank.into(), values())),
        }
    }

    /// Whether groups that came from elsewhere have this grouping's shape.
    pub(crate) fn fits(&self, groups: &Groups) -> bool {
        let kinds = |totals: &[Total]| Vec::from_iter(totals.iter().map(std::mem::discriminant));
        let wanted = kinds(&self.fresh().totals);
        (groups.0.iter())
            .all(|(key, group)| key.len() == self.keys.len() && kinds(&group.totals) == wanted)
    }

    pub(crate) fn merge(&self, groups: &mut Groups, others: &Groups) {
        for (key, other) in &others.0 {
            let Some(group) = groups.0.get_mut(key) else {
                groups.0.insert(key.clone(), other.clone());
                continue;
            };
            let pairs = group.totals.iter_mut().zip(&other.totals);
            for (aggregate, (total, more)) in self.aggregates.iter().zip(pairs) {
                aggregate.merge(total, more);
            }
            if let Some((rank, values)) = &other.sample {
                self.offer(group, rank.into(), || values.clone());
            }
        }
    }

    /// A row of `outputs` for each group that `HAVING` keeps.
    pub(crate) fn finish(
        &self,
        Groups(mut groups): Groups,
        outputs: &[Expr],
        at: &Situation,
    ) -> Vec<Vec<Value>> {
        if self.keys.is_empty() && groups.is_empty() {
            groups.insert(Key::new(), self.fresh());
        }
        let row = |(key, Group { totals, sample }): (Key, Group)| {
            let key: Vec<Value> = key.into_iter().map(|part| part.0).collect();
            let results = self.aggregates.iter().zip(totals);
            let results: Vec<Value> = results.map(|(by, total)| by.result(total)).collect();
            let sample = sample.map(|(_, values)| values).unwrap_or_default();
            let rows = [&key[..], &results, &sample];
            let is_kept = self.having.as_ref().is_none_or(|having| having.holds(&rows, at));
            is_kept.then(|| outputs.iter().map(|output| output.value(&rows, at)).collect())
        };
        groups.into_iter().filter_map(row).collect()
    }
}

impl Groups {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        let held = |(key, group): (&Key, &Group)| {
            let sample = group.sample.iter().flat_map(|(_, values)| values);
            let values = key.iter().map(|part| &part.0).chain(sample);
            values.map(|value| Value::BYTES + value.heap_bytes()).sum::<usize>()
                + group.totals.iter().map(|total| TOTAL_BYTES + total.bytes()).sum::<usize>()
        };
        self.0.capacity() * (GROUP_BYTES + 24) + self.0.iter().map(held).sum::<usize>()
    }
}
