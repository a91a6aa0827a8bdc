//! Which quads a query needs.
//!
//! The evaluator runs on one SIB, over quads that are fetched first. Too many do no harm, so this
//! works out a superset, and keeps it small by semi-joins: each pattern is fetched for the values
//! that the ones before have left possible. It is run again after each round of fetches, and goes
//! as far as what has been gathered allows.

use std::collections::{BTreeMap, BTreeSet};

use spargebra::algebra::{
    AggregateExpression, Expression, GraphPattern, OrderExpression, PropertyPathExpression,
};
use spargebra::term::{NamedNodePattern, TermPattern, TriplePattern};

use crate::store::{Found, Graphs, Want};
use crate::term::{Term, is_blank, spell};

/// A pattern with more matches on one SIB is put off, if another may narrow it down.
const MODEST: u32 = 256;
/// More values than this are not worth sending.
const MAX_VALUES: usize = 20_000;
const TYPE: &str = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#type>";

/// The answers of all SIBs to each want so far.
pub(crate) type Gathered = BTreeMap<Want, Found>;

/// For variables that are certainly bound, a superset of their values.
type Domains = BTreeMap<String, BTreeSet<Term>>;

pub(super) struct Needs<'a> {
    gathered: &'a Gathered,
    /// What has to be fetched before it can go on.
    pub(super) wants: BTreeSet<Want>,
}

/// A constant, or else the name of a variable or a blank node.
fn constant(term: &TermPattern) -> Result<Term, String> {
    match term {
        TermPattern::NamedNode(_) | TermPattern::Literal(_) => Ok(spell(term)),
        TermPattern::BlankNode(_) | TermPattern::Variable(_) => Err(term.to_string()),
    }
}

fn values(term: &Result<Term, String>, domains: &Domains) -> Option<BTreeSet<Term>> {
    match term {
        Ok(constant) => Some([constant.clone()].into()),
        Err(name) => domains.get(name).filter(|values| values.len() <= MAX_VALUES).cloned(),
    }
}

/// The lower, the fewer quads a want is likely to match.
fn breadth(want: &Want) -> u8 {
    match &want.slots {
        [Some(_), ..] => 0,
        [_, Some(predicates), Some(_)] if predicates.contains(TYPE) => 2,
        [_, _, Some(_)] => 1,
        [_, Some(_), _] => 3,
        _ => 4,
    }
}

fn both(mut a: Domains, b: Domains) -> Domains {
    for (name, values) in b {
        let known = a.remove(&name);
        a.insert(name, known.map_or_else(|| values.clone(), |known| &known & &values));
    }
    a
}

/// Notes a path's predicates, or `None` for any, and returns whether it can have no steps.
fn survey(path: &PropertyPathExpression, predicates: &mut Option<BTreeSet<Term>>) -> bool {
    use PropertyPathExpression::*;
    match path {
        NamedNode(predicate) => {
            predicates.iter_mut().for_each(|all| _ = all.insert(spell(predicate)));
            false
        }
        NegatedPropertySet(_) => {
            *predicates = None;
            false
        }
        Reverse(inner) | OneOrMore(inner) => survey(inner, predicates),
        ZeroOrMore(inner) | ZeroOrOne(inner) => survey(inner, predicates) | true,
        Sequence(a, b) => survey(a, predicates) & survey(b, predicates),
        Alternative(a, b) => survey(a, predicates) | survey(b, predicates),
    }
}

impl<'a> Needs<'a> {
    pub(super) fn new(gathered: &'a Gathered) -> Self {
        Self { gathered, wants: BTreeSet::new() }
    }

