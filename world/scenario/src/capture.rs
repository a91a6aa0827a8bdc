//! How much of the traffic goes into the capture. All of it is counted regardless.

use std::num::NonZeroU32;

use emud_world::{ByteSize, Fault};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::{Located, Setting};

const ONE_IN: NonZeroU32 = NonZeroU32::new(100).unwrap();

/// The capture's settings.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Capture {
    /// Which frames it holds, and how much of each.
    pub mode: CaptureMode,
    /// Of how many frames a sampled capture holds one.
    pub one_in: NonZeroU32,
    /// The file stops at the first frame that would take it past this size.
    pub limit: ByteSize,
}

/// Which frames a capture holds, and how much of each.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaptureMode {
    /// Every frame, whole.
    #[default]
    Full,
    /// Every frame, up to the end of its headers.
    Headers,
    /// One frame in every `one_in`, whole.
    Sampled,
    /// There is no capture.
    None,
}

impl Default for Capture {
    fn default() -> Self {
        Self { mode: CaptureMode::Full, one_in: ONE_IN, limit: ByteSize(2 << 30) }
    }
}

/// The packet capture. Frames are counted exactly, however few it holds.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Capture")]
struct Written {
    /// Which frames it holds, and how much of each. `full` by default, or `sampled` with `one_in`.
    mode: Option<CaptureMode>,
    /// Of how many frames a sampled capture holds one. 100 by default.
    one_in: Option<Located<u32>>,
    /// The size at which the file is cut short. 2GiB by default.
    limit: Option<ByteSize>,
}

pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let forms =
        [generator.subschema_for::<CaptureMode>(), generator.subschema_for::<Option<Written>>()];
    json_schema!({"anyOf": forms})
}

impl Capture {
    /// A mode on its own is short for `{mode: …}`.
    pub(crate) fn read(setting: &Setting) -> Result<Self, Fault> {
        let usual = Self::default();
        if setting.text().is_some() {
            return Ok(Self { mode: setting.decode()?, ..usual });
        }
        let Written { mode, one_in, limit } = setting.decode()?;
        let mode = mode.unwrap_or(if one_in.is_some() { CaptureMode::Sampled } else { usual.mode });
        let positive = |count: Located<u32>| {
            NonZeroU32::new(count.value).ok_or_else(|| count.fault("`one_in` must be at least 1"))
        };
        let one_in = one_in.map(positive).transpose()?.unwrap_or(usual.one_in);
        Ok(Self { mode, one_in, limit: limit.unwrap_or(usual.limit) })
    }
}
