//! What has become of one metric.

use emud_core::Unit;
use serde::Serialize;

use crate::format_value;
use crate::quantity::three_figures;

/// A bound beyond this is no bound to a reader.
const HUGE_SHARE: f64 = 1e9;
/// A change of more than this share of its tolerance may truly be beyond it.
const NEARLY: f64 = 0.75;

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
    /// Its confidence interval.
    pub interval: Option<[f64; 2]>,
    /// How much worse it may get, as a share. A metric without one does not gate.
    pub tolerance: Option<f64>,
    /// Why the figures alone did not decide.
    pub note: Option<&'static str>,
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

    /// Whether the change is near its tolerance or beyond, either way, and noise leaves open which.
    pub fn is_close_call(&self) -> bool {
        let (Some(change), Some([low, high]), Some(allowed)) =
            (self.change, self.interval, self.tolerance)
        else {
            return false;
        };
        let line = allowed.copysign(change);
        change.abs() > NEARLY * allowed && low < line && line < high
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
            (change, _) => change.map_or("-".into(), signed),
        };
        let note = self.note.map(|note| format!(": {note}")).unwrap_or_default();
        [
            self.case.clone(),
            self.metric.clone(),
            value(self.old),
            value(self.new),
            change,
            self.tolerance.map_or("-".into(), size),
            format!("{}{note}", self.judgement.name()),
        ]
    }
}
