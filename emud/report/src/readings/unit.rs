//! The units that programs give their metrics. Tools spell them in more ways than a scenario does.

use emud_core::Unit;
use emud_world::{cite, nearest};

/// In lower case and in the singular, each with its worth in the metrics' own unit.
const UNITS: &[(&[&str], f64, Unit)] = &[
    (&["ps", "psec", "picosecond"], 1e-12, Unit::Seconds),
    (&["ns", "nsec", "nano", "nanosec", "nanosecond"], 1e-9, Unit::Seconds),
    (&["us", "usec", "micro", "microsec", "microsecond"], 1e-6, Unit::Seconds),
    (&["ms", "msec", "milli", "millisec", "millisecond"], 1e-3, Unit::Seconds),
    (&["s", "sec", "second"], 1.0, Unit::Seconds),
    (&["min", "minute"], 60.0, Unit::Seconds),
    (&["h", "hr", "hour"], 3600.0, Unit::Seconds),
    (&["d", "day"], 86_400.0, Unit::Seconds),
    (&["nj", "nanojoule"], 1e-9, Unit::Joules),
    (&["uj", "microjoule"], 1e-6, Unit::Joules),
    (&["mj", "millijoule"], 1e-3, Unit::Joules),
    (&["j", "joule"], 1.0, Unit::Joules),
    (&["kj", "kilojoule"], 1e3, Unit::Joules),
    (&["wh"], 3600.0, Unit::Joules),
    (&["kwh"], 3.6e6, Unit::Joules),
    (&["%", "pct", "percent", "percentage"], 0.01, Unit::Ratio),
    (&["ratio", "fraction"], 1.0, Unit::Ratio),
    (&["dbm"], 1.0, Unit::Dbm),
];

/// What may stand before bits and bytes.
const PREFIXES: [(&[&str], f64); 9] = [
    (&[""], 1.0),
    (&["k", "kilo"], 1e3),
    (&["m", "mega"], 1e6),
    (&["g", "giga"], 1e9),
    (&["t", "tera"], 1e12),
    (&["ki", "kibi"], (1_u64 << 10) as f64),
    (&["mi", "mebi"], (1_u64 << 20) as f64),
    (&["gi", "gibi"], (1_u64 << 30) as f64),
    (&["ti", "tebi"], (1_u64 << 40) as f64),
];

const PER_SECOND: [&str; 7] = ["/s", "/sec", "/second", "persecond", "persec", "p/s", "ps"];

/// The spellings that an unknown word may be a slip for.
const USUAL: [&str; 24] = [
    "nanoseconds",
    "microseconds",
    "milliseconds",
    "seconds",
    "minutes",
    "hours",
    "msec",
    "usec",
    "ms",
    "bytes",
    "kilobytes",
    "megabytes",
    "kbytes",
    "kbps",
    "Mbps",
    "Gbps",
    "kbit/s",
    "Mbit/s",
    "bits/sec",
    "bytes/sec",
    "joules",
    "percent",
    "ratio",
    "dBm",
];

/// Things that are counted, though their names are close to those.
const COUNTED: [&str; 15] = [
    "routes", "records", "rounds", "sends", "users", "radios", "db", "dbi", "mw", "mv", "ma", "mm",
    "m/s", "kpps", "mpps",
];

/// What a unit is in the metrics' own.
pub(super) struct Scale {
    pub(super) factor: f64,
    pub(super) unit: Unit,
    /// The word that made it a count, such as `route` for `routes`.
    pub(super) counted: Option<String>,
    /// Why it may be meant otherwise.
    pub(super) doubt: Option<String>,
}

impl Scale {
    /// A word that names no unit, such as `routes`, is a count.
    pub(super) fn of(written: &str) -> Result<Self, String> {
        let cited = cite(written.trim());
        let word = written.trim().trim_end_matches('.').replace(['µ', 'μ'], "u");
        let word = word.replace([' ', '_'], "");
        if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return Err(format!("{cited} is not a unit"));
        } else if word == "MJ" {
            return Err(format!("{cited} could be millijoules or megajoules"));
        }
        let lower = word.to_lowercase();
        let measure = |factor, unit| Self { factor, unit, counted: None, doubt: None };
        // `mss` is no plural of `ms`.
        let singular =
            lower.strip_suffix('s').filter(|rest| rest.len() > 1 && !rest.ends_with('s'));
        let spellings = [&*lower, singular.unwrap_or(&lower)];
        let is_spelt = |names: &[&str]| spellings.iter().any(|word| names.contains(word));
        if let Some(&(_, factor, unit)) = UNITS.iter().find(|(names, ..)| is_spelt(names)) {
            return Ok(measure(factor, unit));
        }

