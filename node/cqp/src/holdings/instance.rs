//! The unit of data.

use std::sync::Arc;

use emud_query::Row;
use emud_world::{Time, Value};
use serde::{Deserialize, Serialize};

/// Names an instance throughout the run. Rows that look alike but differ in id are different rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct InstanceId {
    pub(crate) class: u16,
    pub(crate) serial: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Instance {
    pub(crate) id: InstanceId,
    /// When its lifetime ends, for every copy alike.
    pub(crate) expires: Option<Time>,
    /// In the order of its class's attributes.
    pub(crate) values: Box<[Value]>,
}

impl Instance {
    pub(crate) fn lives_at(&self, time: Time) -> bool {
        self.expires.is_none_or(|expires| time < expires)
    }

    /// About the memory that it takes in a cache. The same on every platform.
    pub(crate) fn weight(&self) -> u64 {
        let weigh =
            |value: &Value| if let Value::Text(text) = value { 40 + text.len() } else { 24 };
        (128 + self.values.iter().map(weigh).sum::<usize>()) as u64
    }
}

/// Reads instances that are about to be used. Few are in the processor's cache, and the waits for
/// them overlap in so plain a loop.
pub(crate) fn warm_up<'a>(instances: impl IntoIterator<Item = &'a Arc<Instance>, IntoIter: Clone>) {
    let instances = instances.into_iter();
    let mut nulls = 0;
    // The ends of each come first. That loop has no inner one, so more of its waits overlap.
    for Instance { values, .. } in instances.clone().map(Arc::as_ref) {
        if let [first, .., last] = &**values {
            nulls += usize::from(matches!(first, Value::Null))
                + usize::from(matches!(last, Value::Null));
        }
    }
    let values = instances.flat_map(|instance| instance.values.iter().step_by(2));
    nulls += values.filter(|value| matches!(value, Value::Null)).count();
    std::hint::black_box(nulls);
}

/// One match of a join: an instance for each source.
pub(crate) type Tuple = Vec<Arc<Instance>>;

/// For each source of a join, the instances that might fill it.
pub(crate) type Operands = Vec<Vec<Arc<Instance>>>;

pub(crate) fn rows(instances: &[Arc<Instance>]) -> Vec<Row<'_>> {
    instances.iter().map(|instance| &*instance.values).collect()
}

pub(crate) fn inputs(operands: &Operands) -> Vec<Vec<Row<'_>>> {
    operands.iter().map(|instances| rows(instances)).collect()
}

/// The tuple that takes from each source the instance with the given number.
pub(crate) fn pick<'a>(
    operands: impl IntoIterator<Item = &'a [Arc<Instance>]>,
    numbers: &[usize],
) -> Tuple {
    operands
        .into_iter()
        .zip(numbers)
        .map(|(instances, number)| instances[*number].clone())
        .collect()
}
