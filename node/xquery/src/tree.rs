//! Trees of nodes, which never change once they are built.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

/// What a node is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// The root of a document.
    Document,
    /// An element.
    Element,
    /// An attribute.
    Attribute,
    /// Text.
    Text,
    /// A comment.
    Comment,
    /// A processing instruction.
    Instruction,
}

/// What an element's text counts as in comparisons, sums and orderings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Typing {
    /// Whatever the context calls for, as in a document without a schema.
    #[default]
    Untyped,
    /// A string.
    Text,
    /// An integer, or a decimal that keeps its places.
    Exact,
    /// A double.
    Double,
    /// A number in a text file. Beside a string it is its text, as in a document without a schema.
    Numeral,
}

/// The name of an element, an attribute or an instruction.
#[derive(Debug, Clone, Default)]
pub struct Name {
    pub(crate) uri: String,
    pub(crate) prefix: String,
    pub(crate) local: String,
    /// An element's prefixes in scope, with their namespaces. Its content may use them.
    pub(crate) scope: Vec<(String, String)>,
}

impl Name {
    /// A name in no namespace. It must be fit for XML: see [`crate::xml::name_for`].
    pub fn plain(local: &str) -> Arc<Self> {
        Arc::new(Self { local: local.into(), ..Self::default() })
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.local == other.local && self.uri == other.uri
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.prefix.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}", self.prefix, self.local)
    }
}

#[derive(Debug, Clone)]
struct Entry {
    kind: Kind,
    typing: Typing,
    name: Option<Arc<Name>>,
    text: Option<Arc<str>>,
    parent: Option<u32>,
    /// One past its last descendant.
    end: u32,
}

/// Nodes in document order, with an element's attributes before its children.
#[derive(Debug)]
struct Tree {
    entries: Vec<Entry>,
    /// Trees are in the order in which they were built.
    serial: u64,
}

/// A node. Two are equal if they are the same node, and they are ordered as in their documents.
#[derive(Debug, Clone)]
pub struct Node {
    tree: Arc<Tree>,
    at: u32,
}

impl Node {
    fn entry(&self) -> &Entry {
        &self.tree.entries[self.at as usize]
    }

    fn other(&self, at: u32) -> Self {
        Self { tree: self.tree.clone(), at }
    }

    /// What it is.
    pub fn kind(&self) -> Kind {
        self.entry().kind
    }

    pub(crate) fn name(&self) -> Option<&Arc<Name>> {
        self.entry().name.as_ref()
    }

    /// Its name without a prefix, or nothing.
    pub fn local_name(&self) -> &str {
        self.name().map_or("", |name| &name.local)
    }

    pub(crate) fn typing(&self) -> Typing {
        self.entry().typing
    }

    /// Its string value.
    pub fn text(&self) -> Arc<str> {
        let within = &self.tree.entries[self.at as usize + 1..self.entry().end as usize];
        match (&self.entry().text, within) {
            (Some(text), _) | (_, [Entry { kind: Kind::Text, text: Some(text), .. }]) => {
                text.clone()
            }
            _ => {
                let texts = within.iter().filter(|entry| entry.kind == Kind::Text);
                texts.filter_map(|entry| entry.text.as_deref()).collect::<String>().into()
            }
        }
    }

    /// The node that holds it.
    pub fn parent(&self) -> Option<Self> {
        self.entry().parent.map(|at| self.other(at))
    }

    /// The root of its tree.
    pub fn root(&self) -> Self {
        self.other(0)
    }

    /// How many nodes it is, with all that are below it.
    pub fn size(&self) -> usize {
        (self.entry().end - self.at) as usize
    }

    /// Its attributes, and then its children.
    pub fn parts(&self) -> impl Iterator<Item = Self> {
        let next = |at: &u32| self.tree.entries.get(*at as usize).map(|entry| entry.end);
        let starts = std::iter::successors(Some(self.at + 1), next);
        starts.take_while(|at| *at < self.entry().end).map(|at| self.other(at))
    }

    /// Its children.
    pub fn children(&self) -> impl Iterator<Item = Self> {
        self.parts().skip_while(|part| part.kind() == Kind::Attribute)
    }

    /// Its attributes.
    pub fn attributes(&self) -> impl Iterator<Item = Self> {
        self.parts().take_while(|part| part.kind() == Kind::Attribute)
    }

