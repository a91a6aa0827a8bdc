//! The forms by which a secret can be told within a text.

use std::ops::Range;

const PASSWORDS: [&str; 3] = ["password", "passwd", "passphrase"];
const OTHER_SECRETS: [&str; 8] =
    ["secret", "token", "psk", "apikey", "api_key", "access_key", "secret_key", "private_key"];

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Such as `password` and `PGPASSWORD`.
pub(super) fn is_password_name(name: &str) -> bool {
    ends_with_any(name, &PASSWORDS)
}

/// A bare `key` is not among them, since in most places it names something else.
pub(super) fn is_secret_name(name: &str) -> bool {
    is_password_name(name) || ends_with_any(name, &OTHER_SECRETS)
}

/// Such as `--password` and `--key`.
pub(super) fn is_secret_flag(word: &str) -> bool {
    word.starts_with('-')
        && word.chars().all(is_in_name)
        && (is_secret_name(word) || word.ends_with("-key"))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Each run of the characters that names are made of, with where it ends.
pub(super) fn names(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let names = text.split(|c| !is_in_name(c)).filter(|name| !name.is_empty());
    names.map(|name| (name, name.as_ptr().addr() - text.as_ptr().addr() + name.len()))
}

/// The passwords of URLs, and the values of `password=VALUE` and its like, which connection
/// strings, URLs' parameters, flags and shell lines all have.
pub(super) fn in_text(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::from_iter(text.match_indices("://").filter_map(|(at, mark)| {
        let start = at + mark.len();
        let url = text[start..].split(char::is_whitespace).next()?;
        let (user, rest) = url.split_once(':').filter(|(user, _)| !user.contains(['/', '?']))?;
        // A password may have an `@` or a `/` that should have been escaped.
        let before_parameters = rest.split('?').next()?;
        let length = before_parameters.rfind('@').or_else(|| rest.find('@'))?;
        let password = start + user.len() + 1;
        Some(password..password + length)
    }));
    for (name, end) in names(text).filter(|(name, _)| is_secret_name(name) || is_secret_flag(name))
    {
        let Some(rest) = text[end..].trim_start_matches(' ').strip_prefix('=') else { continue };
        let is_parameter = text[..end - name.len()].ends_with(['?', '&']);
        // Only a connection string has spaces there. In a shell they follow an empty value.
        let rest = if name == "password" { rest.trim_start_matches(' ') } else { rest };
        found.extend(value_at(text, text.len() - rest.len(), is_parameter));
    }
    found
}

/// The values of `--password VALUE` and its like, in a shell line.
pub(super) fn after_flags(line: &str) -> Vec<Range<usize>> {
    let flags =
        names(line).filter(|(name, end)| is_secret_flag(name) && line[*end..].starts_with(' '));
    let starts = flags.map(|(_, end)| line.len() - line[end..].trim_start().len());
    let values = starts.filter_map(|start| value_at(line, start, false));
    values.filter(|at| !line[at.clone()].starts_with('-')).collect()
}

/// Configuration files also have `password: VALUE` and `password VALUE`, and there `key` counts.
pub(super) fn in_file(content: &str) -> Vec<Range<usize>> {
    let is_named = |name: &str| is_secret_name(name) || name.eq_ignore_ascii_case("key");
    let mut found = Vec::new();
    for (name, end) in names(content).filter(|(name, _)| is_named(name)) {
        let rest = content[end..].trim_start_matches(['"', ' ', '\t']);
        let before = content[..end - name.len()].trim_end_matches([' ', '\t']);
        let begins_line = before.is_empty() || before.ends_with('\n');
        if let Some(rest) = rest.strip_prefix([':', '=']).or(begins_line.then_some(rest)) {
            let start = content.len() - rest.trim_start_matches([' ', '\t']).len();
            found.extend(value_at(content, start, false));
        }
    }
    found.extend(bare_keys(content));
    found
}

/// What no name stands right before: a file of one word, a word that looks random, and the last
/// word of a line that speaks of a key, such as `message-digest-key 1 md5 VALUE`.
fn bare_keys(content: &str) -> Vec<Range<usize>> {
    const SHORTEST_RANDOM: usize = 16;
    let range = |word: &str| {
        let start = word.as_ptr().addr() - content.as_ptr().addr();
        start..start + word.len()
    };
    let looks_random = |word: &&str| {
        word.len() >= SHORTEST_RANDOM
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c))
            && word.contains(|c: char| c.is_ascii_digit())
            && !word.starts_with('/')
    };
    let words = Vec::from_iter(content.split_whitespace());
    if let [only] = words[..] {
        return vec![range(only)];
    }
    let unquoted = words.iter().map(|word| word.trim_matches(['"', '\'', ';', ',']));
    let mut found = Vec::from_iter(unquoted.filter(looks_random).map(range));
    for line in content.lines().filter(|line| !line.trim_start().starts_with('#')) {
        let mut words = line.split_whitespace();
        let Some(last) = words.next_back() else { continue };
        if words.any(|word| {
            word.chars().all(is_in_name) && (is_secret_name(word) || ends_with_any(word, &["key"]))
        }) {
            found.push(range(last));
        }
    }
    found
}

/// The secret of a SIB's `JOIN NAME SECRET`.
pub(super) fn in_join(statement: &str) -> Option<Range<usize>> {
    let is_quote = |c: char| c == '\'' || c == '"';
    let (_, end) = names(statement).next().filter(|(verb, _)| verb.eq_ignore_ascii_case("join"))?;
    let rest = statement[end..].trim_start();
    let name_length = rest.find(|c: char| c.is_whitespace() || is_quote(c) || c == ':')?;
    let secret = rest[name_length..].trim_start().trim_start_matches(is_quote);
    let start = statement.len() - secret.len();
    Some(start..start + secret.trim_end().trim_end_matches(is_quote).len())
}

/// The value that begins at `start`, less its quotes. A reference to a variable is no secret.
fn value_at(text: &str, start: usize, is_parameter: bool) -> Option<Range<usize>> {
    let quote = text[start..].chars().next().filter(|c| ['\'', '"'].contains(c));
    let start = start + usize::from(quote.is_some());
    let mut characters = text[start..].char_indices();
    let mut end = text.len();
    while let Some((at, c)) = characters.next() {
        let is_end = match quote {
            Some(quote) => c == quote,
            None => c.is_whitespace() || c == '`' || (is_parameter && "&'\"".contains(c)),
        };
        if is_end {
            end = start + at;
            break;
        } else if c == '\\' {
            characters.next();
        }
    }
    let value = &text[start..end];
    let variable = value.strip_prefix('$').map(|name| name.trim_matches(['{', '}', ';']));
    let is_variable = quote != Some('\'')
        && variable.is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    (!value.is_empty() && !is_variable).then_some(start..end)
}

/// A value as a program has it: without a URL's or a connection string's escapes, and without the
/// marks that end a shell's word or command.
pub(super) fn decoded(value: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = value.trim_end_matches([';', '"', '\'', ')']).as_bytes();
    while let [first, others @ ..] = rest {
        let digits = others.get(..2).and_then(|digits| str::from_utf8(digits).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (byte, length) = match (first, escaped, others.first()) {
            (b'%', Some(byte), _) => (byte, 3),
            (b'\\', _, Some(next)) => (*next, 2),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&bytes).into()
}
