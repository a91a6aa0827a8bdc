//! Rewrites that spare the evaluator nested loops: conditions move up, and equalities get indexes.

use crate::expr::{Expr, Module, Op, Slot};
use crate::operators::Comparison;

pub(crate) fn tune(module: &mut Module) {
    let mut caches = 0;
    let globals = module.globals.iter_mut().map(|(_, value)| value);
    for expr in globals
        .chain(module.user_functions.iter_mut().map(|it| &mut it.body))
        .chain([&mut module.body])
    {
        visit(expr, &mut caches);
    }
}

/// Whether it has the same value whenever its variables have.
fn is_steady(expr: &Expr) -> bool {
    !expr.uses_focus()
        && !expr
            .has(&|op| matches!(op, Op::Construct(..) | Op::Apply(_) | Op::Update(_) | Op::Modify))
}

fn visit(expr: &mut Expr, caches: &mut usize) {
    crate::deeper(|| expr.args.iter_mut().for_each(|arg| visit(arg, caches)));
    match expr.op {
        Op::Filter if expr.args[1].is_plain_test() => {
            if let [sequence, test] = &mut expr.args[..] {
                index(sequence, test.conjuncts(), None, caches);
            }
        }
        Op::Flwor => {
            order_joins(&mut expr.args);
            raise_conditions(&mut expr.args);
            for at in 0..expr.args.len() {
                if let [Expr { op: Op::For(slot, None), args, .. }, rest @ ..] =
                    &mut expr.args[at..]
                {
                    let conditions = rest.iter().take_while(|it| matches!(it.op, Op::Where));
                    index(
                        &mut args[0],
                        conditions.map(|it| &it.args[0]).collect(),
                        Some(*slot),
                        caches,
                    );
                }
            }
        }
        _ if expr.is_call_of(&["avg", "count", "max", "min", "sum", "distinct-values"])
            && is_steady(expr) =>
        {
            *caches += 1;
            wrap(expr, Op::Memo(*caches, expr.free().into_iter().collect()), []);
        }
        _ => {}
    }
}

fn wrap<const N: usize>(expr: &mut Expr, op: Op, more: [Expr; N]) {
    let inner = std::mem::replace(expr, Expr::new(expr.at, op, []));
    expr.args.extend([inner].into_iter().chain(more));
}

/// Whether it gives nodes in document order, each once.
fn is_in_order(expr: &Expr) -> bool {
    match (&expr.op, &expr.args[..]) {
        (Op::Path, [_, Expr { op: Op::Step(..), .. }]) => true,
        (Op::Filter | Op::Lookup(..), [inner, ..]) => is_in_order(inner),
        _ => false,
    }
}

/// Reorders the first `for` clauses, where that keeps one from making a product with those before it.
fn order_joins(clauses: &mut Vec<Expr>) {
    let mut slots = Vec::new();
    for clause in clauses.iter() {
        let is_free = |sequence: &Expr| {
            is_steady(sequence)
                && is_in_order(sequence)
                && sequence.free().iter().all(|it| !slots.contains(it))
        };
        match clause.op {
            Op::For(slot, None) if is_free(&clause.args[0]) => slots.push(slot),
            _ => break,
        }
    }
    let conditions = clauses[slots.len()..]
        .iter()
        .take_while(|it| matches!(it.op, Op::Where | Op::Let(_)))
        .filter(|it| matches!(it.op, Op::Where));
    let equalities = conditions
        .flat_map(|it| it.args[0].conjuncts())
        .filter(|it| matches!(it.op, Op::Compare(Comparison::Equal, _)));
    let joins = Vec::from_iter(equalities.map(Expr::free));
    let mut order = Vec::new();
    let mut left = slots.clone();
    while !left.is_empty() {
        let is_joined = |slot: &Slot| {
            joins.iter().any(|it| it.contains(slot) && order.iter().any(|done| it.contains(done)))
        };
        order.push(left.remove(left.iter().position(is_joined).unwrap_or(0)));
    }
    if order != slots {
        let at = clauses[0].at;
        clauses[..slots.len()]
            .sort_by_key(|clause| order.iter().position(|slot| clause.op.binds() == [*slot]));
        clauses.insert(
            slots.len(),
            Expr::new(
                at,
                Op::Restore,
                Vec::from_iter(slots.iter().map(|slot| Expr::new(at, Op::Variable(*slot), []))),
            ),
        );
    }
}

/// Splits each `where` at its `and`s, and puts each part after the last clause that it depends on.
fn raise_conditions(clauses: &mut Vec<Expr>) {
    for clause in std::mem::take(clauses) {
        let Op::Where = clause.op else {
            clauses.push(clause);
            continue;
        };
        for condition in clause.args[0].conjuncts() {
            let free = condition.free();
            let holds_back = |it: &Expr| {
                matches!(it.op, Op::GroupBy(_) | Op::Count(_))
                    || it.op.binds().iter().any(|slot| free.contains(slot))
            };
            let after = clauses.iter().rposition(holds_back).map_or(1, |at| at + 1);
            let earlier =
                clauses[after..].iter().take_while(|it| matches!(it.op, Op::Where)).count();
            clauses
                .insert(after + earlier, Expr::new(condition.at, Op::Where, [condition.clone()]));
        }
    }
}

fn index(sequence: &mut Expr, conditions: Vec<&Expr>, slot: Option<Slot>, caches: &mut usize) {
    let is_key =
        |side: &Expr| side.free().into_iter().eq(slot) && side.uses_focus() == slot.is_none();
    let is_probe = |side: &Expr| match slot {
        Some(slot) => side.uses_focus() || !side.free().is_empty() && !side.free().contains(&slot),
        None => !side.uses_focus() && !side.free().is_empty(),
    };
    let is_apart = |side: &Expr| {
        slot.is_none_or(|slot| !side.free().contains(&slot))
            && !side.has(&|op| matches!(op, Op::Lookup(..)))
    };
    let equalities =
        conditions.into_iter().filter(|it| matches!(it.op, Op::Compare(Comparison::Equal, _)));
    let mut sides =
        equalities.flat_map(|it| [[&it.args[0], &it.args[1]], [&it.args[1], &it.args[0]]]);
    let found = sides.find(|[key, probe]| {
        is_key(key)
            && is_probe(probe)
            && is_apart(probe)
            && !key.has(&|op| matches!(op, Op::Lookup(..)))
    });
    if let Some(sides) = found.filter(|_| is_steady(sequence)) {
        *caches += 1;
        wrap(
            sequence,
            Op::Lookup(*caches, sequence.free().into_iter().collect(), slot),
            sides.map(Expr::clone),
        );
    }
}
