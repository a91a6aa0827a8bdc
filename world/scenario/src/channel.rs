//! The settings of the shared channel. The usual values of each timing are the medium's.

use std::ops::RangeInclusive;
use std::time::Duration;

use emud_world::{BitRate, ByteSize, Period};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::wifi::measure;
use crate::{Dbm, Decibels};

/// A family of 802.11 slots, spaces and preambles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Timing {
    /// 802.11b, with the long preamble.
    Dsss,
    /// 802.11a, and 802.11g with the short slot.
    Ofdm,
    /// 802.11n, with aggregation.
    Ht,
}

/// The width of an 802.11n channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub enum Width {
    /// One channel.
    #[serde(rename = "20MHz")]
    Twenty,
    /// Two that are bonded.
    #[serde(rename = "40MHz")]
    Forty,
}

impl Width {
    /// In megahertz.
    pub fn megahertz(self) -> u32 {
        match self {
            Self::Twenty => 20,
            Self::Forty => 40,
        }
    }
}

impl TryFrom<String> for Width {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.to_lowercase();
        match measure(lower.trim_start_matches("ht"))
            .filter(|(_, unit)| matches!(&**unit, "" | "mhz"))
        {
            Some((20.0, _)) => Ok(Self::Twenty),
            Some((40.0, _)) => Ok(Self::Forty),
            _ => Err(format!("`{text}` is no width of 802.11n; write `20MHz` or `40MHz`")),
        }
    }
}

/// The interval between 802.11n's symbols.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    /// 800 ns.
    Long,
    /// 400 ns, which makes every rate a ninth higher.
    Short,
}

/// How senders contend under `access: shared`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Channel {
    /// By default the one that fits the rates that nodes start with.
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
    /// The rate of broadcast and multicast frames. By default the lowest basic rate.
    #[serde(deserialize_with = "basic_rate", skip_serializing_if = "Option::is_none")]
    pub broadcast_rate: Option<BitRate>,
    /// Under `ht`, 20MHz or 40MHz. By default the one that fits the rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<Width>,
    /// Under `ht`, the most spatial streams, from 1 to 4. By default as many as the rates need.
    #[serde(deserialize_with = "streams", skip_serializing_if = "Option::is_none")]
    pub streams: Option<u32>,
    /// Under `ht`, the guard interval. By default the one that fits the rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guard: Option<Guard>,
    /// Under `ht`, the most frames in one transmission, from 1 to 64. 64 by default.
    #[serde(deserialize_with = "aggregation", skip_serializing_if = "Option::is_none")]
    pub aggregation: Option<u32>,
    /// The weakest frame that a receiver follows. By default only the noise sets a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensitivity: Option<Dbm>,
    /// The summed power of frames at which the channel is busy. By default the `sensitivity`, or
    /// else 3dB less than the slowest rate needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carrier_sense: Option<Dbm>,
    /// The same for all power, that of jammers included. -62dBm by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub energy_detect: Option<Dbm>,
    /// How much stronger than all else a frame must be to take a receiver from an earlier one.
    /// 10dB by default.
    #[serde(deserialize_with = "capture", skip_serializing_if = "Option::is_none")]
    pub capture: Option<Decibels>,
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
    checked(from, |rate: &BitRate| rate.0 >= 1000, "this rate is 1kbit or more")
}

fn streams<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    checked(from, |streams| (1..=4).contains(streams), "802.11n has from 1 to 4 streams")
}

fn aggregation<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    checked(from, |frames| (1..=64).contains(frames), "a transmission has from 1 to 64 frames")
}

fn capture<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Decibels>, D::Error> {
    checked(
        from,
        |margin: &Decibels| (4.0..=200.0).contains(&margin.0),
        "`capture` lies between 4dB and 200dB",
    )
}

fn slot<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Period>, D::Error> {
    checked(from, lasts(1..=10_000), "a slot lasts from 1us to 10ms")
}

/// The medium relies on every frame outlasting SIFS and the time that it takes to sense one.
fn preamble<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Period>, D::Error> {
    checked(from, lasts(20..=100_000), "a preamble lasts from 20us to 100ms")
}
