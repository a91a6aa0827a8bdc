//! Where the values of a varied key go along the bottom of a plot.

use super::quantities::{self, MeaningOfM};

/// Values that span this factor or more go on a logarithmic scale.
const WIDE: f64 = 50.0;

pub(super) struct Spacing {
    /// For each value, how far along it is, from 0 to 1.
    pub(super) shares: Vec<f64>,
    /// Whether the values are quantities, so that a line between two of them means something.
    pub(super) is_measured: bool,
    pub(super) is_logarithmic: bool,
}

impl Spacing {
    pub(super) fn of(values: &[String]) -> Self {
        // Where `m` could be either, both give the same spacing.
        let measured = quantities::numbers(values, Some(MeaningOfM::Metres));
        let ends = |all: &[f64]| [f64::min, f64::max].map(|end| all.iter().copied().reduce(end));
        match measured.map(|all| (ends(&all), all)) {
            Some(([Some(least), Some(most)], all)) if (most - least).is_normal() => {
                let is_logarithmic = least > 0.0 && most >= WIDE * least;
                let scale = |value: f64| if is_logarithmic { value.ln() } else { value };
                let share = |value| (scale(value) - scale(least)) / (scale(most) - scale(least));
                Self {
                    shares: all.into_iter().map(share).collect(),
                    is_measured: true,
                    is_logarithmic,
                }
            }
            _ => {
                let share = |place: usize| (place as f64 + 0.5) / values.len() as f64;
                let shares = (0..values.len()).map(share).collect();
                Self { shares, is_measured: false, is_logarithmic: false }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_spaced_by_their_worth_whatever_their_units_and_words_evenly() {
        for (values, expected) in [
            (["0%", "20%", "100%"], [0.0, 0.2, 1.0]),
            (["1km", "500m", "600m"], [1.0, 0.0, 0.2]),
            (["10ms", "100ms", "1s"], [0.0, 0.5, 1.0]),
            (["sim", "2", "netem"], [1.0 / 6.0, 0.5, 5.0 / 6.0]),
        ] {
            let shares = Spacing::of(&values.map(String::from)).shares;
            assert!(shares.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{shares:?}");
        }
    }
}
