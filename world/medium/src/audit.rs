//! Checks the timing of a medium that something else carries, from what goes in and comes out.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use emud_world::{InterfaceId, Time};

use crate::{LinkChange, LinkQuality};

/// A frame is known by so many of its first bytes, among which are its checksums.
const KNOWN_BY: usize = 96;
/// How long past its last due time a frame is remembered.
const MEMORY: Duration = Duration::from_secs(10);

/// What tells a frame from others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// Takes a frame, or at least its first 96 bytes.
    pub fn of(frame: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        frame[..frame.len().min(KNOWN_BY)].hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Matches receptions to their transmissions.
pub struct Audit {
    /// For each sender and receiver, what their link is like from each time on while it is up.
    qualities: BTreeMap<(InterfaceId, InterfaceId), Vec<(Time, LinkQuality)>>,
    horizon: Duration,
    /// When and by whom each frame was sent, oldest first.
    sent: HashMap<Fingerprint, VecDeque<(Time, InterfaceId)>>,
    in_order: VecDeque<(Time, Fingerprint)>,
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            qualities: BTreeMap::new(),
            horizon: MEMORY,
            sent: HashMap::new(),
            in_order: VecDeque::new(),
        }
    }
}

impl Audit {
    /// Takes the next changes that the medium follows.
    pub fn follow<'a>(&mut self, changes: impl IntoIterator<Item = &'a LinkChange>) {
        for &LinkChange { at, from, to, quality } in changes {
            let Some(quality) = quality else { continue };
            let history = self.qualities.entry((from, to)).or_default();
            let timing = |link: &LinkQuality| (link.delay, link.jitter);
            if history.last().is_none_or(|(_, last)| timing(last) != timing(&quality)) {
                let outdated = history.partition_point(|(since, _)| *since + self.horizon < at);
                history.drain(..outdated.saturating_sub(1));
                history.push((at, quality));
            }
            self.horizon = self.horizon.max(quality.delay + quality.jitter + MEMORY);
        }
    }

    /// Notes a transmission.
    pub fn sent(&mut self, time: Time, sender: InterfaceId, frame: Fingerprint) {
        while let Some((_, old)) = self.in_order.pop_front_if(|(at, _)| time - *at > self.horizon) {
            if self
                .sent
                .get_mut(&old)
                .is_some_and(|alike| alike.pop_front().is_some() && alike.is_empty())
            {
                self.sent.remove(&old);
            }
        }
        self.sent.entry(frame).or_default().push_back((time, sender));
        self.in_order.push_back((time, frame));
    }

    /// Who sent a frame, and how far outside its link's span of delays it arrived, if its
    /// transmission is known.
    ///
    /// Of identical frames, it is taken for the latest that could have arrived by then.
    pub fn trace(
        &self,
        time: Time,
        receiver: InterfaceId,
        frame: Fingerprint,
    ) -> Option<(InterfaceId, Duration)> {
        let alike = self.sent.get(&frame)?;
        let before = alike.range(..alike.partition_point(|(sent, _)| *sent <= time));
        let mut too_early = None;
        for &(sent, sender) in before.rev() {
            let Some(history) = self.qualities.get(&(sender, receiver)) else { continue };
            let (_, link) =
                history[history.partition_point(|(at, _)| *at <= sent).saturating_sub(1)];
            let earliest = sent + link.delay.saturating_sub(link.jitter);
            if time >= earliest {
                return Some((sender, time - (sent + link.delay + link.jitter)));
            }
            too_early = Some((sender, earliest - time));
        }
        too_early
    }
}

#[cfg(test)]
mod tests {
    use emud_world::Ratio;

    use super::*;

    #[test]
    fn a_reception_is_judged_by_its_link_as_that_was_when_it_was_sent() {
        let a = InterfaceId(0);
        let b = InterfaceId(1);
        let ms = Duration::from_millis;
        let at = |millis| Time::ZERO + ms(millis);
        let link = |from, delay, jitter| {
            let quality = Some(LinkQuality {
                delay: ms(delay),
                jitter: ms(jitter),
                loss: Ratio(0.0),
                burst: None,
            });
            LinkChange { at: at(from), from: a, to: b, quality }
        };
        let mut audit = Audit::default();
        audit.follow(&[link(0, 50, 0), link(100, 10, 4)]);
        let [first, second] = [b"1", b"2"].map(|frame| Fingerprint::of(frame));
        audit.sent(at(90), a, first);
        audit.sent(at(110), a, second);
        audit.sent(at(200), a, second);
        assert_eq!(audit.trace(at(143), b, first), Some((a, ms(3))));
        assert_eq!(audit.trace(at(100), b, first), Some((a, ms(40))));
        assert_eq!(audit.trace(at(123), b, second), Some((a, ms(0))));
        assert_eq!(audit.trace(at(201), b, second), Some((a, ms(77))));
        assert_eq!(audit.trace(at(215), b, second), Some((a, ms(1))));
        assert_eq!(audit.trace(at(143), a, first), None);
        audit.sent(at(60_000), a, second);
        assert_eq!(audit.trace(at(60_010), b, first), None);
    }
}
