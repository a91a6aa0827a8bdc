//! Inference rules, written as `CONSTRUCT` queries.

use spargebra::Query;
use spargebra::algebra::GraphPattern;
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use crate::store::{MAX_VARIABLES, Rule, Slot};
use crate::term::spell;

const MAX_PREMISES: usize = 8;

const RDFS: [(&str, &str); 6] = [
    ("?x a ?c", "?p r:domain ?c . ?x ?p ?y"),
    ("?y a ?c", "?p r:range ?c . ?x ?p ?y"),
    ("?x ?q ?y", "?p r:subPropertyOf ?q . ?x ?p ?y"),
    ("?p r:subPropertyOf ?s", "?p r:subPropertyOf ?q . ?q r:subPropertyOf ?s"),
    ("?x a ?d", "?c r:subClassOf ?d . ?x a ?c"),
    ("?c r:subClassOf ?e", "?c r:subClassOf ?d . ?d r:subClassOf ?e"),
];

pub(crate) fn rdfs() -> Vec<Rule> {
    let prefix = "PREFIX r: <http://www.w3.org/2000/01/rdf-schema#>";
    let rule =
        |(then, given)| parse(&format!("{prefix} CONSTRUCT {{ {then} }} WHERE {{ {given} }}"));
    RDFS.into_iter().flat_map(rule).collect()
}

pub(crate) fn parse(text: &str) -> Result<Rule, String> {
    let shape =
        || "a rule is `CONSTRUCT { … } WHERE { … }`, with only triple patterns in both".to_owned();
    let Query::Construct { template, pattern, dataset: None, .. } = super::query(text)? else {
        return Err(shape());
    };
    let inner = if let GraphPattern::Project { inner, .. } = &pattern { inner } else { &pattern };
    let GraphPattern::Bgp { patterns } = inner else { return Err(shape()) };
    let mut variables = Vec::new();
    let mut atoms = |triples: &[TriplePattern], may_bind: bool| {
        let mut slot = |term: TermPattern| match term {
            TermPattern::NamedNode(_) | TermPattern::Literal(_) => Ok(Slot::Constant(spell(term))),
            _ => match variables.iter().position(|known| *known == term) {
                Some(number) => Ok(Slot::Variable(number as u8)),
                None if may_bind && variables.len() < MAX_VARIABLES => {
                    variables.push(term);
                    Ok(Slot::Variable(variables.len() as u8 - 1))
                }
                None if may_bind => Err(format!("a rule has at most {MAX_VARIABLES} variables")),
                None => {
                    Err("a rule can conclude only about constants and its premises' variables"
                        .into())
                }
            },
        };
        let atom = |triple: &TriplePattern| {
            let predicate: NamedNodePattern = triple.predicate.clone();
            Ok([
                slot(triple.subject.clone())?,
                slot(predicate.into())?,
                slot(triple.object.clone())?,
            ])
        };
        triples.iter().map(atom).collect::<Result<Vec<_>, String>>()
    };
    if !(1..=MAX_PREMISES).contains(&patterns.len()) {
        return Err(format!("a rule has from 1 to {MAX_PREMISES} premises"));
    }
    Ok(Rule { premises: atoms(patterns, true)?, conclusions: atoms(&template, false)? })
}
