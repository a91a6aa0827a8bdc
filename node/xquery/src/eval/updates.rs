//! Gathers the pending updates.

use std::collections::BTreeSet;

use super::construct::{check_text, computed_name, parent};
use super::{Evaluator, Focus};
use crate::atom::{Item, Items, joined};
use crate::error::{OffsetError, Outcome};
use crate::expr::{Expr, Verb};
use crate::{Change, Kind, Node, Place, Update};

fn change(verb: &Verb, target: &Node, values: &[Items]) -> Result<Change, String> {
    let nodes = || Ok::<Vec<Node>, String>(parent(Kind::Element, None, values)?.parts().collect());
    let kind = target.kind();
    let is_attribute = |node: &Node| node.kind() == Kind::Attribute;
    let change = match verb {
        Verb::Insert(place) => Change::Insert(*place, nodes()?),
        Verb::Delete => Change::Delete,
        Verb::Replace => Change::Replace(nodes()?),
        Verb::ReplaceValue => Change::ReplaceValue(joined(&values[0])),
        Verb::Rename(prefixes) => Change::Rename(computed_name(&values[0], prefixes, kind)?),
        Verb::AddTable(name, columns) => Change::AddTable(name.clone(), columns.clone()),
        Verb::AddColumn(column) => Change::AddColumn(column.clone()),
        Verb::DropTable(name) => Change::DropTable(name.clone()),
        Verb::DropColumn(name) => Change::DropColumn(name.clone()),
    };
    let refusal = match &change {
        Change::Insert(Place::First | Place::Last, _)
            if !matches!(kind, Kind::Element | Kind::Document) =>
        {
            "nodes can go only into an element"
        }
        Change::Insert(Place::First | Place::Last, _) | Change::AddTable(..)
            if kind == Kind::Document
                && !matches!(&change, Change::Insert(_, nodes) if nodes.iter().any(is_attribute)) =>
        {
            return Ok(change);
        }
        Change::AddTable(..) => "a table is added to a document, such as `doc(\"clinic\")`",
        Change::DropTable(_) if kind == Kind::Document => return Ok(change),
        Change::DropTable(_) => "a table is dropped from a document, such as `doc(\"clinic\")`",
        _ if kind == Kind::Document => "this cannot be done to a whole document",
        Change::Insert(Place::Before | Place::After, nodes)
            if is_attribute(target) || nodes.iter().any(is_attribute) =>
        {
            "attributes have no order: use `into`"
        }
        Change::Replace(nodes)
            if nodes.iter().any(|it| is_attribute(it) != is_attribute(target)) =>
        {
            "attributes and other nodes cannot replace each other"
        }
        Change::Rename(_) if target.name().is_none() => "this node has no name",
        Change::ReplaceValue(text) => return check_text(kind, text).map(|()| change.clone()),
        _ => return Ok(change),
    };
    Err(refusal.into())
}

impl Evaluator<'_> {
    pub(super) fn modify(&mut self, expr: &Expr, focus: Option<Focus<'_>>) -> Outcome<Items> {
        let [Item::Node(subject)] = &self.eval(&expr.args[0], focus)?[..] else {
            return Err(OffsetError::new(expr.at, "`copy` needs one node"));
        };
        let before = self.updates.len();
        expr.args[1..].iter().try_for_each(|updates| self.eval(updates, focus).map(drop))?;
        let own = self.updates.split_off(before);
        check(&own)?;
        let is_stray = |it: &&Update| match &it.change {
            Change::Delete
            | Change::Replace(_)
            | Change::Insert(Place::Before | Place::After, _)
                if it.target == *subject =>
            {
                true
            }
            _ => it.target.root() != *subject,
        };
        match own.iter().find(is_stray) {
            Some(stray) => {
                Err(OffsetError::new(stray.at, "`modify` can change only what is in the copy"))
            }
            None => self
                .make(expr, subject.size())
                .map(|()| vec![Item::Node(crate::updated(subject, &own))]),
        }
    }

    pub(super) fn update(
        &mut self,
        expr: &Expr,
        verb: &Verb,
        focus: Option<Focus<'_>>,
    ) -> Outcome<()> {
        let targets = self.eval(&expr.args[0], focus)?;
        let values = self.content(expr, &expr.args[1..], focus)?;
        if targets.len() != 1 && !matches!(verb, Verb::Delete) {
            let hint = match (verb, targets.len()) {
                (Verb::ReplaceValue, 0) => {
                    "; a column that is NULL has none, and is set by `insert node`"
                }
                _ => "",
            };
            return Err(OffsetError::new(
                expr.at,
                format!(
                    "this update needs one node as its target, and has {}{hint}",
                    targets.len()
                ),
            ));
        }
        for target in &targets {
            let target = expr.blame(target.node())?.clone();
            self.updates.push(Update {
                change: expr.blame(change(verb, &target, &values))?,
                target,
                at: expr.at,
            });
        }
        expr.bound(self.updates.len())
    }
}

/// No node may be replaced, renamed or given a value twice.
pub(super) fn check(updates: &[Update]) -> Outcome<()> {
    let mut seen = BTreeSet::new();
    for Update { target, change, at } in updates {
        let done = match change {
            Change::Replace(_) => "replaced",
            Change::ReplaceValue(_) => "given a value",
            Change::Rename(_) => "renamed",
            _ => continue,
        };
        if !seen.insert((target, done)) {
            return Err(OffsetError::new(
                *at,
                format!("the same `{}` is {done} twice", target.local_name()),
            ));
        }
    }
    Ok(())
}
