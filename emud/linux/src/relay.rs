//! The `userspace` backend: one thread that takes every frame through the model.

mod outbox;

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use emud_core::traffic::Step;
use emud_host::{InterfaceState, Tap};
use emud_medium::{Addressed, Addresses, LinkCounts, Medium, MediumEvent, MediumFrame};
use emud_node::Clock;
use emud_report::{Dropped, Record};
use emud_runner::results::{medium_records, modelled};
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt, Receptions, RunHandle, Subscription};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::{EfdFlags, EventFd};

use self::outbox::Outbox;
use super::cadence::Cadence;
use super::data_plane::{DataPlane, PlaneStatus, Worker};
use super::margin::Margin;
use super::pace::Pace;
use super::samples::Samples;
use super::stamps::Stamps;
use super::writer_thread::ResultsSender;
use crate::interfaces::largest_mtu;
use crate::namespaces::Namespaces;
use crate::nodes::Nodes;
use crate::sightings;

/// How often, or after how many samples, the relay passes on what it has seen.
const FLUSH_EVERY: Duration = Duration::from_millis(50);
const FLUSH_SIZE: usize = 256;
/// So many frames are taken in, or things that are due done, before the other gets its turn.
const BURST: usize = 64;
/// How long the relay may go on past the end to catch up. What is left then is the host's loss.
const CATCH_UP: Duration = Duration::from_millis(200);
/// When receptions are this overdue, frames are left in the ring. What does not fit there is lost and
/// counted, so an overload cannot fill the memory.
const OVERLOAD: Duration = Duration::from_millis(100);

/// How long it sleeps at a time while the links' planner is behind the clock.
const PLANNER_WAIT: Duration = Duration::from_micros(200);

type InterfaceChange = (InterfaceId, InterfaceState);

pub(super) struct RelayPlane {
    waiting: Option<Parts>,
    running: Option<Worker<()>>,
    interfaces: Sender<InterfaceChange>,
    /// Readable when changes have come, or the relay is to stop.
    wakeup: Arc<EventFd>,
    status: Arc<PlaneStatus>,
}

/// What the relay is made of, until it has a clock.
struct Parts {
    tap: Tap,
    medium: Medium<Addressed>,
    interfaces: Receiver<InterfaceChange>,
    changes: Subscription,
    handle: Arc<RunHandle>,
}

impl RelayPlane {
    pub(super) fn open(
        Context { plan, handle, .. }: Context<'_>,
        nodes: &mut Nodes<'_>,
        _: &Namespaces,
    ) -> Result<Box<dyn DataPlane>, Error> {
        let mut medium = Medium::new(&plan.scenario);
        medium.count_per_link();
        let wakeup = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK);
        let wakeup = Arc::new(wakeup.map_err(Error::trying("make an event descriptor"))?);
        let changes = handle.subscribe();
        let written = wakeup.clone();
        changes.on_changes(move || _ = written.write(1));
        let (sender, interfaces) = channel();
        let tap = nodes.hub.open_tap(largest_mtu(&plan.scenario))?;
        let waiting = Some(Parts { tap, medium, interfaces, changes, handle: handle.clone() });
        Ok(Box::new(Self {
            waiting,
            running: None,
            interfaces: sender,
            wakeup,
            status: Arc::default(),
        }))
    }
}

impl DataPlane for RelayPlane {
    fn prepare(&mut self, _: &Interrupt) -> Result<bool, Error> {
        if let Some(Parts { medium, changes, .. }) = &mut self.waiting {
            medium.schedule(&changes.take());
            while medium.poll(Time::ZERO).is_some() {}
        }
        Ok(true)
    }

    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some(parts) = self.waiting.take() else { return Ok(()) };
        let relay = Relay {
            tap: parts.tap,
            medium: parts.medium,
            scenario: parts.handle.plan.scenario.clone(),
            interfaces: parts.interfaces,
            addresses: Addresses::default(),
            changes: parts.changes,
            wakeup: self.wakeup.clone(),
            pace: Pace::of(&parts.handle.plan.scenario),
            handle: parts.handle,
            clock,
            stamps: Stamps::new(clock),
            results,
            samples: Samples::default(),
            margin: Margin::default(),
            outbox: Outbox::default(),
        };
        let work = move |status: &PlaneStatus| {
            relay.run(end, status).map_err(Error::trying("relay frames"))
        };
        self.running = Some(Worker::start("emud-relay", &self.status, work)?);
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn follow_interface(&mut self, interface: InterfaceId, state: InterfaceState) {
        _ = self.interfaces.send((interface, state));
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        self.status.request_stop();
        _ = self.wakeup.write(1);
        self.running.take().map_or(Ok(()), Worker::finish)
    }
}

struct Relay {
    tap: Tap,
    medium: Medium<Addressed>,
    scenario: Arc<Scenario>,
    interfaces: Receiver<InterfaceChange>,
    addresses: Addresses,
    changes: Subscription,
    wakeup: Arc<EventFd>,
    handle: Arc<RunHandle>,
    clock: Clock,
    stamps: Stamps,
    results: ResultsSender,
    samples: Samples,
    margin: Margin,
    pace: Pace,
    outbox: Outbox,
}

