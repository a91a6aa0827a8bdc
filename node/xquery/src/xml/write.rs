//! From a tree to text.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::{Kind, Name, Node};

fn push_escaped(out: &mut String, text: &str, is_quoted: bool) {
    for letter in text.chars() {
        match letter {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            '"' if is_quoted => out.push_str("&quot;"),
            '\t' | '\n' if !is_quoted => out.push(letter),
            '\t' | '\n' | '\r' => _ = write!(out, "&#{};", u32::from(letter)),
            // XML 1.0 has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => out.push(char::REPLACEMENT_CHARACTER),
            _ => out.push(letter),
        }
    }
}

/// Text as it is written between double quotes, in XML or in XQuery.
pub fn escape(text: &str) -> String {
    let mut out = String::new();
    push_escaped(&mut out, text, true);
    out
}

/// A node as XML. Each element declares the namespaces that it has in scope.
pub fn write(node: &Node) -> String {
    let mut writer = Writer::default();
    writer.node(node, None);
    writer.out
}

/// A document with only the nodes of `whole`, with all below them, the bare nodes of `bare`, the
/// elements above either, and in any case the root element.
pub fn pruned(document: &Node, whole: Vec<Node>, bare: Vec<Node>) -> String {
    let mut kept = BTreeSet::from_iter(document.children().filter(|it| it.kind() == Kind::Element));
    for node in whole.iter().chain(&bare) {
        _ = std::iter::once(node.clone()).chain(node.ancestors()).all(|node| kept.insert(node));
    }
    let mut writer = Writer::default();
    writer.node(document, Some(&Projection { kept, whole: whole.into_iter().collect() }));
    writer.out
}

struct Projection {
    kept: BTreeSet<Node>,
    whole: BTreeSet<Node>,
}

#[derive(Default)]
struct Writer {
    out: String,
    /// Prefixes and their namespaces, innermost last.
    scope: Vec<(String, String)>,
}

impl Writer {
    fn attribute(&mut self, name: impl std::fmt::Display, value: &str) {
        _ = write!(self.out, " {name}=\"");
        push_escaped(&mut self.out, value, true);
        self.out.push('"');
    }

    fn meaning(&self, prefix: &str) -> &str {
        self.scope.iter().rfind(|(own, _)| own == prefix).map_or("", |(_, uri)| uri)
    }

    fn declare(&mut self, prefix: &str, uri: &str) {
        if prefix != "xml" && self.meaning(prefix) != uri {
            let colon = if prefix.is_empty() { "" } else { ":" };
            self.attribute(format_args!("xmlns{colon}{prefix}"), uri);
            self.scope.push((prefix.into(), uri.into()));
        }
    }

    fn node(&mut self, node: &Node, projection: Option<&Projection>) {
        let projection = projection.filter(|projection| !projection.whole.contains(node));
        let is_kept =
            |part: &Node| projection.is_none_or(|projection| projection.kept.contains(part));
        let mut children = node.children().filter(is_kept).peekable();
        match (node.kind(), node.name()) {
            (Kind::Element, Some(name)) => {
                let outer = self.scope.len();
                _ = write!(self.out, "<{name}");
                name.scope.iter().for_each(|(prefix, uri)| self.declare(prefix, uri));
                self.declare(&name.prefix, &name.uri);
                for attribute in node.attributes().filter(is_kept) {
                    let mut own = attribute.name().map(|it| Name::clone(it)).unwrap_or_default();
                    if !own.prefix.is_empty() {
                        while own.prefix != "xml"
                            && !["", &own.uri].contains(&self.meaning(&own.prefix))
                        {
                            own.prefix.push('_');
                        }
                        self.declare(&own.prefix, &own.uri);
                    }
                    self.attribute(own, &attribute.text());
                }
                if children.peek().is_none() {
                    self.out.push_str("/>");
                } else {
                    self.out.push('>');
                    children.for_each(|child| crate::deeper(|| self.node(&child, projection)));
                    _ = write!(self.out, "</{name}>");
                }
                self.scope.truncate(outer);
            }
            (Kind::Document, _) => children.for_each(|child| self.node(&child, projection)),
            (Kind::Comment, _) => _ = write!(self.out, "<!--{}-->", node.text()),
            (Kind::Instruction, _) => {
                _ = write!(self.out, "<?{} {}?>", node.local_name(), node.text())
            }
            _ => push_escaped(&mut self.out, &node.text(), false),
        }
    }
}
