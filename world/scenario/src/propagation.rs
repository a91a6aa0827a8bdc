//! The settings of the propagation models. Their formulas are the medium's.

use std::fmt;

use emud_world::{ByteSize, Fault, Metres, Period};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wifi::measure;
use crate::{Frequency, Place};

const USUAL_RANGE: Metres = Metres(125.0);

/// A rule for who hears whom.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PropagationModel {
    /// Everyone within `range`, and nobody beyond it.
    Disk,
    /// Friis's equation.
    FreeSpace,
    /// Free space nearby, and beyond that the direct ray and one off the ground.
    TwoRay,
    /// Free space up to `reference`, and then a power `exponent` of the distance.
    LogDistance,
    /// The same, with Rayleigh fading unless `m` says otherwise.
    Nakagami,
    /// Between vehicles in a city, by 3GPP TR 37.885. Buildings decide who is in sight.
    Urban,
}

/// What buildings cost a signal (Sommer, Eckhoff, German and Dressler, 2011).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Walls {
    /// For each wall.
    pub loss: Decibels,
    /// For each metre inside.
    #[serde(alias = "per_meter")]
    pub per_metre: Decibels,
}

impl Default for Walls {
    fn default() -> Self {
        Self { loss: Decibels(9.0), per_metre: Decibels(0.4) }
    }
}

impl PropagationModel {
    /// Whether a key of [`Propagation`] means anything to it.
    pub(crate) fn takes(self, key: &str) -> bool {
        match key {
            "model" | "range" => true,
            "height" => self == Self::TwoRay,
            "exponent" | "reference" => matches!(self, Self::LogDistance | Self::Nakagami),
            "walls" => !matches!(self, Self::Disk | Self::Urban),
            "blockage" => self == Self::Urban,
            _ => self != Self::Disk,
        }
    }
}

