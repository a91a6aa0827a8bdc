//! What a broker's own sensors will produce. It stands for the world, and is not the broker's memory.

use emud_world::{Time, Value};
use serde::{Deserialize, Serialize};

use crate::batch::TIMELESS;
use crate::catalogue::StreamId;

/// A row as a file or a workload gives it.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub(crate) stream: StreamId,
    pub(crate) time: Time,
    pub(crate) values: Vec<Value>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub(crate) stream: StreamId,
    /// Its place among the stream's rows.
    pub(crate) number: u32,
    pub(crate) time: Time,
    width: usize,
}

/// When a row with that stamp comes in.
pub(crate) fn arrival(time: Time) -> Time {
    if time == TIMELESS { Time::ZERO } else { time }
}

/// Rows in order of arrival. They stay encoded until they are due.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Feed {
    bytes: Vec<u8>,
    #[serde(skip)]
    taken: usize,
}

impl Feed {
    pub(crate) fn new(mut readings: Vec<&Reading>) -> postcard::Result<Self> {
        readings.sort_by_key(|reading| arrival(reading.time));
        let mut numbers = std::collections::BTreeMap::new();
        let mut bytes = Vec::new();
        for Reading { stream, time, values } in readings {
            let number = *numbers.entry(stream).and_modify(|last| *last += 1).or_insert(0);
            let heading = Heading { stream: *stream, number, time: *time, width: values.len() };
            bytes = postcard::to_extend(&heading, bytes)?;
            bytes = values.iter().try_fold(bytes, |bytes, it| postcard::to_extend(it, bytes))?;
        }
        Ok(Self { bytes, taken: 0 })
    }

    /// When the next row arrives.
    pub(crate) fn due(&self) -> Time {
        let next = postcard::from_bytes::<Heading>(&self.bytes[self.taken..]);
        next.map_or(Time::NEVER, |heading| arrival(heading.time))
    }

    /// Takes the next row into `values`, if it has arrived.
    pub(crate) fn take(&mut self, now: Time, values: &mut Vec<Value>) -> Option<Heading> {
        let next = postcard::take_from_bytes::<Heading>(&self.bytes[self.taken..]).ok();
        let (heading, mut rest) = next.filter(|(heading, _)| arrival(heading.time) <= now)?;
        values.clear();
        for _ in 0..heading.width {
            let value;
            (value, rest) = postcard::take_from_bytes(rest).ok()?;
            values.push(value);
        }
        self.taken = self.bytes.len() - rest.len();
        Some(heading)
    }
}
