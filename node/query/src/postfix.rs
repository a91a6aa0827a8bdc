//! The flat form in which an expression travels. It is in postfix order, so that decoding never
//! recurses on a stranger's bytes.

use emud_world::Value;
use serde::ser::SerializeSeq;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use smallvec::SmallVec;

use crate::expr::{MAX_DEPTH, MAX_TERMS};
use crate::{Expr, MAX_SOURCES, Op, Variable};

/// Why encoded bytes are not a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// It passes the limits on depth or size.
    #[error("the query is too large")]
    TooLarge,
    /// It refers to operands or rows that are not there.
    #[error("the query's parts do not fit together")]
    Inconsistent,
}

#[derive(Serialize, Deserialize)]
enum Term<V> {
    Literal(V),
    Column(u8, u16),
    Variable(Variable),
    Apply(Op, usize),
}

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut terms = to.serialize_seq(Some(self.terms()))?;
        flatten(self, &mut terms)?;
        terms.end()
    }
}

fn flatten<S: SerializeSeq>(expr: &Expr, terms: &mut S) -> Result<(), S::Error> {
    expr.operands().iter().try_for_each(|operand| flatten(operand, terms))?;
    terms.serialize_element(&match expr {
        Expr::Literal(value) => Term::Literal(value),
        Expr::Column { source, index } => Term::Column(*source, *index),
        Expr::Variable(variable) => Term::Variable(*variable),
        Expr::Apply(op, operands) => Term::Apply(*op, operands.len()),
    })
}

impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Assembler)
    }
}

struct Assembler;

impl<'de> de::Visitor<'de> for Assembler {
    type Value = Expr;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the terms of an expression")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut terms: A) -> Result<Expr, A::Error> {
        let mut stack = SmallVec::<[Expr; 8]>::new();
        let mut depths = SmallVec::<[usize; 8]>::new();
        let mut count = 0;
        while let Some(term) = terms.next_element::<Term<Value>>()? {
            let (next, depth) = match term {
                Term::Literal(value) => (Expr::Literal(value), 1),
                Term::Variable(variable) => (Expr::Variable(variable), 1),
                Term::Column(source, index) if usize::from(source) < MAX_SOURCES => {
                    (Expr::Column { source, index }, 1)
                }
                Term::Apply(op, taken) if op.takes(taken) && taken <= stack.len() => {
                    let first = stack.len() - taken;
                    let deepest = depths.drain(first..).max().unwrap_or(0);
                    (Expr::Apply(op, stack.drain(first..).collect()), 1 + deepest)
                }
                Term::Column(..) | Term::Apply(..) => {
                    return Err(de::Error::custom(Malformed::Inconsistent));
                }
            };
            count += 1;
            if depth > MAX_DEPTH || count > MAX_TERMS {
                return Err(de::Error::custom(Malformed::TooLarge));
            }
            stack.push(next);
            depths.push(depth);
        }
        let whole = stack.pop().filter(|_| stack.is_empty());
        whole.ok_or_else(|| de::Error::custom(Malformed::Inconsistent))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(terms: &[Term<Value>]) -> postcard::Result<Expr> {
        postcard::from_bytes(&postcard::to_stdvec(terms).unwrap())
    }

    #[test]
    fn a_tower_of_operators_from_the_air_is_refused() {
        let tower = |height| {
            let nots = (1..height).map(|_| Term::Apply(Op::Not, 1));
            decode(&[Term::Column(0, 0)].into_iter().chain(nots).collect::<Vec<_>>())
        };
        assert_eq!(tower(MAX_DEPTH).unwrap().depth(), MAX_DEPTH);
        assert!(tower(MAX_DEPTH + 1).is_err());
        assert!(tower(1_000_000).is_err());
    }

    #[test]
    fn terms_that_do_not_make_one_tree_are_refused() {
        assert!(decode(&[]).is_err());
        assert!(decode(&[Term::Column(0, 0), Term::Column(0, 1)]).is_err());
        assert!(decode(&[Term::Column(0, 0), Term::Apply(Op::Add, 2)]).is_err());
        assert!(decode(&[Term::Column(0, 0), Term::Apply(Op::Add, 1)]).is_err());
        assert!(decode(&[Term::Column(200, 0)]).is_err());
    }
}
