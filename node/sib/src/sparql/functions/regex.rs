//! Where XPath's regular expressions, which SPARQL takes, differ from the evaluator's.

use super::super::dataset::refuse;

/// A pattern as the evaluator has to be given it. The query is refused if there is no such way.
pub(super) fn pattern(text: &str, flags: &str) -> String {
    if flags.contains('q') {
        return text.into();
    }
    let mut translated = String::new();
    let mut is_in_class = false;
    let mut rest = text.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => {
                check_escape(rest.as_str());
                translated.push(c);
                translated.extend(rest.next());
            }
            '-' if is_in_class && rest.as_str().starts_with('[') => {
                unsupported("one class subtracted from another")
            }
            '[' | ']' => {
                is_in_class = c == '[';
                translated.push(c);
            }
            '.' if !is_in_class && !flags.contains('s') => translated.push_str(r"[^\n\r]"),
            // The flag `x` would have it skip comments, and the blanks in a class.
            _ if c == '#' || (is_in_class && c.is_whitespace()) => {
                translated.extend(c.escape_unicode());
            }
            _ => translated.push(c),
        }
    }
    translated
}

/// `rest` is what follows a backslash.
fn check_escape(rest: &str) {
    match rest.as_bytes() {
        [b'1'..=b'9', ..] => unsupported("back-references"),
        [b'i' | b'I' | b'c' | b'C', ..] => unsupported(r"`\i` or `\c`"),
        [b'p' | b'P', b'{', b'I', b's', ..] => unsupported("Unicode blocks"),
        _ => {}
    }
}

fn unsupported(feature: &str) -> ! {
    refuse(format!("regular expressions with {feature} are not supported"))
}

/// The evaluator would read `$1st` as a group named `1st`, and knows no `\$`. `None` if it is invalid.
pub(super) fn replacement(text: &str, flags: &str) -> Option<String> {
    if flags.contains('q') {
        return Some(text.replace('$', "$$"));
    }
    let mut translated = String::new();
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        match c {
            '\\' => match rest.next()? {
                '$' => translated.push_str("$$"),
                '\\' => translated.push('\\'),
                _ => return None,
            },
            '$' => {
                let group: String =
                    std::iter::from_fn(|| rest.next_if(char::is_ascii_digit)).collect();
                translated += &format!("${{{}}}", group.parse::<u32>().ok()?);
            }
            other => translated.push(other),
        }
    }
    Some(translated)
}
