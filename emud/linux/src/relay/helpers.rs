//! Threads that take work off the relay when it has a backlog.
//!
//! They sleep whenever they have none. A pool such as rayon's yields the processor while it looks for
//! work, and Linux then gives a program of low priority a whole slice of the relay's time.

use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

/// Work that any thread can do. It must not panic, since the relay would wait for it for ever.
pub(super) trait Job: Send + 'static {
    fn run(&mut self);
}

struct Jobs<J> {
    waiting: Vec<J>,
    done: Vec<J>,
    is_closed: bool,
}

struct Shared<J> {
    jobs: Mutex<Jobs<J>>,
    has_waiting: Condvar,
    has_done: Condvar,
}

impl<J: Job> Shared<J> {
    fn lock(&self) -> MutexGuard<'_, Jobs<J>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does jobs until none waits. It lets go of the lock for each.
    fn work<'a>(&'a self, mut jobs: MutexGuard<'a, Jobs<J>>) -> MutexGuard<'a, Jobs<J>> {
        while let Some(mut job) = jobs.waiting.pop() {
            drop(jobs);
            job.run();
            jobs = self.lock();
            jobs.done.push(job);
        }
        jobs
    }

    fn help(&self) {
        emud_host::raise_priority();
        let mut jobs = self.lock();
        while !jobs.is_closed {
            if jobs.waiting.is_empty() {
                jobs = self.has_waiting.wait(jobs).unwrap_or_else(PoisonError::into_inner);
            } else {
                jobs = self.work(jobs);
                self.has_done.notify_one();
            }
        }
    }
}

/// Dropping it ends the threads, and waits.
pub(super) struct Helpers<J: Job> {
    shared: Arc<Shared<J>>,
    threads: Vec<JoinHandle<()>>,
}

impl<J: Job> Helpers<J> {
    pub(super) fn start(count: usize) -> io::Result<Self> {
        let jobs = Mutex::new(Jobs { waiting: Vec::new(), done: Vec::new(), is_closed: false });
        let shared = Shared { jobs, has_waiting: Condvar::new(), has_done: Condvar::new() };
        let mut helpers = Self { shared: Arc::new(shared), threads: Vec::new() };
        for number in 1..=count {
            let shared = helpers.shared.clone();
            let thread = std::thread::Builder::new().name(format!("emud-relay-{number}"));
            helpers.threads.push(thread.spawn(move || shared.help())?);
        }
        Ok(helpers)
    }

    pub(super) fn count(&self) -> usize {
        self.threads.len()
    }

    /// Has all the jobs done, and puts them back in any order. The caller works on them too, so it
    /// never waits for a helper that has yet to wake.
    pub(super) fn share(&self, all: &mut Vec<J>) {
        let count = all.len();
        self.shared.lock().waiting.append(all);
        self.shared.has_waiting.notify_all();
        let jobs = self.shared.work(self.shared.lock());
        let jobs = self.shared.has_done.wait_while(jobs, |jobs| jobs.done.len() < count);
        all.append(&mut jobs.unwrap_or_else(PoisonError::into_inner).done);
    }

    /// Has one wake for nothing.
    pub(super) fn wake_one(&self) {
        self.shared.has_waiting.notify_one();
    }
}

impl<J: Job> Drop for Helpers<J> {
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
        self.shared.has_waiting.notify_all();
        for thread in self.threads.drain(..) {
            _ = thread.join();
        }
    }
}
