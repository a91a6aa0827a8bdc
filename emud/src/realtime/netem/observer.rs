//! Captures what the kernel carries, and times each copy by the kernel's own stamps.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use emud_host::{CopyTap, Tap};
use emud_medium::{Audit, Fingerprint};
use emud_node::Clock;
use emud_report::{Counter, MediumCounts, Record};
use emud_world::{NodeId, Time};

use crate::live::{Follower, Lab};
use crate::realtime::cadence::Cadence;
use crate::realtime::carrier::Gauge;
use crate::realtime::journal::Pen;
use crate::realtime::seen::Seen;
use crate::realtime::stamps::Stamps;
use crate::status::Error;

/// No frame waits for this thread, so it looks only now and then and leaves the processor alone.
const PAUSE: Duration = Duration::from_millis(5);
/// So many copies are read before the transmissions get their turn.
const BURST: usize = 2048;

pub(super) struct Observer {
    transmissions: Tap,
    copies: CopyTap,
    audit: Audit,
    lab: Arc<Lab>,
    follower: Follower,
    /// The copies delivered, by sender and receiver.
    ledger: BTreeMap<(NodeId, NodeId), u64>,
}

impl Observer {
    pub(super) fn new(transmissions: Tap, copies: CopyTap, audit: Audit, lab: &Arc<Lab>) -> Self {
        let (lab, follower) = (lab.clone(), lab.editions.follow());
        Self { transmissions, copies, audit, lab, follower, ledger: BTreeMap::new() }
    }

    pub(super) fn run(
        mut self,
        clock: Clock,
        mut end: Time,
        pen: &Pen,
        gauge: &Gauge,
    ) -> Result<(), Error> {
        emud_host::be_punctual();
        let mut stamps = Stamps::new(clock);
        let mut seen = Seen::default();
        let mut counts = MediumCounts::default();
        let mut cadence = Cadence::default();
        loop {
            let now = clock.now();
            end = gauge.end(end, now);
            stamps.calibrate();
            if let Some((from, links)) = self.follower.other_links() {
                self.audit.revise(from, links.changes_from(from));
            }
            // Copies are read first, so that their transmissions are sure to be known.
            let (mut copies, mut in_time) = (Vec::new(), true);
            while in_time
                && copies.len() < BURST
                && self.copies.receive(|receiver, stamp, start| match stamps.time(stamp) {
                    time if time < end => copies.push((time, receiver, Fingerprint::of(start))),
                    _ => in_time = false,
                })
            {}
            let (read_by, mut is_older) = (clock.now(), true);
            while is_older
                && self.transmissions.receive(|sender, stamp, frame| {
                    let time = stamps.time(stamp);
                    is_older = time < read_by.min(end);
                    if time < end {
                        self.audit.sent(time, sender, Fingerprint::of(frame));
                        seen.frames.push((time, sender, frame.into()));
                    }
                })
            {}
            counts.frames_sent += seen.frames.len() as u64;
            counts.frames_delivered += copies.len() as u64;
            for &(time, receiver, frame) in &copies {
                if let Some((sender, error)) = self.audit.trace(time, receiver, frame) {
                    *self.ledger.entry((sender, receiver)).or_default() += 1;
                    seen.delay_errors.push((time, error));
                }
            }
            seen.pass_to(pen);
            gauge.frames_sent.store(counts.frames_sent, Relaxed);
            // Links to one receiver share their queues, and with them their counts of losses.
            let of_link = |from, to| (self.ledger.get(&(from, to)).copied().unwrap_or(0), None);
            self.lab.board.post(counts.frames_delivered, None, of_link);
            if cadence.is_due(now) {
                self.record_totals(counts, pen)?;
            }
            match copies.len() < BURST {
                true if now >= end => break,
                true => std::thread::park_timeout(PAUSE.min(clock.until(end))),
                false => {}
            }
        }
        if let unseen @ 1.. = self.record_totals(counts, pen)? {
            pen.record(Record::Doubt(format!(
                "{unseen} frames were carried too fast to be captured"
            )));
        }
        Ok(())
    }

    /// Adds what was carried but found a ring full. Returns how many transmissions did.
    fn record_totals(&mut self, mut counts: MediumCounts, pen: &Pen) -> Result<u64, Error> {
        let missed = Error::trying("read a packet socket's counters");
        let unseen = self.transmissions.missed().map_err(&missed)?;
        counts.frames_sent += unseen;
        counts.frames_delivered += self.copies.missed().map_err(&missed)?;
        pen.record(Record::Medium(Counter::Backend, counts.into()));
        Ok(unseen)
    }
}
