//! A battery, drained by computing and by the radio.

use emud_world::Joules;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a device has, and what its work costs.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerEnergy")]
pub(crate) struct EnergyModel {
    /// What the battery holds at the start. Without one, the device is on the mains.
    pub(crate) battery: Option<Joules>,
    /// For one step of computing, such as testing a tuple. 10nJ by default.
    step: Joules,
    /// For each byte sent. 1.9uJ by default.
    send: Joules,
    /// For each byte received. 0.5uJ by default.
    receive: Joules,
}

impl Default for EnergyModel {
    /// Rough figures for a small device with a 2 Mbit/s card.
    fn default() -> Self {
        Self { battery: None, step: Joules(1e-8), send: Joules(1.9e-6), receive: Joules(0.5e-6) }
    }
}

pub(crate) struct Battery {
    energy_model: EnergyModel,
    pub(crate) steps: u64,
    /// Bytes sent and received.
    pub(crate) traffic: [u64; 2],
}

impl Battery {
    pub(crate) fn new(energy_model: EnergyModel) -> Self {
        Self { energy_model, steps: 0, traffic: [0; 2] }
    }

    /// Joules for computing, sending and receiving.
    pub(crate) fn spent(&self) -> [f64; 3] {
        let EnergyModel { step, send, receive, .. } = self.energy_model;
        let [sent, received] = self.traffic;
        [(step, self.steps), (send, sent), (receive, received)].map(|(each, n)| each.0 * n as f64)
    }

    /// The share that is left.
    pub(crate) fn charge(&self) -> f64 {
        let left = |Joules(full)| (1.0 - self.spent().iter().sum::<f64>() / full).max(0.0);
        self.energy_model.battery.map_or(1.0, left)
    }
}
