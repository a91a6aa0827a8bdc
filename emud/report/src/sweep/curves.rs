//! From a sweep's runs to the curves of one plot.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::Unit;
use emud_scenario::sweep::{Marks, Plot, Sweep};

use super::estimate::Estimate;
use super::{Record, Run};
use crate::bounds::Bounds;
use crate::chart::MOST_SERIES;

/// All that a plot says.
pub(super) struct Figure {
    pub(super) title: String,
    pub(super) x_label: String,
    pub(super) y_label: String,
    /// The values of `x`, of which curves and marks give the numbers.
    pub(super) values: Vec<String>,
    pub(super) unit: Unit,
    pub(super) curves: Vec<Curve>,
    pub(super) marks: Vec<Marks>,
    /// The settings that all curves share, in words.
    pub(super) shared: Vec<String>,
    /// How many of its runs have ended and do not count.
    pub(super) left_out: usize,
    pub(super) doubts: Vec<String>,
}

pub(super) struct Curve {
    pub(super) label: String,
    pub(super) points: Vec<(usize, Estimate)>,
}

impl Figure {
    /// The plots that the sweep lists, or else success and bytes along each axis.
    pub(super) fn all(sweep: &Sweep, record: &Record) -> Vec<Self> {
        let metrics = |plot: &'_ Plot| {
            Vec::from_iter(plot.y.iter().map(|(l, m)| (l.clone(), m.value.clone())))
        };
        if !sweep.plots.is_empty() {
            return sweep
                .plots
                .iter()
                .map(|plot| Self::new(plot, &metrics(plot), record))
                .collect();
        }
        let names: BTreeSet<_> = record.runs.iter().flat_map(|run| run.metrics.keys()).collect();
        let is_usual =
            |name: &&String| name.ends_with(".success_rate") || *name == "medium.bytes_sent";
        let along = |(x, name): (usize, &String)| {
            Self::new(&Plot { x, ..Plot::default() }, &[(name.clone(), name.clone())], record)
        };
        let usual = || names.iter().copied().filter(is_usual);
        (0..record.axes.len()).flat_map(|x| usual().map(move |name| (x, name))).map(along).collect()
    }

    /// `metrics` has each one's label and name.
    fn new(plot: &Plot, metrics: &[(String, String)], record: &Record) -> Self {
        let shown = Vec::from_iter(record.runs.iter().filter(|run| plot.among.admit(&run.point)));
        let mut others = Vec::from_iter((0..record.axes.len()).filter(|axis| *axis != plot.x));
        others.sort_by_key(|axis| Some(*axis) != plot.by);
        let (shared, splitting): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|axis| shown.iter().all(|run| run.point[*axis] == shown[0].point[*axis]));
        let words = |axes: &[usize], run: &Run| -> Vec<String> {
            let say = |axis: &usize| {
                let (name, labels) = &record.axes[*axis];
                format!("{name} {}", labels[run.point[*axis]])
            };
            axes.iter().map(say).collect()
        };
        let mut groups: BTreeMap<Vec<usize>, Vec<&Run>> = BTreeMap::new();
        for run in shown.iter().filter(|run| record.counts(run)) {
            groups
                .entry(splitting.iter().map(|axis| run.point[*axis]).collect())
                .or_default()
                .push(run);
        }

        let mut curves = Vec::new();
        let mut doubts = Vec::new();
        for (label, metric) in metrics {
            let bounds = record.bounds(metric);
            let mut own = Vec::from_iter(
                groups.values().map(|runs| (runs[0], points(runs, metric, bounds, plot))),
            );
            own.retain(|(_, points)| !points.is_empty());
            if own.is_empty() {
                doubts.push(format!("no run that counts has a figure for `{metric}`"));
            }
            // A metric that the settings do not touch, such as a ceiling, needs only one curve.
            let is_one = metrics.len() > 1 && own.iter().all(|(_, points)| *points == own[0].1);
            if is_one {
                own.truncate(1);
            }
            for (run, points) in own {
                let mut parts = Vec::new();
                if metrics.len() > 1 || splitting.is_empty() || label != metric {
                    parts.push(label.clone());
                }
                if !is_one {
                    parts.extend(words(&splitting, run));
                }
                curves.push(Curve { label: parts.join(", "), points });
            }
        }
        let is_degraded =
            |run: &&&Run| run.status == super::RunStatus::Degraded && record.counts(run);
        if let count @ 1.. = shown.iter().filter(is_degraded).count() {
            doubts.push(format!("it counts degraded runs: {count} of {}", shown.len()));
        }
        if curves.len() > MOST_SERIES {
            let count = curves.len();
            doubts.push(format!(
                "only {MOST_SERIES} of {count} curves are drawn; choose with `where`"
            ));
            curves.truncate(MOST_SERIES);
        }

        let unit = |(_, name): &(_, String)| {
            Some(shown.iter().find_map(|run| run.metrics.get(name))?.unit)
        };
        let units = Vec::from_iter(metrics.iter().filter_map(unit));
        let is_mixed = units.iter().any(|unit| *unit != units[0]);
        if is_mixed && plot.relative_to.is_none() {
            doubts.push("its metrics have different units, and are drawn as bare numbers".into());
        }
        let (x, values) = &record.axes[plot.x];
        let y = Vec::from_iter(metrics.iter().map(|(label, _)| label.as_str())).join(", ");
        let relative = plot.relative_to.map(|value| format!(", relative to {}", values[value]));
        Self {
            title: plot.title.clone().unwrap_or_else(|| format!("{y} against {x}")),
            x_label: plot.x_label.clone().unwrap_or_else(|| x.clone()),
            y_label: plot.y_label.clone().unwrap_or(y + relative.as_deref().unwrap_or_default()),
            values: values.clone(),
            unit: match units.first() {
                Some(unit) if !is_mixed && relative.is_none() => *unit,
                _ => Unit::Ratio,
            },
            curves,
            marks: plot.marks.clone(),
            shared: shown.first().map(|run| words(&shared, run)).unwrap_or_default(),
            left_out: shown.iter().filter(|run| !record.counts(run) && run.cause.is_some()).count(),
            doubts,
        }
    }

    /// What the points and bars are, and how many runs stand behind them.
    pub(super) fn method(&self) -> String {
        let runs = || self.curves.iter().flat_map(|curve| &curve.points).map(|(_, own)| own.runs);
        let mut words = match (runs().min(), runs().max()) {
            (Some(1), Some(1)) => "n = 1 run per point, so no confidence intervals.".into(),
            (Some(least), Some(most)) => {
                let range =
                    if least < most { format!("{least} to {most}") } else { most.to_string() };
                format!("Means of n = {range} runs per point, with 95% confidence intervals.")
            }
            _ => "n = 0: no run counts.".to_owned(),
        };
        if !self.shared.is_empty() {
            words += &format!(" At {}.", self.shared.join(", "));
        }
        if self.left_out > 0 {
            words += &format!(" Failed or degraded, and left out: {}.", self.left_out);
        }
        words
    }
}

/// Under `relative_to`, a run is divided by the run with the same seed there.
fn points(runs: &[&Run], metric: &str, bounds: Bounds, plot: &Plot) -> Vec<(usize, Estimate)> {
    let bounds = if plot.relative_to.is_some() { bounds.of_quotient() } else { bounds };
    let measured = |run: &Run| Some(run.metrics.get(metric)?.value);
    let mut samples: BTreeMap<usize, Vec<f64>> = BTreeMap::new();
    for run in runs {
        let base = plot.relative_to.map_or(Some(1.0), |value| {
            measured(runs.iter().find(|base| (base.point[plot.x], base.seed) == (value, run.seed))?)
        });
        let sample = measured(run).zip(base).map(|(value, base)| value / base);
        if let Some(sample) = sample.filter(|own| own.is_finite()) {
            samples.entry(run.point[plot.x]).or_default().push(sample);
        }
    }
    samples
        .into_iter()
        .filter_map(|(x, samples)| Some((x, Estimate::of(&samples, bounds)?)))
        .collect()
}
