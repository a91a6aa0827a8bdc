//! Keys, passwords and `environment` values, and how they are kept out of what is shared.
//!
//! A secret is known by its place in the scenario, or by its form within a text. Once known, it is
//! also hidden wherever else it turns up, such as in a program's output.

mod excerpt;
mod forms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;
use sha2::{Digest, Sha256};

pub(crate) use self::excerpt::may_show_secret;
use crate::Scenario;

/// What is shown in place of a secret.
const MASK: &str = "***";
/// What a digest begins with.
const DIGEST: &str = "digest:";
const DIGEST_DIGITS: usize = 12;
/// A shorter value occurs in any text by chance, so to hide it there would give it away.
const SHORTEST_SOUGHT: usize = 4;
/// A shorter value is hidden only where it is a word of its own.
const SHORTEST_WITHIN_WORDS: usize = 8;
const TEMPLATES: [&str; 5] = ["{name}", "{address}", "{address6}", "{index}", "{dir}"];

/// The secrets of a scenario. The default knows none, and hides only those of a telling form.
#[derive(Debug, Clone, Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    /// Their nodes' names are on every page, even if a variable holds one.
    groups: BTreeSet<String>,
}

/// What a setting's place says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Secret,
    /// The content of a file, which may hold a secret in any form.
    File,
    /// A query to a SIB.
    Statement,
    Other,
}

impl Kind {
    fn at(path: &[&str]) -> Self {
        match within_group(path) {
            ["environment", ..] | ["protocols", _, "key"] => return Self::Secret,
            ["files", ..] => return Self::File,
            ["protocols", _, name] if forms::is_secret_name(name) => return Self::Secret,
            ["protocols", _, .., name] if forms::is_password_name(name) => return Self::Secret,
            _ => {}
        }
        match path {
            ["workload", _, name] if forms::is_secret_name(name) => Self::Secret,
            ["events", .., "ask", "sib"] => Self::Statement,
            _ => Self::Other,
        }
    }
}

impl Scenario {
    /// Its secrets, with those of the nodes that have been added.
    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::of(&self.tree.to_json());
        for settings in self.added.own_settings() {
            secrets.learn(&["events", "add"], &settings);
        }
        secrets
    }
}

impl Secrets {
    /// Those of a scenario in JSON.
    pub fn of(scenario: &Value) -> Self {
        let mut secrets = Self::default();
        secrets.learn(&[], scenario);
        secrets
    }

    /// Adds those of an event in JSON.
    pub fn learn_event(&mut self, event: &Value) {
        self.learn(&["events"], event);
    }

    /// Adds those of a branch that is, or will be, at `path` in the scenario.
    pub(crate) fn learn(&mut self, path: &[&str], branch: &Value) {
        if let (true, Some(groups)) = (path.is_empty(), branch["nodes"].as_object()) {
            self.groups.extend(groups.keys().cloned());
        }
        rewrite(path, &mut branch.clone(), &mut |path, text| {
            if matches!(path, ["events", "add", "node"]) {
                self.groups.insert(text.into());
            }
            match Kind::at(path) {
                Kind::Secret => self.add(text),
                Kind::File => forms::in_file(text).into_iter().for_each(|at| self.add(&text[at])),
                Kind::Statement => self.add(forms::in_join(text).map_or("", |at| &text[at])),
                Kind::Other => {}
            }
            let mut found = forms::in_text(text);
            if is_command(path) {
                found.extend(forms::after_flags(text));
            }
            for at in found {
                self.add(&text[at.clone()]);
                self.add(&forms::decoded(&text[at]));
            }
            None
        });
    }

    /// Logs are cut into lines, and templates are filled in, so each piece is sought by itself.
    fn add(&mut self, value: &str) {
        let pieces = TEMPLATES.iter().fold(value.to_owned(), |text, key| text.replace(key, "\n"));
        for piece in pieces.lines().map(str::trim) {
            if piece.chars().count() >= SHORTEST_SOUGHT && !is_digest(piece) {
                self.values.insert(piece.into());
            }
        }
    }

    fn is_node_name(&self, text: &str) -> bool {
        let numbered = text.rsplit_once('-').filter(|(_, index)| index.parse::<u32>().is_ok());
        self.groups.contains(text) || numbered.is_some_and(|(group, _)| self.groups.contains(group))
    }

    /// The text, with `***` in place of each secret.
    pub fn hide(&self, text: &str) -> String {
        let mut found = forms::in_text(text);
        for value in self.values.iter().filter(|value| !self.is_node_name(value)) {
            found.extend(occurrences(value, text));
        }
        masked(text, found)
    }

    /// A command that is no part of the scenario as one line, with `***` in place of each secret
    /// that its form tells.
    pub fn hide_in_command(arguments: Vec<String>) -> String {
        let path = ["events", "run"];
        let mut arguments = Value::from(arguments);
        let mut secrets = Self::default();
        secrets.learn(&path, &arguments);
        secrets.mask_at(&path, &mut arguments);
        let words = arguments.as_array().into_iter().flatten().filter_map(Value::as_str);
        Vec::from_iter(words).join(" ")
    }

    /// Hides them in every text of some data.
    pub fn hide_within(&self, data: &mut Value) {
        rewrite(&[], data, &mut |_, text| Some(self.hide(text)).filter(|shown| shown != text));
    }

