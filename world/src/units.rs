//! Quantities as users write them: `125m`, `2Mbit`, `1h30m`, `80%`.
//!
//! Each reads from text in human-readable formats, and travels as its bare number in binary ones.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// One kind of quantity: what it is called, and what each of its units is worth.
struct Scale {
    what: &'static str,
    example: &'static str,
    units: &'static [(&'static [&'static str], f64)],
    most: (f64, &'static str),
}

const TIME: Scale = Scale {
    what: "a time",
    example: "`2ms`, `30s` or `1h30m`",
    units: &[
        (&["ns"], 1e-9),
        (&["us", "µs", "μs"], 1e-6),
        (&["ms"], 1e-3),
        (&["s", "sec", "secs", "second", "seconds"], 1.0),
        (&["m", "min", "mins", "minute", "minutes"], 60.0),
        (&["h", "hour", "hours"], 3600.0),
        (&["d", "day", "days"], 86_400.0),
    ],
    most: (366.0 * 86_400.0, "366d"),
};

const LENGTH: Scale = Scale {
    what: "a distance",
    example: "`125m` or `1.5km`",
    units: &[
        (&["cm"], 0.01),
        (&["m"], 1.0),
        (&["km"], 1e3),
        (&["ft"], 0.3048),
        (&["mi"], 1609.344),
    ],
    most: (1e8, "100000km"),
};

const SPEED: Scale = Scale {
    what: "a speed",
    example: "`15m/s`, `50km/h` or `35mph`",
    units: &[(&["m/s"], 1.0), (&["km/h", "kph"], 1.0 / 3.6), (&["mph"], 0.44704)],
    most: (1e5, "100000m/s"),
};

const RATE: Scale = Scale {
    what: "a bit rate",
    example: "`250kbit` or `2Mbit`",
    units: &[
        (&["bit", "bit/s", "bps"], 1.0),
        (&["kbit", "kbit/s", "kbps"], 1e3),
        (&["mbit", "mbit/s", "mbps"], 1e6),
        (&["gbit", "gbit/s", "gbps"], 1e9),
    ],
    most: (1e12, "1000Gbit"),
};

const SIZE: Scale = Scale {
    what: "a size",
    example: "`512B`, `64KiB` or `2GB`",
    units: &[
        (&["b", "byte", "bytes"], 1.0),
        (&["kb"], 1e3),
        (&["mb"], 1e6),
        (&["gb"], 1e9),
        (&["kib"], 1024.0),
        (&["mib"], 1024.0 * 1024.0),
        (&["gib"], 1024.0 * 1024.0 * 1024.0),
    ],
    most: (1e15, "1000000GB"),
};

const ENERGY: Scale = Scale {
    what: "an energy",
    example: "`2uJ`, `500J` or `10Wh`",
    units: &[
        (&["nj"], 1e-9),
        (&["uj", "µj", "μj"], 1e-6),
        (&["mj"], 1e-3),
        (&["j"], 1.0),
        (&["kj"], 1e3),
        (&["wh"], 3600.0),
    ],
    most: (1e9, "1000000kJ"),
};

const SHARE: Scale = Scale {
    what: "a share",
    example: "`5%` or `0.05`",
    units: &[(&["%"], 0.01), (&[""], 1.0)],
    most: (1.0, "100%"),
};

impl Scale {
    /// Sums the terms of `text`, each a number and its unit. Only zero needs no unit.
    fn read(&self, text: &str) -> Result<f64, String> {
        let Self { what, example, most: (most, most_text), .. } = self;
        let refuse = |why: &str| format!("`{text}` {why}; write {what} such as {example}");
        let pointed = with_decimal_point(text);
        let mut rest = pointed.trim();
        let mut sum = 0.0;
        let mut larger_unit = f64::INFINITY;
        if rest.starts_with('-') {
            return Err(refuse("is negative"));
        }
        loop {
            let (number, tail) = split_number(rest);
            let number: f64 = number.parse().map_err(|_| refuse(&format!("is not {what}")))?;
            let end = tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len());
            let unit = tail[..end].trim();
            let lower = unit.to_lowercase();
            let worth = match self.units.iter().find(|(names, _)| names.contains(&&*lower)) {
                _ if unit.starts_with(',') => {
                    return Err(refuse("has a comma that could mark thousands"));
                }
                _ if unit.ends_with("Bps") => return Err(refuse("counts bytes, not bits")),
                _ if unit == "MJ" => return Err(refuse("could be millijoules or megajoules")),
                Some((_, worth)) => *worth,
                None if unit.is_empty() && number == 0.0 => 0.0,
                None if unit.is_empty() => return Err(refuse("has no unit")),
                None => return Err(refuse(&format!("has the unknown unit `{unit}`"))),
            };
            if worth >= larger_unit {
                return Err(refuse(&format!("is not {what}")));
            }
            // Dividing gives the nearest float to 7%, which multiplying by 0.01 does not.
            sum += if worth == 0.01 { number / 100.0 } else { number * worth };
            (rest, larger_unit) = (&tail[end..], worth);
            if rest.is_empty() {
                break;
            }
        }
        if sum > *most { Err(refuse(&format!("is more than {most_text}"))) } else { Ok(sum) }
    }
}

/// `text` with a point for its comma, if that can only be a decimal one.
pub fn with_decimal_point(text: &str) -> Cow<'_, str> {
    let Some((whole, rest)) = text.split_once(',') else { return text.into() };
    let places = rest.bytes().take_while(u8::is_ascii_digit).count();
    let is_decimal =
        places > 0 && (places != 3 || whole.trim() == "0") && !rest.contains([',', '.']);
    if is_decimal && !whole.contains('.') { format!("{whole}.{rest}").into() } else { text.into() }
}

