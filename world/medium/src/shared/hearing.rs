//! What one receiver makes of a transmission that has ended.

use emud_world::{InterfaceId, Time};

use super::outbox::Mpdu;
use super::receiver::{Arrival, Receiver, why_missed};
use super::station::Transmission;
use super::timing::Rules;
use crate::MediumFrame;
use crate::counts::{Counters, Outcome};
use crate::event_queue::EventQueue;
use crate::link::Link;

/// A transmission that has just ended.
pub(super) struct Ended<'a> {
    pub(super) now: Time,
    pub(super) sender: InterfaceId,
    pub(super) transmission: &'a Transmission,
    pub(super) rules: &'a Rules,
}

/// One of those that it has reached.
pub(super) struct Hearing<'a> {
    pub(super) link: &'a mut Link,
    pub(super) arrival: Arrival,
    /// If it has followed the transmission all along.
    pub(super) receiver: Option<&'a mut Receiver>,
}

impl Hearing<'_> {
    /// Draws the fate of the bits between two times.
    fn fate(&mut self, ended: &Ended<'_>, [from, until]: [Time; 2]) -> Outcome {
        let mode = &ended.transmission.mode;
        if self.link.loses() || self.link.is_receiver_down || self.link.came_late {
            return Outcome::Lost;
        }
        match &mut self.receiver {
            Some(receiver) => receiver.decode(self.arrival, mode, [from, until]),
            None => {
                let bits = (until - from).as_secs_f64() * mode.rate.0 as f64;
                why_missed(self.arrival, mode, bits, ended.rules)
            }
        }
    }

    /// Whether it decodes a control frame.
    pub(super) fn control(&mut self, ended: &Ended<'_>) -> bool {
        self.fate(ended, [ended.payload_start(), ended.now]) == Outcome::Carried
    }

    /// Takes in and counts each frame of data. Returns whether it decodes any.
    pub(super) fn data<'f, F: MediumFrame + 'f>(
        &mut self,
        ended: &Ended<'_>,
        frames: impl Iterator<Item = &'f mut Mpdu<F>>,
        counters: &mut Counters,
        in_flight: &mut EventQueue<(InterfaceId, F)>,
    ) -> bool {
        let Transmission { addressee, mode, .. } = *ended.transmission;
        let to = self.link.receiver;
        let is_mine = addressee == Some(to);
        let start = ended.payload_start();
        let mut has_decoded = false;
        for mpdu in frames {
            let span =
                [mpdu.bytes.start, mpdu.bytes.end].map(|bytes| start + mode.rate.airtime(bytes));
            let mut outcome = self.fate(ended, span);
            has_decoded |= outcome == Outcome::Carried;
            // That a far bystander makes nothing of a frame is no loss.
            let is_expected = is_mine || !self.link.is_faint || outcome == Outcome::Carried;
            if !self.link.takes(addressee) || !is_expected {
                continue;
            }
            let has_had = if is_mine { mpdu.has_arrived } else { mpdu.overheard_by.contains(&to) };
            if outcome == Outcome::Carried && has_had {
                outcome = Outcome::Duplicate;
            }
            counters.note(ended.sender, to, outcome);
            if outcome != Outcome::Carried {
                continue;
            }
            let arrives = self.link.arrival(ended.now);
            if is_mine {
                mpdu.has_arrived = true;
                mpdu.held = Some(arrives - ended.now);
            } else {
                if addressee.is_some() {
                    mpdu.overheard_by.push(to);
                }
                in_flight.push(arrives, (to, mpdu.frame.clone()));
            }
        }
        has_decoded
    }
}

impl Ended<'_> {
    fn payload_start(&self) -> Time {
        self.now - self.transmission.airtime + self.rules.preamble(&self.transmission.mode)
    }
}
