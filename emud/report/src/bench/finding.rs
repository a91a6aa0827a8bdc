//! What has become of one metric.

use emud_core::Unit;
use serde::Serialize;

use crate::format_value;
use crate::quantity::three_figures;

/// A bound beyond this is no bound to a reader.
const HUGE_SHARE: f64 = 1e9;

/// What a comparison makes of a metric, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    /// The old result has it and the new one does not. That fails the gate.
    Missing,
    /// It is worse by more than its tolerance.
    Regression,
    /// Noise hides whether it is.
    Inconclusive,
    /// It is better by more than its tolerance.
    Improvement,
    /// It differs, but does not gate.
    Changed,
    /// Only the new result has it.
    New,
    /// It does not gate, and no change shows.
    Ungated,
    /// It is no worse than its tolerance allows.
    Within,
}

/// One metric of one case, before and after.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// The case's name.
    pub case: String,
    /// The metric's.
    pub metric: String,
    /// What it comes to.
    pub judgement: Judgement,
    /// What the metric is measured in.
    pub unit: Unit,
    /// The trimmed mean before.
    pub old: Option<f64>,
    /// And after.
    pub new: Option<f64>,
    /// How many samples each has.
    pub runs: [usize; 2],
    /// Whether it belongs to virtual time, and was compared exactly.
    pub exact: bool,
    /// The difference, as a share of the old value unless that is 0.
    pub change: Option<f64>,
    /// Its confidence interval, as far as the metric's bounds allow.
    pub interval: Option<[f64; 2]>,
    /// Whether the runs are too few for an interval that says anything, so that none is given.
    pub too_few_runs: bool,
    /// How much worse it may get, as a share. A metric without one does not gate.
    pub tolerance: Option<f64>,
    /// Why the figures alone did not decide.
    pub note: Option<&'static str>,
    /// The program's metric that it is a statistic of, such as `rtt` for `rtt.p99`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistic_of: Option<String>,
    /// The other statistics of a program's metric, the worst first. This one counts for them all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Finding>,
    /// Whether the change is near its tolerance or beyond, either way, and noise leaves open which.
    #[serde(skip)]
    pub is_close_call: bool,
}

impl Judgement {
    /// As it is in the JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Regression => "regression",
            Self::Inconclusive => "inconclusive",
            Self::Improvement => "improvement",
            Self::Changed => "changed",
            Self::New => "new",
            Self::Ungated => "ungated",
            Self::Within => "within",
        }
    }

    /// Whether it fails the gate.
    pub fn fails(self) -> bool {
        self <= Self::Regression
    }

    /// Whether a reader should be shown it.
    pub fn is_notable(self) -> bool {
        self <= Self::New
    }
}

impl Finding {
    /// The heads of the columns of [`Self::cells`].
    pub const HEADS: [&str; 7] = ["Case", "Metric", "Old", "New", "Change", "Tolerance", "Verdict"];

    /// The metric that it counts as: its own, or the program's that it is a statistic of.
    pub fn subject(&self) -> &str {
        self.statistic_of.as_deref().unwrap_or(&self.metric)
    }

    /// Itself, and its [`Self::others`].
    pub fn with_others(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.others)
    }

    /// Whether it or one of its others has a tolerance.
    pub(super) fn gates(&self) -> bool {
        self.with_others().any(|finding| finding.tolerance.is_some())
    }

    /// The judgement, with its note and with what is notable of the others.
    fn verdict(&self) -> String {
        let mut words = self.judgement.name().to_owned();
        if let Some(note) = self.note {
            words += &format!(": {note}");
        }
        let groups = self.others.chunk_by(|a, b| a.judgement == b.judgement);
        for group in groups.filter(|group| group[0].judgement.is_notable()) {
            let judgement = group[0].judgement;
            let head = if judgement == self.judgement { "also" } else { judgement.name() };
            let names = group.iter().map(|other| {
                let suffix = other.metric.strip_prefix(self.subject());
                suffix.and_then(|suffix| suffix.strip_prefix('.')).unwrap_or("mean")
            });
            words += &format!("; {head}: {}", Vec::from_iter(names).join(", "));
        }
        words
    }

    /// As a row of a table.
    pub fn cells(&self) -> [String; 7] {
        let value = |value: Option<f64>| value.map_or("-".into(), |it| format_value(it, self.unit));
        let size = |share: f64| {
            if self.old == Some(0.0) {
                format_value(share.abs(), self.unit)
            } else if share > HUGE_SHARE {
                "∞".into()
            } else {
                format!("{}%", three_figures(100.0 * share.abs()))
            }
        };
        let signed = |share: f64| format!("{}{}", if share < 0.0 { '-' } else { '+' }, size(share));
        let change = match (self.change, self.interval) {
            (Some(change), Some([low, high])) => {
                format!("{} ({} to {})", signed(change), signed(low), signed(high))
            }
            (Some(change), None) if self.exact => format!("{} exactly", signed(change)),
            (Some(change), None) if self.too_few_runs => {
                format!("{} (too few runs)", signed(change))
            }
            (change, _) => change.map_or("-".into(), signed),
        };
        [
            self.case.clone(),
            self.metric.clone(),
            value(self.old),
            value(self.new),
            change,
            self.tolerance.map_or("-".into(), size),
            self.verdict(),
        ]
    }
}