/// Splits off a leading decimal number, with its exponent if it has one.
fn split_number(text: &str) -> (&str, &str) {
    let digits = |text: &str| text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let mut end = digits(text).unwrap_or(text.len());
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if exponent.starts_with(|c: char| c.is_ascii_digit()) {
            end = text.len() - exponent.len() + digits(exponent).unwrap_or(exponent.len());
        }
    }
    text.split_at(end)
}

fn read_time_of_day(text: &str) -> Result<Duration, String> {
    let parts: Option<Vec<u64>> = text.trim().split(':').map(|part| part.parse().ok()).collect();
    match parts.as_deref() {
        Some(&[h @ 0..24, m @ 0..60] | &[h @ 24, m @ 0]) => Ok(h * 3600 + m * 60),
        Some(&[h @ 0..24, m @ 0..60, s @ 0..60]) => Ok(h * 3600 + m * 60 + s),
        _ => Err(format!("`{text}` is not a time of day; write one such as `11:30` or `23:59:30`")),
    }
    .map(Duration::from_secs)
}

fn write_time_of_day(since_midnight: Duration) -> String {
    let seconds = since_midnight.as_secs();
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

fn write_period(period: Duration) -> String {
    match period.as_nanos() {
        1..1_000_000_000 => format!("{}ms", period.as_nanos() as f64 / 1e6),
        _ => format!("{}s", period.as_secs_f64()),
    }
}

fn read_bit_rate(text: &str) -> Result<u64, String> {
    match RATE.read(text)?.round() as u64 {
        0 => Err(format!("at `{text}` nothing could be sent; write a rate such as `2Mbit`")),
        rate => Ok(rate),
    }
}

/// Takes a quantity from a string, or from a bare number so as to say what that lacks.
struct Spelling<T>(std::marker::PhantomData<T>, &'static str);

impl<T: FromStr<Err = String>> de::Visitor<'_> for Spelling<T> {
    type Value = T;
    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.1)
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.parse().map_err(E::custom)
    }
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! quantity {
    ($doc:literal, $name:ident($inner:ty), $what:literal, $read:expr, $write:expr) => {
        #[doc = $doc]
        #[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd)]
        pub struct $name(pub $inner);

        impl FromStr for $name {
            type Err = String;
            fn from_str(text: &str) -> Result<Self, String> {
                ($read)(text).map(Self)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&($write)(self.0))
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { to.collect_str(self) } else { self.0.serialize(to) }
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if from.is_human_readable() {
                    from.deserialize_any(Spelling(std::marker::PhantomData, $what))
                } else {
                    <$inner>::deserialize(from).map(Self)
                }
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }
            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": ["string", "number"], "description": $what})
            }
        }
    };
}

