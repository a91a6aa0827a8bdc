//! A node's main loop.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::time::Duration;

use emud_core::fidelity::TIMER_LAG;
use emud_core::wire::MAX_DATAGRAM;
use emud_core::{Disk, Output, Registry, Stack};
use emud_world::{Time, node_log};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

use crate::Clock;
use crate::control::{Line, Measurements, Order, Report};
use crate::http::Server;
use crate::radio::Radio;
use crate::worker::Worker;

/// Measurements go out this often and with every answer. A killed node loses the rest.
const REPORT_EVERY: Duration = Duration::from_secs(1);
/// A later reading of the clock would wrap around in a 32-bit `time_t`.
const LATEST_ALARM: Duration = Duration::from_secs(i32::MAX as u64);
/// So many datagrams are read before timers get their turn.
const BURST: usize = 32;

/// Runs a node until the controller, which is at standard input, says stop.
pub fn run(registry: Registry<'_>) -> io::Result<()> {
    nix::sys::prctl::set_name(c"emud-node")?;
    let mut line = Line::new(io::stdin().as_fd().try_clone_to_owned()?.into());
    let Order::Configure(inputs, interfaces, state) = await_order(&mut line)? else {
        return Err(io::Error::other("the node was not configured"));
    };
    let open = |name: &String| {
        Radio::open(name)
            .map_err(|error| io::Error::other(format!("cannot listen on {name}: {error}")))
    };
    let radios = interfaces.iter().map(open).collect::<io::Result<Vec<_>>>()?;
    let address = inputs.address();
    let stack = Stack::new(*inputs, radios.len(), registry).map_err(io::Error::other)?;
    let mut stack = stack.with_disk(Disk::in_folder(OsString::from_vec(state).into()));
    let server = Server::start(stack.ports())?;
    // A poll's own time-out would do, but the kernel lets that run up to 0.5% over.
    let alarm = TimerFd::new(ClockId::CLOCK_MONOTONIC, TimerFlags::TFD_CLOEXEC)?;
    line.send(&Report::Ready)?;
    let Order::Start(clock, route) = await_order(&mut line)? else { return Ok(()) };
    stack.set_route(route);

    std::thread::sleep(clock.until(Time::ZERO));
    let (measured, reported) = (Measurements::default(), Time::ZERO);
    let mut node = Node {
        stack,
        clock,
        line,
        log: io::stderr().as_fd().try_clone_to_owned()?.into(),
        radios,
        alarm,
        server,
        worker: None,
        measured,
        reported,
        muted: false,
    };
    node.log(format_args!("up at {address} on {}", interfaces.join(", ")));
    node.input(Stack::start)?;
    node.serve()?;
    node.input(Stack::finish)?;
    node.log("stopped");
    node.report()
}

fn await_order(line: &mut Line) -> io::Result<Order> {
    loop {
        if let Some(order) = line.receive()? {
            return Ok(order);
        }
        wait(&mut [PollFd::new(line.as_fd(), PollFlags::POLLIN)])?;
    }
}

fn wait(descriptors: &mut [PollFd<'_>]) -> io::Result<()> {
    match poll(descriptors, PollTimeout::NONE) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(errno) => Err(errno.into()),
    }
}

struct Node {
    stack: Stack,
    clock: Clock,
    line: Line,
    log: File,
    radios: Vec<Radio>,
    alarm: TimerFd,
    server: Option<Server>,
    /// Started with the first job, so that most nodes never pay for a thread.
    worker: Option<Worker>,
    measured: Measurements,
    reported: Time,
    /// Whether the last send failed, so that the log tells of an outage once.
    muted: bool,
}

