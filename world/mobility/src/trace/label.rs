//! The name of a column or a key, taken apart into what it measures and its unit.

use emud_world::composed;

use super::table::Role;
use super::unit::Unit;
use super::words::is_among;

/// Words that say nothing of a value's size.
const REMARKS: &str = "utc gmt wgs84 wgs 84 decimal";
/// The same in brackets.
const REMARKS_IN_BRACKETS: &str = "local unix posix epoch gps elapsed relative absolute iso 8601 \
    iso8601 north east n e utm int float";
/// Words that follow `time` or `start` without being its unit.
const KINDS_OF_TIME: &str = "time timestamp ts t date datetime at contact \
    stamp step start begin end stop first last from to until up down on \
    off in out local unix posix epoch gps boot elapsed rel relative abs absolute offset sim \
    simulation sample point value position recorded received sent day";
/// What follows these says from when a clock counts.
const SINCE: [&str; 3] = ["since", "after", "from"];
const MAX_LENGTH: usize = 200;

/// `Time (ms)`, `time_in_ms`, `TimeMS` and `millis_time` are all the name `time` with a unit.
#[derive(Debug, Clone, Default)]
pub(super) struct Label {
    /// Without case, punctuation or unit.
    pub(super) name: String,
    /// The same, word by word.
    pub(super) words: Vec<String>,
    pub(super) unit: Unit,
}

impl Label {
    pub(super) fn read(written: &str) -> Self {
        let written: String = composed(written).chars().take(MAX_LENGTH).collect();
        let mut outside = String::new();
        let mut unit = Unit::Unnamed;
        for piece in written.split_inclusive([')', ']', '}']) {
            let (before, inside) = piece.split_once(['(', '[', '{']).unwrap_or((piece, ""));
            let inside = inside.trim_end_matches([')', ']', '}']);
            outside += before;
            if inside.bytes().all(|byte| byte.is_ascii_digit()) {
                outside += inside;
            } else if unit == Unit::Unnamed {
                unit = Self::unit_alone(inside);
            }
            outside.push(' ');
        }
        let mut words = words(&outside);
        let attached = take_unit(&mut words);
        if unit == Unit::Unnamed {
            unit = attached;
        }
        Self { name: words.concat(), words, unit }
    }

    /// The unit in brackets, or in a row of units.
    pub(super) fn unit_alone(written: &str) -> Unit {
        let written = written.trim().trim_matches(['(', ')', '[', ']']);
        let lower = written.to_lowercase();
        if let Some(unit) = Unit::called(&lower).or_else(|| Unit::of_pattern(&lower)) {
            return if matches!(unit, Unit::Other(_)) { Unit::Other(written.into()) } else { unit };
        } else if lower.starts_with("ddmm") || lower.starts_with("dddmm") {
            return Unit::DegreesMinutes;
        }
        let mut words = words(written);
        words
            .truncate(words.iter().position(|word| SINCE.contains(&&**word)).unwrap_or(usize::MAX));
        words.retain(|word| {
            word != "in" && !is_among(word, REMARKS) && !is_among(word, REMARKS_IN_BRACKETS)
        });
        let is_angle = |word: &String| matches!(Unit::called(word), Some(Unit::Angle(_)));
        let is_degrees = words.iter().any(is_angle);
        let unit = |word: &String| match &**word {
            "w" | "west" | "south" => Some(Unit::Angle(-1.0)),
            "s" if is_degrees => Some(Unit::Angle(-1.0)),
            word => Unit::called(word),
        };
        let units: Option<Vec<Unit>> = words.iter().map(unit).collect();
        units.and_then(product).unwrap_or(Unit::Other(written.into()))
    }

    /// Whether it is nothing but a unit of time, as `millis` is.
    pub(super) fn is_only_time_unit(&self) -> bool {
        matches!(Unit::called(&self.name), Some(Unit::Time(_)))
    }
}

