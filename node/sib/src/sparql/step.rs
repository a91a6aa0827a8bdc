//! A query, or one operation of an update, from its first fetch to its result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spargebra::algebra::{GraphTarget, QueryDataset};
use spargebra::term::GraphName;
use spargebra::{GraphUpdateOperation, Query, Update};

use super::needs::Needs;
use super::{Gathered, Solved, evaluate};
use crate::store::{Graph, Graphs, Tags, Want};
use crate::term::{BlankNamer, Quad, REGISTER, spell};

#[derive(Debug, Clone)]
pub(crate) enum Step {
    Query(Arc<Query>),
    /// One `DELETE … INSERT … WHERE`.
    Modify(Arc<Update>),
    /// If `is_written`, its blank nodes have yet to get their ids.
    Edit {
        deletes: Vec<Quad>,
        inserts: Vec<Quad>,
        is_written: bool,
    },
    Clear(Graphs),
}

/// What a step needs next.
pub(crate) enum Progress {
    Fetch(Vec<Want>),
    /// [`Step::evaluate`], over all that has been gathered.
    Evaluate,
    /// To cancel these tags and insert these quads.
    Commit(Tags, Vec<Quad>),
}

fn graph(name: &GraphName) -> crate::term::Term {
    if let GraphName::NamedNode(name) = name { spell(name) } else { "".into() }
}

/// Where a query's default graph is.
fn default_of(dataset: Option<&QueryDataset>) -> Graphs {
    match dataset.map(|dataset| &dataset.default[..]) {
        None => Graphs::One("".into()),
        Some([only]) => Graphs::One(spell(only)),
        Some(_) => Graphs::All,
    }
}

impl Step {
    /// `None` for what has no effect. A graph is there as long as it has a triple, and so needs no `CREATE`.
    pub(super) fn of_update(operation: GraphUpdateOperation, update: &Update) -> Option<Self> {
        use GraphUpdateOperation::*;
        let edit = |deletes, inserts| Self::Edit { deletes, inserts, is_written: true };
        Some(match operation {
            InsertData { data } => {
                let quads = data.iter().map(|it| {
                    [
                        spell(&it.subject),
                        spell(&it.predicate),
                        spell(&it.object),
                        graph(&it.graph_name),
                    ]
                });
                edit(Vec::new(), quads.collect())
            }
            DeleteData { data } => {
                let quads = data.iter().map(|it| {
                    [
                        spell(&it.subject),
                        spell(&it.predicate),
                        spell(&it.object),
                        graph(&it.graph_name),
                    ]
                });
                edit(quads.collect(), Vec::new())
            }
            DeleteInsert { .. } => Self::Modify(
                Update { base_iri: update.base_iri.clone(), operations: vec![operation] }.into(),
            ),
            Clear { graph, .. } | Drop { graph, .. } => Self::Clear(match graph {
                GraphTarget::NamedNode(name) => Graphs::One(spell(name)),
                GraphTarget::DefaultGraph => Graphs::One("".into()),
                GraphTarget::NamedGraphs => Graphs::Named,
                GraphTarget::AllGraphs => Graphs::All,
            }),
            Load { .. } | Create { .. } => return None,
        })
    }

    /// Has an update's `WHERE` read these graphs, unless it names its own.
    pub(crate) fn use_graphs(&mut self, graphs: &QueryDataset) -> Result<(), String> {
        if let Self::Modify(update) = self
            && let [GraphUpdateOperation::DeleteInsert { using, .. }] =
                &mut Arc::make_mut(update).operations[..]
        {
            if using.is_some() {
                return Err("`using-graph-uri` and `using-named-graph-uri` cannot go with \
                    `USING`, `USING NAMED` or `WITH`"
                    .into());
            }
            *using = Some(graphs.clone());
        }
        Ok(())
    }

    pub(crate) fn progress(&self, gathered: &Gathered, mut names: BlankNamer) -> Progress {
        let mut needs = Needs::new(gathered);
        let nothing = &BTreeMap::new();
        let mut commit = None;
        match self {
            Self::Query(query) => match (&**query, default_of(query.dataset())) {
                (Query::Describe { pattern, .. }, graphs) => _ = needs.describe(pattern, &graphs),
                (
                    Query::Select { pattern, .. }
                    | Query::Construct { pattern, .. }
                    | Query::Ask { pattern, .. },
                    graphs,
                ) => {
                    needs.walk(pattern, &graphs, nothing);
                }
            },
            Self::Modify(update) => {
                if let [GraphUpdateOperation::DeleteInsert { using, pattern, .. }] =
                    &update.operations[..]
                {
                    needs.walk(pattern, &default_of(using.as_ref()), nothing);
                }
            }
            Self::Clear(graphs) => {
                let found = needs.fetch(Want::everything(graphs.clone()));
                commit = found.map(|it| {
                    (it.quads.iter().flat_map(|(_, tags)| tags).copied().collect(), Vec::new())
                });
            }
            Self::Edit { deletes, inserts, is_written } => {
                let doomed = BTreeSet::from_iter(deletes);
                let slots = std::array::from_fn(|at| {
                    Some(deletes.iter().map(|quad| quad[at].clone()).collect())
                });
                commit =
                    needs.fetch(Want { slots, graphs: Graphs::All, most: None }).map(|found| {
                        let hit = found.quads.iter().filter(|(quad, _)| doomed.contains(quad));
                        let mut inserts = inserts.clone();
                        inserts
                            .iter_mut()
                            .flatten()
                            .filter(|_| *is_written)
                            .for_each(|term| names.rename(term));
                        inserts.retain(|quad| *quad[3] != *REGISTER);
                        inserts.sort();
                        inserts.dedup();
                        (hit.flat_map(|(_, tags)| tags).copied().collect(), inserts)
                    });
            }
        }
        match commit {
            _ if !needs.wants.is_empty() => Progress::Fetch(needs.wants.into_iter().collect()),
            Some((cancelled, inserts)) => Progress::Commit(cancelled, inserts),
            None => Progress::Evaluate,
        }
    }

    /// The result, and the steps that it took.
    pub(crate) fn evaluate(
        &self,
        graph: &Graph,
        names: BlankNamer,
    ) -> (Result<Solved, String>, u64) {
        evaluate::metered(graph, names, |name| match self {
            Self::Query(query) => evaluate::query(query, graph, name),
            Self::Modify(update) => evaluate::edit(update, graph, name),
            Self::Edit { .. } | Self::Clear(_) => Err("there is nothing to evaluate".into()),
        })
    }
}
