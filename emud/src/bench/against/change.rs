//! Makes a resolved scenario run another version of the user's program.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use emud_world::Fault;
use serde_json::Value;

/// What ends a word of a shell line.
const MARKS: &str = ";&|()<>`\"'";
/// After these, a word is a command.
const BEFORE_COMMAND: [&str; 5] = ["exec", "then", "do", "else", "{"];

pub(super) enum Change {
    /// Where a command names a file of this name, it gets the other file.
    Program { name: OsString, other: PathBuf },
    /// What commands and images have in one folder, they get from the other.
    Checkout { own: PathBuf, other: PathBuf },
}

impl Change {
    pub(super) fn program(own: &Path, other: &Path) -> io::Result<Self> {
        let name = own.file_name().unwrap_or_default().into();
        Ok(Self::Program { name, other: std::path::absolute(Path::new(".").join(other))? })
    }

    pub(super) fn checkout(other: &Path) -> io::Result<Self> {
        Ok(Self::Checkout { own: std::env::current_dir()?, other: other.canonicalize()? })
    }

    /// Returns whether it has changed any of them.
    pub(super) fn apply(&self, scenarios: &mut [Value]) -> Result<bool, Fault> {
        let before = scenarios.to_vec();
        for scenario in scenarios.iter_mut() {
            let groups = scenario.get_mut("nodes").and_then(Value::as_object_mut);
            for group in groups.into_iter().flat_map(|groups| groups.values_mut()) {
                self.edit(group, "command")?;
            }
            for event in
                scenario.get_mut("events").and_then(Value::as_array_mut).into_iter().flatten()
            {
                self.edit(event, "run")?;
            }
        }
        Ok(before != scenarios)
    }

    /// `holder` is a group or an event, which has any command under `key`.
    fn edit(&self, holder: &mut Value, key: &str) -> Result<(), Fault> {
        match self {
            Self::Checkout { own, other } => {
                for key in ["directory", "image", "volumes"] {
                    for text in holder.get_mut(key).map(texts).unwrap_or_default() {
                        // A volume has the host's path first.
                        let (path, rest) = text.split_at(
                            text.find(':').filter(|_| key == "volumes").unwrap_or(text.len()),
                        );
                        if let Ok(below) = Path::new(path).strip_prefix(own) {
                            *text = format!(
                                "{}{rest}",
                                PathBuf::from_iter(other.join(below).components()).display()
                            );
                        }
                    }
                }
            }
            Self::Program { name, other } if holder.get("image").is_none() => {
                let directory = PathBuf::from(holder["directory"].as_str().unwrap_or("/"));
                let is_meant = |word: &str, is_command: bool| {
                    Path::new(word).file_name() == Some(name)
                        && (is_command || directory.join(word).is_file())
                };
                let other = other.to_string_lossy();
                match holder.get_mut(key) {
                    Some(Value::String(line)) => *line = replace_in_line(line, is_meant, &other)?,
                    Some(list) => {
                        for (place, word) in texts(list).into_iter().enumerate() {
                            if is_meant(word, place == 0) {
                                *word = other.to_string();
                            }
                        }
                    }
                    None => {}
                }
            }
            Self::Program { .. } => {}
        }
        Ok(())
    }
}

fn texts(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}

/// `is_meant` is told each word, and whether a command begins with it.
fn replace_in_line(
    line: &str,
    is_meant: impl Fn(&str, bool) -> bool,
    other: &str,
) -> Result<String, Fault> {
    let is_mark = |c: char| c.is_whitespace() || MARKS.contains(c);
    let mut changed = String::new();
    let mut is_command = true;
    for piece in line.split_inclusive(is_mark) {
        let word = piece.trim_end_matches(is_mark);
        let mark = &piece[word.len()..];
        if word.is_empty() || !is_meant(word, is_command) {
            changed.push_str(word);
        } else if other.chars().all(|c| c.is_alphanumeric() || "/._+-@,=:".contains(c)) {
            changed.push_str(other);
        } else {
            // How it would have to be quoted depends on all of the line.
            let fault =
                Fault::new(format!("`{other}` has a character that a shell line would act on"));
            return Err(fault.help("move it to a plainer path, or write the command as a list"));
        }
        changed.push_str(mark);
        let leads_on = word.is_empty() || BEFORE_COMMAND.contains(&word) || word.contains('=');
        is_command = is_command && leads_on || matches!(mark, ";" | "&" | "|" | "(" | "`" | "\n");
    }
    Ok(changed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_replaced_where_it_is_a_command_and_not_where_it_is_an_argument() {
        let line = "app -V && A=1 exec app -c /etc/app; pkill app\n(app)";
        let changed =
            replace_in_line(line, |word, is_command| word == "app" && is_command, "/o/app");
        assert_eq!(
            changed.unwrap(),
            "/o/app -V && A=1 exec /o/app -c /etc/app; pkill app\n(/o/app)"
        );
        assert!(replace_in_line("app", |_, _| true, "/o/$(x)/app").is_err());
    }
}
