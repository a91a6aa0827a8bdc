//! Hands the relay's receptions to the nodes, and counts those that fail.
//!
//! The receiver's kernel does its work inside the system call, which makes this nearly all of the
//! relay's cost. So a backlog is split by receiver, and helpers take some of the shares. Each
//! receiver still gets its frames in order, and the model has made every random choice before.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use emud_host::Outlet;
use emud_medium::Frame;
use emud_node::Clock;
use emud_world::{InterfaceId, Time};
use nix::errno::Errno;

use super::helpers::{Helpers, Job};

/// Fewer receptions than this are handed over before another thread could have woken.
const LEAST_TO_SHARE: usize = 128;
/// With several shares for each thread, one that wakes late does less.
const SHARES_PER_THREAD: usize = 4;

pub(super) struct Reception {
    pub(super) due: Time,
    pub(super) receiver: InterfaceId,
    pub(super) frame: Frame,
}

/// Where receptions go.
pub(super) trait Receivers: Send + Sync + 'static {
    /// Hands over the first few, up to one that fails. Returns how many, and the time after that.
    fn take(&self, receptions: &[Reception]) -> io::Result<(usize, Time)>;
}

/// The nodes' veths.
pub(super) struct Veths {
    pub(super) outlet: Outlet,
    pub(super) clock: Clock,
}

impl Receivers for Veths {
    fn take(&self, receptions: &[Reception]) -> io::Result<(usize, Time)> {
        let count =
            self.outlet.deliver(receptions.iter().map(|it| (it.receiver, &it.frame[..])))?;
        Ok((count, self.clock.now()))
    }
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Failures {
    /// Receptions that were not handed over, and that no veth has counted.
    pub(super) undelivered: u64,
    /// Those of them that the host is to blame for.
    pub(super) dropped: u64,
    /// Receptions that a veth has refused, and counted, twice.
    pub(super) counted_twice: u64,
}

impl Failures {
    /// Counts one that the host has had no time or room for.
    pub(super) fn count_dropped(&mut self) {
        self.undelivered += 1;
        self.dropped += 1;
    }

    fn count_refusal(&mut self, error: &io::Error, is_second_try: bool) {
        match error.raw_os_error().map(Errno::from_raw) {
            // The veth has dropped it, and the hub finds out why.
            Some(Errno::ENOBUFS) => self.counted_twice += u64::from(is_second_try),
            // A program has done away with its interface, or the frame is past the MTU.
            Some(Errno::ENXIO | Errno::ENODEV | Errno::EMSGSIZE) => self.undelivered += 1,
            _ => self.count_dropped(),
        }
    }

    fn add(&mut self, other: Self) {
        self.undelivered += other.undelivered;
        self.dropped += other.dropped;
        self.counted_twice += other.counted_twice;
    }
}

/// The receptions that one thread hands over, and what comes of them.
struct Share<R> {
    receivers: Arc<R>,
    waiting: Vec<Reception>,
    delay_errors: Vec<(Time, Duration)>,
    failures: Failures,
}

impl<R: Receivers> Job for Share<R> {
    fn run(&mut self) {
        let mut is_second_try = false;
        let mut rest = &self.waiting[..];
        while !rest.is_empty() {
            match self.receivers.take(rest) {
                Ok((count, now)) => {
                    // All count as delivered when the last was, so no error is understated.
                    self.delay_errors.extend(rest[..count].iter().map(|it| (it.due, now - it.due)));
                    // A short batch has ended at one that failed, and only a second try tells why.
                    is_second_try = count < Outlet::BATCH;
                    rest = &rest[count..];
                }
                Err(error) => {
                    self.failures.count_refusal(&error, std::mem::take(&mut is_second_try));
                    rest = &rest[1..];
                }
            }
        }
    }
}

pub(super) struct Outbox<R: Receivers> {
    waiting: Vec<Reception>,
    shares: Vec<Share<R>>,
    helpers: Helpers<Share<R>>,
    pub(super) failures: Failures,
}

impl<R: Receivers> Outbox<R> {
    /// The caller's is one of the `threads`.
    pub(super) fn new(receivers: Arc<R>, threads: usize) -> io::Result<Self> {
        let share = |_| Share {
            receivers: receivers.clone(),
            waiting: Vec::new(),
            delay_errors: Vec::new(),
            failures: Failures::default(),
        };
        Ok(Self {
            waiting: Vec::new(),
            shares: (0..SHARES_PER_THREAD * threads).map(share).collect(),
            helpers: Helpers::start(threads - 1)?,
            failures: Failures::default(),
        })
    }

