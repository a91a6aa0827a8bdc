//! The memory manager: a bounded history, indexed by type, space and time.
//!
//! Tuples lie in blocks, in a partition for each stream and each cell of a grid. A block knows the box
//! in space and time that holds it, so a query passes over most without a look at their tuples.
//! Blocks are shared with the jobs that read them, and copied if they change meanwhile.

mod block;
mod pressure;
mod selection;
mod stamp;
mod summary;

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_world::NodeId;

pub(crate) use self::block::Block;
pub(crate) use self::pressure::{Choice, Policy, Reduction};
pub(crate) use self::selection::{Scope, Selection};
pub(crate) use self::stamp::Granularity;
pub(crate) use self::summary::{COLUMNS as SUMMARY_COLUMNS, Summary};
use crate::batch::{TIMELESS, Tuple};
use crate::catalogue::{Layout, StreamId};
use crate::coverage::{Coverage, Lane};

/// The most tuples in a block. In a small memory, a block has at most a sixteenth of it.
const MAX_BLOCK: usize = 1024;
/// The first nodes of the history's three trees, which are there however little those hold.
const ROOTS: usize = 1300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Partition {
    stream: StreamId,
    /// Whether another broker produced its tuples.
    is_copy: bool,
    is_table: bool,
    cell: [i32; 2],
}

pub(crate) struct History {
    owner: NodeId,
    bound: usize,
    partitions: BTreeMap<Partition, Vec<Arc<Block>>>,
    blocks_made: u64,
    /// Oldest first.
    summaries: Vec<Arc<Summary>>,
    held: Coverage,
    /// What memory had no room for, and should not be sent again.
    declined: Coverage,
    /// Whether even the record that some tuples are gone has had to go.
    has_forgotten: bool,
    /// The memory of all the above.
    stored: usize,
    /// The memory of what queries remember between refreshes.
    lent: usize,
    peak: usize,
}

/// A tuple that would take the history over its bound.
pub(crate) struct Full;

impl History {
    pub(crate) fn new(owner: NodeId, bound: usize) -> Self {
        let (partitions, blocks_made, summaries, held, declined, lent, peak) = Default::default();
        let has_forgotten = false;
        let stored = ROOTS;
        Self {
            owner,
            bound,
            partitions,
            blocks_made,
            summaries,
            held,
            declined,
            has_forgotten,
            stored,
            lent,
            peak,
        }
    }

    pub(crate) fn bound(&self) -> usize {
        self.bound
    }

    pub(crate) fn peak(&self) -> usize {
        self.peak
    }

    fn room(&self) -> usize {
        self.bound.saturating_sub(self.stored + self.lent)
    }

    /// The share of memory that is free.
    pub(crate) fn free(&self) -> f64 {
        self.room() as f64 / self.bound as f64
    }

    /// Sets the memory aside that queries remember in, unless that is too much.
    pub(crate) fn lend(&mut self, bytes: usize) -> bool {
        let is_granted =
            bytes <= self.lent || bytes <= (self.bound / 8).min(self.room() + self.lent);
        if is_granted {
            self.lent = bytes;
            self.peak = self.peak.max(self.stored + self.lent);
        }
        is_granted
    }

    pub(crate) fn holds(&self, lane: Lane, number: u32) -> bool {
        self.held.contains(lane, number)
    }

    pub(crate) fn has_seen(&self, tuple: &Tuple<'_>) -> bool {
        [&self.held, &self.declined].iter().any(|seen| seen.contains(tuple.lane, tuple.number))
            || self.summaries.iter().any(|it| it.spans(tuple))
    }

    /// All that there is no need to send it.
    pub(crate) fn seen(&self) -> Coverage {
        let mut seen = self.held.clone();
        seen.add(&self.declined);
        self.summaries.iter().for_each(|summary| seen.add(&summary.coverage()));
        seen
    }

    /// Whether a tuple is small enough to be worth making room for.
    pub(crate) fn could_hold(&self, tuple: &Tuple<'_>) -> bool {
        Block::growth(None, tuple.values) <= self.bound / 2
    }

