//! Captures what the kernel carries, and times each reception by the kernel's own stamps.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use emud_core::traffic::Step;
use emud_host::{ReceptionTap, Tap};
use emud_medium::{Audit, Change, Fingerprint, Frame, RateChange};
use emud_node::Clock;
use emud_report::{Counter, MediumCounts, Record};
use emud_runner::status::Error;
use emud_runner::{Receptions, RunHandle, Subscription};
use emud_world::{InterfaceId, Time};

use super::backlogs::Backlogs;
use crate::cadence::CadenceOfChanges;
use crate::data_plane::PlaneStatus;
use crate::samples::Samples;
use crate::sightings::{self, addressee};
use crate::stamps::Stamps;
use crate::writer_thread::{Entry, ResultsSender};

/// No frame waits for this thread, so while frames come it looks only now and then.
const PAUSE: Duration = Duration::from_millis(5);
/// So many receptions are read before the transmissions get their turn.
const BURST: usize = 2048;

pub(super) struct Observer {
    transmissions: Tap,
    receptions: ReceptionTap,
    audit: Audit,
    /// How many of the scenario's that has been told of.
    known_interfaces: usize,
    /// Only a run with `traffic` needs them.
    backlogs: Option<Backlogs>,
    /// The changes to come of the rates of ports.
    rates: VecDeque<RateChange>,
    handle: Arc<RunHandle>,
    changes: Subscription,
    /// The frames delivered, by sender and receiver.
    per_link: BTreeMap<(InterfaceId, InterfaceId), u64>,
}

impl Observer {
    pub(super) fn new(
        transmissions: Tap,
        receptions: ReceptionTap,
        handle: &Arc<RunHandle>,
        status: &PlaneStatus,
    ) -> Self {
        let changes = status.follow(handle);
        let scenario = &handle.plan.scenario;
        Self {
            transmissions,
            receptions,
            audit: Audit::default(),
            known_interfaces: 0,
            backlogs: (!scenario.traffic.is_empty()).then(|| Backlogs::new(scenario.clone())),
            rates: VecDeque::new(),
            handle: handle.clone(),
            changes,
            per_link: BTreeMap::new(),
        }
    }

    pub(super) fn run(
        mut self,
        clock: Clock,
        mut end: Time,
        results: &ResultsSender,
        status: &PlaneStatus,
    ) -> Result<(), Error> {
        emud_host::raise_priority();
        let mut stamps = Stamps::new(clock);
        let mut samples = Samples::default();
        let mut counts = MediumCounts::default();
        let mut cadence = CadenceOfChanges::default();
        loop {
            let now = clock.now();
            end = status.end(end, now);
            stamps.calibrate();
            self.follow_changes();
            self.changes.set_unmade(Time::NEVER);
            // Receptions are read first, so that their transmissions are sure to be known.
            let mut received = Vec::new();
            let mut in_time = true;
            while in_time
                && received.len() < BURST
                && self.receptions.receive(|receiver, seen| match stamps.time(seen.stamp) {
                    _ if stamps.is_early(seen.stamp) => {}
                    time if time < end => {
                        if self.backlogs.is_some() && addressee(seen.bytes) == Some(receiver) {
                            let step = |ttl| Step::Received { by: receiver, ttl };
                            samples.sightings.extend(sightings::of_frame(time, seen.bytes, step));
                        }
                        received.push((time, receiver, Fingerprint::of(seen.bytes), seen.length))
                    }
                    _ => in_time = false,
                })
            {}
            let read_by = clock.now();
            let mut is_older = true;
            while is_older
                && self.transmissions.receive(|sender, stamp, frame| {
                    let time = stamps.time(stamp);
                    is_older = time < read_by.min(end);
                    if time < end && !stamps.is_early(stamp) {
                        self.audit.sent(time, sender, Fingerprint::of(frame));
                        samples.frames.push((time, sender, frame.into()));
                    }
                })
            {}
            let is_active = !samples.frames.is_empty() || !received.is_empty();
            if is_active {
                cadence.note_change(now);
            }
            counts.frames_sent += samples.frames.len() as u64;
            counts.frames_delivered += received.len() as u64;
            for &(time, receiver, frame, size) in &received {
                while let Some(change) = self.rates.pop_front_if(|change| change.at <= time) {
                    self.audit.set_port(change.interface, change.rate);
                }
                if let Some((sender, error)) = self.audit.trace(time, receiver, frame, size) {
                    *self.per_link.entry((sender, receiver)).or_default() += 1;
                    samples.delay_errors.extend(error.map(|error| (time, error)));
                }
            }
            self.find_backlogs(&samples.frames, results);
            samples.pass_to(results);
            status.frames_sent.store(counts.frames_sent, Relaxed);
            // Links to one receiver share their queues, and with them their counts of losses.
            let receptions = |delivered| Receptions { delivered, dropped: None };
            let of_link =
                |from, to| receptions(self.per_link.get(&(from, to)).copied().unwrap_or(0));
            self.handle.counters.update(receptions(counts.frames_delivered));
            self.handle.counters.answer(of_link);
            if cadence.is_due(now) {
                self.record_totals(counts, results)?;
            }
            if received.len() == BURST {
                continue;
            } else if now >= end {
                break;
            } else if is_active {
                status.wakeup.wait(&[], PAUSE.min(clock.until(end)));
            } else {
                let rings = [self.transmissions.as_fd(), self.receptions.as_fd()];
                status.wakeup.wait(&rings, clock.until(cadence.next().min(end)));
            }
        }
        if let unseen @ 1.. = self.record_totals(counts, results)? {
            results.record(Record::Doubt(format!(
                "{unseen} frames were carried too fast to be captured"
            )));
        }
        Ok(())
    }

    fn find_backlogs(&mut self, frames: &[(Time, InterfaceId, Frame)], results: &ResultsSender) {
        let Some(backlogs) = &mut self.backlogs else { return };
        for (time, sender, frame) in frames {
            backlogs.sent(*time, *sender, addressee(frame), frame.len());
        }
        let found = backlogs.take();
        if !found.is_empty() {
            results.write(Entry::Backlogs(found));
        }
    }

    fn follow_changes(&mut self) {
        let changes = self.changes.take();
        let scenario = &self.handle.plan.scenario;
        for index in self.known_interfaces..scenario.interface_count() {
            let new = scenario.interface(InterfaceId::from_index(index));
            if scenario.network_of(new.id).medium.wired {
                self.audit.set_port(new.id, new.sending.rate);
            }
            self.known_interfaces += 1;
        }
        self.audit.follow(changes.iter().filter_map(Change::link));
        for change in changes {
            if let Some(backlogs) = &mut self.backlogs {
                backlogs.follow(&change);
            }
            if let Change::Rate(change) = change
                && self.handle.plan.scenario.network_of(change.interface).medium.wired
            {
                self.rates.push_back(change);
            }
        }
    }

    /// Adds what was carried but found a ring full. Returns how many transmissions did.
    fn record_totals(
        &mut self,
        mut counts: MediumCounts,
        results: &ResultsSender,
    ) -> Result<u64, Error> {
        let missed = Error::trying("read a packet socket's counters");
        let unseen = self.transmissions.missed().map_err(&missed)?;
        counts.frames_sent += unseen;
        counts.frames_delivered += self.receptions.missed().map_err(&missed)?;
        results.record(Record::Medium(Counter::Backend, counts.into()));
        Ok(unseen)
    }
}