impl Node {
    fn serve(&mut self) -> io::Result<()> {
        // One byte more than fits, so that an oversized datagram is seen to be one.
        let mut datagram = [0; MAX_DATAGRAM + 1];
        let (mut armed, mut ordered) = (None, true);
        loop {
            while ordered && let Some(order) = self.line.receive()? {
                match order {
                    Order::Ask { protocol, id, text } => {
                        self.input(|stack, now| stack.handle_ask(now, &protocol, &id, &text))?
                    }
                    Order::Route(route) => self.stack.set_route(route),
                    Order::Thaw => armed = None,
                    Order::Stop => return Ok(()),
                    Order::Configure(..) | Order::Start(..) => {
                        return Err(io::Error::other("the node was started twice"));
                    }
                }
            }
            let (now, due) = (self.clock.now(), self.stack.next_timeout());
            if due <= now {
                // A timer that was set for a time already past was not made late by the host.
                if armed == Some(due) {
                    self.note(TIMER_LAG, now - due);
                }
                self.input(Stack::handle_timeout)?;
                armed = None;
            }
            if now - self.reported >= REPORT_EVERY {
                self.report()?;
            }
            let due = self.stack.next_timeout();
            if armed.replace(due) != Some(due) {
                let moment = self.clock.reading_at(due.max(now)).min(LATEST_ALARM);
                self.alarm.set(
                    Expiration::OneShot(moment.into()),
                    TimerSetTimeFlags::TFD_TIMER_ABSTIME,
                )?;
                armed = armed.filter(|due| *due >= now);
            }

            let sources = [self.alarm.as_fd(), self.line.as_fd()].into_iter();
            let sources = sources
                .chain(self.radios.iter().map(AsFd::as_fd))
                .chain(self.worker.as_ref().map(AsFd::as_fd))
                .chain(self.server.as_ref().map(AsFd::as_fd));
            let mut sources: Vec<_> =
                sources.map(|source| PollFd::new(source, PollFlags::POLLIN)).collect();
            wait(&mut sources)?;
            let ready: Vec<bool> =
                sources.iter().map(|source| source.any().unwrap_or(true)).collect();
            ordered = ready[1];
            for interface in (0..self.radios.len()).filter(|interface| ready[2 + interface]) {
                for _ in 0..BURST {
                    let Some(length) = self.radios[interface].receive(&mut datagram)? else {
                        break;
                    };
                    self.input(|stack, now| {
                        stack.handle_datagram(now, interface, &datagram[..length])
                    })?;
                }
            }
            let finished =
                self.worker.as_ref().filter(|_| ready.get(2 + self.radios.len()) == Some(&true));
            for (job, result) in finished.map(Worker::take_results).unwrap_or_default() {
                self.input(|stack, now| stack.handle_job(now, job, result))?;
            }
            let asked = self.server.as_mut().filter(|_| ready.last() == Some(&true));
            for (port, id, request) in asked.map(Server::take_requests).unwrap_or_default() {
                self.input(|stack, now| stack.handle_request(now, port, id, &request))?;
            }
        }
    }

    /// Gives the stack an input, and does what it asks for.
    fn input(&mut self, input: impl FnOnce(&mut Stack, Time)) -> io::Result<()> {
        let now = self.clock.now();
        input(&mut self.stack, now);
        let mut answered = false;
        while let Some(output) = self.stack.poll() {
            match output {
                Output::Send { interface, to, datagram } => {
                    let sent = self.radios[interface].send(to, &datagram);
                    if let (Err(error), false) =
                        (&sent, std::mem::replace(&mut self.muted, sent.is_err()))
                    {
                        self.log(format_args!("cannot send: {error}"));
                    }
                }
                Output::Answer { protocol, answer } => {
                    self.line.send(&Report::Answer(protocol.into(), *answer, now))?;
                    answered = true;
                }
                Output::Latency { tag, latency } => self.note(tag, latency),
                Output::Response(id, response) => {
                    if let Some(server) = &mut self.server {
                        server.respond(id, *response);
                    }
                }
                Output::Log(line) => self.log(line),
                Output::Job(job) => match &self.worker {
                    Some(worker) => worker.submit(job),
                    None => self.worker.insert(Worker::start()?).submit(job),
                },
            }
        }
        if answered { self.report() } else { Ok(()) }
    }

    fn note(&mut self, tag: &str, latency: Duration) {
        self.measured.latencies.entry(tag.into()).or_default().push((self.clock.now(), latency));
    }

    fn report(&mut self) -> io::Result<()> {
        self.reported = self.clock.now();
        self.measured.counters = self.stack.take_counters();
        self.measured.overflowed = self.radios.iter_mut().map(Radio::take_overflow).sum();
        self.line.send(&Report::Measured(std::mem::take(&mut self.measured)))
    }

    /// A full disk is the controller's to report, and no reason for a node to crash.
    fn log(&self, text: impl std::fmt::Display) {
        _ = node_log::append(&self.log, log_line(self.clock.now(), &text.to_string()).as_bytes());
    }
}

/// A line of a node's log.
pub fn log_line(time: Time, text: &str) -> String {
    format!("{:>9.3} {}\n", time.seconds(), emud_world::printable(text))
}
