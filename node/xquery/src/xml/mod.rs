//! XML as text.

mod read;
mod write;

pub use read::{File, declare_utf8, read};
pub use write::{escape, pruned, write};

pub(crate) fn is_name_start(letter: char) -> bool {
    letter.is_ascii_alphabetic()
        || matches!(letter, '_' | '\u{c0}'..='\u{d6}' | '\u{d8}'..='\u{f6}' | '\u{f8}'..='\u{2ff}')
        || matches!(letter, '\u{370}'..='\u{37d}' | '\u{37f}'..='\u{1fff}' | '\u{2070}'..='\u{218f}')
        || matches!(letter, '\u{2c00}'..='\u{2fef}' | '\u{3001}'..='\u{d7ff}' | '\u{f900}'..='\u{fdcf}')
        || matches!(letter, '\u{fdf0}'..='\u{fffd}' | '\u{10000}'..='\u{effff}')
}

pub(crate) fn is_name_part(letter: char) -> bool {
    is_name_start(letter)
        || matches!(letter, '0'..='9' | '-' | '.' | '\u{b7}' | '\u{300}'..='\u{36f}')
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(is_name_start) && text.chars().all(is_name_part)
}

pub(crate) fn is_space(letter: char) -> bool {
    matches!(letter, ' ' | '\t' | '\r' | '\n')
}

/// Any text as an element's name. As in SQL/XML, a character that is not allowed becomes
/// `_xHHHH_`, and so does an underscore that could be taken for the start of that.
pub fn name_for(text: &str) -> String {
    let spell = |(at, letter): (usize, char)| {
        let is_allowed = if at == 0 { is_name_start(letter) } else { is_name_part(letter) };
        let code = text[at..].strip_prefix("_x").and_then(|rest| rest.get(..4));
        match is_allowed && !code.is_some_and(|code| code.chars().all(|it| it.is_ascii_hexdigit()))
        {
            true => letter.to_string(),
            false => format!("_x{:04X}_", u32::from(letter)),
        }
    };
    if text.is_empty() { "_x0000_".into() } else { text.char_indices().map(spell).collect() }
}
