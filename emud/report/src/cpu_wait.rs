//! How long users' programs waited for a processor, and how much of that a good run allows.

use std::time::Duration;

use emud_core::{Better, Unit};
use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use crate::{Evidence, Measurement, format_value};

pub(crate) const NAMES: [&str; 2] = ["fidelity.cpu_wait", "fidelity.cpu_wait.peak"];
/// The greatest shares of a good run, and of any window in it.
const LIMITS: [f64; 2] = [0.1, 0.5];
/// Starting a few programs takes this long on any host, however short the run.
const NEGLIGIBLE: Duration = Duration::from_millis(500);

/// The longest waits after the warm-up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct CpuWait {
    /// Over the whole run.
    pub overall: Wait,
    /// In any [`Self::WINDOW`].
    pub peak: Wait,
}

/// How long one node's programs were ready to run, and did not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    /// The node.
    pub node: NodeId,
    /// How long they waited.
    pub waited: Duration,
    /// In how long a time.
    pub span: Duration,
}

impl CpuWait {
    /// The span of [`Self::peak`], unless the run is shorter.
    pub const WINDOW: Duration = Duration::from_secs(10);

    pub(crate) fn worse(self, other: Self) -> Self {
        Self { overall: self.overall.worse(other.overall), peak: self.peak.worse(other.peak) }
    }
}

impl Wait {
    /// The one with the greater share.
    pub fn worse(self, other: Self) -> Self {
        if other.share() > self.share() { other } else { self }
    }

    /// From 0 to 1.
    pub fn share(self) -> f64 {
        if self.span.is_zero() { 0.0 } else { self.waited.div_duration_f64(self.span).min(1.0) }
    }
}

fn waits(evidence: &Evidence) -> impl Iterator<Item = Wait> {
    evidence.cpu_wait.into_iter().flat_map(|wait| [wait.overall, wait.peak])
}

pub(crate) fn measure(evidence: &Evidence) -> impl Iterator<Item = (String, Measurement)> {
    NAMES.into_iter().zip(waits(evidence)).map(|(name, wait)| {
        let better = Some(Better::Lower);
        (name.into(), Measurement { value: wait.share(), unit: Unit::Ratio, better })
    })
}

/// Says so, if programs were starved.
pub(crate) fn starvation(evidence: &Evidence) -> Option<String> {
    let is_past = |(wait, limit): &(Wait, f64)| wait.share() > *limit && wait.waited > NEGLIGIBLE;
    let (wait, limit) = waits(evidence).zip(LIMITS).find(is_past)?;
    let node = &evidence.nodes.get(wait.node.index())?.name;
    let [share, limit] = [wait.share(), limit].map(|ratio| format_value(ratio, Unit::Ratio));
    let span = format_value(wait.span.as_secs_f64(), Unit::Seconds);
    Some(format!(
        "programs were short of processor time: those of {node} waited for {share} of {span}; \
         the limit is {limit}"
    ))
}
