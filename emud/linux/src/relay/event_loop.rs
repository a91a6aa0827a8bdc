//! Takes frames from the nodes into the model, and what is due from the model to the outbox.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use emud_core::traffic::Step;
use emud_host::{InterfaceState, Tap};
use emud_medium::{Addressed, Addresses, Counts, LinkCounts, Medium, MediumEvent, MediumFrame};
use emud_node::Clock;
use emud_report::{Dropped, Record};
use emud_runner::results::{medium_records, modelled};
use emud_runner::{Receptions, RunHandle, Subscription};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};

use super::outbox::{Outbox, Reception, Veths};
use crate::cadence::CadenceOfChanges;
use crate::data_plane::PlaneStatus;
use crate::margin::Margin;
use crate::pace::Pace;
use crate::samples::Samples;
use crate::sightings;
use crate::stamps::Stamps;
use crate::writer_thread::ResultsSender;

/// What the relay has seen is passed on this soon, or once it has so many frames or delay errors.
const FLUSH_DELAY: Duration = Duration::from_millis(50);
const FLUSH_FRAMES: usize = 256;
const FLUSH_ERRORS: usize = 512;
/// For each thread, so many frames are taken in, or things that are due done, before the other gets
/// its turn.
const BURST: usize = 256;
/// How long the relay may go on past the end to catch up. What is left then is the host's loss.
const CATCH_UP: Duration = Duration::from_millis(200);
/// When receptions are this overdue, frames are left in the ring. What does not fit there is lost and
/// counted, so an overload cannot fill the memory.
const OVERLOAD: Duration = Duration::from_millis(100);

/// How long it sleeps at a time while the links' planner is behind the clock.
const PLANNER_WAIT: Duration = Duration::from_micros(200);
/// After a sleep of this length, another core is woken so much ahead of a reception.
const LONG_SLEEP: Duration = Duration::from_millis(1);
const HELPER_LEAD: Duration = Duration::from_micros(80);

/// What the loop is made of, until it has a clock.
pub(super) struct Parts {
    pub(super) tap: Tap,
    pub(super) medium: Medium<Addressed>,
    pub(super) interfaces: Receiver<(InterfaceId, InterfaceState)>,
    pub(super) changes: Subscription,
    pub(super) handle: Arc<RunHandle>,
    /// Its own, and those of its helpers.
    pub(super) threads: usize,
}

pub(super) struct EventLoop<'a> {
    tap: Tap,
    medium: Medium<Addressed>,
    scenario: Arc<Scenario>,
    interfaces: Receiver<(InterfaceId, InterfaceState)>,
    addresses: Addresses,
    changes: Subscription,
    status: &'a PlaneStatus,
    handle: Arc<RunHandle>,
    clock: Clock,
    stamps: Stamps,
    results: ResultsSender,
    samples: Samples,
    margin: Margin,
    pace: Pace,
    outbox: Outbox<Veths>,
}

impl<'a> EventLoop<'a> {
    pub(super) fn new(
        parts: Parts,
        clock: Clock,
        results: ResultsSender,
        status: &'a PlaneStatus,
    ) -> io::Result<Self> {
        let Parts { tap, medium, interfaces, changes, handle, threads } = parts;
        Ok(Self {
            outbox: Outbox::new(Veths { outlet: tap.outlet(), clock }.into(), threads)?,
            tap,
            medium,
            scenario: handle.plan.scenario.clone(),
            interfaces,
            addresses: Addresses::default(),
            changes,
            status,
            pace: Pace::of(&handle.plan.scenario),
            handle,
            clock,
            stamps: Stamps::new(clock),
            results,
            samples: Samples::default(),
            margin: Margin::default(),
        })
    }

    pub(super) fn run(mut self, mut end: Time) -> io::Result<()> {
        self.pace.raise_priority();
        std::thread::sleep(self.clock.until(Time::ZERO));
        let mut next_flush = Time::NEVER;
        let mut cadence = CadenceOfChanges::default();
        let mut counts = Counts::default();
        loop {
            let now = self.clock.now();
            end = self.status.end(end, now);
            if next_flush == Time::NEVER {
                self.stamps.calibrate();
            }
            self.follow_interfaces();
            let is_overloaded = now.min(end) - self.medium.next_arrival() > OVERLOAD;
            let has_more_frames = is_overloaded || self.take_in(end);
            let has_more_due = self.act(end);
            let busy = has_more_frames || has_more_due;
            if now >= end && (!busy || now - end > CATCH_UP) {
                return self.finish(end);
            }
            let Samples { frames, delay_errors, .. } = &self.samples;
            if now >= next_flush
                || frames.len() >= FLUSH_FRAMES
                || delay_errors.len() >= FLUSH_ERRORS
            {
                self.flush();
                next_flush = Time::NEVER;
            }
            if cadence.is_due(now) {
                let missed = self.tap.missed()?;
                self.record_totals(missed);
            }
            // No wake-up is planned for a frame's transmission, but the results need it in time.
            let is_active = counts != self.medium.counts() || self.medium.is_sending();
            counts = self.medium.counts();
            if is_active {
                cadence.note_change(now);
            }
            if is_active || !self.samples.is_empty() {
                next_flush = next_flush.min(self.pace.next(now, FLUSH_DELAY));
            }
            self.answer_inquiries();
            if !busy {
                self.rest(next_flush.min(cadence.next()).min(end));
            }
        }
    }

    fn burst(&self) -> usize {
        BURST * self.outbox.threads()
    }

