//! The deductive closure: forward chaining, and delete-and-rederive for retraction.
//!
//! A rule's premises and conclusions are all in one graph.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::graph::{Graph, Ids};
use crate::term::Term;

pub(crate) const MAX_VARIABLES: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Slot<T> {
    Variable(u8),
    Constant(T),
}

/// Every variable of the conclusions is in the premises.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rule<T = Term> {
    pub(crate) premises: Vec<[Slot<T>; 3]>,
    pub(crate) conclusions: Vec<[Slot<T>; 3]>,
}

type Atom = [Slot<u32>; 3];
type Bindings = [Option<u32>; MAX_VARIABLES];

pub(super) struct Reasoner(Vec<Rule<u32>>);

fn bound(atom: &Atom, bindings: &Bindings) -> [Option<u32>; 3] {
    atom.each_ref().map(|slot| match *slot {
        Slot::Variable(number) => bindings[usize::from(number)],
        Slot::Constant(id) => Some(id),
    })
}

fn unify(atom: &Atom, quad: Ids, mut bindings: Bindings) -> Option<Bindings> {
    let agrees = atom.iter().zip(quad).all(|(slot, id)| match *slot {
        Slot::Variable(number) => *bindings[usize::from(number)].get_or_insert(id) == id,
        Slot::Constant(constant) => constant == id,
    });
    agrees.then_some(bindings)
}

/// Calls `found` for each way to meet the premises that are not `done`, until it returns true.
fn solve(
    (graph, name): (&Graph, u32),
    premises: &[Atom],
    done: u32,
    bindings: Bindings,
    found: &mut impl FnMut(&Bindings) -> bool,
) -> bool {
    let open = (0..premises.len()).filter(|at| done >> at & 1 == 0);
    let Some(next) =
        open.max_by_key(|at| bound(&premises[*at], &bindings).iter().flatten().count())
    else {
        return found(&bindings);
    };
    let [subject, predicate, object] = bound(&premises[next], &bindings);
    let quads = graph.matching([subject, predicate, object, Some(name)]);
    (quads.filter_map(|quad| unify(&premises[next], quad, bindings)))
        .any(|bindings| solve((graph, name), premises, done | 1 << next, bindings, found))
}

impl Reasoner {
    pub(super) fn new(rules: &[Rule], graph: &mut Graph) -> Self {
        let mut compile = |atoms: &[[Slot<Term>; 3]]| {
            let mut slot = |slot: &Slot<Term>| match slot {
                Slot::Variable(number) => Slot::Variable(*number),
                Slot::Constant(term) => Slot::Constant(graph.intern(term)),
            };
            atoms.iter().map(|atom| atom.each_ref().map(&mut slot)).collect()
        };
        let rule = |it: &Rule| Rule {
            premises: compile(&it.premises),
            conclusions: compile(&it.conclusions),
        };
        Self(rules.iter().map(rule).collect())
    }

    /// What follows in one step with `quad` among the premises.
    fn consequences(&self, graph: &Graph, quad: Ids) -> Vec<Ids> {
        let mut all = Vec::new();
        for Rule { premises, conclusions } in &self.0 {
            let mut conclude = |bindings: &Bindings| {
                for atom in conclusions {
                    if let [Some(subject), Some(predicate), Some(object)] = bound(atom, bindings)
                        && !graph.term(subject).starts_with('"')
                        && graph.term(predicate).starts_with('<')
                    {
                        all.push([subject, predicate, object, quad[3]]);
                    }
                }
                false
            };
            for (at, premise) in premises.iter().enumerate() {
                if let Some(bindings) = unify(premise, quad, Bindings::default()) {
                    solve((graph, quad[3]), premises, 1 << at, bindings, &mut conclude);
                }
            }
        }
        all
    }

    fn is_derivable(&self, graph: &Graph, quad: Ids) -> bool {
        self.0.iter().any(|Rule { premises, conclusions }| {
            (conclusions.iter().filter_map(|atom| unify(atom, quad, Bindings::default())))
                .any(|bindings| solve((graph, quad[3]), premises, 0, bindings, &mut |_| true))
        })
    }

    /// Adds a quad and all that follows, and tells `added` of each that is new.
    pub(super) fn assert(&self, graph: &mut Graph, quad: Ids, added: &mut impl FnMut(&Graph, Ids)) {
        let mut pending = vec![quad];
        while let Some(quad) = pending.pop() {
            if graph.insert(quad) {
                added(graph, quad);
                pending.extend(self.consequences(graph, quad));
            }
        }
    }

    /// Removes quads that are no longer asserted, and what only they supported.
    pub(super) fn retract(
        &self,
        graph: &mut Graph,
        mut pending: Vec<Ids>,
        is_asserted: impl Fn(&Ids) -> bool,
    ) {
        let mut doubted = BTreeSet::new();
        while let Some(quad) = pending.pop() {
            if !is_asserted(&quad) && graph.contains(&quad) && doubted.insert(quad) {
                pending.extend(self.consequences(graph, quad));
            }
        }
        doubted.iter().for_each(|quad| graph.remove(*quad));
        for quad in doubted {
            if self.is_derivable(graph, quad) {
                self.assert(graph, quad, &mut |_, _| ());
            }
        }
    }
}
