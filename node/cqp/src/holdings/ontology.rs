//! The classes of a run, and which of them a node knows.

use emud_query::Schema;
use emud_world::Value;
use serde::{Deserialize, Serialize};

use super::Instance;

/// An advert has a bit for each class, and must fit in a hello.
pub(crate) const MAX_CLASSES: usize = 1000;

/// A class is its position here. A child's attributes begin with its parent's, so a query bound to
/// the parent reads the child's rows as they are.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Ontology {
    schemas: Vec<Schema>,
    parents: Vec<Option<u16>>,
    /// Whether no class has a parent, as is usual.
    is_flat: bool,
    known: Vec<bool>,
}

impl Ontology {
    pub(crate) fn new(schemas: Vec<Schema>, parents: Vec<Option<u16>>) -> Self {
        let is_flat = parents.iter().all(Option::is_none);
        Self { known: vec![true; schemas.len()], schemas, parents, is_flat }
    }

    /// For a node that knows only `classes` and their descendants.
    pub(crate) fn restricted(&self, classes: &[u16]) -> Self {
        let is_known = |class| classes.iter().any(|known| self.is_a(class, *known));
        Self { known: self.classes().map(is_known).collect(), ..self.clone() }
    }

    pub(crate) fn schemas(&self) -> &[Schema] {
        &self.schemas
    }

    pub(crate) fn name(&self, class: u16) -> &str {
        self.schemas.get(usize::from(class)).map_or("", |schema| &schema.name)
    }

    pub(crate) fn find(&self, name: &str) -> Option<u16> {
        self.classes().find(|class| self.name(*class).eq_ignore_ascii_case(name))
    }

    pub(crate) fn classes(&self) -> std::ops::Range<u16> {
        0..self.schemas.len() as u16
    }

    pub(crate) fn knows(&self, class: u16) -> bool {
        self.known.get(usize::from(class)) == Some(&true)
    }

    pub(crate) fn is_a(&self, class: u16, ancestor: u16) -> bool {
        if self.is_flat {
            return class == ancestor;
        }
        let parent = |class: &u16| *self.parents.get(usize::from(*class))?;
        std::iter::successors(Some(class), parent).take(MAX_CLASSES).any(|next| next == ancestor)
    }

    /// The class and its descendants, in order.
    pub(crate) fn family(&self, ancestor: u16) -> impl Iterator<Item = u16> {
        let all = self.classes();
        let possible =
            if self.is_flat { ancestor..all.end.min(ancestor.saturating_add(1)) } else { all };
        possible.filter(move |class| self.is_a(*class, ancestor))
    }

    /// Whether something from the air is a proper instance of a known class.
    pub(crate) fn accepts(&self, instance: &Instance) -> bool {
        let finite = |value: &Value| !matches!(value, Value::Float(number) if !number.is_finite());
        let schema = self.schemas.get(usize::from(instance.id.class));
        self.knows(instance.id.class)
            && schema.is_some_and(|schema| schema.attributes.len() == instance.values.len())
            && instance.values.iter().all(finite)
    }
}
