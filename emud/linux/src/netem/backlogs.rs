//! Tells from an interface's transmissions when its queue may have been full.
//!
//! netem drops a frame before any packet socket sees it. But a queue that was full then sends its
//! frames without a pause, which can be seen.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use emud_medium::{Change, LinkChange};
use emud_mobility::Stay;
use emud_scenario::Scenario;
use emud_world::{BitRate, InterfaceId, Time};

/// So many frames without a pause show a backlog, or fewer if the queue holds no more.
const TELLING_FRAMES: u32 = 32;
/// How much longer than their airtime those may take: a share, and the lateness of a timer.
const SLACK: (f64, Duration) = (0.1, Duration::from_millis(1));

/// A sender, and the receiver if the link to that has a queue of its own.
type Lane = (InterfaceId, Option<InterfaceId>);

pub(super) struct Backlogs {
    scenario: Arc<Scenario>,
    /// Those that differ from the scenario's, and those of links.
    rates: BTreeMap<Lane, BitRate>,
    /// When each of a queue's last frames had been sent, and the airtime of all frames until then.
    recent: BTreeMap<Lane, VecDeque<(Time, Duration)>>,
    found: Vec<(InterfaceId, Stay)>,
}

impl Backlogs {
    pub(super) fn new(scenario: Arc<Scenario>) -> Self {
        Self { scenario, rates: BTreeMap::new(), recent: BTreeMap::new(), found: Vec::new() }
    }

    pub(super) fn follow(&mut self, change: &Change) {
        match *change {
            Change::Rate(change) => _ = self.rates.insert((change.interface, None), change.rate),
            Change::Link(LinkChange { from, to, quality, .. }) => {
                match quality.and_then(|quality| quality.rate) {
                    Some(rate) => self.rates.insert((from, Some(to)), rate),
                    None => self.rates.remove(&(from, Some(to))),
                };
            }
            Change::Gate(_) | Change::Contact(_) => {}
        }
    }

    /// Takes a frame of this `size` that has been sent by `time`.
    pub(super) fn sent(
        &mut self,
        time: Time,
        from: InterfaceId,
        to: Option<InterfaceId>,
        size: usize,
    ) {
        let sending = &self.scenario.interface(from).sending;
        let lane = if self.rates.contains_key(&(from, to)) { (from, to) } else { (from, None) };
        let rate = self.rates.get(&lane).copied().unwrap_or(sending.rate);
        let frames = sending.queue_at(rate).clamp(1, TELLING_FRAMES) as usize;
        let recent = self.recent.entry(lane).or_default();
        let before = recent.back().map_or(Duration::ZERO, |(_, airtime)| *airtime);
        let airtime = before + rate.airtime(size);
        recent.push_back((time, airtime));
        recent.drain(..recent.len().saturating_sub(frames + 1));
        if recent.len() <= frames {
            return;
        }
        // The queue held these `frames` while it sent the first of them.
        let (first_sent, after_first) = recent[1];
        if time - first_sent <= (airtime - after_first).mul_f64(1.0 + SLACK.0) + SLACK.1 {
            let began = first_sent - (after_first - recent[0].1);
            self.found.push((from, Stay { from: began - SLACK.1, until: first_sent + SLACK.1 }));
        }
    }

    pub(super) fn take(&mut self) -> Vec<(InterfaceId, Stay)> {
        std::mem::take(&mut self.found)
    }
}
