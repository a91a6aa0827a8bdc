//! An axis's values as numbers, in the metrics' own units.

use std::str::FromStr;

use emud_world::{Altitude, BitRate, ByteSize, Joules, Period, Ratio, Speed};

/// The units that have no type in `emud_world`, by what they measure, each with its worth.
const OTHER_UNITS: [&[(&str, f64)]; 3] = [
    &[("dbm", 1.0)],
    &[("db", 1.0), ("dbi", 1.0)],
    &[("/s", 1.0), ("hz", 1.0), ("khz", 1e3), ("mhz", 1e6), ("ghz", 1e9)],
];

/// What `m` stands for, where the other values of an axis leave that open.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MeaningOfM {
    Metres,
    Minutes,
}

/// `None` unless all values are quantities of one kind, and it is known which.
pub(super) fn numbers(values: &[String], m: Option<MeaningOfM>) -> Option<Vec<f64>> {
    let seconds = read(values, |Period(time)| time.as_secs_f64());
    let metres = read(values, |Altitude(metres)| metres);
    let time_or_length = match (seconds, metres) {
        (Some(seconds), Some(metres)) => m.map(|m| match m {
            MeaningOfM::Metres => metres,
            MeaningOfM::Minutes => seconds,
        }),
        (seconds, metres) => seconds.or(metres),
    };
    read::<f64>(values, |number| number)
        .or(time_or_length)
        .or_else(|| read(values, |Ratio(share)| share))
        .or_else(|| read(values, |ByteSize(bytes)| bytes as f64))
        .or_else(|| read(values, |BitRate(rate)| rate as f64))
        .or_else(|| read(values, |Speed(speed)| speed))
        .or_else(|| read(values, |Joules(energy)| energy))
        .or_else(|| OTHER_UNITS.iter().find_map(|units| read_in(values, units)))
}

fn read<T: FromStr>(values: &[String], number: fn(T) -> f64) -> Option<Vec<f64>> {
    values.iter().map(|value| value.parse().ok().map(number).and_then(rounded)).collect()
}

fn read_in(values: &[String], units: &[(&str, f64)]) -> Option<Vec<f64>> {
    let number = |value: &String| {
        let value = value.to_lowercase();
        units.iter().find_map(|(symbol, worth)| {
            rounded(value.strip_suffix(symbol)?.trim().parse::<f64>().ok()? * worth)
        })
    };
    values.iter().map(number).collect()
}

/// Without the last digits, which a conversion spoils: a script looks for 1.1km as 1100.
fn rounded(number: f64) -> Option<f64> {
    format!("{number:.14e}").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_come_in_the_metrics_own_units() {
        for (values, expected) in [
            (["0", "7%"], [0.0, 0.07]),
            (["100m", "1.1km"], [100.0, 1100.0]),
            (["500ms", "2m"], [0.5, 120.0]),
            (["250kbit", "1Mbit"], [250_000.0, 1e6]),
            (["512B", "2KiB"], [512.0, 2048.0]),
            (["36km/h", "25mph"], [10.0, 11.176]),
            (["2mJ", "1Wh"], [0.002, 3600.0]),
            (["-82dBm", "20 dBm"], [-82.0, 20.0]),
            (["900MHz", "2.4GHz"], [9e8, 2.4e9]),
            (["5/s", "0.5/s"], [5.0, 0.5]),
        ] {
            assert_eq!(numbers(&values.map(String::from), None), Some(expected.into()));
        }
    }

    #[test]
    fn an_axis_that_is_not_wholly_of_one_kind_has_no_numbers() {
        for values in [["30s", "forever"], ["5/s", "1Mbit"], ["1m", "2m"], ["nan", "inf"]] {
            assert_eq!(numbers(&values.map(String::from), None), None, "{values:?}");
        }
    }
}
