//! Running Oxigraph's evaluator over the quads that have been gathered.

use spareval::{DeleteInsertQuad, QueryEvaluationError, QueryResults};
use spargebra::algebra::GraphPattern;
use spargebra::{GraphUpdateOperation, Query, Update};

use super::dataset::{Dataset, MAX_STEPS, Refusal, STEPS};
use super::rewrite::rewrite;
use super::with_room;
use crate::store::Graph;
use crate::term::{self, BlankNamer, Quad, Term, spell};

const MAX_ROWS: usize = 1_000_000;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Solved {
    Rows(Vec<String>, Vec<Vec<Option<Term>>>),
    Truth(bool),
    Triples(Vec<[Term; 3]>),
    /// An update's result.
    Edit {
        deletes: Vec<Quad>,
        inserts: Vec<Quad>,
    },
}

fn describe(error: QueryEvaluationError) -> String {
    match error {
        QueryEvaluationError::UnsupportedService(_) | QueryEvaluationError::UnboundService => {
            "`SERVICE` fetches nothing from outside".into()
        }
        other => other.to_string(),
    }
}

fn bounded<T>(
    all: impl Iterator<Item = Result<T, QueryEvaluationError>>,
) -> Result<Vec<T>, String> {
    let all: Vec<T> = all.take(MAX_ROWS + 1).collect::<Result<_, _>>().map_err(describe)?;
    if all.len() > MAX_ROWS {
        Err(format!("the query yields more than {MAX_ROWS} rows"))
    } else {
        Ok(all)
    }
}

/// The result, and the steps that it took. Blank nodes that it makes get their ids from `names`.
pub(super) fn metered(
    graph: &Graph,
    mut names: BlankNamer,
    work: impl FnOnce(&mut dyn FnMut(Term) -> Term) -> Result<Solved, String>,
) -> (Result<Solved, String>, u64) {
    let mut name = |mut term: Term| {
        if term::is_blank(&term) && graph.id(&term).is_none() {
            names.rename(&mut term);
        }
        term
    };
    STEPS.set(0);
    with_room(|| (work(&mut name), STEPS.get())).unwrap_or_else(|cause| {
        match cause.downcast::<Refusal>() {
            Ok(refusal) => (Err(refusal.0), STEPS.get().min(MAX_STEPS)),
            Err(_) => (Err("the evaluator failed on this query".into()), MAX_STEPS),
        }
    })
}

pub(super) fn is_ordered(pattern: &GraphPattern) -> bool {
    use GraphPattern::*;
    match pattern {
        Project { inner, .. } | Distinct { inner } | Reduced { inner } | Slice { inner, .. } => {
            is_ordered(inner)
        }
        other => matches!(other, OrderBy { .. }),
    }
}

pub(super) fn pattern_of(query: &mut Query) -> &mut GraphPattern {
    let (Query::Select { pattern, .. }
    | Query::Construct { pattern, .. }
    | Query::Describe { pattern, .. }
    | Query::Ask { pattern, .. }) = query;
    pattern
}

pub(super) fn query(
    query: &Query,
    graph: &Graph,
    name: &mut dyn FnMut(Term) -> Term,
) -> Result<Solved, String> {
    let dataset = Dataset::new(graph, query.dataset());
    let mut rewritten = query.clone();
    let evaluator = rewrite(pattern_of(&mut rewritten), &dataset);
    let mut prepared = evaluator.prepare(&rewritten);
    *prepared.dataset_mut() = dataset.specification();
    let results = prepared.execute(&dataset).map_err(describe)?;
    Ok(match results {
        QueryResults::Boolean(truth) => Solved::Truth(truth),
        QueryResults::Solutions(solutions) => {
            let variables = solutions.variables().iter().map(|it| it.as_str().to_owned()).collect();
            let mut row = |it: spareval::QuerySolution| {
                it.values().iter().map(|it| it.as_ref().map(|it| name(spell(it)))).collect()
            };
            let mut rows: Vec<Vec<_>> = bounded(solutions.map(|solution| solution.map(&mut row)))?;
            if !matches!(query, Query::Select { pattern, .. } if is_ordered(pattern)) {
                rows.sort();
            }
            Solved::Rows(variables, rows)
        }
        QueryResults::Graph(triples) => {
            let mut terms = |it: oxrdf::Triple| {
                [spell(it.subject), spell(it.predicate), spell(it.object)].map(&mut *name)
            };
            let mut triples = bounded(triples.map(|triple| triple.map(&mut terms)))?;
            triples.sort();
            triples.dedup();
            Solved::Triples(triples)
        }
    })
}

/// `update` has one operation.
pub(super) fn edit(
    update: &Update,
    graph: &Graph,
    name: &mut dyn FnMut(Term) -> Term,
) -> Result<Solved, String> {
    let mut deletes = Vec::new();
    let mut inserts = Vec::new();
    if let [GraphUpdateOperation::DeleteInsert { delete, insert, using, pattern }] =
        &update.operations[..]
    {
        let base = update.base_iri.clone();
        let dataset = Dataset::new(graph, using.as_ref());
        let mut pattern = (**pattern).clone();
        let evaluator = rewrite(&mut pattern, &dataset);
        let mut prepared =
            evaluator.prepare_delete_insert(delete.clone(), insert.clone(), base, None, &pattern);
        *prepared.dataset_mut() = dataset.specification();
        for quad in bounded(prepared.execute(&dataset).map_err(describe)?)? {
            match quad {
                DeleteInsertQuad::Delete(quad) => deletes.push(term::quad(&quad)),
                DeleteInsertQuad::Insert(quad) => inserts.push(term::quad(&quad).map(&mut *name)),
            }
        }
    }
    Ok(Solved::Edit { deletes, inserts })
}
