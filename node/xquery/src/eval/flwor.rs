//! FLWOR: a stream of tuples passes through the clauses.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::rc::Rc;

use super::{Evaluator, Focus};
use crate::atom::{Atom, Item, Items, at_most_one, one};
use crate::error::Outcome;
use crate::expr::{Direction, Expr, Op, Slot};
use crate::operators::{Bucket, is_same, order};

/// A value for each variable that has been bound so far.
type Tuple = Vec<Rc<Items>>;

fn ordinal(number: usize) -> Rc<Items> {
    one(Atom::Integer(number as i64)).into()
}

/// The keys must be comparable.
fn rank(a: &Option<Atom>, b: &Option<Atom>, direction: Direction) -> Ordering {
    let class = |key: &Option<Atom>| match key {
        None => 0,
        Some(Atom::Double(number)) if number.is_nan() => 1,
        Some(_) => 2,
    };
    let by_class = class(a).cmp(&class(b));
    let by_value = a.as_ref().zip(b.as_ref()).and_then(|(a, b)| order(a, b).ok()?);
    let rank =
        by_value.unwrap_or(if direction.is_empty_greatest { by_class.reverse() } else { by_class });
    if direction.is_descending { rank.reverse() } else { rank }
}

/// Beyond the standard, untyped keys that all spell numbers sort as a column of numbers does.
fn read_as_numbers(keys: Vec<&mut Atom>) {
    let numbers: Option<Vec<Atom>> = keys.iter().map(|key| key.spelled_number()).collect();
    for (key, number) in keys.into_iter().zip(numbers.into_iter().flatten()) {
        *key = number;
    }
}

/// A merge sort. The library's may panic, since dates with and without a zone have no total order.
fn sorted<T>(mut all: Vec<T>, rank: &impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    if all.len() < 2 {
        return all;
    }
    let mut late = sorted(all.split_off(all.len() / 2), rank).into_iter().peekable();
    let mut merged = Vec::new();
    for early in sorted(all, rank) {
        merged.extend(std::iter::from_fn(|| late.next_if(|it| rank(it, &early).is_lt())));
        merged.push(early);
    }
    merged.into_iter().chain(late).collect()
}

