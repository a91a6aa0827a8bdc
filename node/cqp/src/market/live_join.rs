//! A join that grows as rows stream in. Each arrival meets the rest by a nested loop, since the
//! order and size of a stream are not the receiver's to choose.

use std::ops::ControlFlow;
use std::sync::Arc;

use emud_query::{Join, Meter, Situation};

use crate::env::Env;
use crate::evaluation::brief_steps;
use crate::holdings::{Instance, InstanceId, Operands, Tuple, pick, rows};

pub(super) struct LiveJoin {
    pub(super) join: Arc<Join>,
    /// For each source, the instances that pass its own conjuncts.
    pub(super) operands: Operands,
    /// Their ids, in order.
    ids: Vec<Vec<InstanceId>>,
}

impl LiveJoin {
    pub(super) fn new(join: Arc<Join>, operands: Operands) -> Self {
        let mut ids: Vec<Vec<_>> =
            operands.iter().map(|all| all.iter().map(|instance| instance.id).collect()).collect();
        ids.iter_mut().for_each(|ids| ids.sort_unstable());
        Self { join, operands, ids }
    }

    pub(super) fn has(&self, source: usize, id: InstanceId) -> bool {
        self.ids[source].binary_search(&id).is_ok()
    }

    /// For each source, the ids of its instances.
    pub(super) fn into_ids(self) -> Vec<Vec<InstanceId>> {
        self.ids
    }

    fn place_of(&self, source: usize, id: InstanceId) -> usize {
        self.ids[source].partition_point(|other| *other < id)
    }

    /// Adds an instance to a source, and returns up to `limit` of the matches that this makes.
    /// `None` if it does not belong there, or is there already.
    ///
    /// The loop is cut short before it holds the node up, so some matches may go unreported.
    pub(super) fn add(
        &mut self,
        env: &mut Env<'_, '_>,
        source: usize,
        instance: &Arc<Instance>,
        limit: usize,
    ) -> Option<Vec<Tuple>> {
        let join = &self.join;
        let anywhere = Situation::default();
        let budget = brief_steps(join);
        let stop = |steps| steps > budget;
        let mut meter = Meter::stopping(&stop);
        let belongs = !self.has(source, instance.id)
            && env.accepts(instance)
            && env.held.ontology.is_a(instance.id.class, join.classes()[source])
            && !join.sift(source, [&*instance.values], &anywhere, &mut meter).ok()?.is_empty();
        let mut tuples = Vec::new();
        if belongs && limit > 0 {
            let mut sides: Vec<_> = self.operands.iter().map(Vec::as_slice).collect();
            sides[source] = std::slice::from_ref(instance);
            let inputs: Vec<_> = sides.iter().map(|side| rows(side)).collect();
            _ = join.nested_loop(&inputs, &anywhere, &mut meter, |numbers| {
                tuples.push(pick(sides.iter().copied(), numbers));
                if tuples.len() < limit {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
        }
        env.charge_for(&meter);
        belongs.then(|| {
            let place = self.place_of(source, instance.id);
            self.ids[source].insert(place, instance.id);
            self.operands[source].push(instance.clone());
            tuples
        })
    }

    /// The next ids after `id` that a source has, as runs that fit in a pull. Streams come in
    /// order of id, so these are the duplicates that would come next.
    pub(super) fn held_from(&self, source: usize, id: InstanceId) -> Vec<(InstanceId, u32)> {
        const MAX_RUNS: usize = 64;
        const MAX_IDS: usize = 8192;
        let mut runs: Vec<(InstanceId, u32)> = Vec::new();
        for next in self.ids[source][self.place_of(source, id)..].iter().take(MAX_IDS) {
            if let Some((first, length)) = runs.last_mut()
                && first.class == next.class
                && next.serial - first.serial == *length
            {
                *length += 1;
            } else if runs.len() < MAX_RUNS {
                runs.push((*next, 1));
            } else {
                break;
            }
        }
        runs
    }
}
