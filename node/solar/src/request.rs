//! What an application can ask.

use emud_world::cite;

use crate::event::Attributes;
use crate::names::parse_name;
use crate::tree::{self, Graph, Mode};

pub(crate) enum Request {
    Subscribe(Graph, Mode),
    Unsubscribe(String),
    Publish(String, Attributes),
    Operators,
}

fn first_word(text: &str) -> (&str, &str) {
    text.trim()
        .split_once(char::is_whitespace)
        .map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

impl Request {
    /// A tree with a `salt` has no operator in common with one that has another.
    pub(crate) fn parse(text: &str, salt: u64) -> Result<Self, String> {
        let (word, rest) = first_word(text);
        match (word.to_ascii_uppercase().as_str(), rest) {
            ("OPERATORS", "") => Ok(Self::Operators),
            ("UNSUBSCRIBE", "") => Err("`UNSUBSCRIBE` needs the id of a subscription".into()),
            ("UNSUBSCRIBE", id) => Ok(Self::Unsubscribe(id.into())),
            ("PUBLISH", _) => {
                let (name, event) = first_word(rest);
                let name = parse_name(name)?;
                let attributes = tree::attributes(&tree::read(event)?)
                    .map_err(|cause| format!("in the event for {}: {cause}", cite(&name)))?;
                Ok(Self::Publish(name, attributes))
            }
            _ => tree::parse(text, None, salt).map(|(graph, mode)| Self::Subscribe(graph, mode)),
        }
    }
}
