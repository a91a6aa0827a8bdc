//! Whether a message may quote a line of YAML. It goes by the text, since that may not parse.

use super::forms;

/// Whether the line with this number, from 1, of the file or flag `name` may have a secret.
pub(crate) fn may_show_secret(name: &str, text: &str, number: usize) -> bool {
    let lines = Vec::from_iter(text.lines().take(number));
    let Some((line, above)) = lines.split_last() else { return false };
    if name.strip_prefix("--set ").is_some_and(|key| opens_secret(&format!("{key}:"))) {
        return true;
    }
    if opens_secret(line) || !forms::in_text(line).is_empty() || has_join(line) {
        return true;
    }
    let mut depth = indent(line);
    for outer in above.iter().rev().filter(|outer| !outer.trim().is_empty()) {
        // An axis of a sweep has its `keys` beside its `values`.
        let is_beside = indent(outer) == depth && outer.trim_start().starts_with("keys:");
        if (indent(outer) < depth || is_beside) && opens_secret(outer) {
            return true;
        }
        depth = depth.min(indent(outer));
    }
    false
}

/// The items of a list may stand right under their key.
fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// Whether it has a key, plain or dotted, whose value is or holds a secret.
fn opens_secret(line: &str) -> bool {
    forms::names(line).any(|(name, end)| {
        let rest = line[end..].trim_start_matches(['"', '\'', ' ']);
        let is_dotted = line[..end - name.len()].ends_with('.');
        let is_secret =
            ["environment", "files", "key"].contains(&name) || forms::is_secret_name(name);
        (is_secret && (is_dotted || rest.starts_with(':'))) || forms::is_secret_flag(name)
    })
}

/// SQL's `JOIN` is never the first word of a value.
fn has_join(line: &str) -> bool {
    forms::names(line).any(|(name, end)| {
        let before = line[..end - name.len()].trim_end_matches(['"', '\'', ' ']);
        name.eq_ignore_ascii_case("join") && (before.is_empty() || before.ends_with(':'))
    })
}
