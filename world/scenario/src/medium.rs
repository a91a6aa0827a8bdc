//! The medium's settings: for all nodes, for a group, and as an event changes them.

use std::fmt;
use std::time::Duration;

use emud_world::{BitRate, Fault, Metres, Period, Ratio};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Channel, Dbm, Located, Phy, Place, Propagation, Rate, Setting};

/// A full frame at the usual MTU, with its Ethernet header.
const FRAME_BITS: u64 = 8 * 1514;
/// At a very low rate half a second is less than a frame. This is TCP's initial window.
const SHORTEST_DEFAULT_QUEUE: u32 = 10;
const LONGEST_QUEUE: u32 = 100_000;
const USUAL_RATE: BitRate = BitRate(2_000_000);
const WIRED_RATE: BitRate = BitRate(100_000_000);
const WIRED_DELAY: Period = Period(Duration::from_micros(100));

/// Who hears whom, and how well.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Medium {
    /// How far a transmission reaches.
    pub propagation: Propagation,
    /// Short for `propagation.range`.
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<Metres>,
    /// Short for `propagation.power`.
    #[serde(skip_serializing_if = "Option::is_none")]
    power: Option<Dbm>,
    /// Whether it is a full-duplex switch, and not a radio. It then has 100Mbit and 100us by default.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wired: bool,
    /// The addresses of its interfaces, such as 192.168.1.0/24.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) subnet: Option<String>,
    /// The MTU of its interfaces. 1500 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mtu: Option<u32>,
    /// The rate at which each sender's queue drains. Under `access: shared` it may be `auto`.
    #[serde(rename = "rate")]
    pub written_rate: Rate,
    /// The same in bits a second. For `auto` it is the lowest that a sender falls back to.
    #[serde(skip)]
    pub rate: BitRate,
    /// How many frames each sender's queue holds, the one being sent included. By default, as many
    /// full frames as its rate sends in half a second, and at least 10.
    #[serde(deserialize_with = "queue_length", skip_serializing_if = "Option::is_none")]
    pub queue: Option<u32>,
    /// The delay of a link, one way.
    pub delay: Period,
    /// Each frame's delay varies by up to this much either way, uniformly.
    pub jitter: Period,
    /// The chance that a receiver loses a frame, on top of what propagation loses.
    pub loss: Ratio,
    /// How many frames a link loses in a row, on average. Without it, losses are independent.
    #[serde(deserialize_with = "burst_length", skip_serializing_if = "Option::is_none")]
    pub burst: Option<f32>,
    /// How senders share the air.
    pub access: Access,
    /// How they contend for it, under `access: shared`.
    #[serde(skip_serializing_if = "is_usual")]
    pub channel: Channel,
}

fn is_usual(channel: &Channel) -> bool {
    *channel == Channel::default()
}

impl Default for Medium {
    fn default() -> Self {
        Self {
            propagation: Propagation::default(),
            range: None,
            power: None,
            wired: false,
            subnet: None,
            mtu: None,
            written_rate: Rate::Fixed(USUAL_RATE),
            rate: USUAL_RATE,
            queue: None,
            delay: Period(Duration::from_millis(2)),
            jitter: Period(Duration::ZERO),
            loss: Ratio(0.0),
            burst: None,
            access: Access::Links,
            channel: Channel::default(),
        }
    }
}

impl Medium {
    /// Checks the propagation, spells out a disk's range, and drops a channel that is not used.
    pub(crate) fn settle(&mut self, written: Option<&Setting>) -> Result<(), Fault> {
        if let Some(written) = written.and_then(|medium| medium.get("propagation")) {
            self.propagation.check(self.propagation.model(), written.place())?;
        }
        if let Some(written) = written {
            let range = self.range.take();
            let power = self.power.take();
            let short = Propagation { range, power, ..Propagation::default() };
            short.check(self.propagation.model(), written.place())?;
            self.propagation = short.over(self.propagation);
            if self.wired {
                self.settle_wired(written)?;
            }
        }
        self.rate = self.written_rate.fixed().unwrap_or(USUAL_RATE);
        self.propagation = self.propagation.spelt_out();
        if self.access == Access::Links {
            self.channel = Channel::default();
        }
        Ok(())
    }

    fn settle_wired(&mut self, written: &Setting) -> Result<(), Fault> {
        if let Some(access) = written.get("access").filter(|_| self.access == Access::Shared) {
            return Err(access.fault("a wired network is a switch, whose ports share nothing"));
        }
        let is_written = |key| written.get(key).is_some_and(|value| !value.is_null());
        if !is_written("rate") {
            self.written_rate = Rate::Fixed(WIRED_RATE);
        }
        if !is_written("delay") {
            self.delay = WIRED_DELAY;
        }
        Ok(())
    }
}

pub(crate) fn queue_length<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<u32>, D::Error> {
    match u32::deserialize(from)? {
        frames @ 1..=LONGEST_QUEUE => Ok(Some(frames)),
        _ => Err(serde::de::Error::custom("a queue holds from 1 to 100000 frames")),
    }
}

pub(crate) fn burst_length<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<f32>, D::Error> {
    match f64::deserialize(from)? {
        frames @ 1.0..=1e6 => Ok(Some(frames as f32)),
        _ => Err(serde::de::Error::custom("a burst has from 1 to 1000000 frames on average")),
    }
}

/// How senders share the air.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    /// Each sender has a queue and a rate to itself, and nothing collides.
    Links,
    /// Neighbours contend for one channel as 802.11 stations do, and their frames can collide.
    Shared,
}

