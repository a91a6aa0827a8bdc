//! From text to a tree. Entities that the document declares are expanded; nothing is ever fetched.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use roxmltree::{Document, NodeType, ParsingOptions};

use crate::error::{OffsetError, cite};
use crate::{Builder, Error, Kind, Name, Node};

const MAX_DEPTH: usize = 1000;
/// The parser recurses once for each level.
const STACK_PER_LEVEL: usize = 16 << 10;

/// A document that has been read.
#[derive(Debug)]
pub struct File {
    /// Its tree.
    pub document: Node,
    /// Where in the text its root element is.
    pub root: Range<usize>,
}

/// Makes a document's declaration say UTF-8, in which it will be saved.
///
/// One that declares another code page than the Western one is refused, since it may have been
/// decoded as that, and saving it would then spoil it.
pub fn declare_utf8(mut text: String) -> Result<String, Error> {
    const READ: [&str; 6] = ["utf-8", "utf8", "iso-8859-1", "latin1", "windows-1252", "cp1252"];
    let label = || {
        let declaration = &text[..text.find("?>").filter(|_| text.starts_with("<?xml"))?];
        let after = declaration.find("encoding")?;
        let start = after + declaration[after..].find(['"', '\''])? + 1;
        Some(start..start + declaration[start..].find(['"', '\''])?)
    };
    let Some(label) = label() else { return Ok(text) };
    let name = text[label.clone()].to_lowercase();
    if !text.is_ascii() && !READ.contains(&&*name) && !name.starts_with("utf-16") {
        let cause =
            format!("the encoding {} is not read; save it as UTF-8", cite(&text[label.clone()]));
        return Err(OffsetError::new(label.start, cause).placed(&text));
    }
    text.replace_range(label, "UTF-8");
    Ok(text)
}

/// The offset of the first tag that is too deep. Markup within comments and the like is passed over.
fn too_deep(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    let mut at = 0;
    while let Some(start) = text[at..].find('<').map(|found| at + found) {
        let rest = &text[start..];
        let skipped = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>"), ("<!", "!")];
        let mut quote = None;
        let ends_tag = |letter| {
            match (quote, letter) {
                (None, '"' | '\'') => quote = Some(letter),
                (Some(open), _) if open == letter => quote = None,
                _ => {}
            }
            letter == '>' && quote.is_none()
        };
        if let Some((_, close)) = skipped.iter().find(|(open, _)| rest.starts_with(open)) {
            at = start + rest.find(close)?.max(1);
            continue;
        }
        let end = rest.find(ends_tag).unwrap_or(0);
        match (rest.starts_with("</"), rest[..end].ends_with('/')) {
            (true, _) => depth = depth.saturating_sub(1),
            (_, false) if depth == MAX_DEPTH => return Some(start),
            (_, is_empty) => depth += usize::from(!is_empty),
        }
        at = start + 1;
    }
    None
}

/// Reads a document, keeping its white space, comments and instructions.
pub fn read(text: &str) -> Result<File, Error> {
    if let Some(at) = too_deep(text) {
        return Err(OffsetError::new(
            at,
            format!("elements are nested more than {MAX_DEPTH} deep"),
        )
        .placed(text));
    }
    let options = ParsingOptions { allow_dtd: true, nodes_limit: 20_000_000, ..Default::default() };
    let stack = MAX_DEPTH * STACK_PER_LEVEL;
    stacker::maybe_grow(stack, 2 * stack, || {
        let parsed = Document::parse_with_options(text, options).map_err(|error| {
            let place = error.pos();
            let cause = error.to_string();
            let cause = cause.replace(&format!(" at {place}"), "");
            match error {
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    OffsetError::new(text.len(), cause).placed(text)
                }
                _ => Error { line: place.row as usize, column: place.col as usize, cause },
            }
        })?;
        let mut copier = Copier { builder: Builder::document(), names: BTreeMap::new() };
        parsed.root().children().for_each(|child| copier.copy(child));
        Ok(File { document: copier.builder.finish(), root: parsed.root_element().range() })
    })
}

type Scope<'a> = Vec<(&'a str, &'a str)>;

struct Copier<'a> {
    builder: Builder,
    names: BTreeMap<([&'a str; 3], Scope<'a>), Arc<Name>>,
}

impl<'a> Copier<'a> {
    fn name(
        &mut self,
        node: roxmltree::Node<'a, 'a>,
        uri: Option<&'a str>,
        local: &'a str,
        is_element: bool,
    ) -> Arc<Name> {
        let prefix = match uri {
            Some(roxmltree::NS_XML_URI) => Some("xml"),
            _ if is_element && node.default_namespace() == uri => None,
            _ => node.namespaces().filter(|it| Some(it.uri()) == uri).find_map(|it| it.name()),
        };
        let key = [uri.unwrap_or(""), prefix.unwrap_or(""), local];
        let declared = node.namespaces().filter(|_| is_element);
        let scope = Vec::from_iter(declared.map(|it| (it.name().unwrap_or(""), it.uri())));
        let name = |(key, scope): &([&str; 3], Scope<'_>)| {
            let scope = scope.iter().map(|it| (it.0.into(), it.1.into())).collect();
            Arc::new(Name {
                uri: key[0].into(),
                prefix: key[1].into(),
                local: key[2].into(),
                scope,
            })
        };
        self.names.entry((key, scope)).or_insert_with_key(name).clone()
    }

    fn copy(&mut self, node: roxmltree::Node<'a, 'a>) {
        match (node.node_type(), node.pi()) {
            (NodeType::Element, _) => {
                let name =
                    self.name(node, node.tag_name().namespace(), node.tag_name().name(), true);
                self.builder.open(&name);
                for attribute in node.attributes() {
                    let name = self.name(node, attribute.namespace(), attribute.name(), false);
                    self.builder.leaf(Kind::Attribute, Some(name), attribute.value().into());
                }
                node.children().for_each(|child| crate::deeper(|| self.copy(child)));
                self.builder.close();
            }
            (_, Some(it)) => self.builder.leaf(
                Kind::Instruction,
                Some(Name::plain(it.target)),
                it.value.unwrap_or("").into(),
            ),
            (kind, _) => {
                let kind = if kind == NodeType::Comment { Kind::Comment } else { Kind::Text };
                self.builder.leaf(kind, None, node.text().unwrap_or("").into());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_becomes_utf8_unless_saving_could_spoil_the_text() {
        let declared =
            |name, body| declare_utf8(format!("<?xml version='1.0' encoding='{name}'?>{body}"));
        assert_eq!(
            declared("ISO-8859-1", "<é/>").unwrap(),
            "<?xml version='1.0' encoding='UTF-8'?><é/>"
        );
        assert!(declared("windows-1251", "<a/>").is_ok());
        assert!(declared("windows-1251", "<é/>").unwrap_err().cause.contains("`windows-1251`"));
    }
}
