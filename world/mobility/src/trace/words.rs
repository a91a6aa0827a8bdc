//! The words of a line, in formats that put spaces between them.

use emud_world::is_number;

/// What is left of a line without its comment and its padding.
pub(super) fn code(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}').trim();
    let is_comment = line.starts_with(['%', '`']) || line.starts_with("//");
    if is_comment { "" } else { line.split_once('#').map_or(line, |(code, _)| code) }
}

/// Splits a line that a spreadsheet may have saved. A comma divides unless it is a decimal one.
pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    let divides = |c: char| c.is_whitespace() || matches!(c, ';' | '|' | '"');
    let is_decimal = |word: &str| {
        !word.contains(',') || (is_number(word) && !word.ends_with(',') && !word.contains('.'))
    };
    let by_comma = code.contains(',') && !code.split(divides).all(is_decimal);
    code.split(move |c| divides(c) || (by_comma && c == ',')).filter(|word| !word.is_empty())
}

/// Whether a line starts with a number, as no title does.
pub(super) fn is_data(code: &str) -> bool {
    let is_figure = |word: &str| is_number(word) || word.parse::<f64>().is_ok();
    words(code).next().is_some_and(is_figure)
}

/// Whether a word is in a list with spaces between its words.
pub(super) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}
