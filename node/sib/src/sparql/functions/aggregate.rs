//! Aggregates over terms as they were written.

use oxrdf::{Literal, NamedNode, Term};
use rustc_hash::FxHashSet;
use spareval::AggregateFunctionAccumulator;

use super::mask;
use super::number::Number;
use super::value::Value;

#[derive(Debug, Clone)]
pub(in crate::sparql) enum Fold {
    Min,
    Max,
    Sum,
    Avg,
    /// With its separator.
    Concat(String),
}

#[derive(Debug, Clone)]
pub(in crate::sparql) struct Aggregate {
    pub(in crate::sparql) fold: Fold,
    pub(in crate::sparql) is_distinct: bool,
}

impl Aggregate {
    /// It is no IRI, so no query can call it itself.
    pub(in crate::sparql) fn name(&self) -> NamedNode {
        NamedNode::new_unchecked(format!("{self:?}"))
    }

    pub(super) fn start(&self) -> Box<dyn AggregateFunctionAccumulator + Send + Sync> {
        Box::new(Group { aggregate: self.clone(), terms: Vec::new() })
    }
}

struct Group {
    aggregate: Aggregate,
    terms: Vec<Term>,
}

impl AggregateFunctionAccumulator for Group {
    fn accumulate(&mut self, term: Term) {
        self.terms.push(mask::remove(term));
    }

    fn finish(&mut self) -> Option<Term> {
        let mut terms = std::mem::take(&mut self.terms);
        if self.aggregate.is_distinct {
            let mut seen = FxHashSet::default();
            terms.retain(|term| seen.insert(term.clone()));
        }
        // Of equal values, the spelling decides, and not which SIB held which.
        let key = |term: &Term| (Value::of(term).sort_key(), term.to_string());
        let result = match &self.aggregate.fold {
            Fold::Min => terms.into_iter().min_by_key(key)?,
            Fold::Max => terms.into_iter().max_by_key(key)?,
            Fold::Avg if !terms.is_empty() => {
                sum(&terms)?.divided_by(i64::try_from(terms.len()).ok()?.into())?.literal().into()
            }
            Fold::Sum | Fold::Avg => sum(&terms)?.literal().into(),
            Fold::Concat(separator) => {
                let texts: Vec<&str> = terms.iter().map(text).collect::<Option<_>>()?;
                Literal::from(texts.join(separator)).into()
            }
        };
        Some(match result {
            Term::Literal(literal) => mask::literal(literal).into(),
            resource => resource,
        })
    }
}

fn sum(terms: &[Term]) -> Option<Number> {
    terms.iter().try_fold(Number::Integer(0.into()), |sum, term| match Value::of(term) {
        Value::Number(number) => sum.plus(&number),
        _ => None,
    })
}

/// What `STR` gives.
fn text(term: &Term) -> Option<&str> {
    match term {
        Term::NamedNode(iri) => Some(iri.as_str()),
        Term::Literal(literal) => Some(literal.value()),
        Term::BlankNode(_) => None,
    }
}
