//! The settings of the shared channel. The usual values of each timing are the medium's.

use std::ops::RangeInclusive;
use std::time::Duration;

use emud_world::{BitRate, ByteSize, Period};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// A family of 802.11 slots, spaces and preambles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// 802.11b, with the long preamble.
    Dsss,
    /// 802.11a, and 802.11g with the short slot.
    Ofdm,
}

/// How senders contend under `access: shared`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Channel {
    /// By default `dsss`, or `ofdm` if a node starts with a rate above 11Mbit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// How often a unicast frame is tried again before it is given up. 6 by default.
    #[serde(deserialize_with = "retries", skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    /// The contention window at the first attempt and at its widest, in slots: by default
    /// [31, 1023], or [15, 1023] under `ofdm`.
    #[serde(deserialize_with = "window", skip_serializing_if = "Option::is_none")]
    pub window: Option<[u32; 2]>,
    /// The rate of ACK, RTS and CTS frames. By default the highest mandatory rate that does not
    /// exceed the data's.
    #[serde(deserialize_with = "basic_rate", skip_serializing_if = "Option::is_none")]
    pub basic_rate: Option<BitRate>,
    /// The length of a slot: by default 20us, or 9us under `ofdm`.
    #[serde(deserialize_with = "slot", skip_serializing_if = "Option::is_none")]
    pub slot: Option<Period>,
    /// What precedes every frame: by default 192us, or 20us under `ofdm`.
    #[serde(deserialize_with = "preamble", skip_serializing_if = "Option::is_none")]
    pub preamble: Option<Period>,
    /// Unicast frames that are longer than this on the air are announced by RTS and CTS. By
    /// default none is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rts: Option<ByteSize>,
}

fn checked<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
    is_valid: impl Fn(&T) -> bool,
    rule: &str,
) -> Result<Option<T>, D::Error> {
    let value = T::deserialize(from)?;
    if is_valid(&value) { Ok(Some(value)) } else { Err(Error::custom(rule)) }
}

fn lasts(micros: RangeInclusive<u64>) -> impl Fn(&Period) -> bool {
    let [least, most] = [*micros.start(), *micros.end()].map(Duration::from_micros);
    move |period| (least..=most).contains(&period.0)
}

fn retries<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    checked(from, |retries| *retries <= 255, "a frame is tried again from 0 to 255 times")
}

fn window<'de, D: Deserializer<'de>>(from: D) -> Result<Option<[u32; 2]>, D::Error> {
    let rule = "a window is [least, most], in that order, and of up to 32767 slots";
    checked(from, |&[least, most]: &[u32; 2]| least <= most && most <= 32_767, rule)
}

fn basic_rate<'de, D: Deserializer<'de>>(from: D) -> Result<Option<BitRate>, D::Error> {
    checked(from, |rate: &BitRate| rate.0 >= 1000, "the basic rate is 1kbit or more")
}

fn slot<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Period>, D::Error> {
    checked(from, lasts(1..=10_000), "a slot lasts from 1us to 10ms")
}

/// The medium relies on every frame outlasting SIFS and the time that it takes to sense one.
fn preamble<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Period>, D::Error> {
    checked(from, lasts(20..=100_000), "a preamble lasts from 20us to 100ms")
}