    /// Stores a tuple that it has not seen. With a `cell`, tuples that near each other stay together.
    pub(crate) fn insert(
        &mut self,
        tuple: &Tuple<'_>,
        layout: Layout,
        cell: Option<f64>,
    ) -> Result<(), Full> {
        let in_cell = |side: f64| {
            let place = layout.place(tuple.values)?;
            Some([place.x, place.y].map(|metres| (metres / side).floor() as i32))
        };
        let partition = Partition {
            stream: tuple.lane.stream,
            is_copy: tuple.lane.producer != self.owner,
            is_table: tuple.time == TIMELESS,
            cell: cell.and_then(in_cell).unwrap_or([i32::MIN; 2]),
        };
        let room = self.room();
        let most = (self.bound / 16 / block::tuple_bytes(layout.width)).clamp(1, MAX_BLOCK);
        let open = self.partitions.get_mut(&partition).and_then(|blocks| blocks.last_mut());
        let open = open.filter(|block| block.appended < 1 << most.ilog2());
        let growth = Block::growth(open.as_deref().map(Arc::as_ref), tuple.values);
        if growth + Coverage::GROWTH > room {
            return Err(Full);
        }
        if let Some(block) = open {
            Arc::make_mut(block).push(tuple);
        } else {
            self.blocks_made += 1;
            let mut block = Block::new(self.blocks_made, partition.stream, layout);
            block.push(tuple);
            self.partitions.entry(partition).or_default().push(block.into());
        }
        self.stored += growth + self.held.insert(tuple.lane, tuple.number);
        self.peak = self.peak.max(self.stored + self.lent);
        Ok(())
    }

    /// Stores another broker's summary, if it has room and has seen none of those tuples.
    pub(crate) fn adopt(&mut self, summary: &Arc<Summary>, seen: &mut Coverage) {
        let summaries: usize = self.summaries.iter().map(|it| it.bytes()).sum();
        let room = (self.bound / 8).saturating_sub(summaries).min(self.room());
        if summary.bytes() <= room && summary.coverage().within(seen).is_empty() {
            seen.add(&summary.coverage());
            self.summaries.push(summary.clone());
            self.measure();
        }
    }

    fn partitions_of(
        &self,
        stream: StreamId,
    ) -> impl Iterator<Item = (&Partition, &Vec<Arc<Block>>)> {
        let first = Partition { stream, is_copy: false, is_table: false, cell: [i32::MIN; 2] };
        self.partitions.range(first..).take_while(move |(partition, _)| partition.stream == stream)
    }

    pub(crate) fn tuples_of(&self, stream: StreamId) -> impl Iterator<Item = Tuple<'_>> {
        self.partitions_of(stream).flat_map(|(_, blocks)| blocks).flat_map(|block| block.tuples())
    }

    pub(crate) fn tuples(&self) -> impl Iterator<Item = Tuple<'_>> {
        self.partitions.values().flatten().flat_map(|block| block.tuples())
    }

    pub(crate) fn summaries(&self) -> &[Arc<Summary>] {
        &self.summaries
    }

    /// Removes the tuples of a stream that fail `keep`. Returns how many it looked at and removed.
    pub(crate) fn evict(
        &mut self,
        stream: StreamId,
        keep: impl Fn(&Tuple<'_>) -> bool,
    ) -> [u64; 2] {
        let mut evicted = Coverage::default();
        let mut looked_at = 0;
        for (_, blocks) in
            self.partitions.iter_mut().filter(|(partition, _)| partition.stream == stream)
        {
            for block in blocks.iter_mut() {
                let judge = |tuple: Tuple<'_>| {
                    let is_kept = keep(&tuple);
                    if !is_kept {
                        evicted.insert(tuple.lane, tuple.number);
                    }
                    is_kept
                };
                let is_kept: Vec<bool> = block.tuples().map(judge).collect();
                looked_at += is_kept.len() as u64;
                if is_kept.contains(&false) {
                    *block = block.thinned(&is_kept).into();
                }
            }
            blocks.retain(|block| block.len() > 0);
        }
        if !evicted.is_empty() {
            self.held.remove(&evicted);
            self.measure();
        }
        [looked_at, evicted.len()]
    }

    /// The memory of all but the summaries.
    fn raw_bytes(&self) -> usize {
        let blocks: usize = self.partitions.values().flatten().map(|block| block.bytes()).sum();
        ROOTS + blocks + self.held.bytes() + self.declined.bytes()
    }

    fn measure(&mut self) {
        self.partitions.retain(|_, blocks| !blocks.is_empty());
        self.partitions.values_mut().for_each(Vec::shrink_to_fit);
        self.stored = self.raw_bytes() + self.summaries.iter().map(|it| it.bytes()).sum::<usize>();
        self.peak = self.peak.max(self.stored + self.lent);
    }
}