    pub(super) fn threads(&self) -> usize {
        1 + self.helpers.count()
    }

    /// Has another core run for a moment, if there is a helper.
    pub(super) fn wake_another_core(&self) {
        self.helpers.wake_one();
    }

    pub(super) fn add(&mut self, reception: Reception) {
        self.waiting.push(reception);
    }

    /// Hands over all that wait, and adds when each that gets there was due, and how late it is.
    pub(super) fn deliver(&mut self, delay_errors: &mut Vec<(Time, Duration)>) {
        let is_shared = self.waiting.len() >= LEAST_TO_SHARE && self.threads() > 1;
        let count = if is_shared { self.shares.len() } else { 1 };
        if is_shared {
            for reception in self.waiting.drain(..) {
                self.shares[reception.receiver.index() % count].waiting.push(reception);
            }
            self.helpers.share(&mut self.shares);
        } else {
            std::mem::swap(&mut self.shares[0].waiting, &mut self.waiting);
            self.shares[0].run();
        }
        for share in &mut self.shares[..count] {
            share.waiting.clear();
            delay_errors.append(&mut share.delay_errors);
            self.failures.add(std::mem::take(&mut share.failures));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};
    use std::sync::{Condvar, Mutex};
    use std::thread::ThreadId;

    use super::*;

    const DOWN: InterfaceId = InterfaceId(3);
    const GONE: InterfaceId = InterfaceId(4);

    /// Works as `sendmmsg` does, once so many `threads` have come to it.
    #[derive(Default)]
    struct Kernel {
        threads: usize,
        callers: Mutex<HashSet<ThreadId>>,
        has_caller: Condvar,
        received: Mutex<BTreeMap<InterfaceId, Vec<u64>>>,
        refused_by_veth: Mutex<u64>,
    }

    impl Receivers for Kernel {
        fn take(&self, receptions: &[Reception]) -> io::Result<(usize, Time)> {
            let mut callers = self.callers.lock().unwrap();
            callers.insert(std::thread::current().id());
            self.has_caller.notify_all();
            let patience = Duration::from_secs(60);
            let waited =
                self.has_caller.wait_timeout_while(callers, patience, |it| it.len() < self.threads);
            assert!(!waited.unwrap().1.timed_out(), "no other thread has helped");
            let mut count = 0;
            for Reception { due, receiver, .. } in receptions.iter().take(Outlet::BATCH) {
                if [DOWN, GONE].contains(receiver) {
                    *self.refused_by_veth.lock().unwrap() += u64::from(*receiver == DOWN);
                    if count > 0 {
                        break;
                    }
                    return Err(
                        if *receiver == DOWN { Errno::ENOBUFS } else { Errno::ENXIO }.into()
                    );
                }
                self.received.lock().unwrap().entry(*receiver).or_default().push(due.nanos());
                count += 1;
            }
            Ok((count, Time::from_nanos(1000)))
        }
    }

    #[test]
    fn any_number_of_threads_keeps_each_receivers_order_and_counts_each_failure_once() {
        for threads in [1, 2, 5] {
            let kernel = Arc::new(Kernel { threads: threads.min(2), ..Kernel::default() });
            let mut outbox = Outbox::new(kernel.clone(), threads).unwrap();
            for turn in 0..100 {
                for receiver in (0..10).map(InterfaceId) {
                    outbox.add(Reception {
                        due: Time::from_nanos(turn),
                        receiver,
                        frame: [].into(),
                    });
                }
            }
            let mut errors = Vec::new();
            outbox.deliver(&mut errors);

            let received = Vec::from_iter(kernel.received.lock().unwrap().values().cloned());
            assert_eq!(received, vec![Vec::from_iter(0..100); 8]);
            assert_eq!(errors.len(), 800);
            assert!(errors.iter().all(|(due, error)| (*due + *error).nanos() == 1000));
            let Failures { undelivered, dropped, counted_twice } = outbox.failures;
            assert_eq!([undelivered, dropped], [100, 0]);
            assert_eq!(*kernel.refused_by_veth.lock().unwrap() - counted_twice, 100);
        }
    }
}
