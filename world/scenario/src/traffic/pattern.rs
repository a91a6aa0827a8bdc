//! When a flow sends: evenly or at random, and all the time or by turns.

use std::time::Duration;

use emud_world::{BitRate, Fault, Period, Seed};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Located;

const USUAL_PER_SECOND: f64 = 10.0;

/// When a flow sends, at its mean interval.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FlowPattern {
    /// The times from one to the next.
    pub spacing: Spacing,
    /// Its periods, unless it is always on.
    pub on_off: Option<OnOff>,
    /// The root of whatever is random in those.
    pub seed: Seed,
}

/// The times from one datagram or transfer to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Spacing {
    /// All are the same.
    Even,
    /// They are exponentially distributed.
    Poisson,
}

/// The periods in which a flow sends and rests. It begins by sending.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OnOff {
    /// How long it sends for.
    pub on: Duration,
    /// How long it rests for.
    pub off: Duration,
    /// Whether those are the means of exponential distributions.
    pub is_random: bool,
}

/// The periods in which a flow sends and rests.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "OnOff")]
pub(crate) struct WrittenOnOff {
    /// How long it sends for, at its `rate`.
    on: Located<Period>,
    /// How long it rests for.
    off: Period,
    /// Whether each period is drawn from an exponential distribution with that mean.
    #[serde(default)]
    random: bool,
}

impl FlowPattern {
    /// How long a flow waits before it first sends.
    pub(super) fn first_gap(&self, interval: Duration, phase: Seed) -> Duration {
        match self.spacing {
            Spacing::Even => interval.mul_f64(phase.0 as f64 / u64::MAX as f64),
            Spacing::Poisson => phase.exponential(interval),
        }
    }
}

impl OnOff {
    pub(super) fn read(written: &WrittenOnOff, interval: Duration) -> Result<Self, Fault> {
        let WrittenOnOff { on, off, random } = written;
        if on.0 < interval {
            let interval = Period(interval);
            let fault = on.fault(format!("this is shorter than the flow's interval of {interval}"));
            return Err(fault.help("lengthen it, or raise the `rate`"));
        }
        Ok(Self { on: on.0, off: off.0, is_random: *random })
    }
}

/// The mean time between datagrams of a `size`, or between transfers if that is 0.
pub(super) fn interval(rate: Option<&Located<String>>, size: usize) -> Result<Duration, Fault> {
    let Some(rate) = rate else { return Ok(Duration::from_secs_f64(1.0 / USUAL_PER_SECOND)) };
    let count = rate.strip_suffix("/s").or(rate.strip_suffix("pps"));
    let per_second = match count.and_then(|count| count.trim().parse().ok()) {
        Some(count) => count,
        None if size == 0 => {
            let fault = rate.fault("a transfer goes as fast as TCP allows");
            return Err(fault.help("`rate` says how many begin, as in `2/s`"));
        }
        None => {
            let bits = rate
                .parse::<BitRate>()
                .map_err(|cause| rate.fault(cause).help("or count datagrams: `10/s`"))?;
            bits.0 as f64 / (8 * size) as f64
        }
    };
    match per_second {
        1e-6..=1e6 => Ok(Duration::from_secs_f64(1.0 / per_second)),
        _ => Err(rate.fault("a flow sends more than no datagrams, and at most a million a second")),
    }
}
