//! Axes: round numbers, in a unit that suits them.

use emud_core::Unit;

use crate::format_value;
use crate::quantity::{scale, three_figures};

/// About this many steps divide a linear axis.
const STEPS: f64 = 5.0;

/// A range of values, with its ticks and title.
pub(crate) struct Axis {
    pub(crate) title: String,
    /// Values and their labels.
    pub(crate) ticks: Vec<(f64, String)>,
    low: f64,
    high: f64,
    is_logarithmic: bool,
}

impl Axis {
    /// From 0 to a round number that is at least `most`. `per` follows the unit, as in `KiB/s`.
    pub(crate) fn linear(title: &str, most: f64, unit: Unit, per: &str) -> Self {
        let most = if most > 0.0 && most.is_finite() { most } else { 1.0 };
        let (factor, symbol) = scale(most, unit);
        let least_step =
            if unit == Unit::Count && per.is_empty() && most >= 1.0 { 1.0 } else { 0.0 };
        Self::stepped(title, most, factor, &format!("{}{per}", symbol.trim()), least_step)
    }

    /// Round numbers around `least`, `most` and 0. A share is given as a number from 0 to 1.
    pub(crate) fn around(title: &str, least: f64, most: f64, unit: Unit) -> Self {
        let least = least.min(0.0);
        let most = most.max(0.0);
        let span = Some(most - least).filter(|span| span.is_normal()).unwrap_or(1.0);
        let (factor, symbol) = match unit {
            Unit::Ratio => (1.0, ""),
            Unit::Count if span >= 1e6 => (1e6, "millions"),
            _ => scale(span, unit),
        };
        let mut axis = Self::stepped(title, span, factor, symbol.trim(), 0.0);
        let step = axis.ticks[1].0;
        let first = (least / step + 1e-9).floor() as i32;
        let last = ((most / step - 1e-9).ceil() as i32).max(first + 1);
        let tick = |number: i32| f64::from(number) * step;
        axis.ticks = (first..=last).map(|n| (tick(n), three_figures(tick(n) / factor))).collect();
        Self { low: tick(first), high: tick(last), ..axis }
    }

    /// For things that are numbered from `first` to `last`.
    pub(crate) fn numbered(title: &str, first: usize, last: usize) -> Self {
        let step = (last - first).div_ceil(2 * STEPS as usize).max(1);
        let ticks = (first..=last).step_by(step).map(|n| (n as f64, n.to_string())).collect();
        let low = first as f64 - 0.5;
        let high = last as f64 + 0.5;
        Self { title: title.into(), ticks, low, high, is_logarithmic: false }
    }

    /// From time 0 to exactly `end` seconds.
    pub(crate) fn time(end: f64) -> Self {
        let end = if end > 0.0 && end.is_finite() { end } else { 1.0 };
        let (factor, symbol) = if end > 600.0 { (60.0, "min") } else { (1.0, "s") };
        let mut axis = Self::stepped("Time", end, factor, symbol, 0.0);
        axis.ticks.retain(|(value, _)| *value <= end * (1.0 + 1e-9));
        Self { high: end, ..axis }
    }

    fn stepped(title: &str, most: f64, factor: f64, symbol: &str, least_step: f64) -> Self {
        let rough = most / factor / STEPS;
        let decade = 10_f64.powf(rough.log10().floor());
        let round =
            [1.0, 2.0, 5.0].into_iter().find(|round| round * decade >= rough * (1.0 - 1e-9));
        let step = (round.unwrap_or(10.0) * decade).max(least_step);
        let steps = (most / factor / step - 1e-9).ceil().clamp(1.0, 2.0 * STEPS);
        let tick = |index: u8| f64::from(index) * step;
        Self {
            title: if symbol.is_empty() { title.into() } else { format!("{title} ({symbol})") },
            ticks: (0..=steps as u8).map(|n| (tick(n) * factor, three_figures(tick(n)))).collect(),
            low: 0.0,
            high: steps * step * factor,
            is_logarithmic: false,
        }
    }

