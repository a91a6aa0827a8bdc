//! The `userspace` backend: one thread that takes every frame through the model.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use emud_host::{Hub, InterfaceState, Tap};
use emud_medium::{Addressed, Addresses, Air, Happening, LinkCounts};
use emud_node::Clock;
use emud_report::{Dropped, Record};
use emud_scenario::Access;
use emud_world::{NodeId, Time};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};

use super::cadence::Cadence;
use super::carrier::{Carrier, Gauge, Shift};
use super::journal::Pen;
use super::margin::Margin;
use super::seen::Seen;
use super::stamps::Stamps;
use crate::live::{Follower, Lab};
use crate::plan::Plan;
use crate::results::{medium_records, modelled};
use crate::status::Error;

/// How often, or after how many samples, the relay passes on what it has seen.
const FLUSH_EVERY: Duration = Duration::from_millis(50);
const FLUSH_SIZE: usize = 256;
/// So many frames are taken in, or things that are due done, before the other gets its turn.
const BURST: usize = 64;
/// How long the relay may go on past the end to catch up. What is left then is the host's loss.
const CATCH_UP: Duration = Duration::from_millis(200);
/// When copies are this overdue, frames are left in the ring. What does not fit there is lost and
/// counted, so an overload cannot fill the memory.
const SWAMPED: Duration = Duration::from_millis(100);

type InterfaceChange = (NodeId, InterfaceState);

pub(super) struct Userspace {
    waiting: Option<(Tap, Air<Addressed>, Receiver<InterfaceChange>)>,
    running: Option<Shift<()>>,
    interfaces: Sender<InterfaceChange>,
    gauge: Arc<Gauge>,
    lab: Arc<Lab>,
}

impl Userspace {
    pub(super) fn new(hub: &mut Hub, plan: &Plan, lab: &Arc<Lab>) -> Result<Self, Error> {
        let mut air = Air::new(&plan.scenario, &plan.links);
        air.keep_ledger();
        let (interfaces, changes) = channel();
        let waiting = Some((hub.open_tap()?, air, changes));
        Ok(Self { waiting, running: None, interfaces, gauge: Arc::default(), lab: lab.clone() })
    }
}

impl Carrier for Userspace {
    fn start(&mut self, clock: Clock, end: Time, pen: Pen) -> Result<(), Error> {
        let Some((tap, air, interfaces)) = self.waiting.take() else { return Ok(()) };
        let relay = Relay {
            tap,
            air,
            access: self.lab.editions.latest().scenario.medium.access,
            interfaces,
            addresses: Addresses::default(),
            lab: self.lab.clone(),
            follower: self.lab.editions.follow(),
            clock,
            stamps: Stamps::new(clock),
            pen,
            seen: Seen::default(),
            margin: Margin::default(),
            undelivered: 0,
            dropped: 0,
        };
        let work =
            move |gauge: &Gauge| relay.run(end, gauge).map_err(Error::trying("relay frames"));
        self.running = Some(Shift::start("emud-relay", &self.gauge, work)?);
        Ok(())
    }

    fn gauge(&self) -> &Gauge {
        &self.gauge
    }

    fn follow_interface(&mut self, node: NodeId, state: InterfaceState) {
        _ = self.interfaces.send((node, state));
    }

    fn stop(&mut self, _: &Pen) -> Result<(), Error> {
        self.running.take().map_or(Ok(()), Shift::finish)
    }
}

struct Relay {
    tap: Tap,
    air: Air<Addressed>,
    access: Access,
    interfaces: Receiver<InterfaceChange>,
    addresses: Addresses,
    lab: Arc<Lab>,
    follower: Follower,
    clock: Clock,
    stamps: Stamps,
    pen: Pen,
    seen: Seen,
    margin: Margin,
    /// Copies that were not handed over, and that no veth has counted.
    undelivered: u64,
    /// Those of them, and the frames, that the host is to blame for, beside the ring's.
    dropped: u64,
}