    /// Counts what it has had no time for.
    fn finish(mut self, end: Time) -> io::Result<()> {
        let mut missed = self.tap.missed()?;
        while let Some((due, event)) = self.medium.poll(end) {
            match event {
                MediumEvent::Arrived(..) => self.outbox.failures.count_dropped(),
                other => self.carry_out(due, other),
            }
        }
        let mut before_end = true;
        while before_end
            && self.tap.receive(|_, stamp, _| before_end = self.stamps.time(stamp) < end)
        {
            missed += u64::from(before_end);
        }
        self.flush();
        self.record_totals(missed);
        Ok(())
    }

    /// `missed` frames were never taken in.
    fn record_totals(&self, missed: u64) {
        let airtimes = || self.medium.airtimes();
        let dropped = missed + self.outbox.failures.dropped;
        for mut record in medium_records(&self.scenario, self.medium.counts(), airtimes, dropped) {
            if let Record::Medium(_, share) = &mut record {
                share.undelivered = self.outbox.failures.undelivered;
                share.counts.frames_delivered += self.outbox.failures.counted_twice;
            }
            self.results.record(record);
        }
    }

    fn follow_interfaces(&mut self) {
        self.medium.admit(&self.scenario);
        for (interface, state) in self.interfaces.try_iter() {
            self.addresses.set(interface, state.mac);
            self.medium.set_down(interface, !state.is_up);
        }
    }

    /// Gives the medium the changes that have come. Returns the latest time for which it has all.
    fn take_changes(&mut self) -> Time {
        let complete_until = self.changes.complete_until();
        let changes = self.changes.take();
        if !changes.is_empty() {
            self.medium.admit(&self.scenario);
            self.medium.schedule(&changes);
        }
        complete_until
    }

    /// Sleeps until a frame or a change comes, something is nearly due, or it is `latest`.
    fn rest(&mut self, latest: Time) {
        let now = self.clock.now();
        if self.take_changes() < now {
            return std::thread::sleep(PLANNER_WAIT);
        }
        let arrival = self.medium.next_arrival();
        let is_long = self.outbox.threads() > 1 && arrival - now > LONG_SLEEP;
        let lead = match self.pace {
            Pace::RealTime if is_long => self.margin.0 + HELPER_LEAD,
            Pace::RealTime => self.margin.0,
            Pace::VirtualTime => Duration::ZERO,
        };
        let wake = (arrival - lead).min(self.medium.next_change());
        let wake = self.pace.ahead_of(wake, now).min(latest);
        let wait = self.clock.until(wake);
        if wait.is_zero() || !self.status.wakeup.wait(&[self.tap.as_fd()], wait) {
            return;
        }
        self.margin.observe(self.clock.now() - wake);
        if is_long && wake == arrival - lead {
            // The receiver's program will wake on another core, and sooner if that has just run.
            self.outbox.wake_another_core();
        }
    }

    /// Takes in frames that nodes sent before `end`. Returns whether more of those may be waiting.
    fn take_in(&mut self, end: Time) -> bool {
        let mut before_end = true;
        (0..self.burst()).all(|_| {
            let any = self.tap.receive(|sender, stamp, frame| match self.stamps.time(stamp) {
                _ if self.stamps.is_early(stamp) => {}
                time if time < end => {
                    let addressed = self.addresses.address(sender, frame);
                    if !self.scenario.traffic.is_empty() {
                        let step =
                            |ttl| Step::Queued { from: sender, to: addressed.addressee(), ttl };
                        self.samples.sightings.extend(sightings::of_frame(time, frame, step));
                    }
                    self.medium.send(time, sender, addressed)
                }
                _ => before_end = false,
            });
            any && before_end
        })
    }

    /// Does what is due. Returns whether more may be.
    fn act(&mut self, end: Time) -> bool {
        let until = self.clock.now().min(end).min(self.take_changes());
        let mut done = 0;
        while done < self.burst()
            && let Some((due, event)) = self.medium.poll(until)
        {
            self.carry_out(due, event);
            done += 1;
        }
        self.outbox.deliver(&mut self.samples.delay_errors);
        self.changes.set_unmade(self.medium.next_change());
        done == self.burst()
    }

    fn carry_out(&mut self, due: Time, event: MediumEvent<Addressed>) {
        match event {
            MediumEvent::LinkChanged => self.samples.link_lags.push((due, self.clock.now() - due)),
            MediumEvent::Sent(sender, sent) => self.samples.frames.push((due, sender, sent.frame)),
            MediumEvent::GaveUp(from, lost) => {
                let step = |ttl| Step::Transmitted { from, to: lost.addressee(), ttl };
                self.sight(due, &lost.frame, step);
            }
            MediumEvent::Arrived(receiver, received) => {
                if received.addressee() == Some(receiver) {
                    self.sight(due, &received.frame, |ttl| Step::Received { by: receiver, ttl });
                }
                self.outbox.add(Reception { due, receiver, frame: received.frame })
            }
        }
    }

    fn sight(&mut self, at: Time, frame: &[u8], step: impl FnOnce(u16) -> Step) {
        if !self.scenario.traffic.is_empty() {
            self.samples.sightings.extend(sightings::of_frame(at, frame, step));
        }
    }

    fn flush(&mut self) {
        self.stamps.calibrate();
        self.status.frames_sent.store(self.medium.counts().sent, Relaxed);
        let carried = modelled(self.medium.counts());
        let totals =
            Receptions { delivered: carried.frames_delivered, dropped: Some(carried.dropped) };
        self.handle.counters.update(totals);
        self.samples.pass_to(&self.results);
    }

    fn answer_inquiries(&self) {
        self.handle.counters.answer(|from, to| {
            let LinkCounts { carried, lost, collided, overflowed } =
                self.medium.link_counts(from, to);
            let dropped = Dropped { loss: lost, queue: overflowed, collision: collided, host: 0 };
            Receptions { delivered: carried, dropped: Some(dropped) }
        });
    }
}
