//! Times of the run, rounded for people.

use emud_core::Unit;
use emud_world::Time;

use crate::format_value;

/// To three figures, or to the second.
pub(super) fn moment(time: Time) -> String {
    format_value(time.seconds(), Unit::Seconds)
}

/// A message in which each `at 12.345s` reads as a [`moment`] does.
pub(super) fn with_rounded_times(message: &str) -> String {
    let mut parts = message.split(" at ");
    let mut rounded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        rounded.push_str(" at ");
        match leading_time(part) {
            Some((seconds, rest)) => {
                rounded.push_str(&format_value(seconds, Unit::Seconds));
                rounded.push_str(rest);
            }
            None => rounded.push_str(part),
        }
    }
    rounded
}

/// The seconds that a text begins with, if they are written as [`Time`] shows them, and the rest.
fn leading_time(text: &str) -> Option<(f64, &str)> {
    let (number, rest) = text.split_once('s')?;
    let (whole, fraction) = number.split_once('.')?;
    let are_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    if !are_digits || fraction.len() != 3 || rest.starts_with(char::is_alphanumeric) {
        return None;
    }
    Some((number.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_message_has_its_times_rounded() {
        let [early, late] = [12_345, 754_321].map(|ms| Time::ZERO + Duration::from_millis(ms));
        let message = format!("crashed at {early}, and at last at {late}");
        assert_eq!(with_rounded_times(&message), "crashed at 12.3 s, and at last at 754 s");
    }

    #[test]
    fn what_only_resembles_a_time_stays() {
        for message in
            ["", "is at ", "is at 10.0.0.123s", "is at 1.25s", "is at 1.234sec", "1.234s"]
        {
            assert_eq!(with_rounded_times(message), message);
        }
    }
}
