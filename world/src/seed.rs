//! Repeatable randomness.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A stream of random numbers. It is the same on every platform.
pub type Stream = rand_pcg::Pcg32;

/// The root of a family of independent random streams.
///
/// Every node, link and purpose derives a seed of its own, so that drawing one more number in one
/// place changes nothing anywhere else.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed for a named purpose.
    pub fn named(self, purpose: &str) -> Self {
        purpose.bytes().fold(self.numbered(u64::MAX), |seed, byte| seed.numbered(byte.into()))
    }

    /// The seed for one of many: a node, a query, a link.
    pub fn numbered(self, number: u64) -> Self {
        Self(scramble(scramble(self.0) ^ number))
    }

    /// This seed's draw from the exponential distribution with this `mean`.
    pub fn exponential(self, mean: Duration) -> Duration {
        let uniform = ((self.0 >> 11) + 1) as f64 / (1_u64 << 53) as f64;
        Duration::try_from_secs_f64(mean.as_secs_f64() * libm::log(uniform).abs())
            .unwrap_or(Duration::MAX)
    }

    /// The numbers that this seed stands for.
    pub fn stream(self) -> Stream {
        Stream::new(scramble(self.0), scramble(!self.0))
    }
}

/// The SplitMix64 step (Steele, Lea and Flood, 2014): a bijection that spreads every bit.
fn scramble(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_two_directions_of_a_link_and_different_purposes_get_different_seeds() {
        let mut seen = BTreeSet::new();
        for purpose in ["loss", "sols", ""] {
            for (a, b) in (0..40).flat_map(|a| (0..40).map(move |b| (a, b))) {
                assert!(seen.insert(Seed(1).named(purpose).numbered(a).numbered(b).0));
            }
        }
    }
}
