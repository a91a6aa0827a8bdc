//! How much worse a metric may get.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::CALIBRATION_TIME;

/// A tolerance for the metrics that a pattern matches.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    /// `METRIC` or `CASE/METRIC`, where `*` stands for any text.
    pub pattern: String,
    /// How much worse they may get.
    pub tolerance: Tolerance,
}

/// A share of the old value, or `None` for a metric that never fails the gate.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tolerance(pub Option<f64>);

impl Threshold {
    /// Whether it is about this case.
    pub fn covers(&self, case: &str) -> bool {
        self.pattern.split_once('/').is_none_or(|(own, _)| WildMatch::new(own).matches(case))
    }

    /// The part of its pattern that is about metrics.
    pub fn metric(&self) -> &str {
        self.pattern.split_once('/').map_or(&self.pattern, |(_, metric)| metric)
    }

    /// Whether it is about this metric of this case.
    pub fn matches(&self, case: &str, metric: &str) -> bool {
        self.covers(case) && WildMatch::new(self.metric()).matches(metric)
    }

    /// The tolerance of the last of `all` that matches. The calibration loop's is always `off`.
    pub(super) fn find(all: &[Self], case: &str, metric: &str) -> Option<Tolerance> {
        if metric == CALIBRATION_TIME {
            return Some(Tolerance(None));
        }
        all.iter().rfind(|threshold| threshold.matches(case, metric)).map(|it| it.tolerance)
    }
}

impl FromStr for Tolerance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let percent = match text.trim() {
            "off" => return Ok(Self(None)),
            "0" => Some(0.0),
            text => text.strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok()),
        };
        let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
        let wrong = || format!("`{text}` is no tolerance; write a share such as `5%`, or `off`");
        percent.map(|percent| Self(Some(percent / 100.0))).ok_or_else(wrong)
    }
}

impl FromStr for Threshold {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.rsplit_once('=').filter(|(pattern, _)| !pattern.trim().is_empty());
        let (pattern, tolerance) = parts.ok_or("write it as METRIC=5%")?;
        Ok(Self { pattern: pattern.trim().into(), tolerance: tolerance.parse()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_threshold_that_matches_holds() {
        let all = ["*=1%", "run.*=20%", "city/run.wall_time=off"].map(|text| text.parse().unwrap());
        let find = |case, metric| Threshold::find(&all, case, metric).unwrap().0;
        assert_eq!(find("city", "cqp.bytes_sent"), Some(0.01));
        assert_eq!(find("farm", "run.wall_time"), Some(0.2));
        assert_eq!(find("city", "run.wall_time"), None);
        assert_eq!(find("farm", CALIBRATION_TIME), None);
    }

    #[test]
    fn a_number_without_its_sign_is_not_guessed_at() {
        for text in ["a=5", "a=0.05", "a=-1%", "a=NaN%", "a=", "=5%", "a"] {
            assert!(text.parse::<Threshold>().is_err(), "{text}");
        }
    }
}
