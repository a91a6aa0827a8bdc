//! Hands the relay's receptions to the nodes, and counts those that fail.

use std::io;

use emud_host::Tap;
use emud_medium::Frame;
use emud_world::{InterfaceId, Time};
use nix::errno::Errno;

#[derive(Default)]
pub(super) struct Outbox {
    /// Each with the time at which it is due.
    waiting: Vec<(Time, InterfaceId, Frame)>,
    /// Receptions that were not handed over, and that no veth has counted.
    pub(super) undelivered: u64,
    /// Those of them that the host is to blame for.
    pub(super) dropped: u64,
    /// Receptions that a veth has refused, and counted, twice.
    pub(super) counted_twice: u64,
}

impl Outbox {
    pub(super) fn add(&mut self, due: Time, receiver: InterfaceId, frame: Frame) {
        self.waiting.push((due, receiver, frame));
    }

    /// Hands over all that wait, and tells `delivered` when each that gets there was due.
    pub(super) fn deliver(&mut self, tap: &Tap, mut delivered: impl FnMut(Time)) {
        let mut done = 0;
        let mut is_second_try = false;
        loop {
            let outcome = match &self.waiting[done..] {
                [] => return self.waiting.clear(),
                [(_, receiver, frame)] => tap.deliver(*receiver, frame).map(|()| 1),
                several => tap.deliver_all(several.iter().map(|(_, to, frame)| (*to, &frame[..]))),
            };
            match outcome {
                Ok(count) => {
                    for (due, ..) in &self.waiting[done..done + count] {
                        delivered(*due);
                    }
                    done += count;
                    is_second_try = true;
                }
                Err(error) => {
                    // A batch ends at one that fails, and only a second try tells why.
                    let is_refused = error.raw_os_error() == Some(Errno::ENOBUFS as i32);
                    self.counted_twice += u64::from(is_second_try && is_refused);
                    is_second_try = false;
                    self.count_refusal(&error);
                    done += 1;
                }
            }
        }
    }

    /// Counts one that the host has had no time or room for.
    pub(super) fn count_dropped(&mut self) {
        self.undelivered += 1;
        self.dropped += 1;
    }

    fn count_refusal(&mut self, error: &io::Error) {
        match error.raw_os_error().map(Errno::from_raw) {
            // The veth has dropped it, and the hub finds out why.
            Some(Errno::ENOBUFS) => {}
            // A program has done away with its interface, or the frame is past the MTU.
            Some(Errno::ENXIO | Errno::ENODEV | Errno::EMSGSIZE) => self.undelivered += 1,
            _ => self.count_dropped(),
        }
    }
}
