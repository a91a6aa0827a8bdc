//! Operators, by how tightly they bind.

use super::{Parser, call, literal};
use crate::atom::Atom;
use crate::error::Outcome;
use crate::expr::{Expr, Op};
use crate::operators::Arithmetic::*;
use crate::operators::Comparison::*;

/// Loosest first. A sign comes before any that it begins with. `||` becomes a call.
static LEVELS: [&[(&str, Op)]; 9] = [
    &[("or", Op::Or)],
    &[("and", Op::And)],
    &[
        ("<<", Op::CompareNodes(Less)),
        (">>", Op::CompareNodes(Greater)),
        ("is", Op::CompareNodes(Equal)),
        ("=", Op::Compare(Equal, true)),
        ("!=", Op::Compare(Unequal, true)),
        ("<=", Op::Compare(AtMost, true)),
        (">=", Op::Compare(AtLeast, true)),
        ("<", Op::Compare(Less, true)),
        (">", Op::Compare(Greater, true)),
        ("eq", Op::Compare(Equal, false)),
        ("ne", Op::Compare(Unequal, false)),
        ("le", Op::Compare(AtMost, false)),
        ("ge", Op::Compare(AtLeast, false)),
        ("lt", Op::Compare(Less, false)),
        ("gt", Op::Compare(Greater, false)),
    ],
    &[("||", Op::Sequence)],
    &[("to", Op::Range)],
    &[("+", Op::Arithmetic(Add)), ("-", Op::Arithmetic(Subtract))],
    &[
        ("*", Op::Arithmetic(Multiply)),
        ("div", Op::Arithmetic(Divide)),
        ("idiv", Op::Arithmetic(Quotient)),
        ("mod", Op::Arithmetic(Remainder)),
    ],
    &[("|", Op::Union), ("union", Op::Union)],
    &[("intersect", Op::Intersect), ("except", Op::Except)],
];

impl Parser<'_> {
    pub(super) fn binary(&mut self, level: usize) -> Outcome<Expr> {
        let Some(operators) = LEVELS.get(level) else { return self.typed() };
        let outer = self.depth;
        let mut left = self.binary(level + 1)?;
        loop {
            let at = self.skip();
            let is_other = |parser: &mut Self, sign| sign == "|" && parser.sees(&["||"]);
            let found =
                operators.iter().find(|(sign, _)| !is_other(self, *sign) && self.take(sign));
            let Some((sign, op)) = found else { break };
            self.descend()?;
            let operands = [left, self.binary(level + 1)?];
            left = if *sign == "||" {
                call(at, "concat", operands)?
            } else {
                Expr::new(at, op.clone(), operands)
            };
        }
        self.depth = outer;
        Ok(left)
    }

    fn typed(&mut self) -> Outcome<Expr> {
        let mut value = self.signed()?;
        let words = [["cast", "as"], ["castable", "as"], ["treat", "as"], ["instance", "of"]];
        for words in words {
            let at = self.skip();
            if self.take_all(&words) {
                let op = match words[0] {
                    "cast" => Op::Cast(self.atomic_type()?),
                    "castable" => Op::Castable(self.atomic_type()?),
                    "treat" => Op::Convert(self.sequence_type()?),
                    _ => Op::InstanceOf(self.sequence_type()?),
                };
                self.take("?");
                value = Expr::new(at, op, [value]);
            }
        }
        Ok(value)
    }

    fn signed(&mut self) -> Outcome<Expr> {
        let at = self.skip();
        let Some((_, factor)) = [("-", -1), ("+", 1)].into_iter().find(|(sign, _)| self.take(sign))
        else {
            return self.mapped();
        };
        let factor = Atom::Integer(factor);
        let value = self.nested(Self::signed)?;
        if let Op::Literal(number) = &value.op
            && let Ok(product) = crate::operators::calculate(Multiply, &factor, number)
        {
            return Ok(literal(at, product));
        }
        Ok(Expr::new(at, Op::Arithmetic(Multiply), [literal(at, factor), value]))
    }

    fn mapped(&mut self) -> Outcome<Expr> {
        let mut left = self.path()?;
        while !self.sees(&["!="]) && self.take("!") {
            self.descend()?;
            left = Expr::new(self.at, Op::Map, [left, self.focused(Self::path)?]);
        }
        Ok(left)
    }
}
