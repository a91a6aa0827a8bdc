//! Measures each link between radios by the numbered probes that they broadcast. No I/O.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use emud_report::LinkSample;
use emud_world::{NodeId, Time};

/// A sample has at least so many probes, and a link that loses more in a row is down.
const SAMPLE: u32 = 20;

/// The mean time between one radio's probes. Up to 20 radios send 40 a second between them at
/// most, which takes 3% of the air at 1 Mbit/s.
pub(super) fn interval(radios: usize) -> Duration {
    Duration::from_millis(25 * radios.clamp(4, 20) as u64)
}

/// When one radio sends its probes.
pub(super) struct Prober {
    interval: Duration,
    sent: u32,
    due: Time,
    /// Spreads them, or radios that start together would always collide.
    random: RandomState,
}

impl Prober {
    pub(super) fn new(interval: Duration) -> Self {
        let mut prober = Self { interval, sent: 0, due: Time::ZERO, random: RandomState::new() };
        prober.due = prober.slot();
        prober
    }

    /// Anywhere within the next interval that has no probe yet.
    fn slot(&self) -> Time {
        let share = (self.random.hash_one(self.sent) % 1000) as f64 / 1000.0;
        Time::ZERO + self.interval.mul_f64(f64::from(self.sent) + share)
    }

    /// The number of the next probe, if that is due.
    pub(super) fn poll(&mut self, now: Time) -> Option<u32> {
        if now < self.due {
            return None;
        }
        self.sent += 1;
        self.due = self.slot();
        Some(self.sent)
    }
}

struct Open {
    /// It ends at the last probe that was heard.
    sample: LinkSample,
    number: u32,
    signals: Vec<i8>,
}

impl Open {
    /// Closes the sample, and opens the next where it ends.
    fn close(&mut self) -> Option<LinkSample> {
        let sum: f64 = self.signals.iter().copied().map(f64::from).sum();
        let signal = (!self.signals.is_empty()).then(|| sum / self.signals.len() as f64);
        let closed = LinkSample { signal, ..self.sample };
        self.signals.clear();
        self.sample = LinkSample { start: closed.end, sent: 0, heard: 0, ..closed };
        (closed.sent > 0).then_some(closed)
    }
}

/// What one radio makes of the others' probes.
pub(super) struct LinkMeter {
    own: NodeId,
    interval: Duration,
    senders: BTreeMap<NodeId, Open>,
}

impl LinkMeter {
    pub(super) fn new(own: NodeId, interval: Duration) -> Self {
        Self { own, interval, senders: BTreeMap::new() }
    }

    pub(super) fn has_heard(&self) -> bool {
        !self.senders.is_empty()
    }

    /// Returns the sample that a probe completes.
    pub(super) fn hear(&mut self, from: NodeId, number: u32, now: Time) -> Option<LinkSample> {
        let open = self.senders.entry(from).or_insert_with(|| {
            let start = now - self.interval.saturating_mul(number);
            let sample = LinkSample {
                from,
                to: self.own,
                start,
                end: start,
                sent: 0,
                heard: 0,
                signal: None,
            };
            Open { sample, number: 0, signals: Vec::new() }
        });
        let mut closed = None;
        match number.wrapping_sub(std::mem::replace(&mut open.number, number)) {
            0 => return None,
            step @ ..=SAMPLE => open.sample.sent += step,
            _ => {
                closed = open.close();
                open.sample.start = open.sample.end.max(now - self.interval);
                open.sample.sent = 1;
            }
        }
        open.sample.heard += 1;
        open.sample.end = now;
        if open.sample.sent >= SAMPLE { open.close() } else { closed }
    }

    /// Takes a reading of a sender's signal, in dBm.
    pub(super) fn note_signal(&mut self, from: NodeId, level: i8, now: Time) {
        // A driver goes on telling the last signal of one that has fallen silent.
        let is_recent = |open: &&mut Open| now - open.sample.end < self.interval * SAMPLE;
        if let Some(open) = self.senders.get_mut(&from).filter(is_recent) {
            open.signals.push(level);
        }
    }

    /// The samples that are open when the run ends.
    pub(super) fn finish(&mut self, end: Time) -> Vec<LinkSample> {
        let close = |open: &mut Open| {
            let missed = (end - open.sample.end).div_duration_f64(self.interval);
            if missed < f64::from(SAMPLE) {
                // The last one may not have been due yet.
                open.sample.sent += (missed - 0.5).max(0.0) as u32;
                open.sample.end = end;
            }
            open.close()
        };
        self.senders.values_mut().filter_map(close).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The start, the end, and the probes sent and heard of each sample, at ten probes a second.
    fn measure(arrives: impl Fn(u32) -> bool) -> Vec<(f64, f64, u32, u32)> {
        let mut meter = LinkMeter::new(NodeId(1), interval(2));
        let at = |number: u32| Time::from_nanos(100_000_000 * u64::from(number));
        let heard = (1..=100).filter(|number| arrives(*number));
        let mut samples = Vec::from_iter(heard.filter_map(|it| meter.hear(NodeId(0), it, at(it))));
        samples.extend(meter.finish(at(100)));
        samples.iter().map(|it| (it.start.seconds(), it.end.seconds(), it.sent, it.heard)).collect()
    }

    #[test]
    fn samples_follow_each_other_and_count_what_was_missed() {
        let samples = measure(|number| number % 4 == 0);
        assert_eq!(samples[..2], [(0.0, 2.0, 20, 5), (2.0, 4.0, 20, 5)]);
        assert_eq!(samples.len(), 5);
    }

    #[test]
    fn a_long_silence_is_no_sample() {
        let samples = measure(|number| (31..=45).contains(&number) || (71..=75).contains(&number));
        assert_eq!(samples, [(3.0, 4.5, 15, 15), (7.0, 7.5, 5, 5)]);
    }

    #[test]
    fn a_radio_sends_one_probe_in_each_interval() {
        let mut prober = Prober::new(interval(2));
        let numbers = (0..1000)
            .filter_map(|millis| prober.poll(Time::from_nanos(millis * 1_000_000 + 999_999)));
        assert_eq!(Vec::from_iter(numbers), Vec::from_iter(1..=10));
    }
}
