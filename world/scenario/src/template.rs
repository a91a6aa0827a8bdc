//! Fills a node's name and addresses into a user's text.

use std::path::Path;

use emud_world::NodeId;

use crate::{Node, Scenario};

/// The variable that holds a node's own folder.
pub(crate) const FOLDER: &str = "EMUD_DIR";

pub(crate) struct Template<'a> {
    scenario: &'a Scenario,
    node: &'a Node,
    folder: &'a Path,
}

impl<'a> Template<'a> {
    pub(crate) fn new(scenario: &'a Scenario, node: NodeId, folder: &'a Path) -> Self {
        Self { scenario, node: scenario.node(node), folder }
    }

    /// Braces round any other word are left alone, as are those after a `$`.
    pub(crate) fn fill(&self, text: &str) -> String {
        self.fill_with(text, |_| self.folder.to_string_lossy().into())
    }

    /// The same for a shell line. A path may hold any character, so it goes in by its variable.
    pub(crate) fn fill_line(&self, line: &str) -> String {
        self.fill_with(line, |before| match open_quote(before) {
            None => format!("\"${FOLDER}\""),
            Some('"') => format!("${{{FOLDER}}}"),
            Some(_) => format!("'\"${FOLDER}\"'"),
        })
    }

    fn fill_with(&self, text: &str, folder: impl Fn(&str) -> String) -> String {
        let mut filled = String::new();
        let mut done = 0;
        for (start, _) in text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with('$')) {
            let Some((key, _)) = text[start + 1..].split_once('}') else { break };
            let Node { id, name, group, .. } = self.node;
            let value = match key {
                "name" => name.clone(),
                "address" => id.address().to_string(),
                "address6" => id.address6().to_string(),
                "index" => (id.0 - self.scenario.groups[*group].members[0].0).to_string(),
                "dir" => folder(&text[..start]),
                _ => continue,
            };
            filled.extend([&text[done..start], &value]);
            done = start + key.len() + 2;
        }
        filled + &text[done..]
    }
}

/// The quotation mark that is still open at the end of a piece of shell.
fn open_quote(line: &str) -> Option<char> {
    let mut open = None;
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match (open, character) {
            (None | Some('"'), '\\') => _ = characters.next(),
            (None, '"' | '\'') => open = Some(character),
            (Some(mark), _) if mark == character => open = None,
            _ => {}
        }
    }
    open
}
