//! The size of a change between two sets of samples, and how well it is known.
//!
//! A host that stalls spoils a run now and then, so means are trimmed. Their errors come from the
//! winsorised variance, as in Yuen's test.
//! With fewer than eight samples nothing is trimmed, and these are Student's and Welch's methods.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// An interval that reaches further from its estimate than this factor tells a reader nothing.
const VAGUE: f64 = 10.0;

/// What is subtracted, and how a difference becomes a share of the old value.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Scale {
    /// The samples themselves, whose difference is divided by this.
    Linear(f64),
    Logarithmic,
}

impl Scale {
    fn place(self, sample: f64) -> f64 {
        if self == Self::Logarithmic { sample.ln() } else { sample }
    }

    fn share(self, difference: f64) -> f64 {
        match self {
            Self::Linear(old) => difference / old,
            // With two runs, a bound may be too great for a number.
            Self::Logarithmic => difference.exp_m1().min(f64::MAX),
        }
    }
}

/// New minus old.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Effect {
    scale: Scale,
    difference: f64,
    error: f64,
    freedom: f64,
}

/// A trimmed mean, with the square of its standard error.
struct Trimmed {
    mean: f64,
    variance: f64,
    freedom: f64,
}

impl Trimmed {
    /// Cuts a fifth from each end, or less where that would leave too few degrees of freedom.
    fn of(samples: &[f64]) -> Self {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let count = sorted.len();
        let cut = (count / 5).min(count.saturating_sub(4) / 4);
        let middle = &sorted[cut..count - cut];
        let least = middle[0];
        let most = middle[middle.len() - 1];
        // Counted from the least, so that equal samples give exactly themselves.
        let mean =
            |all: &[f64]| least + all.iter().map(|x| x - least).sum::<f64>() / all.len() as f64;
        let winsorised = Vec::from_iter(sorted.iter().map(|sample| sample.max(least).min(most)));
        let centre = mean(&winsorised);
        let squares: f64 = winsorised.iter().map(|sample| (sample - centre).powi(2)).sum();
        let kept = middle.len() as f64;
        Self { mean: mean(middle), variance: squares / (kept * (kept - 1.0)), freedom: kept - 1.0 }
    }
}

/// The trimmed mean, if there are samples.
pub(super) fn centre(samples: &[f64]) -> Option<f64> {
    (!samples.is_empty()).then(|| Trimmed::of(samples).mean)
}

/// The standard error of that mean, if there are two samples or more.
pub(super) fn standard_error(samples: &[f64]) -> Option<f64> {
    (samples.len() > 1).then(|| Trimmed::of(samples).variance.sqrt())
}

impl Effect {
    /// From the differences within pairs of runs, which cancel whatever befell both.
    pub(super) fn of_pairs(pairs: &[(f64, f64)], scale: Scale) -> Option<Self> {
        let differences = pairs.iter().map(|(old, new)| scale.place(*new) - scale.place(*old));
        if pairs.len() < 2 {
            return None;
        }
        let all = Trimmed::of(&Vec::from_iter(differences));
        Some(Self { scale, difference: all.mean, error: all.variance.sqrt(), freedom: all.freedom })
    }

    pub(super) fn between(old: &[f64], new: &[f64], scale: Scale) -> Option<Self> {
        let trim =
            |side: &[f64]| Trimmed::of(&Vec::from_iter(side.iter().map(|it| scale.place(*it))));
        if old.len() < 2 || new.len() < 2 {
            return None;
        }
        let [old, new] = [old, new].map(trim);
        let variance = old.variance + new.variance;
        let weight = |side: &Trimmed| (side.variance / variance).powi(2) / side.freedom;
        let freedom = if variance > 0.0 {
            1.0 / (weight(&old) + weight(&new))
        } else {
            old.freedom + new.freedom
        };
        Some(Self { scale, difference: new.mean - old.mean, error: variance.sqrt(), freedom })
    }

    /// As a share of the old value.
    pub(super) fn change(self) -> f64 {
        self.scale.share(self.difference)
    }

    fn margin(self, risk: f64) -> Option<f64> {
        let t = StudentsT::new(0.0, 1.0, self.freedom).ok()?.inverse_cdf(1.0 - risk / 2.0);
        Some(t * self.error).filter(|margin| margin.is_finite())
    }

    /// Whether the interval leaves even the order of magnitude open. `size` is the larger mean's.
    pub(super) fn is_vague(self, risk: f64, size: f64) -> bool {
        let widest = if self.scale == Scale::Logarithmic { VAGUE.ln() } else { VAGUE * size };
        self.margin(risk).is_none_or(|margin| margin > widest)
    }

    /// The interval that misses the true change with this probability.
    pub(super) fn interval(self, risk: f64) -> Option<[f64; 2]> {
        let margin = self.margin(risk)?;
        Some([self.difference - margin, self.difference + margin].map(|it| self.scale.share(it)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Scale = Scale::Linear(1.0);

    fn of_differences(all: &[f64]) -> Option<Effect> {
        Effect::of_pairs(&Vec::from_iter(all.iter().map(|it| (7.0, 7.0 + it))), PLAIN)
    }

    #[test]
    fn pairs_with_one_ratio_leave_no_doubt_of_it() {
        let effect = Effect::of_pairs(&[(1.0, 1.5), (8.0, 12.0)], Scale::Logarithmic).unwrap();
        assert!(effect.interval(0.05).unwrap().iter().all(|bound| (bound - 0.5).abs() < 1e-9));
    }

    #[test]
    fn few_samples_get_the_intervals_of_the_t_table() {
        // Each side has a variance of 1, so the error is √(2/3), on four degrees of freedom.
        let effect = Effect::between(&[1.0, 2.0, 3.0], &[11.0, 12.0, 13.0], PLAIN).unwrap();
        let [low, high] = effect.interval(0.05).unwrap();
        let margin = 2.776 * (2.0_f64 / 3.0).sqrt();
        assert!((low - (10.0 - margin)).abs() < 1e-3 && (high - (10.0 + margin)).abs() < 1e-3);
        let [_, high] = of_differences(&[1.0, 2.0, 3.0]).unwrap().interval(0.01).unwrap();
        assert!((high - (2.0 + 9.925 / 3_f64.sqrt())).abs() < 1e-3);
    }

    #[test]
    fn one_stalled_run_in_ten_changes_nothing() {
        let steady = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0];
        let mut stalled = steady;
        stalled[9] = 1e6;
        assert_eq!(of_differences(&steady), of_differences(&stalled));
        // Winsorised, they are 2, 2, 3 … 8, 9, 9, whose squares about 5.5 sum to 66.5.
        assert!((standard_error(&stalled).unwrap() - (66.5_f64 / 56.0).sqrt()).abs() < 1e-12);
    }

    #[test]
    fn one_run_has_no_interval() {
        assert_eq!(Effect::between(&[1.0], &[1.0, 2.0], PLAIN), None);
        assert_eq!(of_differences(&[1.0]), None);
    }
}