quantity!(
    "A length of time.",
    Period(Duration),
    "a time, such as `30s`",
    |text| TIME.read(text).map(|seconds| Duration::from_nanos((seconds * 1e9).round() as u64)),
    write_period
);
quantity!(
    "A time of day, as the time since midnight.",
    TimeOfDay(Duration),
    "a time of day, such as `11:30`",
    read_time_of_day,
    write_time_of_day
);
quantity!(
    "A distance in metres.",
    Metres(f64),
    "a distance, such as `125m`",
    |text| LENGTH.read(text),
    |metres| format!("{metres}m")
);
quantity!(
    "A height in metres, which may be below 0.",
    Altitude(f64),
    "a height, such as `540m`",
    |text: &str| match text.trim().strip_prefix('-') {
        Some(depth) => LENGTH.read(depth).map(|metres| -metres),
        None => LENGTH.read(text),
    },
    |metres| format!("{metres}m")
);
quantity!(
    "A speed in metres per second.",
    Speed(f64),
    "a speed, such as `35mph`",
    |text| SPEED.read(text),
    |speed| format!("{speed}m/s")
);
quantity!(
    "Bits per second.",
    BitRate(u64),
    "a bit rate, such as `2Mbit`",
    read_bit_rate,
    |rate| format!("{}Mbit", rate as f64 / 1e6)
);
quantity!(
    "A number of bytes.",
    ByteSize(u64),
    "a size, such as `64KiB`",
    |text| SIZE.read(text).map(|bytes| bytes.round() as u64),
    |bytes| format!("{bytes}B")
);
quantity!(
    "An energy in joules.",
    Joules(f64),
    "an energy, such as `500J`",
    |text| ENERGY.read(text),
    |joules| format!("{joules}J")
);
quantity!(
    "A share or a probability, from 0 to 1.",
    Ratio(f64),
    "a share, such as `5%`",
    |text| SHARE.read(text),
    |share: f64| format!("{}%", (share * 1e11).round() / 1e9)
);

impl BitRate {
    /// How long `bytes` take to send.
    pub fn airtime(self, bytes: usize) -> Duration {
        Duration::from_nanos((bytes as u64).saturating_mul(8_000_000_000) / self.0.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_in_their_usual_spellings() {
        assert_eq!("1h30m".parse(), Ok(Period(Duration::from_secs(5400))));
        assert_eq!("2.5 ms".parse(), Ok(Period(Duration::from_micros(2500))));
        assert_eq!("2,5ms".parse(), Ok(Period(Duration::from_micros(2500))));
        assert_eq!("0".parse(), Ok(Period(Duration::ZERO)));
        assert_eq!("1.5km".parse(), Ok(Metres(1500.0)));
        assert_eq!("2Mbit".parse(), Ok(BitRate(2_000_000)));
        assert_eq!("1e3 kbps".parse(), Ok(BitRate(1_000_000)));
        assert_eq!("64KiB".parse(), Ok(ByteSize(65_536)));
        assert_eq!("7%".parse(), Ok(Ratio(0.07)));
        assert_eq!("0.25".parse(), Ok(Ratio(0.25)));
        assert_eq!("11:30".parse(), Ok(TimeOfDay(Duration::from_secs(41_400))));
        assert!(("35mph".parse::<Speed>().unwrap().0 - 15.6464).abs() < 1e-9);
    }

    #[test]
    fn a_doubtful_quantity_is_refused_with_the_reason() {
        let why = |text: &str| text.parse::<Period>().unwrap_err();
        assert!(why("60").contains("has no unit"));
        assert!(why("-1s").contains("is negative"));
        assert!(why("1,500s").contains("comma"));
        assert!(why("3 fortnights").contains("unknown unit `fortnights`"));
        assert!(why("1e400s").contains("more than 366d"));
        assert!(why("1s 2s").contains("is not a time"));
        assert!(why("NaN").contains("is not a time"));
        assert!("5".parse::<Ratio>().unwrap_err().contains("more than 100%"));
        assert!("0Mbit".parse::<BitRate>().is_err());
        assert!("2MBps".parse::<BitRate>().unwrap_err().contains("bytes"));
        assert!("25:00".parse::<TimeOfDay>().is_err());
    }

    #[test]
    fn a_full_frame_takes_six_milliseconds_at_two_megabits() {
        assert_eq!(BitRate(2_000_000).airtime(1500), Duration::from_millis(6));
    }
}
