//! Events, and what else a stream carries.

use std::rc::Rc;

use compact_str::CompactString;
use emud_world::{Time, Value};
use serde::{Deserialize, Serialize};

pub(crate) type Attributes = Vec<(CompactString, Value)>;
pub(crate) type Event = Rc<Body>;

/// What expressions and scripts call the name of an event's source, unless it has such an attribute.
pub(crate) const SOURCE: &str = "source";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body {
    /// When, and under what name, a source published the event that led to this one.
    pub(crate) born: Time,
    pub(crate) source: Rc<str>,
    pub(crate) attributes: Attributes,
}

impl Body {
    /// Case does not matter, and what is missing is NULL.
    pub(crate) fn get(&self, name: &str) -> Value {
        match self.attributes.iter().find(|it| it.0.eq_ignore_ascii_case(name)) {
            Some((_, value)) => value.clone(),
            None if name.eq_ignore_ascii_case(SOURCE) => Value::Text((*self.source).into()),
            None => Value::Null,
        }
    }

    /// An attribute as it is spelt in a name.
    pub(crate) fn word(&self, name: &str) -> Option<String> {
        match self.get(name) {
            Value::Null => None,
            Value::Text(text) => Some(text.into()),
            other => Some(serde_json::Value::from(&other).to_string()),
        }
    }

    /// An event in response to this one.
    pub(crate) fn derive(&self, attributes: Attributes) -> Event {
        Rc::new(Self { born: self.born, source: self.source.clone(), attributes })
    }

    /// Its attributes, with some set.
    pub(crate) fn with(
        &self,
        more: impl IntoIterator<Item = (CompactString, Value)>,
    ) -> Attributes {
        let mut attributes = self.attributes.clone();
        for (name, value) in more {
            match attributes.iter_mut().find(|it| it.0.eq_ignore_ascii_case(&name)) {
                Some(old) => old.1 = value,
                None => attributes.push((name, value)),
            }
        }
        attributes
    }
}

pub(crate) fn text(name: &str, text: &str) -> (CompactString, Value) {
    (name.into(), Value::Text(text.into()))
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Item {
    Event(Event),
    /// The state of an input that has been bound anew.
    Marked(Vec<Event>),
    /// Events may be missing here, for this reason.
    Gap(String),
    /// An operator has been stopped for good, for this reason.
    Fault(String),
}

/// The answer to one reader's pull, which travels in line with the stream. The reader ignores the
/// stream until this comes, and so sees no gap and no repeat.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Push {
    pub(crate) state: Vec<Event>,
    /// What has gone by on the stream, and is not in the state.
    pub(crate) since: Vec<Item>,
}