    /// Whether a file with this content should be its owner's alone.
    pub fn are_in_file(&self, content: &str) -> bool {
        content.contains("PRIVATE KEY")
            || !forms::in_file(content).is_empty()
            || self.hide(content) != content
    }

    /// Makes a scenario fit to be shown.
    pub fn mask(&self, scenario: &mut Value) {
        self.mask_at(&[], scenario);
    }

    pub(crate) fn mask_at(&self, path: &[&str], branch: &mut Value) {
        rewrite(path, branch, &mut |path, text| self.shown(path, text));
    }

    /// Makes a scenario fit to be stored and compared: a setting that holds a secret becomes its
    /// digest. Doing so again changes nothing.
    pub fn digest(&self, scenario: &mut Value) {
        rewrite(&[], scenario, &mut |path, text| {
            let is_secret = !is_digest(text) && self.shown(path, text).is_some();
            is_secret.then(|| digest(path, text))
        });
    }

    /// What is shown of a setting, if not all of it.
    fn shown(&self, path: &[&str], text: &str) -> Option<String> {
        let shown = match Kind::at(path) {
            Kind::Secret | Kind::File => return Some(MASK.into()),
            Kind::Statement => self.hide(&masked(text, Vec::from_iter(forms::in_join(text)))),
            Kind::Other if is_command(path) => self.hide(&masked(text, forms::after_flags(text))),
            // Only these hold free text. A rate that equals some variable's value tells nothing.
            Kind::Other => match path {
                ["nodes" | "events" | "workload", ..] => self.hide(text),
                _ => masked(text, forms::in_text(text)),
            },
        };
        (shown != text).then_some(shown)
    }
}

fn is_command(path: &[&str]) -> bool {
    matches!(within_group(path), ["command"] | ["ready", "command"])
        || matches!(path, ["events", .., "run"])
}

/// The part of a path that lies in a group's settings, or in those of a node that is added.
fn within_group<'a, 'b>(path: &'a [&'b str]) -> &'a [&'b str] {
    match path {
        ["nodes", _, rest @ ..] | ["events", "add", rest @ ..] => rest,
        // As `--set` has it, with the event's place in the list.
        ["events", _, "add", rest @ ..] => rest,
        _ => &[],
    }
}

/// Gives `change` the path and the text of each single value, which it may replace.
fn rewrite(
    path: &[&str],
    value: &mut Value,
    change: &mut impl FnMut(&[&str], &str) -> Option<String>,
) {
    let changed = match value {
        Value::Null => None,
        Value::String(text) => change(path, text),
        Value::Bool(_) | Value::Number(_) => change(path, &value.to_string()),
        Value::Array(items) => {
            let mut follows_flag = false;
            for item in items {
                // In a list of arguments, `--password` makes the next one a secret.
                let is_secret = follows_flag && is_command(path);
                follows_flag = item.as_str().is_some_and(forms::is_secret_flag);
                let as_variable = ["nodes", "", "environment"];
                rewrite(if is_secret { &as_variable } else { path }, item, change);
            }
            None
        }
        Value::Object(entries) => {
            for (key, entry) in entries {
                rewrite(&[path, &[key]].concat(), entry, change);
            }
            None
        }
    };
    if let Some(text) = changed {
        *value = text.into();
    }
}

/// The path is part of it, so that two settings with the same secret do not look alike.
fn digest(path: &[&str], text: &str) -> String {
    let bytes = Sha256::digest(format!("{}\0{text}", path.join(".")));
    let digits = bytes[..DIGEST_DIGITS / 2].iter().map(|byte| format!("{byte:02x}"));
    format!("{DIGEST}{}", String::from_iter(digits))
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix(DIGEST).is_some_and(|digits| {
        digits.len() == DIGEST_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}

/// Where a text has the value, or what a cut has left of it.
fn occurrences(value: &str, text: &str) -> Vec<Range<usize>> {
    let is_word = |at: &Range<usize>| {
        !text[..at.start].ends_with(char::is_alphanumeric)
            && !text[at.end..].starts_with(char::is_alphanumeric)
    };
    let mut found = Vec::from_iter(text.match_indices(value).map(|(at, _)| at..at + value.len()));
    if value.len() < SHORTEST_WITHIN_WORDS {
        found.retain(is_word);
        return found;
    }
    // The tail of a log begins anywhere, and a message cuts a long value short with an ellipsis.
    let ellipses = Vec::from_iter(text.match_indices('…').map(|(at, _)| at));
    for (cut, _) in value.char_indices() {
        let (head, tail) = value.split_at(cut);
        if tail.len() >= SHORTEST_WITHIN_WORDS && text.starts_with(tail) {
            found.push(0..tail.len());
        }
        if head.len() >= SHORTEST_SOUGHT {
            let ends = ellipses.iter().filter(|end| text[..**end].ends_with(head));
            found.extend(ends.map(|&end| end - head.len()..end));
        }
    }
    found
}

/// Parts that overlap get one mask.
fn masked(text: &str, mut parts: Vec<Range<usize>>) -> String {
    parts.sort_by_key(|part| part.start);
    let mut shown = String::new();
    let mut done = 0;
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if part.start >= done {
            shown.push_str(&text[done..part.start]);
            shown.push_str(MASK);
        }
        done = done.max(part.end);
    }
    shown + &text[done..]
}
