//! Steps, predicates and sets of nodes.

use std::iter::once;

use super::{Evaluator, Focus};
use crate::atom::{Item, Items, truth};
use crate::error::{OffsetError, Outcome};
use crate::expr::{Axis, Expr, Op, Test};
use crate::{Kind, Node};

/// Nearest first.
fn along(node: &Node, axis: Axis, visit: impl FnMut(Node)) {
    let siblings = || {
        let parent = node.parent().filter(|_| node.kind() != Kind::Attribute);
        Vec::from_iter(parent.iter().flat_map(Node::children)).into_iter()
    };
    match axis {
        Axis::Child => node.children().for_each(visit),
        Axis::Attribute => node.attributes().for_each(visit),
        Axis::Descendant => node.descendants().for_each(visit),
        Axis::DescendantOrSelf => once(node.clone()).chain(node.descendants()).for_each(visit),
        Axis::Itself => once(node.clone()).for_each(visit),
        Axis::FollowingSibling => siblings().filter(|it| it > node).for_each(visit),
        Axis::Following => node.following().for_each(visit),
        Axis::Parent => node.parent().into_iter().for_each(visit),
        Axis::Ancestor => node.ancestors().for_each(visit),
        Axis::AncestorOrSelf => once(node.clone()).chain(node.ancestors()).for_each(visit),
        Axis::PrecedingSibling => siblings().rev().filter(|it| it < node).for_each(visit),
        Axis::Preceding => node.preceding().for_each(visit),
    }
}

fn in_document_order(items: &[Item]) -> Result<Vec<Node>, String> {
    let mut nodes = items.iter().map(|item| item.node().cloned()).collect::<Result<Vec<_>, _>>()?;
    nodes.sort();
    nodes.dedup();
    Ok(nodes)
}

impl Evaluator<'_> {
    pub(super) fn step(
        &mut self,
        expr: &Expr,
        axis: Axis,
        test: &Test,
        focus: Option<Focus<'_>>,
    ) -> Outcome<Items> {
        let focus = focus
            .ok_or_else(|| OffsetError::new(expr.at, "this step has no node to start from"))?;
        let mut items = Vec::new();
        let mut visited = 0;
        along(expr.blame(focus.item.node())?, axis, |node| {
            visited += 1;
            if test.passes(&node) {
                items.push(Item::Node(node));
            }
        });
        self.spend(expr, visited / 4)?;
        for predicate in &expr.args {
            items = self.filter(items, predicate)?;
        }
        if axis >= Axis::Parent {
            items.reverse();
        }
        Ok(items)
    }

    pub(super) fn filter(&mut self, items: Items, predicate: &Expr) -> Outcome<Items> {
        let size = items.len();
        let mut kept = Vec::new();
        for (position, item) in (1..).zip(items) {
            let passes = match &self.eval(predicate, Some(Focus { item: &item, position, size }))?[..]
            {
                [Item::Atom(atom)] if atom.kind().is_numeric() => {
                    atom.double() == Some(position as f64)
                }
                verdict => predicate.blame(truth(verdict))?,
            };
            if passes {
                kept.push(item);
            }
        }
        Ok(kept)
    }

    pub(super) fn path(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Items> {
        let starts = self.eval(&expr.args[0], focus)?;
        let mut items = Vec::new();
        for (position, item) in (1..).zip(&starts) {
            items.extend(
                self.eval(&expr.args[1], Some(Focus { item, position, size: starts.len() }))?,
            );
            expr.bound(items.len())?;
        }
        let is_in_order = |a: &Item, b: &Item| match (a, b) {
            (Item::Node(a), Item::Node(b)) => a < b,
            (Item::Atom(_), Item::Atom(_)) => true,
            _ => false,
        };
        if matches!(expr.op, Op::Map) || items.is_sorted_by(is_in_order) {
            return Ok(items);
        }
        Ok(expr.blame(in_document_order(&items))?.into_iter().map(Item::Node).collect())
    }

    pub(super) fn set(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Items> {
        let mut left = self.eval(&expr.args[0], focus)?;
        let mut right = self.eval(&expr.args[1], focus)?;
        if let Op::Union = expr.op {
            left.append(&mut right);
        }
        let left = expr.blame(in_document_order(&left))?;
        let right = expr.blame(in_document_order(&right))?;
        let stays =
            |node: &Node| right.binary_search(node).is_ok() == matches!(expr.op, Op::Intersect);
        Ok(left.into_iter().filter(stays).map(Item::Node).collect())
    }
}
