//! Merges a log's intervals step by step, keeping only the last few steps' histograms.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Duration;

use emud_core::Unit;
use emud_world::Time;

use super::{Interval, Latencies, merge, quantile};
use crate::Evidence;
use crate::metrics::QUANTILES;
use crate::tables::{Series, Subject, step_within};

/// A line may come so many steps after its turn.
const OPEN_STEPS: usize = 8;

pub(super) struct Steps {
    step: Duration,
    count: usize,
    open: BTreeMap<usize, Latencies>,
    /// By tag, the [`QUANTILES`] of each step.
    closed: BTreeMap<String, Vec<Option<[f64; QUANTILES.len()]>>>,
    all: Latencies,
}

impl Steps {
    pub(super) fn new(evidence: &Evidence) -> Self {
        let step = step_within(evidence, usize::MAX);
        let count = (evidence.elapsed.div_duration_f64(step).ceil() as usize).max(1);
        Self { step, count, open: BTreeMap::new(), closed: BTreeMap::new(), all: Latencies::new() }
    }

    pub(super) fn add(&mut self, interval: Interval) -> Result<(), Box<dyn Error>> {
        let index = (interval.start - Time::ZERO).div_duration_f64(self.step) as usize;
        let index = index.min(self.count - 1);
        merge(self.open.entry(index).or_default(), interval.tag, interval.samples)?;
        self.close_all_but(OPEN_STEPS)
    }

    fn close_all_but(&mut self, kept: usize) -> Result<(), Box<dyn Error>> {
        while self.open.len() > kept
            && let Some((index, latencies)) = self.open.pop_first()
        {
            for (tag, samples) in latencies {
                let steps =
                    self.closed.entry(tag.clone()).or_insert_with(|| vec![None; self.count]);
                steps[index].get_or_insert(QUANTILES.map(|(_, share)| quantile(&samples, share)));
                merge(&mut self.all, tag, samples)?;
            }
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<(Latencies, Vec<Series>), Box<dyn Error>> {
        self.close_all_but(0)?;
        let mut series = Vec::new();
        for (tag, steps) in &self.closed {
            for (which, (suffix, _)) in QUANTILES.into_iter().enumerate() {
                series.push(Series {
                    metric: format!("{tag}.{suffix}"),
                    subject: Subject::Run,
                    unit: Unit::Seconds,
                    step: self.step,
                    values: steps.iter().map(|step| Some((*step)?[which])).collect(),
                });
            }
        }
        Ok((self.all, series))
    }
}
