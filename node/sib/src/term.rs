//! RDF terms, kept and sent as N-Triples spells them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use emud_world::Value;
use oxrdf::vocab::{rdfs, xsd};
use oxrdf::{BlankNode, GraphName, Literal, NamedNode, NamedNodeRef};

pub(crate) type Term = Arc<str>;
/// Subject, predicate, object and graph. The default graph is the empty term.
pub(crate) type Quad = [Term; 4];

/// The graph of what SIBs share about clients and themselves. SPARQL never sees it.
pub(crate) const REGISTER: &str = "<urn:emud:register>";

pub(crate) fn spell(term: impl ToString) -> Term {
    term.to_string().into()
}

pub(crate) fn text(text: &str) -> Term {
    spell(Literal::new_simple_literal(text))
}

pub(crate) fn is_blank(term: &str) -> bool {
    term.starts_with("_:")
}

pub(crate) fn quad(quad: &oxrdf::Quad) -> Quad {
    let graph = match &quad.graph_name {
        GraphName::DefaultGraph => "".into(),
        named => spell(named),
    };
    [spell(&quad.subject), spell(&quad.predicate), spell(&quad.object), graph]
}

pub(crate) fn parse(term: &str) -> Option<oxrdf::Term> {
    if let Some(iri) = term.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')) {
        Some(NamedNode::new_unchecked(iri).into())
    } else if let Some(label) = term.strip_prefix("_:") {
        Some(BlankNode::new_unchecked(label).into())
    } else {
        term.parse().ok()
    }
}

/// Whether a quad says something that RDFS draws conclusions from, and so belongs on every SIB.
pub(crate) fn is_schema([_, predicate, ..]: &Quad) -> bool {
    let iri = predicate.trim_matches(['<', '>']);
    [rdfs::SUB_CLASS_OF, rdfs::SUB_PROPERTY_OF, rdfs::DOMAIN, rdfs::RANGE]
        .iter()
        .any(|it| it.as_str() == iri)
}

/// What a datatype allows, if it is `xsd:integer` or derived from that.
pub(crate) fn integer_range(datatype: NamedNodeRef<'_>) -> Option<RangeInclusive<i128>> {
    let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
    let unsigned = |bits: u32| 0..=(1 << bits) - 1;
    Some(match datatype {
        xsd::INTEGER => i128::MIN..=i128::MAX,
        xsd::LONG => signed(64),
        xsd::INT => signed(32),
        xsd::SHORT => signed(16),
        xsd::BYTE => signed(8),
        xsd::UNSIGNED_LONG => unsigned(64),
        xsd::UNSIGNED_INT => unsigned(32),
        xsd::UNSIGNED_SHORT => unsigned(16),
        xsd::UNSIGNED_BYTE => unsigned(8),
        xsd::POSITIVE_INTEGER => 1..=i128::MAX,
        xsd::NON_NEGATIVE_INTEGER => 0..=i128::MAX,
        xsd::NEGATIVE_INTEGER => i128::MIN..=-1,
        xsd::NON_POSITIVE_INTEGER => i128::MIN..=0,
        _ => return None,
    })
}

/// As a cell of an answer: a number or a truth value as one, and anything else as its bare text.
pub(crate) fn value(term: &str) -> Value {
    let literal = match parse(term) {
        Some(oxrdf::Term::Literal(literal)) => literal,
        Some(oxrdf::Term::NamedNode(iri)) => return Value::Text(iri.as_str().into()),
        _ => return Value::Text(term.into()),
    };
    let text = literal.value();
    let kind = literal.datatype();
    let float = || text.parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Float);
    let typed = if integer_range(kind).is_some() {
        text.parse().ok().map(Value::Int)
    } else if [xsd::DECIMAL, xsd::DOUBLE, xsd::FLOAT].contains(&kind) {
        float()
    } else {
        let truth = text.parse::<oxsdatatypes::Boolean>().ok();
        truth.filter(|_| kind == xsd::BOOLEAN).map(|it| Value::Bool(it.into()))
    };
    typed.unwrap_or_else(|| Value::Text(text.into()))
}

/// Gives blank nodes ids that no other SIB, file or update has, in the order in which they appear.
pub(crate) struct BlankNamer {
    prefix: String,
    given: rustc_hash::FxHashMap<Term, Term>,
}

impl BlankNamer {
    pub(crate) fn new(prefix: String) -> Self {
        Self { prefix, given: Default::default() }
    }

    pub(crate) fn rename(&mut self, term: &mut Term) {
        if is_blank(term) {
            let number = self.given.len();
            let fresh = || format!("_:{}n{number}", self.prefix).into();
            *term = self.given.entry(term.clone()).or_insert_with(fresh).clone();
        }
    }
}