/// Settings that replace the medium's, for what a group's nodes send.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OwnMedium {
    /// Those settings of the propagation that differ.
    pub(crate) propagation: Option<Located<Propagation>>,
    /// Short for `propagation.range`.
    pub(crate) range: Option<Metres>,
    /// Short for `propagation.power`.
    pub(crate) power: Option<Dbm>,
    /// The rate at which each one's queue drains.
    pub(crate) rate: Option<Rate>,
    /// How many frames each one's queue holds.
    #[serde(deserialize_with = "queue_length")]
    pub(crate) queue: Option<u32>,
    /// The delay of their links, one way.
    pub(crate) delay: Option<Period>,
    /// How much that varies.
    pub(crate) jitter: Option<Period>,
    /// The chance that a receiver loses one of their frames.
    pub(crate) loss: Option<Ratio>,
    /// How many are lost in a row, on average.
    #[serde(deserialize_with = "burst_length")]
    pub(crate) burst: Option<f32>,
}

/// New settings for what nodes send.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MediumEdit {
    /// How far they are heard.
    pub range: Option<Metres>,
    /// Their transmit power, in place of a range.
    pub power: Option<Dbm>,
    /// The rate at which each one's queue drains.
    pub rate: Option<Rate>,
    /// The delay of their links, one way.
    pub delay: Option<Period>,
    /// How much that varies.
    pub jitter: Option<Period>,
    /// The chance that a receiver loses a frame.
    pub loss: Option<Ratio>,
    /// How many are lost in a row, on average.
    #[serde(deserialize_with = "burst_length")]
    pub burst: Option<f32>,
}

impl MediumEdit {
    pub(crate) fn propagation(self) -> Propagation {
        Propagation { range: self.range, power: self.power, ..Propagation::default() }
    }
}

impl fmt::Display for MediumEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = [
            self.range.map(|range| format!("range {range}")),
            self.power.map(|power| format!("power {power}")),
            self.rate.map(|rate| format!("rate {rate}")),
            self.delay.map(|delay| format!("delay {delay}")),
            self.jitter.map(|jitter| format!("jitter {jitter}")),
            self.loss.map(|loss| format!("loss {loss}")),
            self.burst.map(|burst| format!("burst {burst}")),
        ];
        f.write_str(&Vec::from_iter(settings.into_iter().flatten()).join(", "))
    }
}

/// The medium as it is for what a node sends.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sending {
    /// How far it is heard.
    pub propagation: Propagation,
    /// The rate at which its queue drains. If it `adapts`, this is the lowest.
    pub rate: BitRate,
    /// Whether its rate is `auto`.
    pub adapts: bool,
    /// That of its channel, under `access: shared`.
    pub phy: Option<Phy>,
    /// How many frames that holds, if the scenario says. See [`Self::queue_at`].
    pub queue: Option<u32>,
    /// The mean delay of its links.
    pub delay: Period,
    /// How much that varies.
    pub jitter: Period,
    /// The chance that a receiver loses a frame, on top of what propagation loses.
    pub loss: Ratio,
    /// How many are lost in a row on average, unless losses are independent.
    pub burst: Option<f32>,
}

impl Sending {
    pub(crate) fn of(all: &Medium) -> Self {
        let Medium { propagation, rate, queue, delay, jitter, loss, burst, .. } = *all;
        let adapts = all.written_rate == Rate::Auto;
        Self { propagation, rate, adapts, phy: None, queue, delay, jitter, loss, burst }
    }

    /// The same on a channel with this physical layer.
    pub(crate) fn on(self, phy: Option<Phy>) -> Self {
        let lowest = phy.filter(|_| self.adapts).map(|phy| phy.lowest());
        Self { phy, rate: lowest.unwrap_or(self.rate), ..self }
    }

    /// With a group's own settings, which were written at `place`.
    pub(crate) fn with(self, own: &OwnMedium, place: &Place) -> Result<Self, Fault> {
        let mut sending = self;
        let propagation = self.propagation;
        if let Some(written) = &own.propagation {
            sending.propagation = written.over(propagation);
            written.check(sending.propagation.model(), &written.place)?;
        }
        let OwnMedium { range, power, rate, queue, delay, jitter, loss, burst, .. } = *own;
        let edit = MediumEdit { range, power, rate, delay, jitter, loss, burst };
        edit.propagation().check(sending.propagation.model(), place)?;
        Ok(Self { queue: queue.or(sending.queue), ..sending.edited(edit) })
    }

    /// How many frames the queue holds while it drains at `rate`, the one being sent included.
    ///
    /// The default counts frames and not bytes, since netem can limit nothing else.
    pub fn queue_at(&self, rate: BitRate) -> u32 {
        self.queue.unwrap_or(Self::usual_queue(rate))
    }

    /// The same for a queue whose length the scenario leaves open.
    pub fn usual_queue(rate: BitRate) -> u32 {
        let half_a_second = u32::try_from(rate.0.div_ceil(2 * FRAME_BITS)).unwrap_or(u32::MAX);
        half_a_second.clamp(SHORTEST_DEFAULT_QUEUE, LONGEST_QUEUE)
    }

    /// As an event leaves it.
    pub fn edited(self, edit: MediumEdit) -> Self {
        Self {
            propagation: edit.propagation().over(self.propagation),
            rate: edit.rate.and_then(Rate::fixed).unwrap_or(self.rate),
            adapts: edit.rate.map_or(self.adapts, |rate| rate == Rate::Auto),
            phy: None,
            queue: self.queue,
            delay: edit.delay.unwrap_or(self.delay),
            jitter: edit.jitter.unwrap_or(self.jitter),
            loss: edit.loss.unwrap_or(self.loss),
            burst: edit.burst.or(self.burst),
        }
        .on(self.phy)
    }
}
