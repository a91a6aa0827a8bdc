//! How long 802.11's frames and the spaces between them last.

use std::time::Duration;

use emud_scenario::{Network, Scenario, Timing};
use emud_world::BitRate;

const ETHERNET_HEADER: usize = 14;
/// The MAC header, LLC with SNAP, and the checksum.
const DATA_OVERHEAD: usize = 24 + 8 + 4;
/// A CTS is as long.
const ACK_BYTES: usize = 14;
const RTS_BYTES: usize = 20;
const FASTEST_DSSS: u64 = 11_000_000;
const SYMBOL_MICROS: u64 = 4;
/// The service field before an OFDM frame, and the tail after it.
const OFDM_EXTRA_BITS: u64 = 16 + 6;

/// A channel's settings, with the usual values filled in.
pub(super) struct Rules {
    pub(super) timing: Timing,
    pub(super) slot: Duration,
    pub(super) sifs: Duration,
    pub(super) difs: Duration,
    /// How long a transmission goes unnoticed. It is less than a slot.
    pub(super) sensing: Duration,
    pub(super) preamble: Duration,
    /// In rising order.
    basic_rates: Vec<u64>,
    is_basic_rate_set: bool,
    window: [u32; 2],
    pub(super) retries: u32,
    rts_above: u64,
}

impl Rules {
    pub(super) fn of(scenario: &Scenario, network: &Network) -> Self {
        let channel = network.medium.channel;
        let stations = scenario.interfaces.iter().filter(|it| it.network == network.id);
        let mut rates = stations.map(|interface| interface.sending.rate);
        let is_fast = rates.any(|rate| rate.0 > FASTEST_DSSS);
        let timing = channel.timing.unwrap_or(if is_fast { Timing::Ofdm } else { Timing::Dsss });
        let (micros, least_window, basic_rates) = match timing {
            Timing::Dsss => ([20, 10, 15, 192], 31, vec![1_000_000, 2_000_000]),
            Timing::Ofdm => ([9, 16, 4, 20], 15, vec![6_000_000, 12_000_000, 24_000_000]),
        };
        let [slot, sifs, sensing, preamble] = micros.map(Duration::from_micros);
        let slot = channel.slot.map_or(slot, |slot| slot.0);
        Self {
            timing,
            slot,
            sifs,
            difs: sifs + 2 * slot,
            sensing: sensing.min(slot * 3 / 4),
            preamble: channel.preamble.map_or(preamble, |preamble| preamble.0),
            basic_rates: channel.basic_rate.map_or(basic_rates, |rate| vec![rate.0]),
            is_basic_rate_set: channel.basic_rate.is_some(),
            window: channel.window.unwrap_or([least_window, 1023]),
            retries: channel.retries.unwrap_or(6),
            rts_above: channel.rts.map_or(u64::MAX, |size| size.0),
        }
    }

    /// The airtime of an Ethernet frame of this size.
    pub(super) fn data(&self, size: usize, rate: BitRate) -> Duration {
        self.airtime(on_air(size), rate)
    }

    /// The airtime of the ACK or the CTS for data at this rate.
    pub(super) fn reply(&self, rate: BitRate) -> Duration {
        self.airtime(ACK_BYTES, self.basic_rate(rate))
    }

    /// The airtime of the RTS for a unicast frame, if it needs one.
    pub(super) fn rts(&self, size: usize, rate: BitRate) -> Option<Duration> {
        let is_long = on_air(size) as u64 > self.rts_above;
        is_long.then(|| self.airtime(RTS_BYTES, self.basic_rate(rate)))
    }

    /// How long after its frame a sender waits for a reply to show itself.
    pub(super) fn timeout(&self) -> Duration {
        self.sifs + self.slot + self.preamble
    }

    /// EIFS less DIFS: room for the slowest ACK that a garbled frame at this rate may get.
    pub(super) fn caution(&self, rate: BitRate) -> Duration {
        let slowest = self.basic_rate(rate).0.min(self.basic_rates[0]);
        self.sifs + self.airtime(ACK_BYTES, BitRate(slowest))
    }

    /// The most slots that a sender backs off for, after so many failures in a row.
    pub(super) fn window(&self, failures: u32) -> u32 {
        let [least, most] = self.window;
        (((least + 1) << failures.min(15)) - 1).min(most)
    }

    /// The rate of the control frames that go with data at this rate.
    pub(super) fn basic_rate(&self, data: BitRate) -> BitRate {
        let suits = |rate: &&u64| self.is_basic_rate_set || **rate <= data.0;
        self.basic_rates.iter().rfind(suits).map_or(data, |rate| BitRate(*rate))
    }

    /// DSSS fills whole microseconds, and OFDM whole symbols.
    fn airtime(&self, bytes: usize, rate: BitRate) -> Duration {
        let (extra_bits, grain) = match self.timing {
            Timing::Dsss => (0, 1),
            Timing::Ofdm => (OFDM_EXTRA_BITS, SYMBOL_MICROS),
        };
        let bits = (bytes as u64).saturating_mul(8).saturating_add(extra_bits);
        let grains = bits.saturating_mul(1_000_000 / grain).div_ceil(rate.0.max(1));
        self.preamble + Duration::from_micros(grains.saturating_mul(grain))
    }
}

fn on_air(ethernet_size: usize) -> usize {
    ethernet_size.saturating_sub(ETHERNET_HEADER).saturating_add(DATA_OVERHEAD)
}
