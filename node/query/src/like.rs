//! SQL's `LIKE`.

/// Whether `text` fits `pattern`, in which `%` is any run of characters and `_` is any one. ASCII
/// letters match in either case.
///
/// Only the latest `%` is ever retried, so the time is at worst the product of the two lengths.
pub(crate) fn like(text: &str, pattern: &str, escape: Option<char>) -> bool {
    // The commonest patterns only give an ending.
    if let (Some(ending), None) = (pattern.strip_prefix('%'), escape)
        && !ending.bytes().any(|byte| matches!(byte, b'%' | b'_'))
    {
        let start = text.len().checked_sub(ending.len());
        return start
            .is_some_and(|at| text.as_bytes()[at..].eq_ignore_ascii_case(ending.as_bytes()));
    }
    let mut text = text.chars();
    let mut pattern = pattern.chars();
    let mut retry = None;
    loop {
        let fits = match pattern.next() {
            Some(c) if Some(c) == escape => match pattern.next() {
                Some(plain) => text.next().is_some_and(|next| next.eq_ignore_ascii_case(&plain)),
                None => return false,
            },
            Some('%') if pattern.as_str().is_empty() => return true,
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some(plain) => text.next().is_some_and(|next| next.eq_ignore_ascii_case(&plain)),
            None if text.next().is_none() => return true,
            None => false,
        };
        if !fits {
            let Some((from, after_wildcard)) = &mut retry else { return false };
            if from.next().is_none() {
                return false;
            }
            text = from.clone();
            pattern = after_wildcard.clone();
        }
    }
}
