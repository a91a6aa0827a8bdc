//! Values that are kept from one turn of a loop to the next, and the indexes that make joins quick.

use std::collections::HashMap;
use std::rc::Rc;

use super::{Evaluator, Focus};
use crate::atom::{Item, Items};
use crate::error::Outcome;
use crate::expr::{Expr, Slot};
use crate::operators::Bucket;

type Index = HashMap<Bucket, Vec<usize>>;

pub(super) struct Cache {
    /// The variables' values that it was made from.
    given: Vec<Rc<Items>>,
    items: Rc<Items>,
    /// Made at the second use. It stays empty if the keys are not fit for one.
    index: Option<Option<Rc<Index>>>,
}

/// None if any of the values might equal one in another bucket.
fn buckets(items: Outcome<Items>) -> Option<Vec<Bucket>> {
    let bucket = |item: &Item| Some(Bucket::of(&item.atom())).filter(|it| *it != Bucket::Other);
    items.ok()?.iter().map(bucket).collect()
}

impl Evaluator<'_> {
    fn cache(&self, number: usize, slots: &[Slot]) -> Option<&Cache> {
        let is_current = |cache: &&Cache| {
            slots
                .iter()
                .zip(&cache.given)
                .all(|(slot, then)| Rc::ptr_eq(&self.variables[*slot], then))
        };
        self.caches.get(&number).filter(is_current)
    }

    pub(super) fn remembered(
        &mut self,
        number: usize,
        slots: &[Slot],
        expr: &Expr,
    ) -> Outcome<Rc<Items>> {
        if let Some(cache) = self.cache(number, slots) {
            return Ok(cache.items.clone());
        }
        let items = Rc::new(self.eval(expr, None)?);
        let given = slots.iter().map(|slot| self.variables[*slot].clone()).collect();
        self.caches.insert(number, Cache { given, items: items.clone(), index: None });
        Ok(items)
    }

    fn index(&mut self, items: &[Item], key: &Expr, slot: Option<Slot>) -> Option<Rc<Index>> {
        let mut index = Index::new();
        for (at, item) in items.iter().enumerate() {
            slot.iter().for_each(|slot| self.variables[*slot] = vec![item.clone()].into());
            for bucket in
                buckets(self.eval(key, Some(Focus { item, position: at + 1, size: items.len() })))?
            {
                index.entry(bucket).or_default().push(at);
            }
        }
        Some(index.into())
    }

    /// The condition itself is still to be applied, and reports any error.
    pub(super) fn look_up(
        &mut self,
        number: usize,
        slots: &[Slot],
        slot: Option<Slot>,
        args: &[Expr],
        focus: Option<Focus<'_>>,
    ) -> Outcome<Items> {
        let Some((items, index)) =
            self.cache(number, slots).map(|it| (it.items.clone(), it.index.clone()))
        else {
            return Ok(self.remembered(number, slots, &args[0])?.to_vec());
        };
        let index = index.unwrap_or_else(|| self.index(&items, &args[1], slot));
        if let Some(cache) = self.caches.get_mut(&number).filter(|it| Rc::ptr_eq(&it.items, &items))
        {
            cache.index = Some(index.clone());
        }
        let Some((index, probes)) =
            index.and_then(|index| Some((index, buckets(self.eval(&args[2], focus))?)))
        else {
            return Ok(items.to_vec());
        };
        let mut found: Vec<usize> =
            probes.iter().filter_map(|it| index.get(it)).flatten().copied().collect();
        found.sort_unstable();
        found.dedup();
        Ok(found.into_iter().map(|at| items[at].clone()).collect())
    }
}
