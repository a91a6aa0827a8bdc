//! What a shell makes of a command's words: its variables and its patterns.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

/// The variables that a command starts with, and those that it sets.
pub(super) struct Variables(BTreeMap<String, String>);

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Variables {
    /// `own` are the node's, over those of emud itself.
    pub(super) fn new(own: &[(String, OsString)]) -> Self {
        let inherited =
            std::env::vars_os().filter_map(|(name, it)| Some((name.into_string().ok()?, it)));
        // Words are looked for from the command's directory.
        let first = [("PATH".into(), emud_host::program_path()), ("PWD".into(), ".".into())];
        let all = inherited.chain(first).chain(own.iter().cloned());
        Self(all.map(|(name, value)| (name, value.to_string_lossy().into())).collect())
    }

    /// The words in order, with each variable as it is set by then.
    pub(super) fn expand_all(&mut self, words: Vec<String>) -> Vec<String> {
        let mut expanded = Vec::new();
        for word in words {
            let word = self.expand(&word);
            if let Some((name, value)) = word.split_once('=')
                && name.chars().all(is_in_name)
                && !value.contains(char::is_whitespace)
            {
                self.0.insert(name.into(), value.into());
            }
            expanded.push(word);
        }
        expanded
    }

    pub(super) fn path(&self) -> OsString {
        self.0.get("PATH").cloned().unwrap_or_default().into()
    }

    fn expand(&self, word: &str) -> String {
        let home = word.strip_prefix("~/").map(|rest| format!("$HOME/{rest}"));
        let mut pieces = home.as_deref().unwrap_or(word).split('$');
        let mut expanded = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let braced = piece.strip_prefix('{').and_then(|rest| rest.split_once('}'));
            let plain = piece.split_at(piece.find(|c| !is_in_name(c)).unwrap_or(piece.len()));
            let (name, rest) = braced.unwrap_or(plain);
            expanded.extend([self.0.get(name).map_or("", String::as_str), rest]);
        }
        expanded
    }
}

/// The paths that a word stands for, from a directory. It may have `*` and `?` in it.
pub(super) fn matching(directory: &Path, word: &str) -> Vec<PathBuf> {
    let is_pattern = |text: &str| text.contains(['*', '?']);
    // A lone `*` is more often SQL's or a product's, and would match a sweep's own output.
    if !is_pattern(word) || word.chars().all(|c| "*?".contains(c)) {
        return vec![directory.join(word)];
    }
    let mut paths = vec![directory.to_owned()];
    for part in Path::new(word).iter().map(|part| part.to_string_lossy()) {
        if !is_pattern(&part) {
            paths.iter_mut().for_each(|path| path.push(&*part));
            continue;
        }
        let pattern = WildMatch::new(&part);
        let entries = paths.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let found = entries.filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()));
        paths = found.map(|entry| entry.path()).collect();
    }
    paths
}
