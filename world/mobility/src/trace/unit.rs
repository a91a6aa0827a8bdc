//! The units that columns and keys name, and the words for them.

use emud_world::DayOrder;

use super::TimeUnit;

/// Units whose worth only the file's author knows.
#[rustfmt::skip]
const UNCONVERTIBLE: &[&str] = &[
    "tick", "ticks", "frames", "jiffies", "cycles", "samples", "steps", "counts", "px", "pixel",
    "pixels", "cells", "nm", "um", "ps", "cs", "ds", "centiseconds", "deciseconds", "centis",
    "weeks", "months", "years", "jd", "mjd", "db", "dbm", "grad", "gon", "chains", "links",
    "furlongs", "fathoms", "slots", "periods", "intervals",
];

/// What a name says of its values.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) enum Unit {
    #[default]
    Unnamed,
    Time(TimeUnit),
    /// The metres in one.
    Length(f64),
    /// The degrees in one. It is negative for degrees south or west.
    Angle(f64),
    /// Degrees and minutes run together, as NMEA has them: 4806.5 is 48° 6.5′.
    DegreesMinutes,
    /// The share of the whole that one is.
    Share(f64),
    Dates(DayOrder),
    /// Hours, minutes and seconds run together.
    TimeOfDay,
    /// One that cannot be converted, as it is written.
    Other(String),
    /// An unknown word where a unit would stand, as in `time_pulses`.
    Suffix(String),
}

impl Unit {
    /// The unit that one word in lower case names.
    pub(super) fn called(word: &str) -> Option<Self> {
        if UNCONVERTIBLE.contains(&word) {
            return Some(Self::Other(word.into()));
        }
        let time = time(word).map(Self::Time);
        let length = || metres(word).map(Self::Length);
        let angle = || degrees(word).map(Self::Angle);
        time.or_else(length).or_else(angle).or(match word {
            "%" | "percent" | "pct" | "percentage" => Some(Self::Share(0.01)),
            "‰" | "permille" => Some(Self::Share(0.001)),
            "ppm" => Some(Self::Share(1e-6)),
            "fraction" | "ratio" | "probability" => Some(Self::Share(1.0)),
            "hhmmss" | "hhmmss.s" | "hhmmss.ss" | "hhmmss.sss" => Some(Self::TimeOfDay),
            // A time with two parts is known by its last.
            "mm:ss" => Some(Self::Time(TimeUnit::S)),
            "hh:mm" => Some(Self::Time(TimeUnit::Min)),
            "ddmm" | "dddmm" | "nmea" => Some(Self::DegreesMinutes),
            _ => None,
        })
    }

    /// The order that a pattern such as `dd/mm/yyyy` or `yymmdd` shows.
    pub(super) fn of_pattern(pattern: &str) -> Option<Self> {
        let [day, month, year] = ["dd", "mm", "yy"].map(|part| pattern.find(part));
        Some(Self::Dates(match (day?, month?, year?) {
            (day, _, year) if year < day => DayOrder::YearFirst,
            (day, month, _) if day < month => DayOrder::DayFirst,
            _ => DayOrder::MonthFirst,
        }))
    }
}

fn time(word: &str) -> Option<TimeUnit> {
    Some(match word {
        "ns" | "nsec" | "nsecs" | "nano" | "nanos" | "nanosec" | "nanosecs" | "nanosecond"
        | "nanoseconds" | "nanosekunden" => TimeUnit::Ns,
        "us" | "µs" | "μs" | "usec" | "usecs" | "µsec" | "μsec" | "micro" | "micros"
        | "microsec" | "microsecs" | "microsecond" | "microseconds" | "mikrosekunden" => {
            TimeUnit::Us
        }
        "ms" | "msec" | "msecs" | "milli" | "millis" | "millisec" | "millisecs" | "millisecond"
        | "milliseconds" | "millisekunden" => TimeUnit::Ms,
        "s" | "sec" | "secs" | "second" | "seconds" | "sek" | "sekunden" => TimeUnit::S,
        "min" | "mins" | "minute" | "minutes" | "minuten" => TimeUnit::Min,
        "h" | "hr" | "hrs" | "hour" | "hours" | "stunden" => TimeUnit::H,
        "d" | "days" | "tage" => TimeUnit::D,
        _ => return None,
    })
}

fn metres(word: &str) -> Option<f64> {
    let singular =
        word.strip_suffix('s').filter(|rest| rest.len() > 3 && word != "inches").unwrap_or(word);
    Some(match singular {
        "m" | "metre" | "meter" => 1.0,
        "km" | "kilometre" | "kilometer" => 1e3,
        "dm" | "decimetre" | "decimeter" => 0.1,
        "cm" | "centimetre" | "centimeter" => 0.01,
        "mm" | "millimetre" | "millimeter" => 0.001,
        "in" | "inch" | "inches" => 0.0254,
        "ft" | "foot" | "feet" => 0.3048,
        "yd" | "yard" => 0.9144,
        "mi" | "mile" => 1609.344,
        "nmi" => 1852.0,
        _ => return None,
    })
}

fn degrees(word: &str) -> Option<f64> {
    Some(match word {
        "°" | "º" | "deg" | "degs" | "degree" | "degrees" | "dd" => 1.0,
        "rad" | "rads" | "radian" | "radians" => 1_f64.to_degrees(),
        "e5" => 1e-5,
        "e6" | "microdeg" | "microdegrees" | "udeg" => 1e-6,
        "e7" => 1e-7,
        "semicircle" | "semicircles" => 180.0 / 2_f64.powi(31),
        "arcmin" => 1.0 / 60.0,
        "arcsec" => 1.0 / 3600.0,
        "mas" => 1e-3 / 3600.0,
        _ => return None,
    })
}
