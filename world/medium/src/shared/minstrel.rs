//! `rate: auto`, in the manner of Linux's Minstrel.
//!
//! For each addressee, a sender keeps the share of frames that get through at each rate, and uses
//! the rate that carries most. A tenth of its first attempts try one that could carry more.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{InterfaceId, Stream, Time};
use rand::RngExt;

use super::outbox::Tally;
use super::timing::Rules;
use crate::modes::Mode;

const INTERVAL: Duration = Duration::from_millis(100);
/// The weight of what was known before the last interval.
const MEMORY: f64 = 0.75;
const PROBE_EVERY: u32 = 10;
/// A rate that gets fewer frames through counts as carrying nothing.
const HOPELESS: f64 = 0.1;
const RELIABLE: f64 = 0.95;
/// How often each rate of the chain is tried, before the lowest is.
const TRIES: u32 = 2;
/// Rates are compared on frames of this size, in aggregates of up to this many.
const FRAME_BYTES: usize = 1200;
const AGGREGATE: usize = 16;

#[derive(Clone, Copy)]
struct Record {
    /// Frames a second, if none were lost.
    capacity: f64,
    /// That of getting through, once it has been tried.
    chance: Option<f64>,
    /// In the present interval.
    tally: Tally,
}

impl Record {
    fn throughput(&self, if_untried: f64) -> f64 {
        let chance = self.chance.unwrap_or(if_untried);
        if chance < HOPELESS { 0.0 } else { chance * self.capacity }
    }
}

/// Rates are given by their places among the channel's.
struct Peer {
    records: Vec<Record>,
    /// The best, the best below that, and the fastest of the reliable.
    chain: [usize; 3],
    next_update: Time,
    first_attempts: u32,
}

impl Peer {
    fn new(now: Time, rules: &Rules) -> Self {
        let frames = rules.aggregation.min(AGGREGATE);
        let record = |mode: &Mode| {
            let waiting = rules.difs + rules.slot * rules.window(0) / 2;
            let reply = rules.sifs + rules.reply(&rules.control(mode.rate), frames > 1);
            let exchange = waiting + rules.airtime(frames * FRAME_BYTES, mode) + reply;
            let capacity = frames as f64 / exchange.as_secs_f64();
            Record { capacity, chance: None, tally: Tally { sent: 0, acknowledged: 0 } }
        };
        let records = rules.modes.data.iter().map(record).collect();
        Self { records, chain: [0; 3], next_update: now + INTERVAL, first_attempts: 0 }
    }

    fn update(&mut self) {
        for record in self.records.iter_mut().filter(|record| record.tally.sent > 0) {
            let Tally { sent, acknowledged } = record.tally;
            let share = f64::from(acknowledged) / f64::from(sent);
            record.chance =
                Some(record.chance.map_or(share, |old| MEMORY * old + (1.0 - MEMORY) * share));
            record.tally = Tally { sent: 0, acknowledged: 0 };
        }
        // Of equals, the slowest. One that is slower than a good one is taken to be good too.
        let best_below = |end: usize, if_untried| {
            let throughput = |place: &usize| self.records[*place].throughput(if_untried);
            (0..end).rev().max_by(|a, b| throughput(a).total_cmp(&throughput(b))).unwrap_or(0)
        };
        let best = best_below(self.records.len(), 0.0);
        let second = best_below(best, 1.0);
        let reliable =
            self.records[..second].iter().rposition(|it| it.chance.is_none_or(|it| it >= RELIABLE));
        self.chain = [best, second, reliable.unwrap_or(0)];
    }

    fn probe(&self, random: &mut Stream) -> Option<usize> {
        let best = self.chain[0];
        let to_beat = self.records[best].throughput(0.0);
        let could = |place: &usize| *place != best && self.records[*place].capacity > to_beat;
        let candidates = Vec::from_iter((0..self.records.len()).filter(could));
        (!candidates.is_empty()).then(|| candidates[random.random_range(0..candidates.len())])
    }
}

pub(super) struct Minstrel {
    peers: BTreeMap<InterfaceId, Peer>,
    /// The addressee and the rate of the attempt that is under way.
    attempt: Option<(InterfaceId, usize)>,
    random: Stream,
}

impl Minstrel {
    pub(super) fn new(random: Stream) -> Self {
        Self { peers: BTreeMap::new(), attempt: None, random }
    }

    /// The mode for a frame that has failed so often, and whether that is a probe.
    pub(super) fn choose(
        &mut self,
        now: Time,
        to: InterfaceId,
        failures: u32,
        rules: &Rules,
    ) -> (Mode, bool) {
        let peer = self.peers.entry(to).or_insert_with(|| Peer::new(now, rules));
        if now >= peer.next_update {
            peer.next_update = now + INTERVAL;
            peer.update();
        }
        peer.first_attempts = peer.first_attempts.wrapping_add(u32::from(failures == 0));
        let is_due = failures == 0 && peer.first_attempts.is_multiple_of(PROBE_EVERY);
        let probe = if is_due { peer.probe(&mut self.random) } else { None };
        let usual = peer.chain.get((failures / TRIES) as usize).copied().unwrap_or(0);
        let place = probe.unwrap_or(usual);
        self.attempt = Some((to, place));
        (rules.modes.data[place], probe.is_some())
    }

    /// Takes the outcome of an attempt, if its data went out at a rate that was chosen here.
    pub(super) fn learn(&mut self, outcome: Option<Tally>) {
        if let Some(((to, place), outcome)) = self.attempt.take().zip(outcome)
            && let Some(peer) = self.peers.get_mut(&to)
        {
            let tally = &mut peer.records[place].tally;
            tally.sent += outcome.sent;
            tally.acknowledged += outcome.acknowledged;
        }
    }
}
