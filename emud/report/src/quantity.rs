//! Measurements as people read them.

use emud_core::Unit;

const TIMES: [(f64, &str); 4] = [(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")];
const KIB: f64 = 1024.0;
const SIZES: [(f64, &str); 4] =
    [(KIB * KIB * KIB, " GiB"), (KIB * KIB, " MiB"), (KIB, " KiB"), (1.0, " B")];

/// `value` in a unit that suits it, to three figures: `183 µs`, `1.25 GiB`, `43.9%`. Counts are
/// given in full: `12,345`.
pub fn format_value(value: f64, unit: Unit) -> String {
    let (factor, symbol) = scale(value, unit);
    let number = three_figures(value / factor);
    // A share that is short of everything must not read as everything.
    if unit == Unit::Ratio && number == "100" && value < 1.0 {
        return ">99.9%".into();
    }
    number + symbol
}

/// The factor and the symbol of the unit in which `value` reads best.
pub(crate) fn scale(value: f64, unit: Unit) -> (f64, &'static str) {
    let largest_within = |units: [(f64, &'static str); 4]| {
        units.into_iter().find(|(factor, _)| value.abs() >= factor * 0.9995).unwrap_or(units[3])
    };
    match unit {
        Unit::Seconds if value == 0.0 => TIMES[0],
        Unit::Seconds => largest_within(TIMES),
        Unit::Bytes => largest_within(SIZES),
        Unit::Ratio => (0.01, "%"),
        Unit::Count => (1.0, ""),
        Unit::BitsPerSecond => {
            largest_within([(1e9, " Gbit/s"), (1e6, " Mbit/s"), (1e3, " kbit/s"), (1.0, " bit/s")])
        }
        Unit::Dbm => (1.0, " dBm"),
        Unit::Joules => largest_within([(1e3, " kJ"), (1.0, " J"), (1e-3, " mJ"), (1e-6, " µJ")]),
    }
}

/// At least three significant figures, with thousands marked and no trailing zeros in a fraction.
pub(crate) fn three_figures(number: f64) -> String {
    let decimals = (2.0 - number.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    let digits = format!("{:.decimals$}", number.abs());
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let mut text = String::from(if number < 0.0 { "-" } else { "" });
    for (index, digit) in whole.chars().enumerate() {
        if index > 0 && (whole.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    match fraction.trim_end_matches('0') {
        "" => text,
        fraction => format!("{text}.{fraction}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_in_the_unit_that_suits_them() {
        for (value, unit, text) in [
            (0.000_183_4, Unit::Seconds, "183 µs"),
            (0.000_999_9, Unit::Seconds, "1 ms"),
            (0.0, Unit::Seconds, "0 s"),
            (14_400.0, Unit::Seconds, "14,400 s"),
            (1_342_177_280.0, Unit::Bytes, "1.25 GiB"),
            (0.0, Unit::Bytes, "0 B"),
            (0.439, Unit::Ratio, "43.9%"),
            (0.000_012, Unit::Ratio, "0.0012%"),
            (0.9999, Unit::Ratio, ">99.9%"),
            (1.0, Unit::Ratio, "100%"),
            (1_234_567.0, Unit::Count, "1,234,567"),
            (-2.5, Unit::Count, "-2.5"),
        ] {
            assert_eq!(format_value(value, unit), text);
        }
    }
}
