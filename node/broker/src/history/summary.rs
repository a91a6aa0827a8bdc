//! What is left of tuples that memory could not hold.

use std::ops::Range;

use emud_query::{Row, Schema};
use emud_world::{Time, Value, counted_size};
use serde::{Deserialize, Serialize};

use super::block::text_bytes;
use super::stamp::{Granularity, Stamp};
use crate::batch::{TIMELESS, Tuple};
use crate::catalogue::Layout;
use crate::coverage::{Coverage, Lane};
use crate::plan::Window;

/// The columns of the view `summaries`.
pub(crate) const COLUMNS: [&str; 9] =
    ["stream", "function", "tuples", "since", "until", "granularity", "key", "attribute", "value"];
/// With more different keys than this, the further ones share a group.
const MAX_GROUPS: usize = 64;
const SUMMARY_BYTES: usize = counted_size::<Summary>(152);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Function {
    Average,
    Maximum,
    Sum,
}

/// How to make one.
#[derive(Debug, Clone)]
pub(super) struct SummarySpec {
    /// Without one, a summary only records that the tuples are gone.
    pub(super) function: Option<Function>,
    pub(super) granularity: Granularity,
    /// The attributes whose values are kept apart.
    pub(super) by: Vec<usize>,
    /// One tuple in so many is looked at.
    pub(super) stride: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) lane: Lane,
    /// All of its tuples are among these.
    numbers: Range<u32>,
    /// A table's rows have none.
    stamp: Option<Stamp>,
    /// Its last tuple's time, so that a coarse stamp does not reach into windows of newer tuples.
    latest: Time,
    pub(super) function: Option<Function>,
    layout: Layout,
    by: Vec<usize>,
    pub(super) tuples: u64,
    /// For each key, how many tuples it had and what became of their values.
    groups: Vec<(u64, Vec<Value>)>,
}

