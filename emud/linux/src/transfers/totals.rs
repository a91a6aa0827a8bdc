//! What transfers have achieved after the warm-up, on its way to the results.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::traffic::TRANSFER_TIME;
use emud_report::{Record, TransferRecord};
use emud_scenario::{Flow, FlowKind};
use emud_world::Time;

use super::connection::Connection;
use crate::writer_thread::{Entry, ResultsSender};

pub(super) struct Totals {
    /// By their flows' places in the scenario.
    records: BTreeMap<usize, TransferRecord>,
    warm_up_end: Time,
    results: ResultsSender,
    has_doubted: bool,
}

impl Totals {
    pub(super) fn new(flows: &[usize], warm_up_end: Time, results: ResultsSender) -> Self {
        let record = |&flow: &usize| (flow, TransferRecord { flow, ..TransferRecord::default() });
        Self {
            records: flows.iter().map(record).collect(),
            warm_up_end,
            results,
            has_doubted: false,
        }
    }

    /// Notes a transfer that is due. Returns whether it counts.
    pub(super) fn start(&mut self, index: usize, flow: &Flow, due: Time) -> bool {
        if due < self.warm_up_end {
            return false;
        }
        let record = self.records.entry(index).or_default();
        record.started += u64::from(flow.kind != FlowKind::Transfers(None));
        widen(record, [due; 2]);
        true
    }

    /// Takes what has been acknowledged since the last count.
    pub(super) fn count<'a>(
        &mut self,
        open: impl IntoIterator<Item = &'a mut Connection>,
        until: Time,
    ) {
        let mut transferred = Vec::new();
        for connection in open {
            let [bytes, retransmissions] = connection.take_progress();
            if until > self.warm_up_end {
                let record = self.records.entry(connection.flow).or_default();
                record.bytes += bytes;
                record.retransmissions += retransmissions;
                widen(record, [connection.began.max(self.warm_up_end), until]);
                transferred.push((connection.flow, bytes));
            }
        }
        if !transferred.is_empty() {
            self.results.write(Entry::Transferred(until - Duration::from_nanos(1), transferred));
        }
    }

    pub(super) fn complete(&mut self, connection: &Connection, now: Time) {
        if connection.counts {
            let time = now - connection.began;
            self.records.entry(connection.flow).or_default().completed += 1;
            self.results.write(Entry::Latencies(TRANSFER_TIME.into(), vec![(now, time)]));
            self.results.write(Entry::TransferTime(connection.flow, time));
        }
    }

    /// Says that a transfer could not begin, since so many were `open`.
    pub(super) fn doubt_once(&mut self, open: usize) {
        if !std::mem::replace(&mut self.has_doubted, true) {
            let doubt = format!("transfers of `traffic` could not begin, since {open} were open");
            self.results.record(Record::Doubt(doubt));
        }
    }

    pub(super) fn record(&self) {
        self.results.record(Record::Transfers(self.records.values().copied().collect()));
    }
}

fn widen(record: &mut TransferRecord, [from, until]: [Time; 2]) {
    let [first, last] = record.active.unwrap_or([from, until]);
    record.active = Some([first.min(from), last.max(until)]);
}
