//! Where XPath's regular expressions, which SPARQL takes, differ from the evaluator's.

use super::super::dataset::refuse;

/// Refuses a pattern that the evaluator would misread, or take for an error in every row.
pub(in crate::sparql) fn check_pattern(pattern: &str, flags: &str) {
    if !flags.contains('q')
        && let Some(feature) = unsupported(pattern)
    {
        refuse(format!("regular expressions with {feature} are not supported"));
    }
}

fn unsupported(pattern: &str) -> Option<&'static str> {
    let mut is_in_class = false;
    let mut rest = pattern.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => match rest.next()? {
                '1'..='9' => return Some("back-references"),
                'i' | 'I' | 'c' | 'C' => return Some("`\\i` or `\\c`"),
                'p' | 'P' if rest.as_str().starts_with("{Is") => return Some("Unicode blocks"),
                _ => {}
            },
            '-' if is_in_class && rest.as_str().starts_with('[') => {
                return Some("one class subtracted from another");
            }
            '[' | ']' => is_in_class = c == '[',
            _ => {}
        }
    }
    None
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