impl Relay {
    fn run(mut self, mut end: Time, status: &PlaneStatus) -> io::Result<()> {
        self.pace.raise_priority();
        std::thread::sleep(self.clock.until(Time::ZERO));
        self.stamps.calibrate();
        let mut next_flush = Time::ZERO + FLUSH_EVERY;
        let mut cadence = Cadence::default();
        loop {
            let now = self.clock.now();
            end = status.end(end, now);
            self.follow_interfaces();
            let is_overloaded = now.min(end) - self.medium.next_arrival() > OVERLOAD;
            let has_more_frames = is_overloaded || self.take_in(end);
            let has_more_due = self.act(end);
            let busy = has_more_frames || has_more_due;
            if now >= end && (!busy || now - end > CATCH_UP) {
                break;
            }
            if now >= next_flush
                || self.samples.frames.len().max(self.samples.delay_errors.len()) >= FLUSH_SIZE
            {
                self.flush(status);
                next_flush = self.pace.next(now, FLUSH_EVERY);
                if cadence.is_due(now) {
                    let missed = self.tap.missed()?;
                    self.record_totals(missed);
                }
            }
            if !busy {
                self.rest(next_flush.min(end));
            }
        }
        let mut missed = self.tap.missed()?;
        while let Some((due, event)) = self.medium.poll(end) {
            match event {
                MediumEvent::Arrived(..) => self.outbox.count_dropped(),
                other => self.carry_out(due, other),
            }
        }
        let mut before_end = true;
        while before_end
            && self.tap.receive(|_, stamp, _| before_end = self.stamps.time(stamp) < end)
        {
            missed += u64::from(before_end);
        }
        self.flush(status);
        self.record_totals(missed);
        Ok(())
    }

    /// `missed` frames were never taken in.
    fn record_totals(&self, missed: u64) {
        let airtimes = || self.medium.airtimes();
        let dropped = missed + self.outbox.dropped;
        for mut record in medium_records(&self.scenario, self.medium.counts(), airtimes, dropped) {
            if let Record::Medium(_, share) = &mut record {
                share.undelivered = self.outbox.undelivered;
                share.counts.frames_delivered += self.outbox.counted_twice;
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
        if self.take_changes() < self.clock.now() {
            return std::thread::sleep(PLANNER_WAIT);
        }
        let margin = if self.pace == Pace::RealTime { self.margin.0 } else { Duration::ZERO };
        let wake = (self.medium.next_arrival() - margin).min(self.medium.next_change()).min(latest);
        let wait = self.clock.until(wake);
        if wait.is_zero() {
            return;
        }
        let mut sources =
            [self.tap.as_fd(), self.wakeup.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        if ppoll(&mut sources, Some(wait.into()), None) == Ok(0) {
            self.margin.observe(self.clock.now() - wake);
        } else if sources[1].any() == Some(true) {
            _ = self.wakeup.read();
        }
    }

    /// Takes in frames that nodes sent before `end`. Returns whether more of those may be waiting.
    fn take_in(&mut self, end: Time) -> bool {
        let mut before_end = true;
        (0..BURST).all(|_| {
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
        let mut now = self.clock.now();
        let has_more = (0..BURST).all(|_| {
            let until = now.min(end).min(self.take_changes());
            let Some((due, event)) = self.medium.poll(until) else { return false };
            self.carry_out(due, event);
            // In virtual time none passes meanwhile, so all that are due take one system call.
            if self.pace == Pace::RealTime {
                now = self.deliver();
            }
            true
        });
        if self.pace == Pace::VirtualTime {
            self.deliver();
        }
        self.changes.set_unmade(self.medium.next_change());
        has_more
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
                self.outbox.add(due, receiver, received.frame)
            }
        }
    }

    fn sight(&mut self, at: Time, frame: &[u8], step: impl FnOnce(u16) -> Step) {
        if !self.scenario.traffic.is_empty() {
            self.samples.sightings.extend(sightings::of_frame(at, frame, step));
        }
    }

    /// Returns the time after that.
    fn deliver(&mut self) -> Time {
        let mut now = None;
        let Self { outbox, tap, clock, samples, .. } = self;
        outbox.deliver(tap, |due| {
            samples.delay_errors.push((due, *now.get_or_insert_with(|| clock.now()) - due));
        });
        now.unwrap_or_else(|| clock.now())
    }

    fn flush(&mut self, status: &PlaneStatus) {
        self.stamps.calibrate();
        status.frames_sent.store(self.medium.counts().sent, Relaxed);
        let carried = modelled(self.medium.counts());
        let totals =
            Receptions { delivered: carried.frames_delivered, dropped: Some(carried.dropped) };
        self.handle.counters.update(totals, |from, to| {
            let LinkCounts { carried, lost, collided, overflowed } =
                self.medium.link_counts(from, to);
            let dropped = Dropped { loss: lost, queue: overflowed, collision: collided, host: 0 };
            Receptions { delivered: carried, dropped: Some(dropped) }
        });
        self.samples.pass_to(&self.results);
    }
}
