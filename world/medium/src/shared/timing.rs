//! How long 802.11's frames and the spaces between them last.

use std::time::Duration;

use emud_scenario::{Phy, Timing};
use emud_world::BitRate;

use super::thresholds::Thresholds;
use crate::modes::{Mode, Modes};

const ETHERNET_HEADER: usize = 14;
/// The MAC header, LLC with SNAP, and the checksum.
const DATA_OVERHEAD: usize = 24 + 8 + 4;
/// A CTS is as long.
const ACK_BYTES: usize = 14;
const RTS_BYTES: usize = 20;
const BLOCK_ACK_BYTES: usize = 32;
/// 802.11n's frames have this field too.
const QOS_BYTES: usize = 2;
const SYMBOL_MICROS: u64 = 4;
/// The service field before an OFDM frame, and the tail after it.
const OFDM_EXTRA_BITS: u64 = 16 + 6;

/// A channel's settings, with the usual values filled in.
pub(super) struct Rules {
    timing: Timing,
    pub(super) modes: Modes,
    pub(super) thresholds: Thresholds,
    pub(super) slot: Duration,
    pub(super) sifs: Duration,
    pub(super) difs: Duration,
    /// How long a transmission goes unnoticed. It is less than a slot.
    pub(super) sensing: Duration,
    preamble: Duration,
    /// Those of its header, which has the most robust modulation.
    pub(super) header_bits: f64,
    /// In rising order.
    basic_rates: Vec<u64>,
    is_basic_rate_set: bool,
    broadcast_rate: Option<BitRate>,
    /// The most frames in one transmission.
    pub(super) aggregation: usize,
    window: [u32; 2],
    pub(super) retries: u32,
    rts_above: u64,
}

impl Rules {
    /// `noise` is in dBm.
    pub(super) fn of(phy: &Phy, noise: f64) -> Self {
        let Phy { channel, timing, .. } = *phy;
        let (micros, least_window, basic_rates) = match timing {
            Timing::Dsss => ([20, 10, 15, 192], 31, vec![1_000_000, 2_000_000]),
            Timing::Ofdm | Timing::Ht => {
                ([9, 16, 4, 20], 15, vec![6_000_000, 12_000_000, 24_000_000])
            }
        };
        let [slot, sifs, sensing, preamble] = micros.map(Duration::from_micros);
        let slot = channel.slot.map_or(slot, |slot| slot.0);
        Self {
            timing,
            modes: Modes::of(phy),
            thresholds: Thresholds::of(phy, noise),
            header_bits: if timing == Timing::Dsss { 48.0 } else { 24.0 },
            broadcast_rate: channel.broadcast_rate.or(channel.basic_rate),
            aggregation: if timing == Timing::Ht {
                channel.aggregation.unwrap_or(64) as usize
            } else {
                1
            },
            slot,
            sifs,
            // 802.11n's stations wait for the AIFS of best effort.
            difs: sifs + slot * if timing == Timing::Ht { 3 } else { 2 },
            sensing: sensing.min(slot * 3 / 4),
            preamble: channel.preamble.map_or(preamble, |preamble| preamble.0),
            basic_rates: channel.basic_rate.map_or(basic_rates, |rate| vec![rate.0]),
            is_basic_rate_set: channel.basic_rate.is_some(),
            window: channel.window.unwrap_or([least_window, 1023]),
            retries: channel.retries.unwrap_or(6),
            rts_above: channel.rts.map_or(u64::MAX, |size| size.0),
        }
    }

    /// The bytes on the air of an Ethernet frame of this size.
    pub(super) fn on_air(&self, ethernet_size: usize) -> usize {
        let overhead = DATA_OVERHEAD + if self.timing == Timing::Ht { QOS_BYTES } else { 0 };
        ethernet_size.saturating_sub(ETHERNET_HEADER).saturating_add(overhead)
    }

    /// The rate of the group frames of a sender whose slowest link has this one.
    pub(super) fn broadcast_rate(&self, slowest: BitRate) -> BitRate {
        self.broadcast_rate.unwrap_or(BitRate(self.basic_rates[0].min(slowest.0)))
    }

    /// The mode of the control frames that go with data at this rate.
    pub(super) fn control(&self, data: BitRate) -> Mode {
        self.modes.basic(self.basic_rate(data))
    }

    /// The airtime of an ACK or a CTS, or of a block ACK.
    pub(super) fn reply(&self, control: &Mode, is_block: bool) -> Duration {
        self.airtime(if is_block { BLOCK_ACK_BYTES } else { ACK_BYTES }, control)
    }

    /// The airtime of the RTS for a unicast transmission of so many bytes, if it needs one.
    pub(super) fn rts(&self, bytes: usize, control: &Mode) -> Option<Duration> {
        (bytes as u64 > self.rts_above).then(|| self.airtime(RTS_BYTES, control))
    }

    /// 802.11n adds its own header, and a training field for each stream.
    pub(super) fn preamble(&self, mode: &Mode) -> Duration {
        let more = mode.streams.map_or(0, |streams| 12 + 4 * streams.next_power_of_two());
        self.preamble + Duration::from_micros(more.into())
    }

    /// How long after its frame a sender waits for a reply to show itself.
    pub(super) fn timeout(&self) -> Duration {
        self.sifs + self.slot + self.preamble
    }

    /// EIFS less DIFS: room for the slowest ACK that a garbled frame at this rate may get.
    pub(super) fn caution(&self, rate: BitRate) -> Duration {
        let slowest = self.basic_rate(rate).0.min(self.basic_rates[0]);
        self.sifs + self.airtime(ACK_BYTES, &self.modes.basic(BitRate(slowest)))
    }

    /// The most slots that a sender backs off for, after so many failures in a row.
    pub(super) fn window(&self, failures: u32) -> u32 {
        let [least, most] = self.window;
        (((least + 1) << failures.min(15)) - 1).min(most)
    }

    fn basic_rate(&self, data: BitRate) -> BitRate {
        let suits = |rate: &&u64| self.is_basic_rate_set || **rate <= data.0;
        self.basic_rates.iter().rfind(suits).map_or(data, |rate| BitRate(*rate))
    }

    /// DSSS fills whole microseconds, and OFDM whole symbols.
    pub(super) fn airtime(&self, bytes: usize, mode: &Mode) -> Duration {
        let (extra_bits, grain) = match self.timing {
            Timing::Dsss => (0, 1),
            Timing::Ofdm | Timing::Ht => (OFDM_EXTRA_BITS, SYMBOL_MICROS),
        };
        let bits = (bytes as u64).saturating_mul(8).saturating_add(extra_bits);
        let grains = bits.saturating_mul(1_000_000 / grain).div_ceil(mode.rate.0.max(1));
        self.preamble(mode) + Duration::from_micros(grains.saturating_mul(grain))
    }
}
