//! Finds a flow's outages: the gaps between its arrivals in which datagrams were due and did not come.
//!
//! A datagram is due at the flow's least latency after it was sent. Times here are those of sending,
//! so a long way takes nothing from a recovery and adds nothing to it.

use std::collections::VecDeque;
use std::time::Duration;

use emud_report::Loss;
use emud_world::Time;

/// Losses in queues and in the air come by chance. They make an outage only when so many come in a
/// row, and last so long.
const LEAST_BY_CHANCE: (u32, Duration) = (10, Duration::from_secs(1));
/// A datagram that comes this late, or a whole interval, has not come when it was due.
const LATENESS: Duration = Duration::from_secs(1);

/// When an outage began, and for how much of it there was a path.
pub(crate) type Found = (Time, Duration);

pub(crate) struct Outages {
    /// The flow's mean.
    interval: Duration,
    least_latency: Option<Duration>,
    /// Those that are yet to end a silence: when each came, and when it was sent.
    arrivals: VecDeque<[Time; 2]>,
    silence: Option<Silence>,
}

/// The datagrams that have failed to come since the last arrival.
struct Silence {
    start: Time,
    /// When the last was sent, and whether it had a path.
    last: (Time, bool),
    count: u32,
    count_with_path: u32,
    /// Until the last was sent.
    time_with_path: Duration,
    /// Whether any had a path, and failed for want of a route or in a loop.
    is_misrouted: bool,
}

impl Outages {
    pub(crate) fn new(interval: Duration) -> Self {
        Self { interval, least_latency: None, arrivals: VecDeque::new(), silence: None }
    }

    pub(crate) fn least_latency(&self) -> Duration {
        self.least_latency.unwrap_or_default()
    }

    /// Takes the next arrival, as it happens.
    pub(crate) fn arrive(&mut self, at: Time, sent: Time) {
        self.least_latency = Some(self.least_latency.unwrap_or(Duration::MAX).min(at - sent));
        self.arrivals.push_back([at, sent]);
    }

    /// Takes the next datagram in order of sending, once it is overdue. Its `fate` is when it
    /// arrived, or why it has not.
    pub(crate) fn add(
        &mut self,
        sent: Time,
        had_path: bool,
        fate: Result<Time, Loss>,
    ) -> Option<Found> {
        let due = sent + self.least_latency();
        let mut found = None;
        while let Some(arrival) = self.arrivals.pop_front_if(|[at, _]| *at < due) {
            found = found.or(self.end(arrival));
        }
        if fate.is_ok_and(|arrived| arrived < due + self.interval.min(LATENESS)) {
            return found;
        }
        let has_path = had_path && fate != Err(Loss::NoPath);
        let silence = self.silence.get_or_insert(Silence {
            start: sent,
            last: (sent, false),
            count: 0,
            count_with_path: 0,
            time_with_path: Duration::ZERO,
            is_misrouted: false,
        });
        if let (last, true) = std::mem::replace(&mut silence.last, (sent, has_path)) {
            silence.time_with_path +=
                if has_path { sent - last } else { self.interval.min(sent - last) };
        }
        silence.count += 1;
        silence.count_with_path += u32::from(has_path);
        silence.is_misrouted |= matches!(fate, Err(Loss::NoRoute | Loss::Loop));
        found
    }

    fn end(&mut self, [arrived, sent]: [Time; 2]) -> Option<Found> {
        let silence = self.silence.take()?;
        let end = (arrived - self.least_latency()).min(silence.last.0 + self.interval);
        let lacked_path = silence.count_with_path < silence.count;
        let is_long = is_long(silence.count, end - silence.start);
        // If what ends it was sent before it began, a queue has been delivering all along.
        let is_outage = if sent < silence.start {
            lacked_path && is_long
        } else {
            end > silence.start && (lacked_path || silence.is_misrouted || is_long)
        };
        is_outage.then(|| (silence.start, silence.recovery(end)))
    }