    pub(super) fn fetch(&mut self, want: Want) -> Option<&'a Found> {
        static NOTHING: Found = Found { quads: Vec::new(), withheld: 0 };
        let is_hopeless = want.slots.iter().flatten().any(BTreeSet::is_empty);
        let found = if is_hopeless { Some(&NOTHING) } else { self.gathered.get(&want) };
        if found.is_none() {
            self.wants.insert(want);
        }
        found
    }

    /// Of a pattern's solutions, only those that agree with `given` matter.
    pub(super) fn walk(
        &mut self,
        pattern: &GraphPattern,
        graphs: &Graphs,
        given: &Domains,
    ) -> Option<Domains> {
        use GraphPattern::*;
        let nothing = &Domains::new();
        Some(match pattern {
            Bgp { patterns } => self.join(patterns, graphs, given)?,
            Path { subject, path, object } => {
                self.path([subject, object].map(constant), path, graphs)?
            }
            Join { left, right } => {
                let (left, right) =
                    if let Values { .. } = **right { (right, left) } else { (left, right) };
                let first = self.walk(left, graphs, given)?;
                let second = self.walk(right, graphs, &both(given.clone(), first.clone()))?;
                both(first, second)
            }
            // What is outside must not narrow the right side, or a row could wrongly lack a match there.
            LeftJoin { left, right, .. } | Minus { left, right } => {
                let first = self.walk(left, graphs, given)?;
                self.walk(right, graphs, &first)?;
                if let LeftJoin { expression: Some(condition), .. } = pattern {
                    self.look_into(condition, graphs, &first);
                }
                first
            }
            Filter { expr, inner } | Extend { inner, expression: expr, .. } => {
                let mut domains = self.walk(inner, graphs, given)?;
                self.look_into(expr, graphs, &domains);
                if let (Extend { variable, .. }, Expression::NamedNode(iri)) = (pattern, expr) {
                    domains.insert(variable.to_string(), [spell(iri)].into());
                }
                domains
            }
            Union { left, right } => {
                let (a, b) = self.walk(left, graphs, given).zip(self.walk(right, graphs, given))?;
                a.into_iter()
                    .filter_map(|(name, it)| Some((b.get(&name)? | &it, name)))
                    .map(|(it, name)| (name, it))
                    .collect()
            }
            Graph { name, inner } => {
                if !matches!(&**inner, Bgp { patterns } if !patterns.is_empty()) {
                    self.fetch(Want::everything(Graphs::Samples));
                }
                let graphs = match name {
                    NamedNodePattern::NamedNode(name) => Graphs::One(spell(name)),
                    NamedNodePattern::Variable(_) => Graphs::Named,
                };
                self.walk(inner, &graphs, given)?
            }
            Values { variables, bindings } => {
                let column = |at: usize| {
                    bindings.iter().map(|row| row[at].as_ref().map(spell)).collect::<Option<_>>()
                };
                variables
                    .iter()
                    .enumerate()
                    .filter_map(|(at, name)| Some((name.to_string(), column(at)?)))
                    .collect()
            }
            Project { inner, variables } | Group { inner, variables, .. } => {
                let mut domains = self.walk(inner, graphs, nothing)?;
                if let Group { aggregates, .. } = pattern {
                    for (_, aggregate) in aggregates {
                        if let AggregateExpression::FunctionCall { expr, .. } = aggregate {
                            self.look_into(expr, graphs, &domains);
                        }
                    }
                }
                domains.retain(|name, _| variables.iter().any(|kept| kept.to_string() == *name));
                domains
            }
            OrderBy { inner, expression } => {
                let domains = self.walk(inner, graphs, nothing)?;
                for OrderExpression::Asc(key) | OrderExpression::Desc(key) in expression {
                    self.look_into(key, graphs, &domains);
                }
                domains
            }
            Distinct { inner } | Reduced { inner } | Slice { inner, .. } => {
                self.walk(inner, graphs, nothing)?
            }
            Service { .. } => Domains::new(),
        })
    }

    /// Walks each `EXISTS` of an expression.
    fn look_into(&mut self, expression: &Expression, graphs: &Graphs, given: &Domains) {
        use Expression::*;
        let parts: Vec<&Expression> = match expression {
            Exists(pattern) => return drop(self.walk(pattern, graphs, given)),
            NamedNode(_) | Literal(_) | Variable(_) | Bound(_) => return,
            Or(a, b)
            | And(a, b)
            | Equal(a, b)
            | SameTerm(a, b)
            | Greater(a, b)
            | GreaterOrEqual(a, b)
            | Less(a, b)
            | LessOrEqual(a, b)
            | Add(a, b)
            | Subtract(a, b)
            | Multiply(a, b)
            | Divide(a, b) => vec![a, b],
            UnaryPlus(a) | UnaryMinus(a) | Not(a) => vec![a],
            If(a, b, c) => vec![a, b, c],
            In(a, others) => others.iter().chain([&**a]).collect(),
            Coalesce(all) | FunctionCall(_, all) => all.iter().collect(),
        };
        parts.into_iter().for_each(|part| self.look_into(part, graphs, given));
    }

    fn join(
        &mut self,
        triples: &[TriplePattern],
        graphs: &Graphs,
        given: &Domains,
    ) -> Option<Domains> {
        let terms = |it: &TriplePattern| {
            [constant(&it.subject), constant(&it.predicate.clone().into()), constant(&it.object)]
        };
        let mut rest: Vec<_> = triples.iter().map(terms).collect();
        let mut domains = given.clone();
        domains
            .retain(|name, _| rest.iter().flatten().any(|term| term.as_ref().err() == Some(name)));
        while !rest.is_empty() {
            let want = |terms: &[_; 3], most| Want {
                slots: terms.each_ref().map(|it| values(it, &domains)),
                graphs: graphs.clone(),
                most,
            };
            rest.sort_by_cached_key(|terms| breadth(&want(terms, None)));
            // Those whose subjects are known go together. Of the others, the first that is modest.
            let anchored = rest.iter().take_while(|terms| breadth(&want(terms, None)) == 0).count();
            let mut taken = 0..anchored.max(1);
            let mut found = Vec::new();
            if anchored == 0 && rest.len() > 1 {
                let mut least = u64::MAX;
                for (at, terms) in rest.iter().enumerate() {
                    let modest = self.fetch(want(terms, Some(MODEST)))?;
                    if modest.withheld < least {
                        least = modest.withheld;
                        taken = at..at + 1;
                    }
                    if least == 0 {
                        found.push(Some(modest));
                        break;
                    }
                }
            }
            if found.is_empty() {
                found =
                    rest[taken.clone()].iter().map(|terms| self.fetch(want(terms, None))).collect();
            }
            for (terms, found) in rest.drain(taken).zip(found) {
                let quads = &found?.quads;
                for (place, name) in
                    terms.into_iter().enumerate().filter_map(|(at, it)| Some((at, it.err()?)))
                {
                    let seen = quads.iter().map(|(quad, _)| quad[place].clone()).collect();
                    domains = both(domains, [(name, seen)].into());
                }
            }
        }
        Some(domains)
    }

    /// A path of no steps joins each term of the graph to itself, so those are needed too.
    fn path(
        &mut self,
        ends: [Result<Term, String>; 2],
        path: &PropertyPathExpression,
        graphs: &Graphs,
    ) -> Option<Domains> {
        let mut predicates = Some(BTreeSet::new());
        let is_nullable = survey(path, &mut predicates);
        let want = |slots| Want { slots, graphs: graphs.clone(), most: None };
        let constants = BTreeSet::from_iter(ends.into_iter().flatten());
        if is_nullable && constants.is_empty() {
            predicates = None;
        } else if is_nullable {
            self.fetch(want([Some(constants.clone()), None, None]));
            self.fetch(want([None, None, Some(constants)]));
        }
        self.fetch(want([None, predicates, None])).map(|_| Domains::new())
    }

    /// What `DESCRIBE` tells of the resources that a pattern yields, and of the blank nodes that those lead to.
    pub(super) fn describe(&mut self, pattern: &GraphPattern, graphs: &Graphs) -> Option<()> {
        let domains = self.walk(pattern, graphs, &Domains::new())?;
        let mut variables = Vec::new();
        pattern.on_in_scope_variable(|variable| variables.push(variable.to_string()));
        let each: Option<Vec<_>> = variables.iter().map(|name| domains.get(name)).collect();
        let mut subjects =
            each.map(|each| BTreeSet::from_iter(each.into_iter().flatten().cloned()));
        let mut seen = BTreeSet::new();
        loop {
            let is_all = subjects.is_none();
            let found = self.fetch(Want {
                slots: [subjects, None, None],
                graphs: graphs.clone(),
                most: None,
            })?;
            let objects = found.quads.iter().map(|(quad, _)| &quad[2]);
            let further =
                BTreeSet::from_iter(objects.filter(|it| is_blank(it) && seen.insert(*it)).cloned());
            if is_all || further.is_empty() {
                return Some(());
            }
            subjects = Some(further);
        }
    }
}
