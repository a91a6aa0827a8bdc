//! What a data plane has seen, on its way to the results.

use std::time::Duration;

use emud_core::fidelity::{DELAY_ERROR, LINK_LAG};
use emud_core::traffic::Sighting;
use emud_medium::Frame;
use emud_world::{InterfaceId, Time};

use super::writer_thread::{Entry, ResultsSender};

#[derive(Default)]
pub(super) struct Samples {
    pub(super) frames: Vec<(Time, InterfaceId, Frame)>,
    pub(super) sightings: Vec<Sighting>,
    pub(super) delay_errors: Vec<(Time, Duration)>,
    pub(super) link_lags: Vec<(Time, Duration)>,
}

impl Samples {
    pub(super) fn is_empty(&self) -> bool {
        self.frames.is_empty()
            && self.sightings.is_empty()
            && self.delay_errors.is_empty()
            && self.link_lags.is_empty()
    }

    pub(super) fn pass_to(&mut self, results: &ResultsSender) {
        if !self.frames.is_empty() {
            results.write(Entry::Frames(std::mem::take(&mut self.frames)));
        }
        if !self.sightings.is_empty() {
            results.write(Entry::Sightings(std::mem::take(&mut self.sightings)));
        }
        for (tag, samples) in
            [(DELAY_ERROR, &mut self.delay_errors), (LINK_LAG, &mut self.link_lags)]
        {
            if !samples.is_empty() {
                results.write(Entry::Latencies(tag.into(), std::mem::take(samples)));
            }
        }
    }
}
