//! Puts what several threads have seen of `traffic` in order, on its way to the tracker.

use std::cmp::Reverse;
use std::time::Duration;

use emud_core::traffic::{Sighting, Step};
use emud_medium::Frame;
use emud_report::datagram_in;
use emud_tracker::Tracker;
use emud_world::{InterfaceId, Time};

/// They wait so long past a checkpoint, for a thread that is behind.
const LAG: Duration = Duration::from_millis(250);

/// The sighting of a frame, if that has a datagram of `traffic` for one neighbour. `step` is given its TTL.
pub(crate) fn of_frame(at: Time, frame: &[u8], step: impl FnOnce(u16) -> Step) -> Option<Sighting> {
    let is_for_a_group = frame.first()? & 1 == 1;
    if is_for_a_group {
        return None;
    }
    let (datagram, ttl) = datagram_in(frame)?;
    Some(Sighting { at, datagram, step: step(ttl) })
}

/// The interface that was given the address which a frame is for.
pub(crate) fn addressee(frame: &[u8]) -> Option<InterfaceId> {
    InterfaceId::from_mac(*frame.first_chunk()?)
}

#[derive(Default)]
pub(crate) struct Sightings(Vec<Sighting>);

impl Sightings {
    pub(crate) fn add(&mut self, sightings: Vec<Sighting>) {
        self.0.extend(sightings);
    }

    pub(crate) fn add_transmissions(&mut self, frames: &[(Time, InterfaceId, Frame)]) {
        for &(at, from, ref frame) in frames {
            let step = |ttl| Step::Transmitted { from, to: addressee(frame), ttl };
            self.0.extend(of_frame(at, frame, step));
        }
    }

    pub(crate) fn pass_on(&mut self, checkpoint: Time, tracker: &mut Tracker) {
        self.pass_before(checkpoint - LAG, tracker);
        tracker.advance(checkpoint - LAG);
    }

    pub(crate) fn finish(&mut self, tracker: &mut Tracker) {
        self.pass_before(Time::NEVER, tracker);
    }

    fn pass_before(&mut self, time: Time, tracker: &mut Tracker) {
        self.0.sort_by_key(|sighting| (sighting.at, progress(sighting.step)));
        let due = self.0.partition_point(|sighting| sighting.at < time);
        for sighting in self.0.drain(..due) {
            tracker.follow(sighting);
        }
    }
}

/// In virtual time, a datagram can take many steps in one instant.
fn progress(step: Step) -> (Reverse<u16>, u8) {
    match step {
        Step::Sent => (Reverse(u16::MAX), 0),
        Step::Queued { ttl, .. } => (Reverse(ttl), 1),
        Step::Transmitted { ttl, .. } => (Reverse(ttl), 2),
        Step::Received { ttl, .. } => (Reverse(ttl), 3),
        Step::Arrived { .. } | Step::Answered(_) => (Reverse(0), 4),
    }
}
