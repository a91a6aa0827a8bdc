//! Checks the timing of a medium that something else carries, from what goes in and comes out.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use emud_world::{BitRate, InterfaceId, Time};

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
    ports: BTreeMap<InterfaceId, Port>,
}

/// The port of a switch that leads to a receiver.
struct Port {
    rate: BitRate,
    /// When it had sent the last frame, at the latest.
    idle: Time,
}

impl Default for Audit {
    fn default() -> Self {
        Self {
            qualities: BTreeMap::new(),
            horizon: MEMORY,
            sent: HashMap::new(),
            in_order: VecDeque::new(),
            ports: BTreeMap::new(),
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

    /// Notes that frames reach a receiver through a switch's port of this rate.
    pub fn set_port(&mut self, receiver: InterfaceId, rate: BitRate) {
        self.ports.entry(receiver).or_insert(Port { rate, idle: Time::ZERO }).rate = rate;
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

    /// Who sent a frame of this `size`, if its transmission is known, and how far outside its link's
    /// span of delays it arrived. That is not known of one that may have waited at a port.
    ///
    /// Of identical frames, it is taken for the latest that could have arrived by then.
    pub fn trace(
        &mut self,
        time: Time,
        receiver: InterfaceId,
        frame: Fingerprint,
        size: usize,
    ) -> Option<(InterfaceId, Option<Duration>)> {
        let mut port = self.ports.get_mut(&receiver);
        let at_port = port.as_ref().map_or(Duration::ZERO, |port| port.rate.airtime(size));
        let alike = self.sent.get(&frame)?;
        let before = alike.range(..alike.partition_point(|(sent, _)| *sent <= time));
        let mut too_early = None;
        for &(sent, sender) in before.rev() {
            let Some(history) = self.qualities.get(&(sender, receiver)) else { continue };
            let (_, link) =
                history[history.partition_point(|(at, _)| *at <= sent).saturating_sub(1)];
            let least = link.delay.saturating_sub(link.jitter);
            let earliest = sent + at_port + least;
            if time >= earliest {
                let was_idle = port
                    .as_mut()
                    .is_none_or(|port| std::mem::replace(&mut port.idle, time - least) <= sent);
                let error = time - (sent + at_port + link.delay + link.jitter);
                return Some((sender, was_idle.then_some(error)));
            }
            too_early = Some((sender, Some(earliest - time)));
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
                rate: None,
                signal: None,
            });
            LinkChange { at: at(from), from: a, to: b, quality }
        };
        let mut audit = Audit::default();
        audit.follow(&[link(0, 50, 0), link(100, 10, 4)]);
        let [first, second] = [b"1", b"2"].map(|frame| Fingerprint::of(frame));
        audit.sent(at(90), a, first);
        audit.sent(at(110), a, second);
        audit.sent(at(200), a, second);
        assert_eq!(audit.trace(at(143), b, first, 100), Some((a, Some(ms(3)))));
        assert_eq!(audit.trace(at(100), b, first, 100), Some((a, Some(ms(40)))));
        assert_eq!(audit.trace(at(123), b, second, 100), Some((a, Some(ms(0)))));
        assert_eq!(audit.trace(at(201), b, second, 100), Some((a, Some(ms(77)))));
        assert_eq!(audit.trace(at(215), b, second, 100), Some((a, Some(ms(1)))));
        assert_eq!(audit.trace(at(143), a, first, 100), None);
        audit.sent(at(60_000), a, second);
        assert_eq!(audit.trace(at(60_010), b, first, 100), None);
    }

    #[test]
    fn a_frame_that_may_have_waited_at_a_port_is_traced_but_not_judged() {
        let [a, b] = [0, 1].map(InterfaceId);
        let ms = Duration::from_millis;
        let at = |millis| Time::ZERO + ms(millis);
        let quality = LinkQuality {
            delay: ms(5),
            jitter: ms(0),
            loss: Ratio(0.0),
            burst: None,
            rate: None,
            signal: None,
        };
        let mut audit = Audit::default();
        audit.follow(&[LinkChange { at: at(0), from: a, to: b, quality: Some(quality) }]);
        audit.set_port(b, BitRate(80_000));
        let [first, second] = [b"1", b"2"].map(|frame| Fingerprint::of(frame));
        audit.sent(at(0), a, first);
        audit.sent(at(1), a, second);
        assert_eq!(audit.trace(at(17), b, first, 100), Some((a, Some(ms(2)))));
        assert_eq!(audit.trace(at(27), b, second, 100), Some((a, None)));
    }
}
