//! What a link that is up does to the frames that cross it.

use emud_world::{InterfaceId, Seed, Stream, Time};
use rand::RngExt;

use crate::LinkQuality;
use crate::decibels::ratio;

/// It is read for every reception, so it is kept small.
pub(crate) struct Link {
    pub(crate) receiver: InterfaceId,
    /// Whether the receiver takes unicast frames that are meant for others.
    overheard: bool,
    /// Whether the receiver's interface is down.
    pub(crate) is_receiver_down: bool,
    pub(crate) is_faint: bool,
    /// Whether it has come up during its sender's present transmission.
    pub(crate) came_late: bool,
    /// The mean signal in milliwatts, if a shared channel goes by that.
    pub(crate) power: Option<f32>,
    /// The power with which its sender's present transmission arrives.
    pub(crate) arriving: f32,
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

/// What a link does to a frame that its signal has let through.
fn beside_signal(quality: LinkQuality) -> LinkQuality {
    let loss = quality.signal.map_or(quality.loss, |signal| signal.other_loss);
    LinkQuality { loss, signal: None, ..quality }
}

fn is_certain(quality: LinkQuality) -> bool {
    quality.loss.0 == 0.0 && quality.jitter.is_zero()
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
        let signal = quality.signal;
        let quality = beside_signal(quality);
        let is_certain = is_certain(quality);
        let chance = (!is_certain).then(|| {
            Box::new(Chance {
                quality,
                random: seed.stream(),
                bursts: quality.bursts().map(|[begins, ends]| [begins, 1.0 - ends]),
                lost_last: replaces.and_then(|old| old.chance.as_ref()?.lost_last),
            })
        });
        let delay_nanos = quality.delay.as_nanos() as u64;
        Self {
            receiver,
            overheard,
            is_receiver_down: false,
            is_faint: signal.is_some_and(|signal| signal.is_faint),
            came_late: replaces.is_some_and(|old| old.came_late),
            power: signal.map(|signal| ratio(signal.level.into()) as f32),
            arriving: replaces.map_or(0.0, |old| old.arriving),
            delay_nanos,
            chance,
        }
    }

    /// Takes a new quality if only its signal differs, as it mostly does. Returns whether it did.
    pub(crate) fn retune(&mut self, quality: LinkQuality) -> bool {
        let Some(signal) = quality.signal else { return false };
        let rest = beside_signal(quality);
        let is_same = match &self.chance {
            Some(chance) => chance.quality == rest,
            None => is_certain(rest) && u128::from(self.delay_nanos) == rest.delay.as_nanos(),
        };
        if is_same {
            self.is_faint = signal.is_faint;
            self.power = Some(ratio(signal.level.into()) as f32);
        }
        is_same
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
