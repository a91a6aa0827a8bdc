//! A [`Graph`] as the evaluator reads it, with a bound on its work.
//!
//! The evaluator has no such bound, and a product of two tables never comes back to the dataset.
//! But all that it does copies terms. So each copy counts as a step, and the step that passes the
//! limit unwinds the evaluator's stack.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::rc::Rc;

use oxrdf::NamedNode;
use spareval::{ExpressionTerm, InternalQuad, QueryDatasetSpecification, QueryableDataset};
use spargebra::algebra::QueryDataset;

use super::functions::mask;
use crate::store::{DEFAULT, Graph, Ids};
use crate::term::{self, REGISTER, spell};

pub(super) const MAX_STEPS: u64 = 30_000_000;

thread_local! {
    pub(super) static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// What the stack unwinds with: why the query cannot be answered.
pub(super) struct Refusal(pub(super) String);

/// Ends the evaluation from within. An error in an expression would only drop a row.
pub(super) fn refuse(cause: String) -> ! {
    std::panic::resume_unwind(Box::new(Refusal(cause)))
}

pub(super) fn spend(steps: usize) {
    STEPS.set(STEPS.get() + steps as u64);
    if STEPS.get() > MAX_STEPS && !std::thread::panicking() {
        refuse(format!("the query was stopped at the limit of {MAX_STEPS} steps"));
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Handle {
    Stored(u32),
    /// A term of the query's own making, which is in no quad.
    Made(Rc<oxrdf::Term>),
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        spend(1);
        match self {
            Self::Stored(id) => Self::Stored(*id),
            Self::Made(term) => Self::Made(term.clone()),
        }
    }
}

pub(super) struct Dataset<'a> {
    graph: &'a Graph,
    /// The graphs that are merged into the default graph, if the request names any graphs.
    merged: Option<BTreeSet<u32>>,
    /// The named graphs, if the request limits them.
    named: Option<BTreeSet<NamedNode>>,
    /// The quads of named graphs as graph, predicate, object and subject. It is made only for a
    /// query that goes through them one by one.
    by_graph: OnceCell<BTreeSet<Ids>>,
}

impl<'a> Dataset<'a> {
    /// `chosen` is what `FROM` or `USING` says.
    pub(super) fn new(graph: &'a Graph, chosen: Option<&QueryDataset>) -> Self {
        let ids =
            |names: &[NamedNode]| names.iter().filter_map(|it| graph.id(&spell(it))).collect();
        Self {
            graph,
            merged: chosen.map(|it| ids(&it.default)),
            named: chosen.and_then(|it| Some(it.named.as_ref()?.iter().cloned().collect())),
            by_graph: OnceCell::new(),
        }
    }

    /// It leaves the default graph to us, since the evaluator would give a triple once for each
    /// merged graph that has it.
    pub(super) fn specification(&self) -> QueryDatasetSpecification {
        let mut specification = QueryDatasetSpecification::new();
        if let Some(named) = &self.named {
            specification
                .set_available_named_graphs(named.iter().cloned().map(Into::into).collect());
        }
        specification
    }

    pub(super) fn graph_names(&self) -> Vec<NamedNode> {
        let by_graph = self.by_graph.get_or_init(|| {
            self.in_named_graphs([None; 3]).map(|[s, p, o, graph]| [graph, p, o, s]).collect()
        });
        if let Some(named) = &self.named {
            return named.iter().cloned().collect();
        }
        let after = |previous: &&Ids| by_graph.range([previous[0] + 1, 0, 0, 0]..).next();
        let firsts = std::iter::successors(by_graph.first(), after);
        let name = |first: &Ids| match term::parse(self.graph.term(first[0]))? {
            oxrdf::Term::NamedNode(iri) => Some(iri),
            oxrdf::Term::BlankNode(node) => Some(mask::blank_node(&node)),
            oxrdf::Term::Literal(_) => None,
        };
        firsts.filter_map(name).collect()
    }

    fn in_named_graphs(&self, [s, p, o]: [Option<u32>; 3]) -> impl Iterator<Item = Ids> + use<'a> {
        let register = self.graph.id(REGISTER);
        let quads = self.graph.matching([s, p, o, None]);
        quads.filter(move |ids| ids[3] != DEFAULT && Some(ids[3]) != register)
    }

    fn in_default_graph(&self, [s, p, o]: [Option<u32>; 3]) -> Box<dyn Iterator<Item = Ids> + '_> {
        let Some(merged) = &self.merged else {
            return Box::new(self.graph.matching([s, p, o, Some(DEFAULT)]));
        };
        let quads = self.in_named_graphs([s, p, o]).filter(|ids| merged.contains(&ids[3]));
        // Each order has the graph last, so the copies of a triple follow each other.
        let mut last = None;
        let triples = quads.map(|[s, p, o, _]| [s, p, o, DEFAULT]);
        Box::new(triples.filter(move |ids| last.replace(*ids) != Some(*ids)))
    }

    fn in_graph(&self, triple: [Option<u32>; 3], graph: u32) -> Box<dyn Iterator<Item = Ids> + '_> {
        match (self.by_graph.get(), triple) {
            (Some(by_graph), [None, p, o]) if p.is_some() || o.is_none() => {
                let end = |open| [graph, p.unwrap_or(open), o.unwrap_or(open), open];
                let range = by_graph.range(end(0)..=end(u32::MAX));
                Box::new(range.map(|&[graph, p, o, s]| [s, p, o, graph]))
            }
            _ => Box::new(self.in_named_graphs(triple).filter(move |ids| ids[3] == graph)),
        }
    }
}

