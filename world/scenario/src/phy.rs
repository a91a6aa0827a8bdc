//! The physical layer of a shared channel: its timing, and the rates that this has.

use emud_world::{BitRate, Fault};

use crate::{Channel, Guard, Timing, Width};

const DSSS_KILOBITS: [u64; 4] = [1000, 2000, 5500, 11_000];
const OFDM_KILOBITS: [u64; 8] = [6000, 9000, 12_000, 18_000, 24_000, 36_000, 48_000, 54_000];
/// Twice the data bits that a subcarrier has in a symbol, at MCS 0 to 7.
const HT_HALF_BITS: [u64; 8] = [1, 2, 3, 4, 6, 8, 9, 10];
/// Rates such as 72.2 Mbit/s are written rounded.
const ROUNDING: f64 = 0.007;

/// Whether it is one of the rates of 802.11b or 802.11a.
pub(crate) fn is_legacy(rate: BitRate) -> bool {
    DSSS_KILOBITS.iter().chain(&OFDM_KILOBITS).any(|kilobits| 1000 * kilobits == rate.0)
}

/// A channel's settings, with those that follow from its rates filled in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Phy {
    /// As they are written.
    pub channel: Channel,
    /// Its slots, spaces and preambles.
    pub timing: Timing,
    /// Only `ht` has a choice of these three.
    pub width: Width,
    /// The most spatial streams.
    pub streams: u32,
    /// The guard interval.
    pub guard: Guard,
    /// The lowest of the timing's own rates, and of those that its senders start with.
    pub slowest: BitRate,
}

impl Phy {
    /// The plainest that agrees with `channel` and has the `rates` that senders start with.
    pub(crate) fn fitting(channel: Channel, rates: &[BitRate], adapts: bool) -> Self {
        let is_for_ht = channel.width.is_some()
            || channel.streams.is_some()
            || channel.guard.is_some()
            || channel.aggregation.is_some();
        let kilobits = || rates.iter().map(|rate| rate.0.div_ceil(1000));
        let timing =
            channel.timing.unwrap_or(if is_for_ht || kilobits().any(|rate| rate > 54_000) {
                Timing::Ht
            } else if adapts
                || kilobits().any(|rate| rate > 11_000 || OFDM_KILOBITS.contains(&rate))
            {
                Timing::Ofdm
            } else {
                Timing::Dsss
            });
        let lowest = Self::lowest_of(timing);
        let slowest = BitRate(rates.iter().map(|rate| rate.0).fold(lowest.0, u64::min));
        let plain =
            Self { channel, timing, width: Width::Twenty, streams: 1, guard: Guard::Long, slowest };
        if timing != Timing::Ht {
            return plain;
        }
        let choices = plain.ht_choices();
        let has_all = |phy: &&Self| rates.iter().all(|rate| phy.has(*rate));
        let reaches_all = |phy: &&Self| rates.iter().all(|rate| phy.reaches(*rate));
        let found = choices.iter().find(has_all).or(choices.iter().find(reaches_all));
        *found.or(choices.last()).unwrap_or(&plain)
    }

    /// Those that its `channel` allows, from the plainest on.
    fn ht_choices(self) -> Vec<Self> {
        let Channel { width, streams, guard, .. } = self.channel;
        let mut choices = Vec::new();
        for streams in streams.map_or(1..=4, |given| given..=given) {
            for width in width.map_or(vec![Width::Twenty, Width::Forty], |given| vec![given]) {
                for guard in guard.map_or(vec![Guard::Long, Guard::Short], |given| vec![given]) {
                    choices.push(Self { width, streams, guard, ..self });
                }
            }
        }
        choices
    }

    fn lowest_of(timing: Timing) -> BitRate {
        BitRate(1000 * if timing == Timing::Dsss { DSSS_KILOBITS[0] } else { OFDM_KILOBITS[0] })
    }

    /// The rate that every station of its timing can receive.
    pub fn lowest(&self) -> BitRate {
        Self::lowest_of(self.timing)
    }

