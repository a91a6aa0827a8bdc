//! The cell that radios join.

use emud_world::{BitRate, Mac};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Width;

/// The cell that radios join.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Wifi {
    /// The cell's name.
    #[serde(deserialize_with = "ssid")]
    pub ssid: String,
    /// The centre of its channel, such as `2412MHz`.
    #[schemars(with = "serde_json::Value")]
    pub frequency: Frequency,
    /// Its address. It is fixed, since a cell that chooses its own can split in two.
    #[schemars(with = "String")]
    pub bssid: Mac,
    /// The transmit power, such as `10dBm` or `5mW`. By default the card chooses.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tx_power: Option<Power>,
    /// `adhoc` by default, or `mesh`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<WifiMode>,
    /// With 20MHz or 40MHz, the cards use 802.11n. By default they do not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<Width>,
    /// The rate of broadcast and multicast frames. By default the band's lowest.
    #[serde(deserialize_with = "broadcast_rate", skip_serializing_if = "Option::is_none")]
    pub broadcast_rate: Option<BitRate>,
}

/// How radios reach each other without an access point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WifiMode {
    /// IBSS.
    #[serde(alias = "ad-hoc", alias = "ad_hoc", alias = "ibss")]
    Adhoc,
    /// 802.11s, with its own forwarding off.
    Mesh,
}

impl Default for Wifi {
    fn default() -> Self {
        let bssid = Mac(*b"\x02emud\x01");
        Self {
            ssid: "emud".into(),
            frequency: Frequency(2412),
            bssid,
            tx_power: None,
            mode: None,
            width: None,
            broadcast_rate: None,
        }
    }
}

fn ssid<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    match String::deserialize(from)? {
        name if (1..=32).contains(&name.len()) => Ok(name),
        _ => Err(serde::de::Error::custom("an SSID has from 1 to 32 bytes")),
    }
}

fn broadcast_rate<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<BitRate>, D::Error> {
    let rate = BitRate::deserialize(from)?;
    if crate::phy::is_legacy(rate) {
        return Ok(Some(rate));
    }
    Err(serde::de::Error::custom(
        "a card broadcasts at 1, 2, 5.5, 11, 6, 9, 12, 18, 24, 36, 48 or 54 Mbit",
    ))
}

/// Splits `2.4 GHz` into its number and its unit, in lower case.
pub(crate) fn measure(text: &str) -> Option<(f64, String)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((number.trim().parse().ok()?, unit.trim().to_lowercase()))
}

/// Megahertz.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Frequency(pub u32);

impl TryFrom<String> for Frequency {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let megahertz = match measure(&text) {
            Some((channel @ 1.0..=13.0, unit)) if unit.is_empty() && channel.fract() == 0.0 => {
                let centre = 2407.0 + 5.0 * channel;
                return Err(format!("`{text}` looks like a channel; write it as `{centre}MHz`"));
            }
            Some((number, unit)) if unit.is_empty() || unit == "mhz" => number,
            Some((number, unit)) if unit == "ghz" => number * 1000.0,
            _ => f64::NAN,
        };
        if (700.0..=72_000.0).contains(&megahertz) && (megahertz - megahertz.round()).abs() < 1e-6 {
            return Ok(Self(megahertz.round() as u32));
        }
        Err(format!(
            "`{text}` is not the centre of a channel; write whole megahertz from 700 to 72,000, such as `2412MHz`"
        ))
    }
}

impl From<Frequency> for String {
    fn from(frequency: Frequency) -> Self {
        format!("{}MHz", frequency.0)
    }
}

/// Decibels over a milliwatt.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Power(pub f64);

impl TryFrom<String> for Power {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        let crate::Dbm(decibels) = text.clone().try_into()?;
        if (0.0..=40.0).contains(&decibels) {
            // Linux sets whole decibels.
            return Ok(Self(decibels.round()));
        }
        Err(format!("`{text}` is not between 0dBm and 40dBm"))
    }
}

impl From<Power> for String {
    fn from(power: Power) -> Self {
        format!("{}dBm", power.0)
    }
}
