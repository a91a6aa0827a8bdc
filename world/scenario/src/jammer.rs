//! A node that sends noise.

use std::time::Duration;

use emud_world::{Fault, Period, Ratio};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Dbm, Located, PropagationModel, Sending};

const USUAL_PULSE: Duration = Duration::from_millis(50);

/// Noise in place of what a node would send on its first wireless network.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Jammer {
    /// Its transmit power. By default that of the other senders.
    power: Option<Dbm>,
    /// The share of the time for which it is on. 100% by default.
    duty: Option<Ratio>,
    /// How long it stays on each time. 50ms by default.
    pulse: Option<Period>,
}

impl Jammer {
    /// The share of the time for which it is on.
    pub fn duty(&self) -> f64 {
        self.duty.map_or(1.0, |duty| duty.0)
    }

    /// How long it stays on each time.
    pub fn pulse(&self) -> Duration {
        self.pulse.map_or(USUAL_PULSE, |pulse| pulse.0)
    }

    /// What its interface sends with, if that would otherwise be the `usual`.
    pub(crate) fn sending(written: &Located<Self>, usual: Sending) -> Result<Sending, Fault> {
        if usual.propagation.model() == PropagationModel::Disk {
            let fault = written.fault("a jammer needs a `propagation` model with a signal");
            return Err(fault.help("write one such as `{model: log_distance, range: 125m}`"));
        } else if written.pulse() < Duration::from_micros(10) {
            return Err(written.fault("a `pulse` lasts at least 10us"));
        } else if written.pulse.is_some() && written.duty.is_none() {
            return Err(written.fault("`pulse` has no effect: it needs a `duty`"));
        }
        Ok(usual.edited(crate::MediumEdit { power: written.power, ..<_>::default() }))
    }
}
