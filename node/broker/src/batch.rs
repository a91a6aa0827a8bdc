//! Tuples, and the form in which they travel.

use std::sync::Arc;

use emud_query::{Row, Schema};
use emud_world::{Time, Value};
use serde::{Deserialize, Serialize};

use crate::catalogue::{Catalogue, Layout};
use crate::coverage::Lane;
use crate::history::Summary;

/// The stamp of a table's rows, which are in every window and never grow old.
pub(crate) const TIMELESS: Time = Time::NEVER;

/// A stamped tuple, wherever its values are kept.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tuple<'a> {
    pub(crate) lane: Lane,
    pub(crate) number: u32,
    pub(crate) time: Time,
    pub(crate) values: Row<'a>,
}

impl Tuple<'_> {
    /// In seconds.
    pub(crate) fn age(&self, now: Time) -> f64 {
        (now - self.time).as_secs_f64()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Packed {
    /// How far its number is past that of the one before, or past 0.
    step: u32,
    /// Left out where its `time` attribute says the same.
    time: Option<Time>,
    values: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Batch {
    learnt: Vec<Schema>,
    runs: Vec<(Lane, Vec<Packed>)>,
    pub(crate) summaries: Vec<Arc<Summary>>,
}

fn written_time(layout: Layout, values: Row<'_>) -> Option<Time> {
    Some(Time::from_seconds(values.get(layout.time?)?.number()?))
}

impl Batch {
    /// The tuples keep their order.
    pub(crate) fn new<'a>(
        catalogue: &Catalogue,
        tuples: impl IntoIterator<Item = Tuple<'a>>,
        summaries: Vec<Arc<Summary>>,
    ) -> Self {
        let mut runs = Vec::<(Lane, Vec<Packed>)>::new();
        let mut before = 0;
        for Tuple { lane, number, time, values } in tuples {
            if runs.last().is_none_or(|(last, _)| *last != lane) {
                runs.push((lane, Vec::new()));
                before = 0;
            }
            let written = catalogue.layout(lane.stream).and_then(|it| written_time(it, values));
            let time = Some(time).filter(|time| written != Some(*time));
            let step = number.wrapping_sub(std::mem::replace(&mut before, number));
            if let Some((_, run)) = runs.last_mut() {
                run.push(Packed { step, time, values: values.into() });
            }
        }
        let lanes = runs.iter().map(|run| run.0).chain(summaries.iter().map(|it| it.lane));
        Self { learnt: catalogue.learnt(lanes.map(|lane| lane.stream)), runs, summaries }
    }

    pub(crate) fn len(&self) -> usize {
        self.runs.iter().map(|(_, run)| run.len()).sum()
    }

    /// The tuples, each with its layout, unless any of them or of the summaries fits no stream.
    pub(crate) fn open(&self, catalogue: &mut Catalogue) -> Option<Vec<(Tuple<'_>, Layout)>> {
        self.learnt.iter().for_each(|schema| _ = catalogue.learn(schema));
        let mut tuples = Vec::with_capacity(self.len());
        for (lane, run) in &self.runs {
            let layout = catalogue.layout(lane.stream)?;
            let mut number = 0u32;
            for Packed { step, time, values } in run {
                number = number.wrapping_add(*step);
                let time = time.or_else(|| written_time(layout, values))?;
                if values.len() != layout.width || number == u32::MAX {
                    return None;
                }
                tuples.push((Tuple { lane: *lane, number, time, values }, layout));
            }
        }
        let fits = |it: &Arc<Summary>| catalogue.layout(it.lane.stream).is_some_and(|l| it.fits(l));
        self.summaries.iter().all(fits).then_some(tuples)
    }
}