impl Summary {
    /// Of tuples from one lane, of which there is at least one.
    pub(super) fn new(tuples: &[Tuple<'_>], layout: Layout, spec: &SummarySpec) -> Self {
        let numbers = || tuples.iter().map(|tuple| tuple.number);
        let times = tuples.iter().map(|tuple| tuple.time).filter(|time| *time != TIMELESS);
        let mut summary = Self {
            lane: tuples[0].lane,
            numbers: numbers().min().unwrap_or(0)..numbers().max().unwrap_or(0) + 1,
            latest: times.clone().max().unwrap_or(TIMELESS),
            stamp: times.map(Stamp::instant).reduce(Stamp::with).map(|it| it.to(spec.granularity)),
            function: spec.function,
            layout,
            by: spec.by.clone(),
            tuples: tuples.len() as u64,
            groups: Vec::new(),
        };
        for sample in tuples.chunks(spec.stride).filter(|_| spec.function.is_some()) {
            let mut values = sample[sample.len() / 2].values.to_vec();
            summary.scale(&mut values, sample.len() as f64);
            summary.absorb(sample.len() as u64, values);
        }
        summary.groups.shrink_to_fit();
        summary
    }

    /// A place or a time is averaged whatever the function, since nothing else of them has a meaning.
    fn function_of(&self, column: usize) -> Function {
        let Layout { place, time, .. } = self.layout;
        let is_coordinate = place.into_iter().flatten().chain(time).any(|it| it == column);
        self.function.filter(|_| !is_coordinate).unwrap_or(Function::Average)
    }

    fn scale(&self, values: &mut [Value], factor: f64) {
        for (column, value) in values.iter_mut().enumerate() {
            let is_sum = self.function_of(column) == Function::Sum && !self.by.contains(&column);
            if let Some(number) = value.number().filter(|_| is_sum && factor != 1.0) {
                *value = Value::Float(number * factor);
            }
        }
    }

    fn absorb(&mut self, count: u64, values: Vec<Value>) {
        let has_key =
            |group: &(u64, Vec<Value>)| self.by.iter().all(|at| group.1[*at] == values[*at]);
        let last = (self.groups.len() >= MAX_GROUPS).then(|| self.groups.len() - 1);
        let Some(index) = self.groups.iter().position(has_key).or(last) else {
            return self.groups.push((count, values));
        };
        let (before, mut kept) = std::mem::take(&mut self.groups[index]);
        let share = count as f64 / before.saturating_add(count) as f64;
        for (column, (kept, new)) in kept.iter_mut().zip(values).enumerate() {
            let numbers = (kept.number(), new.number());
            match (numbers, (!self.by.contains(&column)).then(|| self.function_of(column))) {
                ((Some(a), Some(b)), Some(Function::Sum)) => *kept = Value::Float(a + b),
                _ if *kept == new => {}
                ((Some(a), Some(b)), Some(Function::Average)) => {
                    *kept = Value::Float(a + (b - a) * share);
                }
                ((Some(a), Some(b)), Some(Function::Maximum)) if a >= b => {}
                ((Some(_), None), Some(_)) => {}
                ((_, Some(_)), Some(_)) => *kept = new,
                _ => *kept = Value::Null,
            }
        }
        self.groups[index] = (before.saturating_add(count), kept);
    }

    pub(super) fn can_merge(&self, other: &Self) -> bool {
        let kind = |it: &Self| (it.lane, it.function, it.stamp.is_some());
        kind(self) == kind(other) && self.by == other.by
    }

    /// Takes in a summary of other tuples that it [can merge](Self::can_merge) with.
    pub(super) fn merge(&mut self, other: &Self) {
        self.numbers =
            self.numbers.start.min(other.numbers.start)..self.numbers.end.max(other.numbers.end);
        self.stamp = self.stamp.zip(other.stamp).map(|(a, b)| a.with(b));
        self.latest = self.latest.max(other.latest);
        self.tuples = self.tuples.saturating_add(other.tuples);
        other.groups.iter().for_each(|(count, values)| self.absorb(*count, values.clone()));
        self.groups.shrink_to_fit();
    }

    /// Gives up its keys or, failing that, its values. Returns whether it had either.
    pub(super) fn shrink(&mut self) -> bool {
        let groups = std::mem::take(&mut self.groups);
        if groups.len() > 1 {
            let by = std::mem::take(&mut self.by);
            for (count, mut values) in groups {
                by.iter().for_each(|column| values[*column] = Value::Null);
                self.absorb(count, values);
            }
            self.groups.shrink_to_fit();
            return true;
        }
        self.by.clear();
        self.function.take().is_some()
    }

    /// Whether one that came from elsewhere can be of a stream with that layout.
    pub(crate) fn fits(&self, layout: Layout) -> bool {
        self.layout == layout
            && !self.numbers.is_empty()
            && self.by.iter().all(|column| *column < layout.width)
            && self.groups.iter().all(|(count, values)| *count > 0 && values.len() == layout.width)
    }

    pub(super) fn bytes(&self) -> usize {
        let group =
            |(_, values): &(u64, Vec<Value>)| 32 + values.len() * Value::BYTES + text_bytes(values);
        SUMMARY_BYTES + 48 + 8 * self.by.len() + self.groups.iter().map(group).sum::<usize>()
    }

    pub(crate) fn coverage(&self) -> Coverage {
        Coverage::span(self.lane, self.numbers.clone())
    }

    pub(super) fn spans(&self, tuple: &Tuple<'_>) -> bool {
        self.lane == tuple.lane && self.numbers.contains(&tuple.number)
    }

    /// The share of its tuples that are in `window`, if they are evenly spread.
    pub(crate) fn share_in(&self, window: Window) -> f64 {
        let Some([from, until]) = self.stamp.map(Stamp::bounds) else { return 1.0 };
        let until = until.min(self.latest.seconds().next_up());
        let start = from.max(window.from.seconds());
        let end = until.min(window.until.seconds().next_up());
        if until > from {
            ((end - start) / (until - from)).max(0.0)
        } else {
            f64::from(end >= start)
        }
    }

    pub(crate) fn middle(&self) -> Time {
        let bounds = self.stamp.map(Stamp::bounds);
        bounds.map_or(TIMELESS, |[from, until]| Time::from_seconds(from.midpoint(until)))
    }

    /// For each group, a typical tuple and how many it stands for.
    pub(crate) fn stand_ins(&self) -> impl Iterator<Item = (u64, Vec<Value>)> {
        self.groups.iter().map(|(count, values)| {
            let mut typical = values.clone();
            self.scale(&mut typical, 1.0 / *count as f64);
            (*count, typical)
        })
    }

    /// Its rows in the view `summaries`: one for each number of each group.
    pub(super) fn view(&self, schema: &Schema) -> Vec<Vec<Value>> {
        let text = |text: &str| Value::Text(text.into());
        let [since, until] = self.stamp.map_or([Value::Null, Value::Null], |stamp| {
            stamp.bounds().map(|seconds| Value::Int(seconds as i64))
        });
        let key = |values: Row<'_>| {
            let part = |column: &usize| match serde_json::Value::from(&values[*column]) {
                serde_json::Value::String(text) => text,
                other => other.to_string(),
            };
            let parts = Vec::from_iter(self.by.iter().map(part));
            if parts.is_empty() { Value::Null } else { text(&parts.join(" ")) }
        };
        let mut rows = Vec::new();
        for (count, values) in &self.groups {
            for (column, (value, attribute)) in values.iter().zip(&schema.attributes).enumerate() {
                if value.number().is_some() && !self.by.contains(&column) {
                    let function = format!("{:?}", self.function_of(column)).to_lowercase();
                    rows.push(vec![
                        text(&schema.name),
                        text(&function),
                        Value::Int(*count as i64),
                        since.clone(),
                        until.clone(),
                        self.stamp.map_or(Value::Null, |stamp| text(stamp.granularity.name())),
                        key(values),
                        text(&attribute.name),
                        value.clone(),
                    ]);
                }
            }
        }
        rows
    }
}
