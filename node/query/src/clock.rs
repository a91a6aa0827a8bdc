//! Times of day as queries and data spell them.

use emud_world::TimeOfDay;

use crate::scalar::spells_number;

/// Reads `22:30`, `10pm` or `9:00 PM`.
pub fn time_of_day(text: &str) -> Option<TimeOfDay> {
    text.parse().ok().or_else(|| twelve_hour(text))
}

pub(crate) fn spells_time(text: &str) -> bool {
    text.trim_start().starts_with(|c: char| c.is_ascii_digit())
        && !spells_number(text)
        && seconds(text).is_some()
}

/// Since midnight.
pub(crate) fn seconds(text: &str) -> Option<f64> {
    time_of_day(text).map(|TimeOfDay(since_midnight)| since_midnight.as_secs_f64())
}

fn twelve_hour(text: &str) -> Option<TimeOfDay> {
    let text = text.trim().to_ascii_lowercase();
    let halves = [("am", 0), ("a.m.", 0), ("pm", 12), ("p.m.", 12)];
    let (clock, start) =
        halves.iter().find_map(|(half, start)| Some((text.strip_suffix(half)?.trim(), start)))?;
    let (hour, rest) = clock.split_once(':').unwrap_or((clock, "00"));
    let hour = hour.parse::<u8>().ok().filter(|hour| (1..=12).contains(hour))?;
    format!("{:02}:{rest}", hour % 12 + start).parse().ok()
}
