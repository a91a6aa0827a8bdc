//! Making room: which tuples go, and what is kept of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::summary::{Function, SummarySpec};
use super::{Block, Granularity, History, Partition, Summary};
use crate::batch::Tuple;
use crate::catalogue::{Catalogue, Layout, StreamId};
use crate::coverage::{Coverage, Lane};

/// However much memory there is, older summaries are merged beyond this many.
const MAX_SUMMARIES: usize = 256;

/// What becomes of tuples' numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BrokerSummaryFunction")]
pub(crate) enum Choice {
    /// The average while the battery is over two thirds full, the maximum over one third, and then the sum.
    #[default]
    ByEnergy,
    Average,
    Maximum,
    Sum,
    /// Nothing: the tuples are dropped.
    Drop,
}

/// When and how a broker summarises.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub(crate) free: f64,
    pub(crate) every: Option<Duration>,
    pub(crate) on_arrival: bool,
    pub(crate) energy: Option<f64>,
    /// How much of the buffer goes when memory is short.
    pub(crate) share: f64,
    pub(crate) stride: usize,
    pub(crate) choice: Choice,
    pub(crate) granularity: Granularity,
    pub(crate) by: Vec<String>,
}

impl Policy {
    fn spec(&self, stream: StreamId, catalogue: &Catalogue, energy: f64) -> SummarySpec {
        let function = match self.choice {
            Choice::ByEnergy if energy > 2.0 / 3.0 => Some(Function::Average),
            Choice::ByEnergy if energy > 1.0 / 3.0 => Some(Function::Maximum),
            Choice::ByEnergy | Choice::Sum => Some(Function::Sum),
            Choice::Average => Some(Function::Average),
            Choice::Maximum => Some(Function::Maximum),
            Choice::Drop => None,
        };
        let by =
            self.by.iter().filter_map(|name| catalogue.schema(stream)?.position(name)).collect();
        SummarySpec { function, granularity: self.granularity, by, stride: self.stride }
    }
}

/// How many tuples went each way.
#[derive(Debug, Default)]
pub(crate) struct Reduction {
    pub(crate) summarised: u64,
    pub(crate) dropped: u64,
}

impl History {
    /// Frees `share` of the tuples' memory. The least relevant go first, and among equals copies
    /// before its own and old before new. Tables go last. Copies are dropped, since their producer
    /// answers for them.
    pub(crate) fn relieve(
        &mut self,
        policy: &Policy,
        catalogue: &Catalogue,
        energy: f64,
        score: impl Fn(&Block) -> f64,
    ) -> Reduction {
        let blocks =
            self.partitions.iter().flat_map(|(at, blocks)| blocks.iter().map(move |it| (at, it)));
        let mut ranked: Vec<_> = blocks
            .map(|(partition, it)| {
                (
                    (partition.is_table, score(it) as u8, !partition.is_copy, it.latest, it.id),
                    it.bytes(),
                )
            })
            .collect();
        ranked.sort_unstable();
        let mut wanted = policy.share * ranked.iter().map(|(_, bytes)| *bytes as f64).sum::<f64>();
        let is_needed = |(_, bytes): &(_, usize)| {
            wanted -= *bytes as f64;
            wanted + *bytes as f64 > 0.0
        };
        let victims: BTreeSet<u64> =
            ranked.into_iter().take_while(is_needed).map(|it| it.0.4).collect();
        self.give_up(policy, catalogue, energy, |_, block| victims.contains(&block.id))
    }

    /// Replaces all that its own streams have brought by summaries.
    pub(crate) fn summarise(
        &mut self,
        policy: &Policy,
        catalogue: &Catalogue,
        energy: f64,
    ) -> Reduction {
        self.give_up(policy, catalogue, energy, |partition, _| {
            !partition.is_copy && !partition.is_table
        })
    }

    /// Summarises a tuple that does not fit even by itself.
    pub(crate) fn pass_over(
        &mut self,
        (tuple, layout): (&Tuple<'_>, Layout),
        policy: &Policy,
        catalogue: &Catalogue,
        energy: f64,
    ) -> Reduction {
        let reduction = self.condense([(*tuple, layout)].into_iter(), policy, catalogue, energy);
        self.compact();
        reduction
    }

    fn give_up(
        &mut self,
        policy: &Policy,
        catalogue: &Catalogue,
        energy: f64,
        is_victim: impl Fn(&Partition, &Block) -> bool,
    ) -> Reduction {
        let mut victims = Vec::new();
        for (partition, blocks) in &mut self.partitions {
            victims.extend(blocks.extract_if(.., |block| is_victim(partition, block)));
        }
        let tuples = victims.iter().flat_map(|block| block.tuples().map(|it| (it, block.layout)));
        let reduction = self.condense(tuples, policy, catalogue, energy);
        self.compact();
        reduction
    }

    fn condense<'a>(
        &mut self,
        tuples: impl Iterator<Item = (Tuple<'a>, Layout)>,
        policy: &Policy,
        catalogue: &Catalogue,
        energy: f64,
    ) -> Reduction {
        let mut gone = Coverage::default();
        let mut reduction = Reduction::default();
        let mut own: BTreeMap<Lane, (Layout, Vec<Tuple<'a>>)> = BTreeMap::new();
        for (tuple, layout) in tuples {
            gone.insert(tuple.lane, tuple.number);
            if tuple.lane.producer == self.owner {
                own.entry(tuple.lane).or_insert((layout, Vec::new())).1.push(tuple);
            } else {
                reduction.dropped += 1;
            }
        }
        self.held.remove(&gone);
        self.declined.add(&gone.of_lanes(|lane| lane.producer != self.owner));
        for (lane, (layout, tuples)) in own {
            let summary =
                Summary::new(&tuples, layout, &policy.spec(lane.stream, catalogue, energy));
            match summary.function {
                Some(_) => reduction.summarised += summary.tuples,
                None => reduction.dropped += summary.tuples,
            }
            self.summaries.push(summary.into());
        }
        reduction
    }

    /// Keeps the summaries within a quarter of the memory, at the least cost in what they tell.
    fn compact(&mut self) {
        if self.declined.bytes() > self.bound / 16 {
            self.declined = Coverage::default();
        }
        let bytes = |all: &[Arc<Summary>]| all.iter().map(|it| it.bytes()).sum::<usize>();
        let allowed = (self.bound / 4).min(self.bound.saturating_sub(self.lent + self.raw_bytes()));
        let owner = self.owner;
        let all = &mut self.summaries;
        while all.len() > MAX_SUMMARIES || bytes(all) > allowed {
            let next_alike = |first: usize| {
                let second = (first + 1..all.len()).find(|at| all[*at].lane == all[first].lane)?;
                all[first].can_merge(&all[second]).then_some((first, second))
            };
            let smallest_pair = || {
                (0..all.len())
                    .filter_map(next_alike)
                    .min_by_key(|(a, b)| all[*a].tuples + all[*b].tuples)
            };
            if let Some(copy) = all.iter().position(|it| it.lane.producer != owner) {
                all.remove(copy);
            } else if let Some((first, second)) = smallest_pair() {
                let later = all.remove(second);
                Arc::make_mut(&mut all[first]).merge(&later);
            } else if !all
                .iter_mut()
                .max_by_key(|it| it.bytes())
                .is_some_and(|it| Arc::make_mut(it).shrink())
            {
                all.remove(0);
                self.has_forgotten = true;
            }
        }
        self.summaries.shrink_to_fit();
        self.measure();
    }
}
