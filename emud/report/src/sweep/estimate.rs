//! A mean and its 95% confidence interval, by Student's t. One run is one sample.
//! The interval is cut off at the metric's bounds.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::bounds::Bounds;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) runs: usize,
    pub(crate) mean: f64,
    /// The samples' standard deviation. A single run has none.
    pub(crate) deviation: Option<f64>,
    /// Half the interval's width, before it is cut.
    margin: Option<f64>,
    bounds: Bounds,
}

impl Estimate {
    /// `None` if there are no samples.
    pub(crate) fn of(samples: &[f64], bounds: Bounds) -> Option<Self> {
        let first = *samples.first()?;
        let count = samples.len() as f64;
        // Counted from the first, so that equal samples give exactly themselves.
        let mean = first + samples.iter().map(|sample| sample - first).sum::<f64>() / count;
        let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
        let t = StudentsT::new(0.0, 1.0, count - 1.0).ok().map(|t| t.inverse_cdf(0.975));
        let deviation = t.map(|_| (squares / (count - 1.0)).sqrt());
        let margin = t.zip(deviation).map(|(t, deviation)| t * deviation / count.sqrt());
        Some(Self { runs: samples.len(), mean, deviation, margin, bounds })
    }

    pub(crate) fn interval(self) -> Option<[f64; 2]> {
        self.margin.map(|margin| self.bounds.cut([self.mean - margin, self.mean + margin]))
    }

    /// Half the interval's width, unless it is cut and so is not the same on both sides.
    pub(crate) fn even_margin(self) -> Option<f64> {
        self.margin
            .filter(|margin| self.interval() == Some([self.mean - margin, self.mean + margin]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_are_those_of_the_t_table() {
        let margin = |samples: &[f64]| Estimate::of(samples, Bounds::NONE).unwrap().margin.unwrap();
        assert!((margin(&[0.0, 2.0]) - 12.706).abs() < 1e-3);
        assert!((margin(&[1.0, 2.0, 3.0]) - 4.303 / 3_f64.sqrt()).abs() < 1e-3);
        assert!((margin(&[2.0, 4.0, 4.0, 4.0, 6.0]) - 2.776 * 0.4_f64.sqrt()).abs() < 1e-3);
        assert_eq!(margin(&[0.1; 3]), 0.0);
    }

    #[test]
    fn an_interval_ends_at_the_bounds_and_keeps_its_other_end() {
        let share = Bounds { least: 0.0, most: 1.0 };
        let margin = 4.303 * 0.1 / 3_f64.sqrt();
        let near_all = Estimate::of(&[0.8, 0.9, 1.0], share).unwrap();
        let [low, high] = near_all.interval().unwrap();
        assert!((low - (0.9 - margin)).abs() < 1e-4 && high == 1.0);
        assert_eq!(near_all.even_margin(), None);
        let [low, high] = Estimate::of(&[0.0, 0.1, 0.2], share).unwrap().interval().unwrap();
        assert!(low == 0.0 && (high - (0.1 + margin)).abs() < 1e-4);
    }

    #[test]
    fn one_run_has_no_interval_and_none_has_no_mean() {
        assert_eq!(
            Estimate::of(&[3.0], Bounds::NONE).map(|one| (one.mean, one.interval())),
            Some((3.0, None))
        );
        assert_eq!(Estimate::of(&[], Bounds::NONE), None);
    }
}
