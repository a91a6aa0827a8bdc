//! New nodes.

use std::sync::Arc;

use super::{Evaluator, Focus, NODE_BYTES};
use crate::atom::{Item, Items, exactly_one, joined};
use crate::error::{Outcome, cite};
use crate::expr::{Expr, Naming};
use crate::parse::resolve;
use crate::xml::is_name;
use crate::{Builder, Kind, Name, Node, Typing};

pub(super) fn computed_name(
    items: &[Item],
    prefixes: &[(String, String)],
    kind: Kind,
) -> Result<Arc<Name>, String> {
    let written = exactly_one(items)?.string();
    match written.trim().splitn(2, ':').all(is_name) && written.trim() != "xmlns" {
        true => resolve(prefixes, written.trim(), kind == Kind::Element),
        false => Err(format!("{} cannot be a name in XML", cite(&written))),
    }
}

/// Refuses what would end a comment or an instruction early.
pub(super) fn check_text(kind: Kind, text: &str) -> Result<(), String> {
    match kind {
        Kind::Comment if text.contains("--") || text.ends_with('-') => {
            Err("a comment cannot hold `--` or end in `-`".into())
        }
        Kind::Instruction if text.contains("?>") => Err("an instruction cannot hold `?>`".into()),
        _ => Ok(()),
    }
}

/// A parent with copies of `parts`. Within a part, values in a row have spaces between.
pub(super) fn parent(kind: Kind, name: Option<Arc<Name>>, parts: &[Items]) -> Result<Node, String> {
    let mut builder = Builder::default();
    let mut attributes = Vec::new();
    let mut has_children = kind == Kind::Document;
    builder.begin(kind, name, Typing::Untyped);
    for run in parts
        .iter()
        .flat_map(|part| part.chunk_by(|a, b| matches!((a, b), (Item::Atom(_), Item::Atom(_)))))
    {
        let [Item::Node(node)] = run else {
            let text = joined(run);
            has_children |= !text.is_empty();
            builder.leaf(Kind::Text, None, text.into());
            continue;
        };
        match node.kind() {
            Kind::Attribute if has_children => {
                return Err(format!(
                    "the attribute `{}` must come before an element's content",
                    node.local_name()
                ));
            }
            Kind::Attribute if attributes.contains(&node.name()) => {
                return Err(format!("the attribute `{}` is given twice", node.local_name()));
            }
            Kind::Attribute => attributes.push(node.name()),
            _ => has_children = true,
        }
        builder.copy(node);
    }
    Ok(builder.finish())
}

impl Evaluator<'_> {
    pub(super) fn content(
        &mut self,
        expr: &Expr,
        parts: &[Expr],
        focus: Option<Focus<'_>>,
    ) -> Outcome<Vec<Items>> {
        let size = |item: &Item| match item {
            Item::Node(node) => node.size(),
            Item::Atom(atom) => atom.string().len() / NODE_BYTES,
        };
        let parts = self.all(parts, focus)?;
        self.make(expr, 1 + parts.iter().flatten().map(size).sum::<usize>()).map(|()| parts)
    }

    pub(super) fn construct(
        &mut self,
        expr: &Expr,
        kind: Kind,
        naming: &Naming,
        focus: Option<Focus<'_>>,
    ) -> Outcome<Items> {
        let mut parts = self.content(expr, &expr.args, focus)?;
        let name = match naming {
            Naming::None => None,
            Naming::Fixed(name) => Some(name.clone()),
            Naming::Computed(prefixes) => {
                Some(expr.blame(computed_name(&parts.remove(0), prefixes, kind))?)
            }
        };
        if matches!(kind, Kind::Element | Kind::Document) {
            return Ok(vec![Item::Node(expr.blame(parent(kind, name, &parts))?)]);
        } else if kind == Kind::Text && parts.iter().all(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let text = String::from_iter(parts.iter().map(|part| joined(part)));
        let mut builder = Builder::default();
        expr.blame(check_text(kind, &text))?;
        self.make(expr, text.len() / NODE_BYTES)?;
        builder.leaf(kind, name, text.into());
        Ok(vec![Item::Node(builder.finish())])
    }
}