    /// Whole decades of seconds around `least` and `most`, from a microsecond up.
    pub(crate) fn logarithmic_time(title: &str, least: f64, most: f64) -> Self {
        let first = least.max(1e-6).log10().floor() as i32;
        let last = (most.max(1e-6).log10().ceil() as i32).max(first + 1);
        let tick = |value| (value, format_value(value, Unit::Seconds));
        let multiples: &[f64] = if last - first > 2 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let values = (first..last)
            .flat_map(|power| multiples.iter().map(move |multiple| multiple * 10_f64.powi(power)));
        Self::decades(title, values.chain([10_f64.powi(last)]).map(tick).collect())
    }

    /// Percentiles out to this many nines. A share q of the samples lies at 1 / (1 - q).
    pub(crate) fn percentiles(nines: u8) -> Self {
        let tick = |nines: u8| {
            let rarity = 10_f64.powi(nines.into());
            let decimals = usize::from(nines.saturating_sub(2));
            (rarity, format!("{:.decimals$}%", 100.0 - 100.0 / rarity))
        };
        let mut ticks: Vec<_> = (0..=nines.max(1)).map(tick).collect();
        // On a longer axis, the median's label would run into the first.
        if nines <= 3 {
            ticks.insert(1, (2.0, "50%".into()));
        }
        Self::decades("Percentile", ticks)
    }

    fn decades(title: &str, ticks: Vec<(f64, String)>) -> Self {
        let low = ticks[0].0;
        let high = ticks[ticks.len() - 1].0;
        Self { title: title.into(), ticks, low, high, is_logarithmic: true }
    }

    /// How far along the axis `value` lies, from 0 to 1.
    pub(crate) fn share(&self, value: f64) -> f64 {
        let value = value.max(self.low).min(self.high);
        if self.is_logarithmic {
            (value / self.low).ln() / (self.high / self.low).ln()
        } else {
            (value - self.low) / (self.high - self.low)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> String {
        let labels: Vec<_> = axis.ticks.iter().map(|(_, label)| label.as_str()).collect();
        format!("{}: {}", axis.title, labels.join(", "))
    }

    #[test]
    fn ticks_are_round_numbers_in_the_unit_of_the_title() {
        for (axis, expected) in [
            (Axis::linear("Sent", 70_000.0, Unit::Bytes, "/s"), "Sent (KiB/s): 0, 20, 40, 60, 80"),
            (Axis::linear("Won", 1.0, Unit::Ratio, ""), "Won (%): 0, 20, 40, 60, 80, 100"),
            (Axis::linear("Lost", 2.0, Unit::Count, ""), "Lost: 0, 1, 2"),
            (Axis::linear("Lost", 0.0, Unit::Count, ""), "Lost: 0, 1"),
            (Axis::around("Won", 0.2, 0.52, Unit::Ratio), "Won: 0, 0.2, 0.4, 0.6"),
            (Axis::around("Heard", -70.0, -40.0, Unit::Dbm), "Heard (dBm): -80, -60, -40, -20, 0"),
            (Axis::time(14_400.0), "Time (min): 0, 50, 100, 150, 200"),
            (Axis::logarithmic_time("Lag", 4e-5, 2e-3), "Lag: 10 µs, 100 µs, 1 ms, 10 ms"),
            (Axis::logarithmic_time("Lag", 0.2, 0.9), "Lag: 100 ms, 200 ms, 500 ms, 1 s"),
            (Axis::percentiles(3), "Percentile: 0%, 50%, 90%, 99%, 99.9%"),
        ] {
            assert_eq!(labels(&axis), expected);
        }
    }

    #[test]
    fn a_decade_takes_the_same_room_anywhere_on_a_logarithmic_axis() {
        let axis = Axis::logarithmic_time("Lag", 2e-3, 9.0);
        assert!((axis.share(0.01) - 0.25).abs() < 1e-9 && (axis.share(1.0) - 0.75).abs() < 1e-9);
        assert_eq!(axis.share(0.0), 0.0);
    }
}
