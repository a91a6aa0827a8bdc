//! GraphML. The `attr.name` of a `<key>` means what such a key does in JSON.

use emud_world::{Fault, Text, cite};
use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::Graph;
use super::entry::{Edge, Entries};
use crate::trace::axes::Order;
use crate::trace::draft::Draft;
use crate::xml::{Step, Tag, walk};

const MAX_VALUE: usize = 1000;

struct Key {
    /// Editors' keys for drawing have none.
    name: Option<String>,
    /// `node`, `edge` or `all`.
    owner: String,
    default: Option<String>,
}

/// The element that is open at each depth, as far as it matters.
enum Within {
    Key(String),
    Default,
    /// With whether its edges are directed unless they say.
    Graph(bool),
    Node(Map<String, Value>),
    Edge(Map<String, Value>, bool),
    /// With its key's name.
    Data(String),
    Other,
}

#[derive(Default)]
struct Reader {
    keys: IndexMap<String, Key>,
    path: Vec<Within>,
    words: String,
    entries: Entries,
    graph: Graph,
}

pub(in crate::trace) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = text.name();
    draft.begin(file, 1);
    let mut reader = Reader::default();
    walk(text, "graphml", |_, step| {
        match step {
            Step::Open(tag) => {
                let within = reader.open(&tag, draft)?;
                reader.path.push(within);
            }
            Step::Words(more) => {
                let is_value =
                    matches!(reader.path.last(), Some(Within::Data(_) | Within::Default));
                if is_value && reader.words.len() < MAX_VALUE {
                    reader.words += more;
                }
            }
            Step::Close => reader.close(draft)?,
            Step::Comment(_) => {}
        }
        Ok(())
    })?;
    if reader.graph.nodes.is_empty() && reader.graph.edges.is_empty() {
        return Err(Fault::new("the graph has no nodes").or_at(file, 1));
    }
    super::add(&[reader.graph], Order::LongitudeFirst, draft).map_err(|fault| fault.or_at(file, 1))
}

impl Reader {
    fn open(&mut self, tag: &Tag<'_>, draft: &mut Draft<'_>) -> Result<Within, Fault> {
        let object = |pairs: &[(&str, &str)]| {
            pairs.iter().map(|(key, id)| ((*key).into(), (*id).into())).collect()
        };
        Ok(match self.path.last() {
            Some(Within::Key(_)) if tag.is("default") => Within::Default,
            Some(Within::Data(_)) => Within::Other,
            _ if tag.is("key") => {
                let [id] = tag.needs(["id"])?;
                let [name, owner] = tag.attributes(["attr.name", "for"])?;
                let owner = owner.as_deref().unwrap_or("all").into();
                self.keys.insert(
                    id.to_string(),
                    Key { name: name.map(Into::into), owner, default: None },
                );
                Within::Key(id.into())
            }
            _ if tag.is("graph") => {
                Within::Graph(tag.attributes(["edgedefault"])?[0].as_deref() == Some("directed"))
            }
            Some(Within::Graph(_)) if tag.is("node") => {
                Within::Node(object(&[("id", &tag.needs(["id"])?[0])]))
            }
            Some(Within::Graph(is_directed)) if tag.is("edge") => {
                let [source, target] = tag.needs(["source", "target"])?;
                let [own] = tag.attributes(["directed"])?;
                let is_directed = own.map_or(*is_directed, |own| own == "true" || own == "1");
                Within::Edge(object(&[("source", &source), ("target", &target)]), is_directed)
            }
            Some(Within::Graph(_)) if tag.is("hyperedge") => {
                draft.remarks.omit("left out hyperedges");
                Within::Other
            }
            Some(Within::Node(_) | Within::Edge(..)) if tag.is("data") => {
                let [id] = tag.needs(["key"])?;
                let undeclared = || Fault::new(format!("no `<key>` has the id {}", cite(&id)));
                let key = self.keys.get(&*id).ok_or_else(undeclared)?;
                key.name.clone().map_or(Within::Other, Within::Data)
            }
            _ => Within::Other,
        })
    }

    fn close(&mut self, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let words = std::mem::take(&mut self.words);
        match (self.path.pop(), self.path.last_mut()) {
            (Some(Within::Default), Some(Within::Key(id))) => self.keys[&*id].default = Some(words),
            (Some(Within::Data(name)), Some(Within::Node(object) | Within::Edge(object, _))) => {
                // pandas and igraph write this for a value that is missing.
                if !words.trim().eq_ignore_ascii_case("nan") {
                    object.entry(name).or_insert(words.into());
                }
            }
            (Some(Within::Node(object)), _) => {
                let vertex = self.entries.vertex(self.with_defaults(object, "node"), draft)?;
                self.graph.nodes.push(vertex);
            }
            (Some(Within::Edge(object, is_directed)), _) => {
                let edge = self.entries.edge(self.with_defaults(object, "edge"), draft)?;
                self.graph.edges.push(Edge { is_directed, ..edge });
            }
            _ => return Ok(()),
        }
        draft.count()
    }

    fn with_defaults(&self, mut object: Map<String, Value>, owner: &str) -> Map<String, Value> {
        for key in self.keys.values().filter(|key| key.owner == owner || key.owner == "all") {
            if let Some((name, default)) = key.name.as_ref().zip(key.default.as_ref()) {
                object.entry(name).or_insert(default.as_str().into());
            }
        }
        object
    }
}
