//! Notices a program that makes no system call, and so stops the clock.

use std::time::Duration;

use nix::unistd::Pid;

/// It goes by processor time, so that a busy host makes no program look stuck.
#[derive(Default)]
pub(super) struct SpinMeter {
    /// The process and the count of requests when either last changed, and its processor time then.
    since: Option<((Pid, u64), Duration)>,
}

impl SpinMeter {
    /// Takes a reading, and returns how long the process has computed since any task's last request.
    pub(super) fn observe(&mut self, process: Pid, requests: u64, used: Duration) -> Duration {
        match self.since {
            Some((seen, then)) if seen == (process, requests) => used.saturating_sub(then),
            _ => {
                self.since = Some(((process, requests), used));
                Duration::ZERO
            }
        }
    }
}

/// There is none if it has just ended.
pub(super) fn processor_time(process: Pid) -> Option<Duration> {
    Some(nix::time::clock_getcpuclockid(process).ok()?.now().ok()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_or_another_process_starts_the_count_anew() {
        let mut meter = SpinMeter::default();
        let readings = [(7, 1, 10), (7, 1, 13), (7, 2, 14), (7, 2, 19), (8, 2, 30), (8, 2, 31)];
        let spins = readings.map(|(process, requests, used)| {
            meter.observe(Pid::from_raw(process), requests, Duration::from_secs(used)).as_secs()
        });
        assert_eq!(spins, [0, 3, 0, 5, 0, 1]);
    }
}
