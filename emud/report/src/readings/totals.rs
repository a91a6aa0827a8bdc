//! All nodes' readings of each name, and the metrics that are made of them.

use std::collections::BTreeMap;

use emud_core::{Better, Unit};
use emud_world::cite;

use super::distribution::Distribution;
use super::line::Line;
use super::statistic::PERCENTILES;
use crate::Measurement;
use crate::metrics::Metrics;

const MOST_NAMES: usize = 1000;
/// Percentiles are exact while the run has no more different values than this.
const MOST_VALUES: usize = 1_000_000;

struct Readings {
    unit: Unit,
    /// What the first count that said so counts.
    counted: Option<String>,
    better: Option<Better>,
    least: f64,
    most: f64,
    sum: f64,
    count: f64,
    distribution: Distribution,
}

#[derive(Default)]
pub(super) struct Totals {
    by_name: BTreeMap<String, Readings>,
    /// How many values the distributions hold in all.
    values: usize,
}

impl Totals {
    /// Returns what is doubtful about the line, or else why it is left out.
    pub(super) fn add(&mut self, line: &Line) -> Result<Vec<String>, String> {
        let name = &line.name;
        if self.by_name.len() == MOST_NAMES && !self.by_name.contains_key(name) {
            return Err(format!("a run has at most {MOST_NAMES} metrics from programs"));
        }
        let readings = self.by_name.entry(name.clone()).or_insert_with(|| Readings::like(line));
        if readings.unit != line.scale.unit {
            return Err(format!(
                "in `{name}`, the unit measures something else than the one before"
            ));
        }
        self.values -= readings.distribution.len();
        let doubts = readings.add(line);
        self.values += readings.distribution.len();
        if self.values > MOST_VALUES {
            self.halve_largest();
        }
        Ok(doubts.into_iter().map(|doubt| format!("in `{name}`, {doubt}")).collect())
    }

    fn halve_largest(&mut self) {
        let all = self.by_name.values_mut().map(|readings| &mut readings.distribution);
        if let Some(largest) = all.max_by_key(|distribution| distribution.len()) {
            self.values -= largest.len();
            largest.halve();
            self.values += largest.len();
        }
    }

    pub(super) fn metrics(&self) -> Metrics {
        let mut metrics = Metrics::new();
        for (name, readings) in &self.by_name {
            for (suffix, measured) in readings.statistics() {
                metrics.insert(format!("{name}.{suffix}"), measured);
            }
        }
        // A program's own `rtt.max` goes before the one that is made of its `rtt`.
        for (name, readings) in &self.by_name {
            metrics.insert(name.clone(), readings.measurement(readings.sum / readings.count));
        }
        metrics.retain(|_, measured| measured.value.is_finite());
        metrics
    }
}

impl Readings {
    /// None yet, of the kind of this line.
    fn like(line: &Line) -> Self {
        Self {
            unit: line.scale.unit,
            counted: None,
            better: None,
            least: line.value,
            most: line.value,
            sum: 0.0,
            count: 0.0,
            distribution: Distribution::default(),
        }
    }

    /// Returns what is doubtful about the line.
    fn add(&mut self, line: &Line) -> Vec<String> {
        let mut doubts = line.doubts.clone();
        if let Some(counted) = &line.scale.counted {
            let first = self.counted.get_or_insert_with(|| counted.clone());
            if first != counted {
                doubts.push(format!("{} is counted as if it were {}", cite(counted), cite(first)));
            }
        }
        if self.better.zip(line.better).is_some_and(|(first, this)| first != this) {
            doubts.push("`better` differs from the one before, which stands".into());
        }
        self.better = self.better.or(line.better);
        self.least = self.least.min(line.value);
        self.most = self.most.max(line.value);
        self.sum += line.value;
        self.count += 1.0;
        self.distribution.add(line.value);
        doubts
    }

    fn measurement(&self, value: f64) -> Measurement {
        Measurement { value, unit: self.unit, better: self.better }
    }

    fn statistics(&self) -> Vec<(&'static str, Measurement)> {
        let mut all = vec![
            ("min", self.measurement(self.least)),
            ("max", self.measurement(self.most)),
            ("sum", self.measurement(self.sum)),
            ("count", Measurement { value: self.count, unit: Unit::Count, better: None }),
        ];
        for (suffix, percent) in PERCENTILES {
            if let Some(value) = self.distribution.percentile(percent) {
                // Rounding may have taken it past an end.
                all.push((suffix, self.measurement(value.clamp(self.least, self.most))));
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of `w`, and what is said of the last line.
    fn read(lines: &[&str]) -> (Option<f64>, String) {
        let mut totals = Totals::default();
        let mut said = String::new();
        for line in lines {
            let outcome = Line::read(line).and_then(|line| totals.add(&line));
            said = outcome.map_or_else(|cause| cause, |doubts| doubts.join("; "));
        }
        (totals.metrics().get("w").map(|mean| mean.value), said)
    }

    #[test]
    fn a_comma_that_can_only_mark_decimals_does() {
        for (line, value) in [
            ("{name: w, value: 1,5}", 1.5),
            ("{name: w, value: -0,25, unit: s}", -0.25),
            ("{value: 0,125, name: w}", 0.125),
            ("{name: w, value: 1,050000}", 1.05),
            ("{name: w, value: 2,5e3}", 2500.0),
            (r#"{"name": "w", "value": 1,5}"#, 1.5),
            (r#"{"name":"w","value":1,5,"unit":"s"}"#, 1.5),
            (r#"{"name": "w", "value": "1,5"}"#, 1.5),
            (r#"{"name":"w","value":1500,"unit":"msec"}"#, 1.5),
        ] {
            assert_eq!(read(&[line]), (Some(value), String::new()), "{line}");
        }
    }

    #[test]
    fn a_line_that_could_mean_two_things_is_left_out_by_name() {
        for (rest, cause) in [
            ("value: 1,500", "the comma in `1,500`"),
            ("value: '1,500'", "the comma in `1,500`"),
            ("value: 1,234,567", "the comma in `1,234,567`"),
            ("value: 1,234.5", "the comma in `1,234.5`"),
            ("value: 1.234,5", "the comma in `1.234,5`"),
            ("value: 1 234", "`1 234` is not a number"),
            ("value: 1, 5", "`5` has no key"),
            ("value: 15, ms", "`ms` has no key"),
            ("value: 15ms", "`15ms` is not a number"),
            ("value: 15, units: ms", "the key `units` may be meant as `unit`"),
            ("value: 15, Unit: ms", "the key `Unit` may be meant as `unit`"),
        ] {
            let (value, said) = read(&[&format!("{{name: w, {rest}}}")]);
            assert!(value.is_none() && said.starts_with(&format!("in `w`, {cause}")), "{said}");
        }
    }

    #[test]
    fn a_line_that_is_used_in_spite_of_a_doubt_says_so() {
        let (value, said) = read(&["{name: w, value: 95, unit: ratio}"]);
        assert!(value == Some(95.0) && said.contains("above 1"), "{said}");
        let (value, said) = read(&["{name: w, value: 2, scale: 1000}"]);
        assert!(value == Some(2.0) && said.contains("`scale` is unknown"), "{said}");
        let (value, said) =
            read(&["{name: w, value: 2, unit: km}", "{name: w, value: 4, unit: ft}"]);
        assert!(
            value == Some(3.0) && said.contains("`ft` is counted as if it were `km`"),
            "{said}"
        );
    }
}
