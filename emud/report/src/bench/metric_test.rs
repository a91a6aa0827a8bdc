//! From one metric's samples to a finding.

use std::collections::BTreeMap;

use emud_core::Better;

use super::effect::{self, Effect, Scale};
use super::tolerance::{USUAL_TOLERANCE, is_ignored, scale, tolerance};
use super::{Case, Finding, Judgement, Series, Threshold, drift};
use crate::bounds::Bounds;

/// Two numbers this close differ only by the rounding of their decimal forms.
const ROUNDING: f64 = 1e-12;
/// A change of more than this share of its tolerance may truly be beyond it.
const NEARLY: f64 = 0.75;

/// How two cases may be compared.
#[derive(Clone, Copy)]
pub(super) struct Conditions<'a> {
    pub(super) thresholds: &'a [Threshold],
    /// Whether runs of the same number were made side by side.
    pub(super) is_paired: bool,
    pub(super) is_other_machine: bool,
}

/// One metric's test. It gives a finding once its share of the risk is known.
pub(super) struct MetricTest {
    finding: Finding,
    better: Option<Better>,
    effect: Option<Effect>,
    /// Whether all samples of both sides are one number.
    is_constant: bool,
    /// By what factor the machine alone may have moved it.
    drift: f64,
    bounds: Bounds,
}

pub(super) fn is_same(a: f64, b: f64) -> bool {
    (a - b).abs() <= ROUNDING * a.abs().max(b.abs())
}

/// Each seed's value, unless two runs with one seed disagree.
fn by_seed(case: &Case, series: &Series) -> Option<BTreeMap<u64, f64>> {
    let mut values = BTreeMap::new();
    for (run, value) in case.runs.iter().zip(&series.values) {
        if value.is_some_and(|value| !is_same(*values.entry(run.seed).or_insert(value), value)) {
            return None;
        }
    }
    Some(values)
}

impl MetricTest {
    /// `None` unless one of the cases has a sample of the metric.
    pub(super) fn new(
        metric: &str,
        old: &Case,
        new: &Case,
        conditions: Conditions<'_>,
    ) -> Option<Self> {
        let sides = [old, new].map(|case| case.metrics.get(metric));
        let mut samples = sides.map(|series| series.map(Series::samples).unwrap_or_default());
        let series = sides[0].or(sides[1]).filter(|_| samples.iter().any(|all| !all.is_empty()))?;
        let mut exact = false;
        let mut note = None;
        if let [Some(before), Some(after)] = sides
            && old.is_virtual(metric)
            && new.is_virtual(metric)
        {
            // Repeats of a seed are copies of one sample.
            match by_seed(old, before).zip(by_seed(new, after)) {
                Some((before, after)) => {
                    exact = before.keys().eq(after.keys());
                    note = (!exact).then_some("the seeds differ");
                    samples = [before, after].map(|side| side.into_values().collect());
                }
                None => note = Some("it differs between runs with one seed"),
            }
        }
        let mean = |all: &Vec<f64>| {
            if exact {
                crate::sweep::Estimate::of(all, Bounds::NONE).map(|estimate| estimate.mean)
            } else {
                effect::centre(all)
            }
        };
        let [before, after] = samples.each_ref().map(mean);
        let mut tolerance = tolerance(old, metric, before.unwrap_or(0.0), conditions.thresholds);
        if is_ignored(new, metric, conditions.thresholds) {
            tolerance = None;
        } else if !exact && old.is_virtual(metric) {
            let is_set = Threshold::find(conditions.thresholds, &old.name, metric).is_some();
            tolerance = tolerance.map(|set| if is_set { set } else { USUAL_TOLERANCE });
        }
        let finding = Finding {
            case: new.name.clone(),
            metric: metric.into(),
            judgement: Judgement::Inconclusive,
            unit: series.unit,
            old: before,
            new: after,
            runs: samples.each_ref().map(Vec::len),
            exact,
            change: None,
            interval: None,
            too_few_runs: false,
            tolerance,
            note,
            statistic_of: new
                .statistic_of(metric)
                .or(old.statistic_of(metric))
                .map(|(name, _)| name.into()),
            others: Vec::new(),
            is_close_call: false,
        };
        let first = samples[0].first().copied().unwrap_or_default();
        let is_constant = samples.iter().flatten().all(|sample| is_same(first, *sample));
        let drift = if conditions.is_paired { 1.0 } else { drift::factor(old, new, metric) };
        let bounds = Case::bounds(&[old, new], metric, series.unit);
        let mut test =
            Self { finding, better: series.better, effect: None, is_constant, drift, bounds };
        test.measure([old, new], &samples, conditions);
        Some(test)
    }

