//! Conditions that a run's metrics must meet.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use emud_world::{BitRate, ByteSize, Fault, Period};
use serde::{Deserialize, Serialize};

use crate::Located;

/// Converting a unit may move a value by this share of it.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// A condition such as `cqp.latency.p99 < 250ms`. It is stored as that text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expectation {
    /// The metric's name.
    pub metric: String,
    operator: &'static Operator,
    bound: f64,
    /// What the bound is in, if it says, by the name that a summary has for that unit.
    unit: Option<String>,
    written_bound: String,
}

/// A comparison's sign, and whether it accepts a value below, at and above the bound.
#[derive(Debug, PartialEq)]
struct Operator(&'static str, [bool; 3]);

const OPERATORS: [Operator; 7] = [
    Operator(">=", [false, true, true]),
    Operator("<=", [true, true, false]),
    Operator("==", [false, true, false]),
    Operator("!=", [true, false, true]),
    Operator(">", [false, false, true]),
    Operator("<", [true, false, false]),
    Operator("=", [false, true, false]),
];

impl Expectation {
    pub(crate) fn read(text: &Located<String>) -> Result<Located<Self>, Fault> {
        let value = text.parse().map_err(|cause: String| text.fault(cause))?;
        Ok(Located { value, place: text.place.clone() })
    }

    /// Whether the metric's measured value meets the condition.
    pub fn holds(&self, value: f64) -> bool {
        let is_equal = (value - self.bound).abs() <= ROUNDING * self.bound.abs();
        let order = if is_equal { Some(Ordering::Equal) } else { value.partial_cmp(&self.bound) };
        order.is_some_and(|order| self.operator.1[(order as i8 + 1) as usize])
    }

    /// Whether its bound can be one of a metric in the `unit` that a summary names. A program may
    /// have left its metric's unit out, which makes it a count.
    pub fn fits(&self, unit: &str) -> bool {
        unit == "count" || self.unit.as_ref().is_none_or(|own| own == unit)
    }
}

/// A number in the metrics' own units, and which of those if it says.
fn read_bound(text: &str) -> Option<(f64, Option<&'static str>)> {
    let before = |suffix| text.strip_suffix(suffix)?.trim().parse::<f64>().ok();
    let readings = [
        (text.parse().ok(), None),
        (before("%").map(|percent| percent / 100.0), Some("ratio")),
        (before("dBm"), Some("dbm")),
        (text.parse().ok().map(|Period(time)| time.as_secs_f64()), Some("seconds")),
        (text.parse().ok().map(|ByteSize(bytes)| bytes as f64), Some("bytes")),
        (text.parse().ok().map(|BitRate(bits)| bits as f64), Some("bits_per_second")),
    ];
    let found = readings.into_iter().find_map(|(bound, unit)| Some((bound?, unit)));
    found.filter(|(bound, _)| bound.is_finite())
}

impl FromStr for Expectation {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shape =
            || "write a metric, a comparison and a number, such as `cqp.success_rate >= 0.3`";
        let (metric, rest) = text.split_at(text.find(['<', '>', '=', '!']).ok_or_else(shape)?);
        let operator =
            OPERATORS.iter().find(|operator| rest.starts_with(operator.0)).ok_or_else(shape)?;
        let metric = metric.trim();
        let written = rest[operator.0.len()..].trim();
        if metric.is_empty() || written.is_empty() {
            return Err(shape().into());
        }
        let (bound, unit) = read_bound(written).ok_or_else(|| {
            format!("`{written}` is not a number such as `0.3`, `30%`, `2ms` or `1GiB`")
        })?;
        let unit = unit.map(String::from);
        Ok(Self { metric: metric.into(), operator, bound, unit, written_bound: written.into() })
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.metric, self.operator.0, self.written_bound)
    }
}

impl TryFrom<String> for Expectation {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Expectation> for String {
    fn from(expectation: Expectation) -> Self {
        expectation.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(text: &str, values: [f64; 3]) -> [bool; 3] {
        let expectation: Expectation = text.parse().unwrap();
        values.map(|value| expectation.holds(value))
    }

    #[test]
    fn bounds_are_read_in_the_units_of_metrics() {
        assert_eq!(outcomes("a >= 30%", [0.29, 0.3, 0.31]), [false, true, true]);
        assert_eq!(outcomes("a<2ms", [0.0019, 0.002, 1.0]), [true, false, false]);
        assert_eq!(outcomes("a <= 1KiB", [1023.0, 1024.0, 1025.0]), [true, true, false]);
        assert_eq!(outcomes("a != 0", [-1.0, 0.0, f64::NAN]), [true, false, false]);
    }

    #[test]
    fn a_bound_equals_the_same_quantity_however_that_was_converted_and_fits_only_its_kind() {
        assert_eq!(
            outcomes("a == 51ms", [51.0 * 0.001, 0.051, 0.051_000_001]),
            [true, true, false]
        );
        assert_eq!(outcomes("a > -80dBm", [-81.0, -80.0, -79.0]), [false, false, true]);
        let fits = |text: &str| {
            ["seconds", "bytes"].map(|it| text.parse::<Expectation>().unwrap().fits(it))
        };
        assert_eq!(
            ["a < 5kB", "a < 5ms", "a < 5"].map(fits),
            [[false, true], [true, false], [true; 2]]
        );
    }

    #[test]
    fn half_a_condition_is_refused() {
        for text in ["a", "a >=", ">= 1", "a ! 1", "a >= much", "a >= NaN", "a => 1"] {
            assert!(text.parse::<Expectation>().is_err(), "{text}");
        }
    }
}