    fn among(&self, range: std::ops::Range<u32>) -> impl DoubleEndedIterator<Item = Self> {
        range.map(|at| self.other(at)).filter(|node| node.kind() != Kind::Attribute)
    }

    /// All that are below it, but for attributes.
    pub fn descendants(&self) -> impl Iterator<Item = Self> {
        self.among(self.at + 1..self.entry().end)
    }

    pub(crate) fn following(&self) -> impl Iterator<Item = Self> {
        self.among(self.entry().end..self.tree.entries.len() as u32)
    }

    /// Nearest first.
    pub(crate) fn preceding(&self) -> impl Iterator<Item = Self> {
        self.among(0..self.at).rev().filter(|node| node.entry().end <= self.at)
    }

    /// Nearest first.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }
}

impl Ord for Node {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.tree.serial, self.at).cmp(&(other.tree.serial, other.at))
    }
}

impl PartialOrd for Node {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Node {}

/// Builds a tree in document order.
#[derive(Debug, Default)]
pub struct Builder {
    entries: Vec<Entry>,
    open: Vec<u32>,
}

impl Builder {
    /// Begins with a document node.
    pub fn document() -> Self {
        let mut builder = Self::default();
        builder.begin(Kind::Document, None, Typing::Untyped);
        builder
    }

    fn push(
        &mut self,
        kind: Kind,
        name: Option<Arc<Name>>,
        text: Option<Arc<str>>,
        typing: Typing,
    ) {
        let parent = self.open.last().copied();
        let end = self.entries.len() as u32 + 1;
        self.entries.push(Entry { kind, typing, name, text, parent, end });
    }

    pub(crate) fn begin(&mut self, kind: Kind, name: Option<Arc<Name>>, typing: Typing) {
        self.push(kind, name, None, typing);
        self.open.push(self.entries.len() as u32 - 1);
    }

    /// Begins an element.
    pub fn open(&mut self, name: &Arc<Name>) {
        self.begin(Kind::Element, Some(name.clone()), Typing::Untyped);
    }

    /// Ends the element that was begun last.
    pub fn close(&mut self) {
        if let Some(at) = self.open.pop() {
            self.entries[at as usize].end = self.entries.len() as u32;
        }
    }

    /// Adds an element that holds only text.
    pub fn cell(&mut self, name: &Arc<Name>, text: &str, typing: Typing) {
        self.begin(Kind::Element, Some(name.clone()), typing);
        self.leaf(Kind::Text, None, text.into());
        self.close();
    }

    /// Adds a node without parts. Text joins the text before it.
    pub(crate) fn leaf(&mut self, kind: Kind, name: Option<Arc<Name>>, text: Arc<str>) {
        let parent = self.open.last().copied();
        match self.entries.last_mut() {
            Some(_) if kind == Kind::Text && text.is_empty() => {}
            Some(Entry { kind: Kind::Text, text: Some(last), parent: own, .. })
                if kind == Kind::Text && *own == parent =>
            {
                *last = format!("{last}{text}").into();
            }
            _ => self.push(kind, name, Some(text), Typing::Untyped),
        }
    }

    /// Adds a copy of a node, or of a document's children.
    pub(crate) fn copy(&mut self, node: &Node) {
        match node.kind() {
            Kind::Document => node.children().for_each(|child| self.copy(&child)),
            Kind::Element => {
                let start = self.entries.len() as u32;
                let outer = self.open.last().copied();
                let moved = |at: u32| at - node.at + start;
                for entry in &node.tree.entries[node.at as usize..node.entry().end as usize] {
                    let parent = entry.parent.filter(|at| *at >= node.at).map(moved).or(outer);
                    self.entries.push(Entry { parent, end: moved(entry.end), ..entry.clone() });
                }
            }
            kind => self.leaf(kind, node.name().cloned(), node.text()),
        }
    }

    /// Ends all that is open, and returns the root. A builder that was given nothing yields empty text.
    pub fn finish(mut self) -> Node {
        static BUILT: AtomicU64 = AtomicU64::new(0);
        if self.entries.is_empty() {
            self.leaf(Kind::Text, None, "".into());
        }
        while !self.open.is_empty() {
            self.close();
        }
        Node {
            tree: Arc::new(Tree { entries: self.entries, serial: BUILT.fetch_add(1, Relaxed) }),
            at: 0,
        }
    }
}
