//! Results of earlier joins, as the ids of their base instances.

use std::collections::{BTreeMap, BTreeSet};

use emud_query::{Join, Meter, Situation};

use super::{Cache, InstanceId, Tuple, rows};
use crate::wire::ActiveQueryId;

const MAX_VIEWS: usize = 128;
const MAX_TUPLES: usize = 64;

struct View {
    classes: Vec<u16>,
    tuples: Vec<Vec<InstanceId>>,
}

/// A view's local id is that of the active query which made it.
#[derive(Default)]
pub(crate) struct Views(BTreeMap<ActiveQueryId, View>);

impl Views {
    /// Begins a view, or begins it afresh.
    pub(crate) fn open(&mut self, id: ActiveQueryId, join: &Join) {
        if self.0.len() >= MAX_VIEWS && !self.0.contains_key(&id) {
            self.0.pop_first();
        }
        self.0.insert(id, View { classes: join.classes().into(), tuples: Vec::new() });
    }

    pub(crate) fn extend(&mut self, id: ActiveQueryId, tuples: &[Tuple]) {
        let Some(view) = self.0.get_mut(&id) else { return };
        let ids = |tuple: &Tuple| tuple.iter().map(|instance| instance.id).collect();
        view.tuples.extend(tuples.iter().take(MAX_TUPLES - view.tuples.len()).map(ids));
    }

    /// The matches for `join` in views over the same classes, as far as they are still cached.
    pub(crate) fn matches(
        &self,
        join: &Join,
        cache: &Cache,
        at: &Situation,
        meter: &mut Meter<'_>,
    ) -> Vec<Tuple> {
        let alike = self.0.values().filter(|view| view.classes == join.classes());
        let candidates: BTreeSet<_> = alike.flat_map(|view| &view.tuples).collect();
        meter.scanned += candidates.len() as u64;
        let resolve = |ids: &Vec<InstanceId>| {
            ids.iter().map(|id| Some(cache.get(*id)?.instance.clone())).collect()
        };
        let tuples = candidates.into_iter().filter_map(resolve);
        tuples.filter(|tuple: &Tuple| join.matches(&rows(tuple), at)).collect()
    }
}