impl<'a> QueryableDataset<'a> for &'a Dataset<'a> {
    type InternalTerm = Handle;
    type Error = Infallible;

    fn internal_quads_for_pattern(
        &self,
        subject: Option<&Handle>,
        predicate: Option<&Handle>,
        object: Option<&Handle>,
        graph: Option<Option<&Handle>>,
    ) -> impl Iterator<Item = Result<InternalQuad<Handle>, Infallible>> + use<'a> {
        let id = |handle: &Handle| if let Handle::Stored(id) = handle { *id } else { u32::MAX };
        let dataset = *self;
        let triple = [subject, predicate, object].map(|handle| handle.map(id));
        let quads = match graph {
            None => Box::new(dataset.in_named_graphs(triple)),
            Some(None) => dataset.in_default_graph(triple),
            Some(Some(name)) => dataset.in_graph(triple, id(name)),
        };
        quads.map(|ids| {
            spend(1);
            let [subject, predicate, object, graph] = ids.map(Handle::Stored);
            Ok(InternalQuad {
                subject,
                predicate,
                object,
                graph_name: (ids[3] != DEFAULT).then_some(graph),
            })
        })
    }

    fn internalize_term(&self, term: oxrdf::Term) -> Result<Handle, Infallible> {
        let term = mask::remove(term);
        let spelled = term.to_string();
        spend(4 + spelled.len() / 8);
        Ok(self.graph.id(&spelled).map_or_else(|| Handle::Made(term.into()), Handle::Stored))
    }

    fn externalize_expression_term(&self, handle: Handle) -> Result<ExpressionTerm, Infallible> {
        Ok(match self.externalize_term(handle)? {
            oxrdf::Term::Literal(literal) => oxrdf::Term::from(mask::literal(literal)).into(),
            resource => resource.into(),
        })
    }

    fn externalize_term(&self, handle: Handle) -> Result<oxrdf::Term, Infallible> {
        Ok(match handle {
            Handle::Made(term) => {
                spend(if let oxrdf::Term::Literal(it) = &*term {
                    4 + it.value().len() / 8
                } else {
                    4
                });
                Rc::unwrap_or_clone(term)
            }
            Handle::Stored(id) => {
                let spelled = self.graph.term(id);
                spend(4 + spelled.len() / 8);
                term::parse(spelled).unwrap_or_else(|| oxrdf::Literal::from(&**spelled).into())
            }
        })
    }
}
