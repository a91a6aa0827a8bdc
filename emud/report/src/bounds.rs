//! The values that a metric can take.
//!
//! An interval is cut off there. The true mean is never in the part that goes, so the interval
//! holds it exactly as often as before.

use emud_core::Unit;

use crate::readings::statistic_of;

/// The least and the most, which may be infinite.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Bounds {
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl Bounds {
    pub(crate) const NONE: Self = Self { least: f64::NEG_INFINITY, most: f64::INFINITY };

    /// A metric is taken to stay above 0, and a ratio below 1, unless a figure or one of a
    /// program's readings shows otherwise. `figures` gives all that are known of a metric.
    pub(crate) fn of(metric: &str, unit: Unit, figures: impl Fn(&str) -> Vec<f64>) -> Self {
        let statistic = statistic_of(metric, |name| !figures(name).is_empty());
        let (name, suffix) = statistic.unwrap_or((metric, ""));
        let mut seen = figures(metric);
        if suffix != "count" {
            seen.extend(figures(&format!("{name}.min")));
            seen.extend(figures(&format!("{name}.max")));
        }
        if unit == Unit::Dbm || seen.iter().any(|figure| *figure < 0.0) {
            return Self::NONE;
        }
        let is_share = unit == Unit::Ratio && suffix != "sum" && seen.iter().all(|it| *it <= 1.0);
        Self { least: 0.0, most: if is_share { 1.0 } else { f64::INFINITY } }
    }

    /// Those of one figure divided by another.
    pub(crate) fn of_quotient(self) -> Self {
        Self { most: f64::INFINITY, ..self }
    }

    pub(crate) fn cut(self, interval: [f64; 2]) -> [f64; 2] {
        interval.map(|end| end.max(self.least).min(self.most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(metric: &str, unit: Unit, all: &[(&str, f64)]) -> [f64; 2] {
        let figures =
            |name: &str| all.iter().filter(|(own, _)| *own == name).map(|it| it.1).collect();
        Bounds::of(metric, unit, figures).cut([-9.0, 9.0])
    }

    #[test]
    fn a_ratio_is_a_share_unless_a_figure_or_a_reading_is_above_1() {
        assert_eq!(ends("r", Unit::Ratio, &[("r", 0.9), ("r", 1.0)]), [0.0, 1.0]);
        assert_eq!(ends("r", Unit::Ratio, &[("r", 0.9), ("r", 1.2)]), [0.0, 9.0]);
        let program = |most| [("r.p50", 0.3), ("r.max", most), ("r.sum", 0.9), ("r.count", 3.0)];
        assert_eq!(ends("r.p50", Unit::Ratio, &program(0.4)), [0.0, 1.0]);
        assert_eq!(ends("r.p50", Unit::Ratio, &program(1.4)), [0.0, 9.0]);
        assert_eq!(ends("r.sum", Unit::Ratio, &program(0.4)), [0.0, 9.0]);
    }

    #[test]
    fn only_what_can_be_negative_has_no_lower_bound() {
        let offset = [("t", 2.0), ("t.min", -1.0), ("t.sum", 4.0), ("t.count", 2.0)];
        assert_eq!(ends("t", Unit::Seconds, &offset[..1]), [0.0, 9.0]);
        assert_eq!(ends("t", Unit::Seconds, &offset), [-9.0, 9.0]);
        assert_eq!(ends("t.count", Unit::Count, &offset), [0.0, 9.0]);
        assert_eq!(ends("t", Unit::Dbm, &offset[..1]), [-9.0, 9.0]);
    }
}
