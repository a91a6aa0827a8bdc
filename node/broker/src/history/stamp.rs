//! The time that a summary stands for.

use emud_world::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How fine a stamp is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "BrokerGranularity")]
pub(crate) enum Granularity {
    #[default]
    Second,
    Minute,
    Hour,
}

impl Granularity {
    fn seconds(self) -> u64 {
        match self {
            Self::Second => 1,
            Self::Minute => 60,
            Self::Hour => 3600,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Second => "second",
            Self::Minute => "minute",
            Self::Hour => "hour",
        }
    }
}

/// An interval of whole granules since time 0, or an instant if it has only one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    first: u32,
    last: u32,
    pub(super) granularity: Granularity,
}

impl Stamp {
    pub(super) fn instant(time: Time) -> Self {
        let second = (time.nanos() / 1_000_000_000).try_into().unwrap_or(u32::MAX);
        Self { first: second, last: second, granularity: Granularity::Second }
    }

    /// The least stamp at that granularity which holds all of this one.
    pub(super) fn to(self, granularity: Granularity) -> Self {
        let from = self.granularity.seconds();
        let to = granularity.seconds();
        let granule = |second: u64| (second / to).try_into().unwrap_or(u32::MAX);
        let last_second = (u64::from(self.last) + 1) * from - 1;
        Self {
            first: granule(u64::from(self.first) * from),
            last: granule(last_second),
            granularity,
        }
    }

    /// The interval that holds both.
    pub(super) fn with(self, other: Self) -> Self {
        let other = other.to(self.granularity);
        Self { first: self.first.min(other.first), last: self.last.max(other.last), ..self }
    }

    /// Where it begins and ends, in seconds.
    pub(super) fn bounds(self) -> [f64; 2] {
        let Self { first, last, .. } = self.to(Granularity::Second);
        [f64::from(first), f64::from(last) + 1.0]
    }
}

#[cfg(test)]
mod tests {
    use super::Granularity::{Hour, Minute, Second};
    use super::*;

    #[test]
    fn a_stamp_widens_to_a_coarser_granularity_and_keeps_its_length_at_a_finer_one() {
        let at = |seconds| Stamp::instant(Time::from_seconds(seconds));
        assert_eq!(at(3725.9).bounds(), [3725.0, 3726.0]);
        assert_eq!(at(3725.9).to(Minute).bounds(), [3720.0, 3780.0]);
        assert_eq!(
            at(3725.9).to(Hour).to(Minute),
            Stamp { first: 60, last: 119, granularity: Minute }
        );
        assert_eq!(at(59.0).to(Minute).with(at(60.0)).to(Second).bounds(), [0.0, 120.0]);
    }
}