    /// Settles what needs no interval, and finds the effect of the rest.
    fn measure(&mut self, cases: [&Case; 2], samples: &[Vec<f64>; 2], conditions: Conditions<'_>) {
        let finding = &mut self.finding;
        let sides = cases.map(|case| case.metrics.get(&finding.metric));
        let threshold = Threshold::find(conditions.thresholds, &cases[0].name, &finding.metric);
        let is_off = threshold.is_some_and(|set| set.0.is_none());
        let is_whole = |side: usize| {
            sides[side].is_some_and(|series| series.samples().len() >= cases[side].counted())
        };
        let (Some(old), Some(new), [Some(before), Some(after)]) = (finding.old, finding.new, sides)
        else {
            (finding.judgement, finding.note) = match finding.old {
                None => (Judgement::New, None),
                Some(_) if is_off => (Judgement::Ungated, None),
                Some(_) if is_whole(0) => (Judgement::Missing, None),
                Some(_) => (Judgement::Inconclusive, Some("only some of the old runs had it")),
            };
            return;
        };
        if before.unit != after.unit {
            finding.judgement = if is_off { Judgement::Ungated } else { Judgement::Missing };
            finding.new = None;
            finding.note = Some("its unit has changed");
            return;
        }
        // Noise multiplies times, so ratios are compared wherever there are any.
        let on = if samples.iter().flatten().all(|sample| *sample > 0.0) {
            Scale::Logarithmic
        } else {
            Scale::Linear(scale(old))
        };
        let effect = if conditions.is_paired && !cases[0].is_virtual(&finding.metric) {
            let pairs = before.values.iter().zip(&after.values);
            Effect::of_pairs(&Vec::from_iter(pairs.filter_map(|(old, new)| old.zip(*new))), on)
        } else {
            Effect::between(&samples[0], &samples[1], on)
        };
        let effect = effect.filter(|_| !finding.exact);
        let plain = if is_same(old, new) { 0.0 } else { (new - old) / scale(old) };
        finding.change = Some(effect.filter(|_| !self.is_constant).map_or(plain, Effect::change));
        if is_whole(0) && !is_whole(1) && !is_off {
            finding.judgement = Judgement::Missing;
            finding.note = Some("some of the new runs lack it");
        } else if finding.exact {
            self.judge(plain, [plain; 2]);
        } else if conditions.is_other_machine && !cases[1].is_virtual(&finding.metric) {
            finding.note = Some("the machines differ");
        } else if effect.is_none() {
            finding.too_few_runs = true;
            finding.note = finding.note.or(Some("one run has no spread"));
        } else {
            self.effect = effect;
        }
    }

    /// Whether chance could make it fail the gate.
    pub(super) fn is_at_risk(&self) -> bool {
        self.effect.is_some() && self.finding.tolerance.is_some() && !self.is_constant
    }

    /// `risk` is how likely its interval may be to miss.
    pub(super) fn conclude(mut self, risk: f64) -> Finding {
        let interval = self.effect.and_then(|effect| effect.interval(risk));
        let interval = interval.map(|interval| drift::allow_for(self.drift, interval));
        if let Some(change) = self.finding.change
            && let Some(interval) = interval
        {
            self.judge(change, interval);
            self.finding.is_close_call = self.is_close_call(change, interval);
            let means = self.finding.old.into_iter().chain(self.finding.new);
            let size = means.map(f64::abs).fold(0.0, f64::max);
            if self.effect.is_some_and(|effect| effect.is_vague(risk, size)) {
                self.finding.too_few_runs = true;
            } else {
                self.finding.interval = Some(self.possible_changes(change).cut(interval));
            }
        }
        if self.finding.tolerance.is_none() && self.finding.judgement == Judgement::Inconclusive {
            self.finding.judgement = Judgement::Ungated;
        }
        self.finding
    }

    /// The changes that keep the old figure within its bounds. Since that figure is itself an
    /// estimate, they limit only what is shown, and not the judgement.
    fn possible_changes(&self, change: f64) -> Bounds {
        let old = self.finding.old.unwrap_or_default();
        let share = |bound: f64| (bound - old) / scale(old);
        Bounds {
            least: share(self.bounds.least).min(change),
            most: share(self.bounds.most).max(change),
        }
    }

    fn is_close_call(&self, change: f64, [low, high]: [f64; 2]) -> bool {
        self.finding.tolerance.is_some_and(|allowed| {
            let line = allowed.copysign(change);
            change.abs() > NEARLY * allowed && low < line && line < high
        })
    }

    fn judge(&mut self, change: f64, [low, high]: [f64; 2]) {
        let is_real = low > 0.0 || high < 0.0;
        // How much worse it is, and the most that it could be.
        let (harm, most) = match self.better {
            Some(Better::Lower) => (change, high),
            Some(Better::Higher) => (-change, -low),
            None => (change.abs(), high.max(-low)),
        };
        self.finding.judgement = match self.finding.tolerance.map(|share| share + ROUNDING) {
            None if is_real => Judgement::Changed,
            None => Judgement::Ungated,
            Some(allowed) if is_real && harm > allowed => Judgement::Regression,
            Some(allowed) if is_real && harm < -allowed => Judgement::Improvement,
            Some(allowed) if most <= allowed => Judgement::Within,
            Some(_) => Judgement::Inconclusive,
        };
    }
}