    /// Ends the flow. A silence that lasts counts as far as it has got, if that is worth any recovery.
    pub(crate) fn finish(&mut self) -> Option<Found> {
        if let Some(arrival) = self.arrivals.pop_front() {
            return self.end(arrival);
        }
        let silence = self.silence.take()?;
        let recovery = silence.recovery(silence.last.0 + self.interval);
        (!recovery.is_zero()).then_some((silence.start, recovery))
    }
}

impl Silence {
    fn recovery(&self, end: Time) -> Duration {
        let (last, has_path) = self.last;
        let time = self.time_with_path + if has_path { end - last } else { Duration::ZERO };
        let time = time.min(end - self.start);
        if self.is_misrouted || is_long(self.count_with_path, time) { time } else { Duration::ZERO }
    }
}

fn is_long(datagrams: u32, time: Duration) -> bool {
    datagrams >= LEAST_BY_CHANCE.0 && time >= LEAST_BY_CHANCE.1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recoveries of a flow that sends at these tenths of a second, as tenths. `fate` gives
    /// each datagram's latency in tenths.
    fn recoveries(
        times: impl Iterator<Item = u64>,
        fate: impl Fn(u64) -> Result<u64, Loss>,
    ) -> Vec<u128> {
        let at = |tenths: u64| Time::ZERO + Duration::from_millis(100 * tenths);
        let fates =
            Vec::from_iter(times.map(|sent| (at(sent), fate(sent).map(|it| at(sent + it)))));
        let mut arrivals =
            Vec::from_iter(fates.iter().filter_map(|(sent, it)| Some((it.ok()?, *sent))));
        arrivals.sort();
        let mut outages = Outages::new(Duration::from_millis(100));
        for (arrived, sent) in arrivals {
            outages.arrive(arrived, sent);
        }
        let mut found = Vec::new();
        for (sent, fate) in fates {
            found.extend(outages.add(sent, fate != Err(Loss::NoPath), fate));
        }
        found.extend(outages.finish());
        found.iter().map(|(_, recovery)| recovery.as_millis() / 100).collect()
    }

    #[test]
    fn a_recovery_is_the_same_however_long_the_way_is() {
        for latency in [0, 3, 200] {
            let fate =
                |sent| if (40..65).contains(&sent) { Err(Loss::NoRoute) } else { Ok(latency) };
            assert_eq!(recoveries(0..400, fate), [25]);
        }
    }

    #[test]
    fn datagrams_that_wait_for_a_route_are_silence_too() {
        let fate = |sent| match sent {
            40..60 => Err(Loss::NoRoute),
            60..80 => Ok(80 - sent),
            _ => Ok(0),
        };
        assert_eq!(recoveries(0..200, fate), [40]);
        assert_eq!(recoveries(0..200, |sent| Ok(30_u64.saturating_sub(sent))), [30]);
    }

    #[test]
    fn a_flow_that_rests_within_an_outage_is_silent_then_too() {
        let fate = |sent| if (100..400).contains(&sent) { Err(Loss::NoRoute) } else { Ok(0) };
        assert_eq!(recoveries((0..600).filter(|sent| sent % 100 < 10), fate), [210]);
    }

    #[test]
    fn a_queue_that_keeps_delivering_has_no_outage_whatever_it_drops() {
        let fate = |sent| match sent {
            0..20 => Ok(sent),
            _ if sent % 15 == 0 => Ok(20),
            _ => Err(Loss::NoRoute),
        };
        assert_eq!(recoveries(0..286, fate), [0_u128; 0]);
    }

    #[test]
    fn a_few_losses_at_the_edge_of_a_partition_are_no_recovery() {
        let fate = |sent| match sent {
            40..49 | 100..103 => Err(Loss::Air),
            49..100 => Err(Loss::NoPath),
            _ => Ok(0),
        };
        assert_eq!(recoveries(0..200, |sent| fate(sent.min(99))), [0_u128; 0]);
        assert_eq!(recoveries(43..200, fate), [0]);
    }
}