        let amount = |suffix: &&str| Data::of(strip_suffix(&word, suffix)?);
        if let Some(Data { multiple, symbol }) = PER_SECOND.iter().find_map(amount) {
            let is_bytes = matches!(symbol, Symbol::Byte | Symbol::UpperB);
            // Where all are capitals, the `B` tells nothing.
            if symbol == Symbol::UpperB && word.ends_with("PS") {
                return Err(format!("{cited} could be bits or bytes a second"));
            }
            return Ok(measure(multiple * if is_bytes { 8.0 } else { 1.0 }, Unit::BitsPerSecond));
        }
        let count = |doubt| Self {
            counted: Some(spellings[1].to_owned()).filter(|word| !word.is_empty()),
            doubt,
            ..measure(1.0, Unit::Count)
        };
        Ok(match Data::of(&word) {
            Some(Data { multiple, symbol: Symbol::Byte | Symbol::UpperB }) => {
                measure(multiple, Unit::Bytes)
            }
            Some(Data { multiple, symbol: Symbol::LowerB }) => Self {
                doubt: Some(format!("{cited} could be bits, and is taken as bytes")),
                ..measure(multiple, Unit::Bytes)
            },
            // In a scenario, as in `tc`, that is a rate.
            Some(Data { multiple, symbol: Symbol::Bit }) if multiple > 1.0 => count(Some(format!(
                "{cited} could be an amount or a rate, and is taken as a count; a rate ends in `/s`"
            ))),
            Some(_) => count(None),
            None => count(
                doubt(&lower).map(|doubt| format!("{cited} {doubt}, and is taken as a count")),
            ),
        })
    }
}

/// What is doubtful about a word that names no unit.
fn doubt(word: &str) -> Option<String> {
    if word == "m" {
        return Some("could be minutes or metres".into());
    }
    let is_counted = word.is_empty() || COUNTED.contains(&word);
    // Rates of things other than bits, such as `msgs/sec`, are counts.
    let stem = word.split('/').next().unwrap_or(word);
    let is_other_rate = word.contains('/') && !stem.contains('b');
    let meant = nearest(word, USUAL).filter(|_| !is_counted && !is_other_rate)?;
    Some(format!("may be meant as `{meant}`"))
}

fn strip_suffix<'a>(word: &'a str, suffix: &str) -> Option<&'a str> {
    let (rest, end) = word.split_at_checked(word.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(rest)
}

/// A unit of data, such as `KiB` or `Mbits`.
struct Data {
    multiple: f64,
    symbol: Symbol,
}

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Bit,
    Byte,
    LowerB,
    UpperB,
}

impl Data {
    fn of(word: &str) -> Option<Self> {
        let letter = if word.ends_with('B') { Symbol::UpperB } else { Symbol::LowerB };
        let symbols = [
            ("bits", Symbol::Bit),
            ("bit", Symbol::Bit),
            ("bytes", Symbol::Byte),
            ("byte", Symbol::Byte),
            ("octets", Symbol::Byte),
            ("b", letter),
        ];
        symbols.into_iter().find_map(|(name, symbol)| {
            let prefix = strip_suffix(word, name)?.to_lowercase();
            let &(_, multiple) = PREFIXES.iter().find(|(names, _)| names.contains(&&*prefix))?;
            Some(Self { multiple, symbol })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_read_as_tools_spell_them() {
        let cases: [(&[&str], f64, Unit); _] = [
            (&["ms", "MS", "msec", "mSecs", "millis", "Milliseconds", "ms."], 1e-3, Unit::Seconds),
            (&["us", "µs", "μs", "usec", "µsec", "micro seconds"], 1e-6, Unit::Seconds),
            (&["s", "sec", "Secs", "seconds"], 1.0, Unit::Seconds),
            (&["h", "hrs", "hours"], 3600.0, Unit::Seconds),
            (&["kbps", "Kbps", "kb/s", "kbit/s", "Kbits/sec"], 1e3, Unit::BitsPerSecond),
            (&["mbps", "Mb/s", "megabits per second"], 1e6, Unit::BitsPerSecond),
            (&["bps", "bits_per_second"], 1.0, Unit::BitsPerSecond),
            (&["MBps", "MB/s", "MBytes/sec"], 8e6, Unit::BitsPerSecond),
            (&["KiB/s"], 8192.0, Unit::BitsPerSecond),
            (&["kB", "KB", "KBytes", "kilobytes"], 1e3, Unit::Bytes),
            (&["mJ"], 1e-3, Unit::Joules),
            (&["%", "Percent"], 0.01, Unit::Ratio),
            (&["", "routes", "hops", "pps", "msgs/sec", "bits", "dB", "nodes"], 1.0, Unit::Count),
            (&["packets", "retries", "count", "ops", "msgs", "frames", "peers"], 1.0, Unit::Count),
        ];
        for (words, factor, unit) in cases {
            for word in words {
                let scale = Scale::of(word).unwrap();
                assert_eq!((scale.factor, scale.unit, scale.doubt), (factor, unit, None), "{word}");
            }
        }
    }

    #[test]
    fn a_misspelt_or_ambiguous_unit_is_doubted_or_refused() {
        let slips = ["miliseconds", "secnds", "mss", "msce", "kbs", "Mbs", "btyes", "Mbti/s"];
        for word in slips.into_iter().chain(["m", "Mb", "Mbit"]) {
            assert!(Scale::of(word).unwrap().doubt.unwrap().contains(word), "{word}");
        }
        for word in ["MJ", "MBPS", "10ms"] {
            assert!(Scale::of(word).is_err(), "{word}");
        }
    }
}