macro_rules! settings {
    ($($(#[$note:meta])* $key:ident: $kind:ty,)*) => {
        /// How far a transmission reaches.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct Propagation {
            $($(#[$note])* #[serde(skip_serializing_if = "Option::is_none")] pub $key: Option<$kind>,)*
        }

        impl Propagation {
            fn keys(&self) -> impl Iterator<Item = &'static str> {
                [$(self.$key.map(|_| stringify!($key))),*].into_iter().flatten()
            }

            /// These settings, and where they are silent those of `base` that still apply.
            pub(crate) fn over(self, mut base: Self) -> Self {
                if self.range.is_some() || self.power.is_some() {
                    (base.range, base.power) = (None, None);
                }
                let model = self.model.unwrap_or(base.model());
                Self { $($key: self.$key.or(base.$key.filter(|_| model.takes(stringify!($key)))),)* }
            }
        }
    };
}

settings! {
    /// The rule. `disk` by default.
    model: PropagationModel,
    /// For `disk`, the greatest distance at which a node is heard: 125m by default. For the others,
    /// the distance at which half the frames are lost, shadowing aside, in place of `power`.
    range: Metres,
    /// The transmit power. 15dBm by default.
    power: Dbm,
    /// The carrier's frequency. 2412MHz by default.
    #[schemars(with = "Option<serde_json::Value>")]
    frequency: Frequency,
    /// The noise in a receiver, over 22 MHz. -94dBm by default.
    noise: Dbm,
    /// The size of the frame whose chance of loss a link has. 1000B by default.
    frame: ByteSize,
    /// The least height of an antenna above the ground. 1.5m by default.
    height: Metres,
    /// The power of the distance by which the signal falls. 3 by default.
    exponent: f64,
    /// The distance from which it does. 1m by default.
    reference: Metres,
    /// The standard deviation of log-normal shadowing, such as 4dB.
    shadowing: Decibels,
    /// How far a node moves before its shadowing is another. 20m by default.
    decorrelation: Metres,
    /// Nakagami's shape: 1 is Rayleigh fading, and more is less fading.
    m: f64,
    /// What buildings cost.
    walls: Walls,
    /// Whether other vehicles block some of the links that buildings do not. They do by default.
    blockage: bool,
    /// How often the loss of a link with a moving end is worked out anew. 250ms by default.
    step: Period,
}

impl Propagation {
    /// The rule.
    pub fn model(&self) -> PropagationModel {
        self.model.unwrap_or(PropagationModel::Disk)
    }

    /// The radius, if the rule is a disk.
    pub fn radius(&self) -> Metres {
        self.range.unwrap_or(USUAL_RANGE)
    }

    /// As the record of a run has it.
    pub(crate) fn spelt_out(self) -> Self {
        let radius = (self.model() == PropagationModel::Disk).then(|| self.radius());
        Self { model: Some(self.model()), range: self.range.or(radius), ..self }
    }

    /// Refuses values out of bounds, and keys that mean nothing to `model`.
    pub(crate) fn check(&self, model: PropagationModel, place: &Place) -> Result<(), Fault> {
        if let Some(key) = self.keys().find(|key| !model.takes(key)) {
            let name = serde_json::json!(model);
            let fault = place.fault(format!("`{key}` means nothing to the model {name}"));
            return Err(fault.help(match key {
                "height" => "it is a setting of `model: two_ray`",
                "blockage" => "it is a setting of `model: urban`",
                _ => "it is a setting of `model: log_distance`, for one",
            }));
        } else if self.range.is_some() && self.power.is_some() {
            return Err(place.fault("give either `range` or `power`: each follows from the other"));
        }
        let metres = |length: Option<Metres>| length.map(|length| length.0);
        let range = metres(self.range).filter(|_| model != PropagationModel::Disk);
        let bounds = [
            ("range", range, 1.0, 1e8, "1m and 100000km"),
            ("frame", self.frame.map(|size| size.0 as f64), 20.0, 65_535.0, "20B and 65535B"),
            ("height", metres(self.height), 0.01, 1e5, "1cm and 100km"),
            ("exponent", self.exponent, 1.0, 10.0, "1 and 10"),
            ("reference", metres(self.reference), 0.01, 1e5, "1cm and 100km"),
            ("shadowing", self.shadowing.map(|spread| spread.0), 0.0, 20.0, "0dB and 20dB"),
            ("decorrelation", metres(self.decorrelation), 0.1, 1e8, "10cm and 100000km"),
            ("walls.loss", self.walls.map(|walls| walls.loss.0), 0.0, 200.0, "0dB and 200dB"),
            ("walls.per_metre", self.walls.map(|it| it.per_metre.0), 0.0, 200.0, "0dB and 200dB"),
            ("m", self.m, 0.5, 100.0, "0.5 and 100"),
            ("step", self.step.map(|step| step.0.as_secs_f64()), 0.01, 3600.0, "10ms and 1h"),
        ];
        match bounds.iter().find(|(_, value, least, most, _)| {
            value.is_some_and(|value| !(*least..=*most).contains(&value))
        }) {
            Some((key, .., words)) => Err(place.fault(format!("`{key}` lies between {words}"))),
            None => Ok(()),
        }
    }
}

/// A power, in decibels over a milliwatt.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Dbm(pub f64);

impl TryFrom<String> for Dbm {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let decibels = match measure(&text.replace('−', "-")) {
            Some((number, unit)) if unit == "dbm" => number,
            Some((number, unit)) if unit == "mw" => 10.0 * number.log10(),
            Some((number, unit)) if unit == "w" => 10.0 * number.log10() + 30.0,
            _ => {
                return Err(format!("`{text}` is not a power; write one such as `10dBm` or `5mW`"));
            }
        };
        match decibels {
            -200.0..=100.0 => Ok(Self(decibels)),
            _ => Err(format!("`{text}` is not between -200dBm and 100dBm")),
        }
    }
}

impl fmt::Display for Dbm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}dBm", self.0)
    }
}

impl From<Dbm> for String {
    fn from(power: Dbm) -> Self {
        power.to_string()
    }
}

/// A ratio of powers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Decibels(pub f64);

impl TryFrom<String> for Decibels {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        match measure(&text.replace('−', "-")) {
            Some((number, unit)) if matches!(&*unit, "db" | "dbi") || number == 0.0 => {
                Ok(Self(number))
            }
            _ => Err(format!("`{text}` is not in decibels; write a value such as `4dB`")),
        }
    }
}

impl From<Decibels> for String {
    fn from(ratio: Decibels) -> Self {
        format!("{}dB", ratio.0)
    }
}
