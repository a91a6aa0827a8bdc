//! A look over a request without parsing it: whether the parser could read it quickly, and if it
//! could not read it, why. It also respells what the parser is too strict about.

const MAX_BYTES: usize = 8 << 20;
const MAX_NESTING: usize = 24;
/// Of variables, operators and groups, each of which may deepen the query's tree.
const MAX_OPERATORS: usize = 2000;
/// The parser reads the arguments of these twice, and what follows `!` too.
const READ_TWICE: [&str; 4] = ["substr", "regex", "replace", "group_concat"];
const MAX_DOUBLINGS: usize = 8;

/// How often the time to read a bracket is doubled by what comes before it.
fn doublings(before: &str) -> usize {
    let before = before.trim_end();
    let rest = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_:".contains(c));
    let is_read_twice = READ_TWICE.iter().any(|it| it.eq_ignore_ascii_case(&before[rest.len()..]));
    usize::from(is_read_twice) + usize::from(rest.trim_end().ends_with('!'))
}

/// The length of the comment, IRI, string or other character that `rest` begins with.
fn token_length(rest: &str, first: char) -> usize {
    match first {
        '#' => rest.find('\n').unwrap_or(rest.len()),
        '<' => {
            let end = rest[1..].find(|c: char| c.is_whitespace() || "<>\"{}".contains(c));
            1 + end.filter(|end| rest[1 + end..].starts_with('>')).unwrap_or(0)
        }
        '"' | '\'' => {
            let bytes = rest.as_bytes();
            let quote = &bytes[..if bytes.starts_with(&[bytes[0]; 3]) { 3 } else { 1 }];
            let mut length = quote.len();
            while length < bytes.len() && !bytes[length..].starts_with(quote) {
                length += 1 + usize::from(bytes[length] == b'\\');
            }
            length + quote.len()
        }
        other => other.len_utf8(),
    }
}

/// If it `is_data`, its signs and braces are no operators.
pub(super) fn check(text: &str, is_data: bool) -> Result<(), String> {
    if text.len() > MAX_BYTES {
        return Err(format!("the request is longer than {} MiB", MAX_BYTES >> 20));
    }
    let mut open = Vec::new();
    let mut operators = 0;
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        match c {
            '(' | '{' | '[' => open.push(doublings(&text[..text.len() - rest.len()])),
            ')' | '}' | ']' => _ = open.pop(),
            _ => {}
        }
        operators += usize::from("*/|&!?$".contains(c) || (!is_data && "+-{".contains(c)));
        if open.len() > MAX_NESTING {
            return Err(format!("the request is nested more than {MAX_NESTING} deep"));
        } else if open.iter().sum::<usize>() > MAX_DOUBLINGS {
            return Err(format!(
                "`!`, `SUBSTR`, `REGEX` and `REPLACE` are nested more than {MAX_DOUBLINGS} deep"
            ));
        } else if operators > MAX_OPERATORS {
            return Err(format!(
                "the request has more than {MAX_OPERATORS} variables, operators and groups"
            ));
        }
        rest = rest.get(token_length(rest, c)..).unwrap_or_default();
    }
    Ok(())
}

/// The first prefix that is used without having been declared.
pub(super) fn undeclared_prefix(text: &str) -> Option<&str> {
    let mut declared = vec!["_"];
    let mut rest = text;
    let is_part = |c: char| c.is_alphanumeric() || "_-".contains(c);
    while let Some(c) = rest.chars().next() {
        let before = &text[..text.len() - rest.len()];
        let earlier = if c == ':' { before.trim_end_matches(is_part) } else { before };
        let prefix = &before[earlier.len()..];
        if c == ':' && !declared.contains(&prefix) && !earlier.ends_with(':') {
            let keyword = earlier.trim_end().rsplit(|c| !is_part(c)).next().unwrap_or_default();
            if !keyword.eq_ignore_ascii_case("PREFIX") {
                return Some(prefix);
            }
            declared.push(prefix);
        }
        rest = rest.get(token_length(rest, c)..).unwrap_or_default();
    }
    None
}

/// `true` and `false` are keywords, which may be written in any case. The parser takes only one.
pub(super) fn with_lower_case_truths(text: &str) -> String {
    let is_part = |c: char| c.is_alphanumeric() || "_-:?$@%\\".contains(c);
    let mut lowered = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        let length = if is_part(c) {
            rest.find(|c| !is_part(c) && c != '.').unwrap_or(rest.len())
        } else {
            token_length(rest, c)
        };
        let (token, after) = rest.split_at_checked(length).unwrap_or((rest, ""));
        let word = token.trim_end_matches('.');
        if word.eq_ignore_ascii_case("true") || word.eq_ignore_ascii_case("false") {
            lowered += token.to_ascii_lowercase().as_str();
        } else {
            lowered += token;
        }
        rest = after;
    }
    lowered
}
