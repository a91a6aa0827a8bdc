//! XML files. A fragment is a list of XPath expressions, and yields the file without the rest.

use emud_core::Disk;
use emud_xquery::needs::{Scan, Step, xpath};
use emud_xquery::{Kind, Node, Query, xml};

use super::{Extract, Outcome, Reading, Source, Write, WriteSet};
use crate::agent::Fragment;
use crate::schema::{Outline, Schema};

pub(super) struct File {
    home: (Disk, String),
    text: String,
    tree: xml::File,
}

/// Each expression, and whether what is below its nodes is needed too.
///
/// Conditions apply only where no other path can lead to a node that fails them.
pub(crate) fn expressions(scans: &[Scan]) -> Vec<(String, bool)> {
    let mut all = Vec::new();
    for scan in scans {
        let is_sole = scans.len() == 1
            && !scan.path.is_empty()
            && scan.path.iter().all(|step| matches!(step, Step::Child(_)));
        let predicates = String::from_iter(
            scan.conditions.iter().filter(|_| is_sole).map(|it| format!("[{it}]")),
        );
        for (path, is_whole) in &scan.uses {
            let expression =
                (format!("doc(\"*\"){}{predicates}{}", xpath(&scan.path), xpath(path)), *is_whole);
            if !all.contains(&expression) {
                all.push(expression);
            }
        }
    }
    all
}

fn parse(text: &str) -> Outcome<xml::File> {
    xml::read(text).map_err(|error| error.to_string())
}

impl File {
    /// The file starts as `first` if it is not there.
    pub(super) fn open((disk, file): (Disk, String), first: String) -> Outcome<Self> {
        let failure = |error: &dyn std::error::Error| format!("cannot use {file}: {error}");
        let text = match disk.read(&file).map_err(|it| failure(&it))? {
            Some(bytes) => {
                let text =
                    emud_world::Input::new(&file, bytes).text().map_err(|it| failure(&it))?;
                xml::declare_utf8(text).map_err(|it| failure(&it))?
            }
            None => {
                disk.replace(&file, first.as_bytes()).map(|()| first).map_err(|it| failure(&it))?
            }
        };
        Ok(Self { tree: parse(&text)?, text, home: (disk, file) })
    }

    fn prune(&self, scans: &[Scan]) -> Option<String> {
        let mut whole = Vec::new();
        let mut bare = Vec::new();
        for (expression, is_whole) in expressions(scans) {
            let nodes: Vec<Node> =
                Query::parse(&expression, 0).ok()?.select(&self.tree.document).ok()?;
            if is_whole { &mut whole } else { &mut bare }.extend(nodes);
        }
        Some(xml::pruned(&self.tree.document, whole, bare))
    }
}

impl Source for File {
    fn describe(&mut self) -> Outcome<Schema> {
        let mut outline = Outline { bytes: self.text.len() as u64, ..Outline::default() };
        let name = |node: Node| node.local_name().to_owned();
        let is_element = |node: &Node| node.kind() == Kind::Element;
        outline.root.extend(self.tree.document.children().filter(is_element).map(name));
        for node in self.tree.document.descendants().filter(is_element) {
            let element = outline.elements.entry(name(node.clone())).or_default();
            element.count += 1;
            element.attributes.extend(node.attributes().map(name));
            element.children.extend(node.children().filter(is_element).map(name));
        }
        Ok(Schema::Xml(outline))
    }

    /// An update gets all of it. So does a query whose condition fails here, and will say why.
    fn read(&mut self, fragment: &Fragment, locks: bool) -> Outcome<Reading> {
        let pruned = (!locks).then(|| self.prune(&fragment.scans)).flatten();
        Ok(Reading {
            extract: Extract::Xml(pruned.unwrap_or_else(|| self.text.clone())),
            keys: Vec::new(),
            warnings: Vec::new(),
        })
    }

    fn prepare(&mut self, _name: &str, writes: &[Write]) -> Outcome<(WriteSet, u64)> {
        let [Write::Root(root, changes)] = writes else {
            return if writes.is_empty() {
                Ok((WriteSet::Document(None), 0))
            } else {
                Err("an XML file has no tables".into())
            };
        };
        let mut text = self.text.clone();
        text.replace_range(self.tree.root.clone(), root);
        parse(&text).map_err(|cause| format!("the file would not be well-formed: {cause}"))?;
        Ok((WriteSet::Document(Some(text)), *changes))
    }

    fn recover(
        &mut self,
        _family: &str,
        _prepared: Option<(&str, &WriteSet)>,
    ) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }

    fn commit(&mut self, _name: &str, writes: &WriteSet) -> Outcome<()> {
        if let (WriteSet::Document(Some(text)), (disk, file)) = (writes, &self.home) {
            disk.replace(file, text.as_bytes())
                .map_err(|error| format!("cannot write {file}: {error}"))?;
            self.tree = parse(text)?;
            self.text = text.clone();
        }
        Ok(())
    }

    fn abort(&mut self, _name: &str) -> Outcome<()> {
        Ok(())
    }
}
