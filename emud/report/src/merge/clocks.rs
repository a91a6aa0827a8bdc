//! How the machines' run times relate, from the time signals that passed between them.
//!
//! A signal's lag is its time on the way plus the difference between the two times. As in NTP,
//! half the difference between the least lags of the two directions estimates that
//! difference, and half their sum bounds the error.

use crate::TimeSignal;

/// Over fewer seconds than this, the noise in the lags would pass for drift.
const LEAST_SPAN: f64 = 60.0;

/// One machine's run time less another's: `lead + drift × time`, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Skew {
    pub(super) lead: f64,
    pub(super) drift: Option<f64>,
    /// Infinite if signals went only one way.
    pub(super) uncertainty: f64,
}

/// The quickest of some signals: when it was `there`, and its lag less any drift since time 0.
fn quickest<'a>(
    signals: impl IntoIterator<Item = &'a TimeSignal>,
    drift: f64,
) -> Option<(f64, f64)> {
    let points = signals.into_iter().map(|signal| (signal.heard.seconds(), signal.lag()));
    points.map(|(at, lag)| (at, lag - drift * at)).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// How fast the least lag grows, from the first and the last third of the signals.
fn slope(signals: &[TimeSignal]) -> Option<f64> {
    let third = signals.len() / 3;
    let early = &signals[..third];
    let late = &signals[signals.len() - third..];
    if late.last()?.heard.seconds() - early.first()?.heard.seconds() < LEAST_SPAN {
        return None;
    }
    // Drift itself decides which signal looks quickest, so look again once it is roughly known.
    let refine = |known: f64| {
        let (early, late) = quickest(early, known).zip(quickest(late, known))?;
        Some(known + (late.1 - early.1) / (late.0 - early.0)).filter(|slope| slope.is_finite())
    };
    refine(0.0).and_then(refine)
}

/// The skew of a machine, from the signals that it heard from another and that the other heard.
fn between(heard: &[TimeSignal], sent: &[TimeSignal]) -> Option<Skew> {
    let drift = slope(heard).zip(slope(sent)).map(|(heard, sent)| (heard - sent) / 2.0);
    let known = drift.unwrap_or(0.0);
    let (lead, uncertainty) = match (quickest(heard, known), quickest(sent, -known)) {
        (Some((_, heard)), Some((_, sent))) => ((heard - sent) / 2.0, (heard + sent).abs() / 2.0),
        (Some((_, heard)), None) => (heard, f64::INFINITY),
        (None, Some((_, sent))) => (-sent, f64::INFINITY),
        (None, None) => return None,
    };
    Some(Skew { lead, drift, uncertainty })
}

/// Each machine's skew from the first, along the surest chain of machines that heard each other.
/// `heard(a, b)` gives the signals that `a` had from `b`, in order of time.
pub(super) fn skews(
    machines: usize,
    heard: impl Fn(usize, usize) -> Vec<TimeSignal>,
) -> Vec<Option<Skew>> {
    let mut known = vec![None; machines];
    let mut candidates = vec![(0, Skew { lead: 0.0, drift: Some(0.0), uncertainty: 0.0 })];
    while let Some((next, base)) =
        candidates.iter().copied().min_by(|a, b| a.1.uncertainty.total_cmp(&b.1.uncertainty))
    {
        known[next] = Some(base);
        candidates.retain(|(machine, _)| *machine != next);
        for other in (0..machines).filter(|other| known[*other].is_none()) {
            let Some(step) = between(&heard(other, next), &heard(next, other)) else { continue };
            let skew = Skew {
                lead: base.lead + step.lead,
                drift: base.drift.zip(step.drift).map(|(a, b)| a + b),
                uncertainty: base.uncertainty + step.uncertainty,
            };
            candidates.push((other, skew));
        }
    }
    known
}

#[cfg(test)]
mod tests {
    use emud_world::Time;

    use super::*;

    /// A signal every ten seconds, which takes 1 ms and often up to 4 ms more.
    fn signals(receiver: (f64, f64), sender: (f64, f64), count: u32) -> Vec<TimeSignal> {
        let read = |(lead, drift), time: f64| Time::from_seconds(time * (1.0 + drift) + lead);
        let signal = |number: u32| {
            let time = f64::from(10 * number + 5);
            let way = 0.001 * f64::from(1 + number * 7 % 5);
            TimeSignal { from: 0, sent: read(sender, time), heard: read(receiver, time + way) }
        };
        (0..count).map(signal).collect()
    }

    #[test]
    fn offset_and_drift_are_found_along_a_chain() {
        let clocks = [(0.0, 0.0), (2.5, 40e-6), (-1.0, -25e-6), (9.0, 0.0)];
        let in_range = |a: usize, b: usize| a.abs_diff(b) == 1 && a.max(b) < 3;
        let found =
            skews(4, |a, b| signals(clocks[a], clocks[b], if in_range(a, b) { 90 } else { 0 }));
        for (skew, (lead, drift)) in found.iter().flatten().zip(clocks) {
            assert!((skew.lead - lead).abs() < 0.0003, "{skew:?}");
            assert!((skew.drift.unwrap() - drift).abs() < 1e-6, "{skew:?}");
        }
        assert!((found[2].unwrap().uncertainty - 0.002).abs() < 0.0003, "{found:?}");
        assert_eq!(found[3], None);
    }

    #[test]
    fn signals_that_go_one_way_give_an_offset_with_no_bound() {
        let clocks = [(0.0, 0.0), (3.0, 0.0)];
        let found = skews(2, |a, b| signals(clocks[a], clocks[b], if a == 0 { 3 } else { 0 }));
        let skew = found[1].unwrap();
        assert!((skew.lead - 2.999).abs() < 1e-6 && skew.uncertainty.is_infinite(), "{skew:?}");
        assert_eq!(skew.drift, None);
    }
}
