//! Numbers as different countries write them.

use crate::Value;

/// What some countries put between thousands, whatever their decimal mark.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// From this many digits on, a leading `+` marks a telephone number.
const TELEPHONE_DIGITS: usize = 8;

/// What programs write for a missing value. Among text these stay text: NA is also Namibia.
const MISSING: [&str; 11] =
    ["na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n", "-", "–", "—"];

/// What stands between the whole part of a number and its fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// Whether `text` is what programs write for a missing value.
pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether `text` is a number with either mark.
pub fn is_number(text: &str) -> bool {
    read(text, Mark::Point).or_else(|| read(text, Mark::Comma)).is_some()
}

/// Whether `text` is a number with a currency, a percent sign or a common unit beside it.
pub(super) fn is_amount(text: &str) -> bool {
    const SIGNS: [char; 6] = ['$', '€', '£', '¥', '₹', '%'];
    const UNITS: [&str; 9] = ["m", "km", "s", "ms", "min", "kg", "km/h", "mph", "°C"];
    let measures = |unit: &&str| text.strip_suffix(unit).is_some_and(|n| is_number(n.trim_end()));
    (text.contains(SIGNS) && is_number(text.replacen(SIGNS, "", 1).trim()))
        || UNITS.iter().any(measures)
}

/// Whether `text` is digits that would lose something as a number: a postcode with a leading zero,
/// a telephone number, or an id too long for 64 bits.
pub(super) fn is_code(text: &str) -> bool {
    let digits = text.strip_prefix('+').unwrap_or(text);
    is_digits(digits)
        && ((digits.len() > 1 && digits.starts_with('0'))
            || (digits.len() >= TELEPHONE_DIGITS && text.starts_with('+'))
            || digits.parse::<i64>().is_err())
}

/// The number that `text` is, given its decimal mark. One too large for a float is infinite.
pub(super) fn read(text: &str, mark: Mark) -> Option<Value> {
    let (decimal, grouping) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let (mantissa, exponent) = split(unsigned, &['e', 'E']);
    let (whole, fraction) = split(mantissa, &[decimal]);
    let is_grouped = |between: char| {
        let mut groups = whole.split(between);
        groups.next().is_some_and(|g| is_digits(g) && g.len() <= 3 && !g.starts_with('0'))
            && groups.all(|group| is_digits(group) && group.len() == 3)
    };
    let has_whole = is_digits(whole) || is_grouped(grouping) || SPACERS.into_iter().any(is_grouped);
    let is_well_formed = match fraction {
        None | Some("") => has_whole,
        Some(fraction) => is_digits(fraction) && (has_whole || whole.is_empty()),
    };
    if !is_well_formed {
        return None;
    }
    let mut plain: String =
        sign.chars().chain(whole.chars().filter(char::is_ascii_digit)).collect();
    if let (None, None, Ok(integer)) = (fraction, exponent, plain.parse()) {
        return Some(Value::Int(integer));
    }
    plain.extend([".", fraction.unwrap_or_default(), "e", exponent.unwrap_or("0")]);
    plain.parse().ok().map(Value::Float)
}

fn split<'a>(text: &'a str, at: &[char]) -> (&'a str, Option<&'a str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