impl Evaluator<'_> {
    fn load(&mut self, slots: &[Slot], tuple: &[Rc<Items>]) {
        slots.iter().zip(tuple).for_each(|(slot, value)| self.variables[*slot] = value.clone());
    }

    pub(super) fn flwor(&mut self, parts: &[Expr], focus: Option<Focus<'_>>) -> Outcome<Items> {
        let Some((result, mut clauses)) = parts.split_last() else { return Ok(Vec::new()) };
        let mut slots = Vec::new();
        let mut tuples = vec![Tuple::new()];
        while let [clause, rest @ ..] = clauses {
            // Conditions are tried at once, so that a join never holds its whole product.
            let conditions;
            (conditions, clauses) =
                rest.split_at(rest.iter().take_while(|it| matches!(it.op, Op::Where)).count());
            match &clause.op {
                Op::OrderBy(directions) => {
                    tuples = self.order(clause, directions, &slots, tuples, focus)?
                }
                Op::Restore => {
                    let place = |it: &Expr| {
                        slots
                            .iter()
                            .position(|slot| matches!(it.op, Op::Variable(own) if own == *slot))
                    };
                    let places = Vec::from_iter(clause.args.iter().filter_map(place));
                    tuples.sort_by_cached_key(|tuple| {
                        Vec::from_iter(
                            places.iter().map(|at| {
                                tuple[*at].first().and_then(|it| it.node().ok()).cloned()
                            }),
                        )
                    });
                }
                Op::GroupBy(keys) => tuples = group(clause, keys, &slots, tuples)?,
                _ => {}
            }
            let binds = clause.op.binds();
            let mut next = Vec::new();
            for (number, tuple) in (1..).zip(tuples) {
                self.load(&slots, &tuple);
                let additions: Vec<Tuple> = match clause.op {
                    Op::For(_, position) => {
                        let items = (1..).zip(self.eval(&clause.args[0], focus)?);
                        items
                            .map(|(at, item)| {
                                [vec![item].into()]
                                    .into_iter()
                                    .chain(position.map(|_| ordinal(at)))
                                    .collect()
                            })
                            .collect()
                    }
                    Op::Let(_) => vec![vec![self.shared(&clause.args[0], focus)?]],
                    Op::Count(_) => vec![vec![ordinal(number)]],
                    _ => vec![Tuple::new()],
                };
                'additions: for addition in additions {
                    self.load(&binds, &addition);
                    for condition in conditions {
                        if !self.holds(&condition.args[0], focus)? {
                            continue 'additions;
                        }
                    }
                    self.spend(clause, tuple.len())?;
                    next.push([&tuple[..], &addition].concat());
                }
                clause.bound(next.len())?;
            }
            slots.extend(binds);
            tuples = next;
        }
        let mut items = Vec::new();
        for tuple in tuples {
            self.load(&slots, &tuple);
            items.extend(self.eval(result, focus)?);
            result.bound(items.len())?;
        }
        Ok(items)
    }

    /// A value that is to be kept. A long one counts against what the query may make.
    fn shared(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Rc<Items>> {
        if let Op::Variable(slot) = expr.op {
            return Ok(self.variables[slot].clone());
        }
        let items = self.eval(expr, focus)?;
        self.make(expr, items.len() / 4).map(|()| items.into())
    }

    fn order(
        &mut self,
        clause: &Expr,
        directions: &[Direction],
        slots: &[Slot],
        tuples: Vec<Tuple>,
        focus: Option<Focus<'_>>,
    ) -> Outcome<Vec<Tuple>> {
        let mut keyed = Vec::new();
        let mut samples = vec![None; clause.args.len()];
        for tuple in tuples {
            self.load(slots, &tuple);
            let mut keys = Vec::new();
            for (expr, sample) in clause.args.iter().zip(&mut samples) {
                let key = self.optional(expr, focus)?.map(|item| item.atom());
                if let Some(key) = &key {
                    expr.blame(order(sample.get_or_insert_with(|| key.clone()), key))?;
                }
                keys.push(key);
            }
            keyed.push((keys, tuple));
        }
        for at in 0..clause.args.len() {
            read_as_numbers(keyed.iter_mut().filter_map(|(keys, _)| keys[at].as_mut()).collect());
        }
        let keyed = sorted(keyed, &|(a, _), (b, _)| {
            let mut ranks =
                a.iter().zip(b).zip(directions).map(|((a, b), direction)| rank(a, b, *direction));
            ranks.find(|rank| rank.is_ne()).unwrap_or(Ordering::Equal)
        });
        Ok(keyed.into_iter().map(|(_, tuple)| tuple).collect())
    }
}

/// Groups are in the order of their first tuples.
fn group(clause: &Expr, keys: &[Slot], slots: &[Slot], tuples: Vec<Tuple>) -> Outcome<Vec<Tuple>> {
    let mut groups: Vec<(Vec<Option<Atom>>, Tuple)> = Vec::new();
    let mut buckets = HashMap::<Vec<Option<Bucket>>, Vec<usize>>::new();
    for tuple in tuples {
        let values = slots.iter().zip(&tuple).filter(|(slot, _)| keys.contains(slot));
        let values = values.map(|(_, value)| Ok(at_most_one(value)?.map(Item::atom)));
        let values: Vec<Option<Atom>> = clause.blame(values.collect())?;
        let alike = buckets
            .entry(values.iter().map(|it| it.as_ref().map(Bucket::of)).collect())
            .or_default();
        let is_own = |at: &usize| {
            groups[*at].0.iter().flatten().zip(values.iter().flatten()).all(|(a, b)| is_same(a, b))
        };
        let Some(at) = alike.iter().copied().find(is_own) else {
            alike.push(groups.len());
            groups.push((values, tuple));
            continue;
        };
        for ((slot, all), more) in slots.iter().zip(&mut groups[at].1).zip(tuple) {
            if !keys.contains(slot) {
                Rc::make_mut(all).extend(more.iter().cloned());
                clause.bound(all.len())?;
            }
        }
    }
    Ok(groups.into_iter().map(|(_, tuple)| tuple).collect())
}
