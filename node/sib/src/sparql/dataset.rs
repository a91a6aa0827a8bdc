//! A [`Graph`] as the evaluator reads it, with a bound on its work.
//!
//! The evaluator has no such bound, and a product of two tables never comes back to the dataset.
//! But all that it does copies terms. So each copy counts as a step, and the step that passes the
//! limit unwinds the evaluator's stack.

use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;

use spareval::{InternalQuad, QueryableDataset};

use crate::store::{DEFAULT, Graph};
use crate::term::{self, REGISTER};

pub(super) const MAX_STEPS: u64 = 30_000_000;

thread_local! {
    pub(super) static STEPS: Cell<u64> = const { Cell::new(0) };
}

/// What the stack unwinds with.
pub(super) struct Runaway;

pub(super) fn spend(steps: usize) {
    STEPS.set(STEPS.get() + steps as u64);
    if STEPS.get() > MAX_STEPS && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(Runaway));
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

#[derive(Clone, Copy)]
pub(super) struct Dataset<'a>(pub(super) &'a Graph);

impl<'a> QueryableDataset<'a> for Dataset<'a> {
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
        let name = graph.map(|name| name.map_or(DEFAULT, id));
        let register = self.0.id(REGISTER);
        let quads = self.0.matching([subject.map(id), predicate.map(id), object.map(id), name]);
        let quads = quads
            .filter(move |ids| (name.is_some() || ids[3] != DEFAULT) && Some(ids[3]) != register);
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
        let spelled = term.to_string();
        spend(4 + spelled.len() / 8);
        Ok(self.0.id(&spelled).map_or_else(|| Handle::Made(term.into()), Handle::Stored))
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
                let spelled = self.0.term(id);
                spend(4 + spelled.len() / 8);
                term::parse(spelled).unwrap_or_else(|| oxrdf::Literal::from(&**spelled).into())
            }
        })
    }
}