    /// Those of 802.11b or 802.11a, in rising order. Under `ht`, control and group frames have them.
    pub fn legacy_rates(&self) -> impl Iterator<Item = BitRate> + use<> {
        let all = if self.timing == Timing::Dsss { &DSSS_KILOBITS[..] } else { &OFDM_KILOBITS };
        all.iter().map(|kilobits| BitRate(1000 * kilobits))
    }

    /// Those of 802.11n's MCS 0 to 7, with so many streams.
    pub fn ht_rates(&self, streams: u32) -> [BitRate; 8] {
        let subcarriers = if self.width == Width::Twenty { 52 } else { 108 };
        let symbol_nanos = if self.guard == Guard::Long { 4000 } else { 3600 };
        HT_HALF_BITS.map(|half_bits| {
            BitRate(u64::from(streams) * subcarriers * half_bits * 500_000_000 / symbol_nanos)
        })
    }

    fn rates(&self) -> Vec<BitRate> {
        match self.timing {
            Timing::Ht => (1..=self.streams).flat_map(|streams| self.ht_rates(streams)).collect(),
            Timing::Dsss | Timing::Ofdm => self.legacy_rates().collect(),
        }
    }

    /// Whether a rate of the standard is as high as a written one, but for rounding.
    pub fn covers(standard: BitRate, written: BitRate) -> bool {
        standard.0 as f64 * (1.0 + ROUNDING) >= written.0 as f64
    }

    fn has(&self, rate: BitRate) -> bool {
        self.rates().into_iter().any(|own| Self::covers(own, rate) && Self::covers(rate, own))
    }

    fn fastest(&self) -> BitRate {
        self.rates().pop().unwrap_or(self.lowest())
    }

    fn reaches(&self, rate: BitRate) -> bool {
        Self::covers(self.fastest(), rate)
    }

    /// Refuses a rate that it cannot reach. The fault has no place.
    pub(crate) fn check(&self, rate: BitRate) -> Result<(), Fault> {
        if self.reaches(rate) {
            return Ok(());
        }
        let most = (self.fastest().0 as f64 / 1e5).round() / 10.0;
        let timing = serde_json::json!(self.timing);
        let timing = timing.as_str().unwrap_or_default();
        let fault = Fault::new(format!(
            "this channel's timing is `{timing}`, which reaches {most}Mbit and not {rate}"
        ));
        let needed = Self::fitting(Channel::default(), &[rate], false);
        Err(fault.help(match needed.timing {
            _ if !needed.reaches(rate) => {
                "802.11n ends at 600Mbit; `access: links` takes any rate".into()
            }
            Timing::Dsss | Timing::Ofdm => "write `channel: {timing: ofdm}`".into(),
            Timing::Ht => format!(
                "write `channel: {{timing: ht, width: {}MHz, streams: {}, guard: {}}}`",
                needed.width.megahertz(),
                needed.streams,
                if needed.guard == Guard::Long { "long" } else { "short" },
            ),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fitting(megabits: f64) -> Phy {
        Phy::fitting(Channel::default(), &[BitRate((megabits * 1e6) as u64)], false)
    }

    #[test]
    fn the_timing_fits_the_rate() {
        let timings = [2.0, 5.5, 6.0, 9.0, 11.0, 12.0, 54.0, 65.0].map(|rate| fitting(rate).timing);
        let [b, a, n] = [Timing::Dsss, Timing::Ofdm, Timing::Ht];
        assert_eq!(timings, [b, b, a, a, b, a, a, n]);
    }

    #[test]
    fn each_rate_of_802_11n_gets_the_settings_of_the_standards_tables() {
        let cases = [
            (65.0, 20, 1, Guard::Long),
            (72.2, 20, 1, Guard::Short),
            (130.0, 20, 2, Guard::Long),
            (150.0, 40, 1, Guard::Short),
            (300.0, 40, 2, Guard::Short),
            (600.0, 40, 4, Guard::Short),
        ];
        for (rate, width, streams, guard) in cases {
            let phy = fitting(rate);
            assert_eq!(
                (phy.width.megahertz(), phy.streams, phy.guard),
                (width, streams, guard),
                "{rate}"
            );
        }
        assert!(fitting(700.0).check(BitRate(700_000_000)).is_err());
    }
}
