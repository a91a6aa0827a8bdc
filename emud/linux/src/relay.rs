//! The `userspace` backend: one thread that takes every frame through the model.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use emud_host::{InterfaceState, Tap};
use emud_medium::{Addressed, Addresses, LinkCounts, Medium, MediumEvent};
use emud_node::Clock;
use emud_report::{Dropped, Record};
use emud_runner::results::{medium_records, modelled};
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt, Receptions, RunHandle, Subscription};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::{EfdFlags, EventFd};

use super::cadence::Cadence;
use super::data_plane::{DataPlane, PlaneStatus, Worker};
use super::margin::Margin;
use super::samples::Samples;
use super::stamps::Stamps;
use super::writer_thread::ResultsSender;
use crate::interfaces::largest_mtu;
use crate::namespaces::Namespaces;
use crate::nodes::Nodes;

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
    status: Arc<PlaneStatus>,
}

/// What the relay is made of, until it has a clock.
struct Parts {
    tap: Tap,
    medium: Medium<Addressed>,
    interfaces: Receiver<InterfaceChange>,
    changes: Subscription,
    /// Readable when changes have come.
    wakeup: Arc<EventFd>,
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
        let waiting =
            Some(Parts { tap, medium, interfaces, changes, wakeup, handle: handle.clone() });
        Ok(Box::new(Self { waiting, running: None, interfaces: sender, status: Arc::default() }))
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
            wakeup: parts.wakeup,
            handle: parts.handle,
            clock,
            stamps: Stamps::new(clock),
            results,
            samples: Samples::default(),
            margin: Margin::default(),
            undelivered: 0,
            dropped: 0,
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
    /// Receptions that were not handed over, and that no veth has counted.
    undelivered: u64,
    /// Those of them, and the frames, that the host is to blame for, beside the ring's.
    dropped: u64,
}

impl Relay {
    fn run(mut self, mut end: Time, status: &PlaneStatus) -> io::Result<()> {
        emud_host::raise_priority();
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
                next_flush = now + FLUSH_EVERY;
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
                MediumEvent::Arrived(..) => {
                    self.undelivered += 1;
                    self.dropped += 1;
                }
                other => _ = self.carry_out(due, other),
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
        let dropped = missed + self.dropped;
        for mut record in medium_records(&self.scenario, self.medium.counts(), airtimes, dropped) {
            if let Record::Medium(_, share) = &mut record {
                share.undelivered = self.undelivered;
            }
            self.results.record(record);
        }
    }

    fn follow_interfaces(&mut self) {
        for (interface, state) in self.interfaces.try_iter() {
            self.addresses.set(interface, state.mac);
            self.medium.set_down(interface, !state.is_up);
        }
    }

    /// Gives the medium the changes that have come. Returns the latest time for which it has all.
    fn take_changes(&mut self) -> Time {
        let complete_until = self.changes.complete_until();
        self.medium.schedule(&self.changes.take());
        complete_until
    }

    /// Sleeps until a frame or a change comes, something is nearly due, or it is `latest`.
    fn rest(&mut self, latest: Time) {
        if self.take_changes() < self.clock.now() {
            return std::thread::sleep(PLANNER_WAIT);
        }
        let wake =
            (self.medium.next_arrival() - self.margin.0).min(self.medium.next_change()).min(latest);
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
                    self.medium.send(time, sender, self.addresses.address(sender, frame))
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
            let due = self.medium.poll(until);
            due.map(|(due, event)| now = self.carry_out(due, event)).is_some()
        });
        self.changes.set_unmade(self.medium.next_change());
        has_more
    }

    /// Returns the time after that.
    fn carry_out(&mut self, due: Time, event: MediumEvent<Addressed>) -> Time {
        let lateness = match event {
            MediumEvent::LinkChanged => Some(&mut self.samples.link_lags),
            MediumEvent::Sent(sender, sent) => {
                self.samples.frames.push((due, sender, sent.frame));
                None
            }
            MediumEvent::Arrived(receiver, received) => {
                match self.tap.deliver(receiver, &received.frame) {
                    Ok(()) => Some(&mut self.samples.delay_errors),
                    Err(error) => {
                        self.count_refusal(&error);
                        None
                    }
                }
            }
        };
        let now = self.clock.now();
        if let Some(samples) = lateness {
            samples.push((due, now - due));
        }
        now
    }

    fn count_refusal(&mut self, error: &io::Error) {
        match error.raw_os_error().map(Errno::from_raw) {
            // The veth has dropped it, and the hub finds out why.
            Some(Errno::ENOBUFS) => {}
            // A program has done away with its interface, or the frame is past the MTU.
            Some(Errno::ENXIO | Errno::ENODEV | Errno::EMSGSIZE) => self.undelivered += 1,
            _ => {
                self.undelivered += 1;
                self.dropped += 1;
            }
        }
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
