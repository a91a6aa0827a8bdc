//! What a link that is up does to the frames that cross it.

use emud_world::{InterfaceId, Seed, Stream, Time};
use rand::RngExt;

use crate::LinkQuality;

/// It is read for every reception, so it is kept small.
pub(crate) struct Link {
    pub(crate) receiver: InterfaceId,
    /// Whether the receiver takes unicast frames that are meant for others.
    overheard: bool,
    /// Whether the receiver's interface is down.
    pub(crate) is_receiver_down: bool,
    delay_nanos: u64,
    /// Only a link with loss or jitter has it.
    chance: Option<Box<Chance>>,
}

struct Chance {
    quality: LinkQuality,
    random: Stream,
    /// The chance of loss after a frame that got through, and after one that did not.
    bursts: Option<[f64; 2]>,
    /// The state of Gilbert's model. Before the first frame it is the stationary one.
    lost_last: Option<bool>,
}

impl Link {
    /// A burst that is under way on the link that it `replaces` goes on.
    pub(crate) fn new(
        receiver: InterfaceId,
        overheard: bool,
        quality: LinkQuality,
        seed: Seed,
        replaces: Option<&Self>,
    ) -> Self {
        let is_certain = quality.loss.0 == 0.0 && quality.jitter.is_zero();
        let chance = (!is_certain).then(|| {
            Box::new(Chance {
                quality,
                random: seed.stream(),
                bursts: quality.bursts().map(|[begins, ends]| [begins, 1.0 - ends]),
                lost_last: replaces.and_then(|old| old.chance.as_ref()?.lost_last),
            })
        });
        let delay_nanos = quality.delay.as_nanos() as u64;
        Self { receiver, overheard, is_receiver_down: false, delay_nanos, chance }
    }

    /// Whether its receiver takes a frame with this addressee.
    #[inline]
    pub(crate) fn takes(&self, addressee: Option<InterfaceId>) -> bool {
        !self.is_receiver_down && (self.overheard || addressee.is_none_or(|to| to == self.receiver))
    }

    /// Draws whether the next frame to cross it is lost.
    #[inline]
    pub(crate) fn loses(&mut self) -> bool {
        let Some(chance) = self.chance.as_deref_mut() else { return false };
        let loss = match (chance.bursts, chance.lost_last) {
            (Some(after), Some(lost)) => after[usize::from(lost)],
            _ => chance.quality.loss.0,
        };
        *chance.lost_last.insert(chance.random.random_bool(loss))
    }

    /// Draws when a frame that has been sent `now` arrives.
    #[inline]
    pub(crate) fn arrival(&mut self, now: Time) -> Time {
        let Some(Chance { quality, random, .. }) = self.chance.as_deref_mut() else {
            return Time::from_nanos(now.nanos().saturating_add(self.delay_nanos));
        };
        let LinkQuality { delay, jitter, .. } = *quality;
        now + (delay + jitter.mul_f64(2.0 * random.random::<f64>())).saturating_sub(jitter)
    }
}
