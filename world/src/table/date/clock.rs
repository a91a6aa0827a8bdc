//! The patterns of times of day, and of their zones.

use jiff::fmt::strtime::{BrokenDownTime, Meridiem};

use super::{SECOND, leading_digits};

/// Hours east of Greenwich. jiff reads no abbreviations, since some stand for several zones.
const ZONES: [(&str, i64); 18] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];
const OFFSETS: [&str; 2] = ["%:::z", "%z"];
/// Recent systems put a narrow no-break space before `PM`.
const SPACES: [char; 2] = [' ', '\u{202f}'];

/// A time of day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Clock {
    /// Since midnight.
    pub(super) nanos: i64,
    pub(super) has_seconds: bool,
    /// Seconds east of Greenwich.
    pub(super) zone: Option<i64>,
}

impl Clock {
    /// Reads such as `22:13`, `10:13:20.5 p.m. CET` and `221320Z`.
    pub(super) fn read(text: &str) -> Option<Self> {
        // The hour is not left to jiff, since a time without a date may run past 23.
        let (hour_digits, patterns) = match leading_digits(text) {
            digits @ (1 | 2) => (digits, &[":%M:%S", ":%M"][..]),
            6 => (2, &["%M%S"][..]),
            _ => return None,
        };
        let (hour, rest) = text.split_at(hour_digits);
        let (time, length) =
            patterns.iter().find_map(|pattern| BrokenDownTime::parse_prefix(pattern, rest).ok())?;
        let (figures, mut rest) = rest.split_at_checked(length)?;
        if figures.contains(char::is_whitespace) {
            return None;
        }
        let mut nanos = i64::from(time.minute()?) * 60 * SECOND;
        if let Some(second) = time.second() {
            // jiff makes 59 of a 60, which programs write when they round up.
            let second = if figures.ends_with("60") { 60 } else { i64::from(second) };
            nanos += second * SECOND + take_fraction(&mut rest).unwrap_or(0);
        }
        let hour: i64 = hour.parse().ok()?;
        let hour = match take_meridiem(&mut rest) {
            None => hour,
            Some(_) if hour > 12 => return None,
            Some(Meridiem::AM) => hour % 12,
            Some(Meridiem::PM) => hour % 12 + 12,
        };
        let zone = if rest.is_empty() { None } else { Some(zone(rest.trim_start_matches(' '))?) };
        Some(Self {
            nanos: hour * 3600 * SECOND + nanos,
            has_seconds: time.second().is_some(),
            zone,
        })
    }
}

/// In nanoseconds.
fn take_fraction(rest: &mut &str) -> Option<i64> {
    let digits = rest.strip_prefix(['.', ','])?;
    let (digits, after) = digits.split_at(leading_digits(digits));
    let fraction = BrokenDownTime::parse("%f", digits.get(..9).unwrap_or(digits)).ok()?;
    *rest = after;
    fraction.subsec_nanosecond().map(i64::from)
}

fn take_meridiem(rest: &mut &str) -> Option<Meridiem> {
    const SPELLINGS: [(&str, Meridiem); 4] =
        [("am", Meridiem::AM), ("pm", Meridiem::PM), ("a.m", Meridiem::AM), ("p.m", Meridiem::PM)];
    let text = rest.trim_start_matches(SPACES);
    for (spelling, meridiem) in SPELLINGS {
        if let Some((word, after)) = text.split_at_checked(spelling.len())
            && word.eq_ignore_ascii_case(spelling)
        {
            *rest = after.trim_start_matches('.');
            return Some(meridiem);
        }
    }
    None
}

/// `CET`, `+01:00` or `GMT+1`, in seconds east of Greenwich.
fn zone(text: &str) -> Option<i64> {
    let (name, offset) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    let named = ZONES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    if offset.is_empty() {
        return named.map(|(_, hours)| hours * 3600);
    }
    if named.is_none() && !name.is_empty() {
        return None;
    }
    let mut offset = offset.to_owned();
    // jiff wants two digits for the hours.
    if leading_digits(&offset[1..]) == 1 {
        offset.insert(1, '0');
    }
    let parsed = OFFSETS.iter().find_map(|pattern| BrokenDownTime::parse(pattern, &offset).ok())?;
    whole_minutes(parsed.offset()?)
}

/// An offset's seconds, if it is one that a zone could have.
pub(super) fn whole_minutes(offset: jiff::tz::Offset) -> Option<i64> {
    let seconds = i64::from(offset.seconds());
    (seconds.abs() < 86_400 && seconds % 60 == 0).then_some(seconds)
}