impl Relay {
    fn run(mut self, mut end: Time, gauge: &Gauge) -> io::Result<()> {
        emud_host::be_punctual();
        std::thread::sleep(self.clock.until(Time::ZERO));
        self.stamps.calibrate();
        let mut next_flush = Time::ZERO + FLUSH_EVERY;
        let mut cadence = Cadence::default();
        loop {
            let now = self.now();
            end = gauge.end(end, now);
            self.follow_interfaces();
            let is_swamped = now.min(end) - self.air.next_arrival() > SWAMPED;
            let busy = (is_swamped || self.take_in(end)) | self.act(end);
            if now >= end && (!busy || now - end > CATCH_UP) {
                break;
            }
            if now >= next_flush
                || self.seen.frames.len().max(self.seen.delay_errors.len()) >= FLUSH_SIZE
            {
                self.flush(gauge);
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
        while let Some((due, happening)) = self.air.poll(end) {
            match happening {
                Happening::Arrived(..) => {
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
        self.flush(gauge);
        self.record_totals(missed);
        Ok(())
    }

    /// `missed` frames were never taken in.
    fn record_totals(&self, missed: u64) {
        let airtimes = || self.air.airtimes();
        let dropped = missed + self.dropped;
        for mut record in medium_records(self.access, self.air.counts(), airtimes, dropped) {
            if let Record::Medium(_, share) = &mut record {
                share.undelivered = self.undelivered;
            }
            self.pen.record(record);
        }
    }

    fn follow_interfaces(&mut self) {
        for (node, state) in self.interfaces.try_iter() {
            self.addresses.set(node, state.mac);
            self.air.set_down(node, !state.is_up);
        }
    }

    /// A time up to which the air has been told of every live event.
    fn now(&mut self) -> Time {
        let now = self.clock.now();
        self.catch_up();
        now
    }

    fn catch_up(&mut self) {
        if let Some((from, links)) = self.follower.other_links() {
            self.air.revise(from, &links);
        }
    }

    /// Sleeps until a frame comes, something is nearly due, or it is `latest`.
    fn rest(&mut self, latest: Time) {
        let wake =
            (self.air.next_arrival() - self.margin.0).min(self.air.next_change()).min(latest);
        let wait = self.clock.until(wake);
        let mut frames = [PollFd::new(self.tap.as_fd(), PollFlags::POLLIN)];
        if !wait.is_zero() && ppoll(&mut frames, Some(wait.into()), None) == Ok(0) {
            self.margin.observe(self.clock.now() - wake);
        }
    }

    /// Takes in frames that nodes sent before `end`. Returns whether more of those may be waiting.
    fn take_in(&mut self, end: Time) -> bool {
        let mut before_end = true;
        (0..BURST).all(|_| {
            let any = self.tap.receive(|sender, stamp, frame| match self.stamps.time(stamp) {
                time if time < end => {
                    self.air.send(time, sender, self.addresses.address(sender, frame))
                }
                _ => before_end = false,
            });
            any && before_end
        })
    }

    /// Does what is due. Returns whether more may be.
    fn act(&mut self, end: Time) -> bool {
        let mut now = self.now();
        (0..BURST).all(|_| {
            let due = self.air.poll(now.min(end));
            due.map(|(due, happening)| now = self.carry_out(due, happening)).is_some()
        })
    }

    /// Returns the time after that.
    fn carry_out(&mut self, due: Time, happening: Happening<Addressed>) -> Time {
        let lateness = match happening {
            Happening::LinkChanged => Some(&mut self.seen.link_lags),
            Happening::Sent(sender, sent) => {
                self.seen.frames.push((due, sender, sent.frame));
                None
            }
            Happening::Arrived(hearer, copy) => match self.tap.deliver(hearer, &copy.frame) {
                Ok(()) => Some(&mut self.seen.delay_errors),
                Err(error) => {
                    self.count_refusal(&error);
                    None
                }
            },
        };
        let now = self.clock.now();
        lateness.into_iter().for_each(|samples| samples.push((due, now - due)));
        self.catch_up();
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

    fn flush(&mut self, gauge: &Gauge) {
        self.stamps.calibrate();
        gauge.frames_sent.store(self.air.counts().sent, Relaxed);
        let carried = modelled(self.air.counts());
        self.lab.board.post(carried.frames_delivered, Some(carried.dropped), |from, to| {
            let LinkCounts { carried, lost, collided, overflowed } = self.air.link_counts(from, to);
            (carried, Some(Dropped { loss: lost, queue: overflowed, collision: collided, host: 0 }))
        });
        self.seen.pass_to(&self.pen);
    }
}
