//! What a comparison has found, for people and as JSON.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Comparison {
    pub(crate) name: &'static str,
    /// What each tool did, in words.
    pub(crate) work: String,
    pub(crate) figures: Vec<Figure>,
    pub(crate) ratios: Vec<Ratio>,
    pub(crate) notes: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Figure {
    name: String,
    unit: Unit,
    median: f64,
    /// One for each run, in order.
    samples: Vec<f64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    Seconds,
    Count,
}

#[derive(Serialize)]
pub(crate) struct Ratio {
    name: String,
    value: f64,
    target: Target,
    pub(crate) met: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Target {
    AtLeast(f64),
    /// No further from 1 than this.
    Within(f64),
}

/// Of at least one value.
pub(crate) fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

impl Figure {
    pub(crate) fn new(name: &str, unit: Unit, samples: impl IntoIterator<Item = f64>) -> Self {
        let samples = Vec::from_iter(samples);
        Self { name: name.into(), unit, median: median(&samples), samples }
    }

    /// The ratio of the medians.
    pub(crate) fn over(&self, other: &Self, target: Target) -> Ratio {
        Ratio::new(format!("{} / {}", self.name, other.name), self.median / other.median, target)
    }

    /// The least of the ratios of two samples from one round.
    pub(crate) fn always_over(&self, other: &Self, target: Target) -> Ratio {
        let ratios = self.samples.iter().zip(&other.samples).map(|(above, below)| above / below);
        let name = format!("{} / {}, least", self.name, other.name);
        Ratio::new(name, ratios.fold(f64::INFINITY, f64::min), target)
    }
}

impl Ratio {
    fn new(name: String, value: f64, target: Target) -> Self {
        let met = value.is_finite()
            && match target {
                Target::AtLeast(least) => value >= least,
                Target::Within(share) => (value - 1.0).abs() <= share,
            };
        Self { name, value, target, met }
    }
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Count => format!("{value:.0}"),
            Self::Seconds if value >= 1.0 => format!("{value:.2} s"),
            Self::Seconds if value >= 1e-3 => format!("{:.1} ms", value * 1e3),
            Self::Seconds => format!("{:.0} µs", value * 1e6),
        }
    }
}

impl Display for Comparison {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.name, self.work)?;
        for Figure { name, unit, median, samples } in &self.figures {
            let [least, most] = [f64::min, f64::max]
                .map(|pick| unit.show(samples.iter().copied().fold(*median, pick)));
            let (median, runs) = (unit.show(*median), samples.len());
            write!(out, "\n  {name:44} {median:>9}   median of {runs}, from {least} to {most}")?;
        }
        for Ratio { name, value, target, met } in &self.ratios {
            let target = match target {
                Target::AtLeast(least) => format!("at least {least}"),
                Target::Within(share) => format!("within {}% of 1", 100.0 * share),
            };
            let verdict = if *met { "met" } else { "MISSED" };
            write!(out, "\n  {name:44} {value:9.3}   {target}: {verdict}")?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n  {note}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_met(above: &[f64], below: &[f64], target: Target) -> bool {
        let figure = |samples: &[f64]| Figure::new("", Unit::Count, samples.iter().copied());
        figure(above).over(&figure(below), target).met
    }

    #[test]
    fn a_median_is_the_middle_value_or_halfway_between_two() {
        assert_eq!(median(&[9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&[9.0, 1.0, 2.0, 4.0]), 3.0);
    }

    #[test]
    fn one_lucky_run_does_not_meet_a_target() {
        assert!(is_met(&[24.0], &[2.0, 1.0, 50.0], Target::AtLeast(12.0)));
        assert!(!is_met(&[24.0], &[2.1, 0.1, 2.1], Target::AtLeast(12.0)));
    }

    #[test]
    fn a_target_for_every_round_is_missed_by_one() {
        let [above, below] =
            [[8.0, 6.0, 9.0], [2.0, 2.0, 1.0]].map(|it| Figure::new("", Unit::Count, it));
        let ratio = above.always_over(&below, Target::AtLeast(3.5));
        assert_eq!((ratio.value, ratio.met), (3.0, false));
    }

    #[test]
    fn counts_may_differ_by_the_tolerance_either_way() {
        let verdicts = [94.0, 96.0, 104.0, 106.0]
            .map(|count| is_met(&[count], &[100.0], Target::Within(0.05)));
        assert_eq!(verdicts, [false, true, true, false]);
    }

    #[test]
    fn a_figure_of_nothing_meets_no_target() {
        assert!(!is_met(&[0.0], &[0.0], Target::Within(0.05)));
        assert!(!is_met(&[1.0], &[0.0], Target::AtLeast(3.0)));
    }
}
