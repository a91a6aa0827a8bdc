//! Paths, predicates, calls and the other primary expressions.

use super::{Parser, call, literal};
use crate::atom::{Atom, Type};
use crate::error::{OffsetError, Outcome, cite};
use crate::expr::{Axis, Expr, Op, Test};
use crate::xml::is_name_start;
use crate::{Kind, functions};

const AXES: [(&str, Axis); 12] = [
    ("child", Axis::Child),
    ("attribute", Axis::Attribute),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("self", Axis::Itself),
    ("following-sibling", Axis::FollowingSibling),
    ("following", Axis::Following),
    ("parent", Axis::Parent),
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("preceding", Axis::Preceding),
];

/// `left/step` or `left//step`. Predicates that do not count positions filter the whole path.
fn joined(mut left: Expr, mut step: Expr, is_deep: bool) -> Expr {
    let is_plain = matches!(step.op, Op::Step(..)) && step.args.iter().all(Expr::is_plain_test);
    let at = step.at;
    let predicates = if is_plain { std::mem::take(&mut step.args) } else { Vec::new() };
    match &mut step.op {
        Op::Step(axis @ Axis::Child, _) if is_deep && is_plain => *axis = Axis::Descendant,
        _ if is_deep => {
            let below = Expr::new(at, Op::Step(Axis::DescendantOrSelf, Test::default()), []);
            left = Expr::new(at, Op::Path, [left, below]);
        }
        _ => {}
    }
    let filter = |path, test: Expr| Expr::new(test.at, Op::Filter, [path, test]);
    predicates.into_iter().fold(Expr::new(at, Op::Path, [left, step]), filter)
}

impl Parser<'_> {
    pub(super) fn focused(
        &mut self,
        read: impl FnOnce(&mut Self) -> Outcome<Expr>,
    ) -> Outcome<Expr> {
        let outer = std::mem::replace(&mut self.has_focus, true);
        read(self).inspect(|_| self.has_focus = outer)
    }

    /// Outside any path or predicate, the focus is the declared context item, or every document.
    fn focus(&mut self, at: usize) -> Expr {
        match self.variables.iter().rfind(|(name, _)| *name == ".") {
            _ if self.has_focus => Expr::new(at, Op::Focus, []),
            Some((_, slot)) => Expr::new(at, Op::Variable(*slot), []),
            None => self.mention(at, "*", false),
        }
    }

    pub(super) fn path(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let mut left = if self.sees(&["/"]) {
            let root = match self.focus(at) {
                focus if self.has_focus => call(at, "root", [focus])?,
                documents => documents,
            };
            let after = self.rest()[1..].trim_start();
            if !after.starts_with(|it| is_name_start(it) || "/*@.($".contains(it)) {
                return self.expect("/").map(|()| root);
            }
            root
        } else {
            self.step()?
        };
        let is_adrift = matches!(left.op, Op::Step(..)) && !self.has_focus;
        if is_adrift && self.variables.iter().any(|(name, _)| *name == ".") {
            left = joined(self.focus(at), left, false);
        } else if is_adrift {
            let written = cite(self.text[at..self.at].trim());
            return Err(OffsetError::new(
                at,
                format!(
                    "{written} has no node to start from: begin with `doc(\"NAME\")/` or a variable, or quote it"
                ),
            ));
        }
        while self.take("/") {
            let is_deep = self.take_raw("/");
            self.descend()?;
            left = joined(left, self.focused(Self::step)?, is_deep);
        }
        Ok(left)
    }

    fn step(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let (mut step, is_primary) = match self.primary()? {
            Some(primary) => (primary, true),
            None => (Expr::new(at, self.axis_step()?, []), false),
        };
        while self.take("[") {
            self.descend()?;
            let test = self.focused(Self::expression)?;
            self.expect("]")?;
            match is_primary {
                true => step = Expr::new(test.at, Op::Filter, [step, test]),
                false => step.args.push(test),
            }
        }
        Ok(step)
    }

    fn axis_step(&mut self) -> Outcome<Op> {
        if self.take("..") {
            return Ok(Op::Step(Axis::Parent, Test::default()));
        }
        let named = AXES.into_iter().find(|(name, _)| self.take_all(&[name, "::"])).map(|it| it.1);
        let axis = named.or_else(|| self.take("@").then_some(Axis::Attribute));
        if let Some(test) = self.kind_test()? {
            let usual =
                if test.kind == Some(Kind::Attribute) { Axis::Attribute } else { Axis::Child };
            return Ok(Op::Step(axis.unwrap_or(usual), test));
        } else if axis.is_none() && self.peek_name().is_empty() && !self.sees(&["*"]) {
            return Err(self.expected("an expression"));
        }
        let kind = if axis == Some(Axis::Attribute) { Kind::Attribute } else { Kind::Element };
        Ok(Op::Step(axis.unwrap_or(Axis::Child), self.name_test(kind)?))
    }

    fn primary(&mut self) -> Outcome<Option<Expr>> {
        let at = self.skip();
        let name = self.peek_name();
        Ok(Some(match self.rest().as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => literal(at, self.number()?),
            [b'"' | b'\'', ..] => literal(at, Atom::text(self.string()?)),
            [b'$', ..] => self.variable()?,
            [b'<', ..] => self.nested(Self::direct)?,
            [b'.', b'.', ..] => return Ok(None),
            _ if self.take(".") => self.focus(at),
            _ if self.take("(") => self.until(")")?,
            _ if self.take_all(&["unordered", "{"]) || self.take_all(&["ordered", "{"]) => {
                self.until("}")?
            }
            _ if name.is_empty() || self.sees_kind_test() => return Ok(None),
            _ if !["return", "then", "else"].contains(&name) && self.take_all(&[name, "("]) => {
                let mut args = self.list(")", Self::single)?;
                let builtin = name.strip_prefix("fn:").unwrap_or(name);
                if args.is_empty() && functions::OF_THE_FOCUS.contains(&builtin) {
                    args.push(self.focus(at));
                }
                match (builtin, name.strip_prefix("xs:").and_then(Type::named), &args[..]) {
                    ("doc", _, [Expr { op: Op::Literal(Atom::String(name)), .. }]) => {
                        self.mention(at, name, false)
                    }
                    ("doc", ..) => {
                        return Err(OffsetError::new(at, "`doc` takes one name, in quotes"));
                    }
                    (_, Some(kind), [_]) => Expr::new(at, Op::Cast(kind), args),
                    _ => match functions::find(builtin, args.len()) {
                        Some(function) => Expr::new(at, Op::Call(function), args),
                        None => {
                            Expr::new(at, Op::Apply(self.signature(name, args.len(), at)), args)
                        }
                    },
                }
            }
            _ => return self.computed(),
        }))
    }
}