/// In lower case, as punctuation and capitals divide them.
fn words(text: &str) -> Vec<String> {
    const SPELLINGS: [(&str, &str); 12] = [
        ("N/S", " "),
        ("n/s", " "),
        ("E/W", " "),
        ("e/w", " "),
        ("1e-", " e"),
        ("1e", " e"),
        ("1E", " e"),
        ("10^-", " e"),
        ("10^", " e"),
        ("°", " deg "),
        ("º", " deg "),
        ("%", " percent "),
    ];
    // rostopic opens its header with a percent sign.
    let text = text.trim_start_matches('%').to_owned();
    let respell = |text: String, (old, new): &(&str, &str)| {
        if text.contains(old) { text.replace(old, new) } else { text }
    };
    let text = SPELLINGS.iter().fold(text, respell);
    let mut spaced = String::new();
    let mut is_after_lower = false;
    for c in text.chars() {
        if !c.is_alphanumeric() || (c.is_uppercase() && is_after_lower) {
            spaced.push(' ');
        }
        if c.is_alphanumeric() {
            spaced.extend(c.to_lowercase());
        }
        is_after_lower = c.is_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// Only angles have several words to a unit, as in `deg_e7`.
fn product(units: Vec<Unit>) -> Option<Unit> {
    units.into_iter().try_fold(Unit::Unnamed, |so_far, next| match (so_far, next) {
        (Unit::Unnamed, next) => Some(next),
        (Unit::Angle(a), Unit::Angle(b)) => Some(Unit::Angle(a * b)),
        _ => None,
    })
}

/// Takes the words of a unit out of those of a name.
fn take_unit(words: &mut Vec<String>) -> Unit {
    if !Role::is_listed(&words.concat()) {
        let since = words.iter().skip(1).position(|word| SINCE.contains(&&**word));
        words.truncate(since.filter(|at| at + 2 < words.len()).map_or(usize::MAX, |at| at + 1));
    }
    if words.iter().any(|word| !is_among(word, REMARKS)) {
        words.retain(|word| !is_among(word, REMARKS));
    }
    match &words[..] {
        [] => return Unit::Unnamed,
        [only] if matches!(Unit::called(only), Some(Unit::Time(_))) => {
            return Unit::called(only).unwrap_or_default();
        }
        _ => split_last(words),
    }
    let all = std::mem::take(words);
    let mut units = Vec::new();
    let mut written = Vec::new();
    for (index, word) in all.iter().enumerate() {
        let unit = unit_among(&all, index).filter(|_| all.len() > 1);
        let Some(unit) = unit else {
            words.push(word.clone());
            continue;
        };
        words.pop_if(|before| before == "in");
        // As in `time_100_ms`.
        if let Some(factor) = words.pop_if(|before| before.parse().is_ok_and(|n: u64| n >= 10)) {
            units.push(Unit::Other(factor.clone()));
            written.push(factor);
        }
        units.push(unit);
        written.push(word.clone());
    }
    match product(units) {
        Some(Unit::Unnamed) => suffix(words),
        Some(unit) => unit,
        None => Unit::Other(written.join(" ")),
    }
}

/// The unit that one of a name's words is. Some words are units only at its end.
fn unit_among(words: &[String], index: usize) -> Option<Unit> {
    let word = &*words[index];
    let is_last = index + 1 == words.len();
    let is_doubtful = word.len() == 1 || ["min", "in", "ratio", "links"].contains(&word);
    let without_factor = word.trim_start_matches(|c: char| c.is_ascii_digit());
    match Unit::called(without_factor)? {
        _ if is_doubtful && !is_last => None,
        _ if word == "in" && !["x", "y"].contains(&&*words[0]) => None,
        _ if without_factor != word => Some(Unit::Other(word.into())),
        unit => Some(unit),
    }
}

/// Divides a last word such as `timems`, in which nothing marks off the unit.
fn split_last(words: &mut Vec<String>) {
    let name = words.concat();
    let Some(last) = words.pop() else { return };
    let is_division = |at: &usize| {
        let unit = &last[*at..];
        let quantity = &name[..name.len() - unit.len()];
        let quantity =
            quantity.strip_suffix("in").filter(|rest| rest.len() > 3).unwrap_or(quantity);
        unit.len() > 1
            && Unit::called(unit).is_some()
            && (Role::is_quantity(quantity)
                || quantity.ends_with("time")
                || quantity.ends_with("stamp"))
    };
    if Role::is_listed(&name) {
        return words.push(last);
    }
    let mut starts = last.char_indices().skip(1).map(|(at, _)| at);
    match starts.find(is_division) {
        Some(at) => {
            let quantity = last[..at].strip_suffix("in").filter(|rest| rest.len() > 3);
            words.extend([quantity.unwrap_or(&last[..at]).into(), last[at..].into()]);
        }
        None => words.push(last),
    }
}

/// The last word of a name such as `time_pulses`.
fn suffix(words: &[String]) -> Unit {
    let [before @ .., last] = words else { return Unit::Unnamed };
    let follows_time =
        before.iter().any(|word| is_among(word, "time timestamp t start begin end stop duration"));
    if follows_time && !is_among(last, KINDS_OF_TIME) && last.parse::<u8>().is_err() {
        Unit::Suffix(last.clone())
    } else {
        Unit::Unnamed
    }
}
