//! Keeping a literal as it was written.
//!
//! The evaluator turns each literal in an expression into its value, and so `"01"^^xsd:int` would
//! come out as `"1"^^xsd:integer`. Such a literal gets a datatype that the evaluator does not know
//! and hands on untouched. The mask comes off where a value is needed, and where a term is bound.

use oxrdf::vocab::xsd;
use oxrdf::{BlankNode, Literal, NamedNode, Term};
use spareval::ExpressionTerm;

/// Put before the datatype's IRI. No IRI begins with it.
const MASK: char = ' ';

/// Masks a literal that would not survive the evaluator.
pub(in crate::sparql) fn literal(literal: Literal) -> Literal {
    if literal.datatype() == xsd::STRING || literal.language().is_some() {
        return literal;
    }
    let respelled = Term::from(ExpressionTerm::from(Term::from(literal.clone())));
    if matches!(respelled, Term::Literal(it) if it == literal) {
        return literal;
    }
    let datatype = NamedNode::new_unchecked(format!("{MASK}{}", literal.datatype().as_str()));
    Literal::new_typed_literal(literal.value(), datatype)
}

/// Stands for a graph that is named by a blank node, where the algebra has room only for an IRI.
pub(in crate::sparql) fn blank_node(node: &BlankNode) -> NamedNode {
    NamedNode::new_unchecked(format!("{MASK}{}", node.as_str()))
}

pub(in crate::sparql) fn remove(term: Term) -> Term {
    match &term {
        Term::Literal(it) if let Some(datatype) = it.datatype().as_str().strip_prefix(MASK) => {
            Literal::new_typed_literal(it.value(), NamedNode::new_unchecked(datatype)).into()
        }
        Term::NamedNode(it) if let Some(id) = it.as_str().strip_prefix(MASK) => {
            BlankNode::new_unchecked(id).into()
        }
        _ => term,
    }
}
