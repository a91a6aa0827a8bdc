//! Pending updates, and what they make of a tree.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Builder, Kind, Name, Node};

/// A change to one node.
#[derive(Debug, Clone)]
pub struct Update {
    /// The node.
    pub target: Node,
    /// The change.
    pub change: Change,
    /// The offset of the expression that asked for it.
    pub at: usize,
}

/// What is to happen to a node.
#[derive(Debug, Clone)]
pub enum Change {
    /// `insert node`
    Insert(Place, Vec<Node>),
    /// `delete node`
    Delete,
    /// `replace node`
    Replace(Vec<Node>),
    /// `replace value of node`
    ReplaceValue(String),
    /// `rename node`
    Rename(Arc<Name>),
    /// `add table`, to a document.
    AddTable(String, Vec<NewColumn>),
    /// `add column`, to a table's element.
    AddColumn(NewColumn),
    /// `drop table`, from a document.
    DropTable(String),
    /// `drop column`, from a table's element.
    DropColumn(String),
}

impl Change {
    /// Whether it adds or drops a table or a column.
    pub fn is_of_schema(&self) -> bool {
        matches!(
            self,
            Self::AddTable(..) | Self::AddColumn(_) | Self::DropTable(_) | Self::DropColumn(_)
        )
    }
}

/// Where new nodes go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Place {
    /// Before the target.
    Before,
    /// Into it, before its children.
    First,
    /// Into it, after its children.
    Last,
    /// After it.
    After,
}

/// A column that is to be added.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewColumn {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: ColumnType,
    /// Whether it is part of the primary key.
    pub is_key: bool,
}

/// The types that a new column can have.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum ColumnType {
    /// `integer`
    Integer,
    /// `decimal(DIGITS, PLACES)`
    Decimal(u8, u8),
    /// `double`
    Double,
    /// `text`
    Text,
}

/// A copy of a document, or of any node, with those of the updates made that are to its nodes.
pub fn updated(document: &Node, updates: &[Update]) -> Node {
    let mut changes = BTreeMap::<&Node, Vec<&Change>>::new();
    updates.iter().for_each(|it| changes.entry(&it.target).or_default().push(&it.change));
    let mut editor = Editor { changes, builder: Builder::default() };
    if document.kind() == Kind::Document {
        editor.builder = Builder::document();
        editor.content(document);
    } else {
        editor.node(document);
    }
    editor.builder.finish()
}

struct Editor<'a> {
    changes: BTreeMap<&'a Node, Vec<&'a Change>>,
    builder: Builder,
}

impl<'a> Editor<'a> {
    fn of(&self, node: &Node) -> Vec<&'a Change> {
        self.changes.get(node).cloned().unwrap_or_default()
    }

    fn insert(&mut self, node: &Node, wanted: impl Fn(Place, bool) -> bool) {
        for change in self.of(node) {
            if let Change::Insert(place, nodes) = change {
                let nodes = nodes.iter().filter(|it| wanted(*place, it.kind() == Kind::Attribute));
                nodes.for_each(|node| self.builder.copy(node));
            }
        }
    }

    fn value(&self, node: &Node) -> Option<Arc<str>> {
        self.of(node).iter().find_map(|it| {
            if let Change::ReplaceValue(text) = it { Some(text.as_str().into()) } else { None }
        })
    }

    fn content(&mut self, node: &Node) {
        node.attributes().for_each(|attribute| self.node(&attribute));
        self.insert(node, |place, is_attribute| {
            is_attribute && matches!(place, Place::First | Place::Last)
        });
        if let Some(text) = self.value(node) {
            return self.builder.leaf(Kind::Text, None, text);
        }
        self.insert(node, |place, is_attribute| !is_attribute && place == Place::First);
        node.children().for_each(|child| crate::deeper(|| self.node(&child)));
        self.insert(node, |place, is_attribute| !is_attribute && place == Place::Last);
    }

    fn node(&mut self, node: &Node) {
        self.insert(node, |place, _| place == Place::Before);
        let mut name = node.name().cloned();
        let mut stays = true;
        for change in self.of(node) {
            match change {
                Change::Rename(new) => name = Some(new.clone()),
                Change::Replace(nodes) => nodes.iter().for_each(|node| self.builder.copy(node)),
                _ => {}
            }
            stays &= !matches!(change, Change::Delete | Change::Replace(_));
        }
        if stays && node.kind() == Kind::Element {
            self.builder.begin(Kind::Element, name, node.typing());
            self.content(node);
            self.builder.close();
        } else if stays {
            self.builder.leaf(node.kind(), name, self.value(node).unwrap_or_else(|| node.text()));
        }
        self.insert(node, |place, _| place == Place::After);
    }
}
