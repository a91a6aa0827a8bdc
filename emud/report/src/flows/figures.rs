//! The figures of any set of flows: of one, of a node's, or of the run's.

use std::time::Duration;

use emud_core::traffic::{Delivery, FlowRecord};
use emud_mobility::Stay;
use emud_world::Time;

use crate::{Ending, Evidence, FlowSum, Judged, Loss};

/// Sums over flows that are all of datagrams, or all of TCP. A figure that they lack is `None`.
#[derive(Default)]
pub(crate) struct Sums {
    pub(crate) flows: usize,
    /// Datagrams, or transfers.
    pub(crate) sent: u64,
    pub(crate) delivered: u64,
    pub(crate) retransmissions: u64,
    /// The part of those that has had its time to arrive.
    settled: Delivery,
    bytes: u64,
    /// When datagrams arrived, or transfers were under way.
    span: Option<[Time; 2]>,
    is_tcp: bool,
    /// Those that were crossed, and the datagrams whose hops are known.
    hops: [u64; 2],
    variation: Duration,
    differences: u64,
    judged: Judged,
    lost: [u64; Loss::ALL.len()],
}

impl Sums {
    /// `flows` are places in the evidence's list.
    pub(crate) fn of(evidence: &Evidence, flows: impl IntoIterator<Item = usize>) -> Self {
        let mut sums = Self::default();
        for index in flows {
            let flow = &evidence.flows[index];
            sums.flows += 1;
            if flow.kind.is_tcp() {
                sums.add_transfers(evidence, index);
            } else {
                sums.add_datagrams(evidence, index, flow);
            }
        }
        sums
    }

    fn add_transfers(&mut self, evidence: &Evidence, index: usize) {
        self.is_tcp = true;
        let Ok(place) = evidence.transfers.binary_search_by_key(&index, |it| it.flow) else {
            return;
        };
        let record = evidence.transfers[place];
        add(&mut self.sent, record.started);
        add(&mut self.delivered, record.completed);
        add(&mut self.bytes, record.bytes);
        add(&mut self.retransmissions, record.retransmissions);
        self.span = super::span(self.span.into_iter().chain(record.active));
        if evidence.ending == Ending::Completed {
            add(&mut self.settled.sent, record.started);
            add(&mut self.settled.delivered, record.completed);
        }
    }

    fn add_datagrams(&mut self, evidence: &Evidence, index: usize, flow: &FlowRecord) {
        add(&mut self.sent, flow.sent);
        add(&mut self.delivered, flow.delivered);
        add(&mut self.bytes, flow.delivered.saturating_mul(flow.size));
        self.span = super::span(self.span.into_iter().chain(flow.arrivals));
        if flow.to.is_none() {
            return;
        }
        // A run that did not come to its end had no drain, so its last datagrams are left out,
        // whether or not they had arrived.
        let is_complete = evidence.ending == Ending::Completed;
        let recent = if is_complete { Delivery::default() } else { flow.recent };
        add(&mut self.settled.sent, flow.sent.saturating_sub(recent.sent));
        add(&mut self.settled.delivered, flow.delivered.saturating_sub(recent.delivered));

        let fates = &evidence.fates;
        if let Some(Some(timing)) = fates.timings.get(index) {
            self.variation = self.variation.saturating_add(timing.variation);
            add(&mut self.differences, timing.differences);
        }
        let judged = fates.judged.get(index).copied().unwrap_or_default();
        let [hops, counted] = if judged.is_tunnelled() {
            [0, 0]
        } else if evidence.tally.hides_hops {
            [judged.hops, judged.traced]
        } else {
            [flow.hops, flow.delivered]
        };
        add(&mut self.hops[0], hops);
        add(&mut self.hops[1], counted);
        add(&mut self.judged.sent, judged.sent);
        add(&mut self.judged.reachable, judged.reachable);
        add(&mut self.judged.delivered_when_reachable, judged.delivered_when_reachable);
        add(&mut self.judged.stretched, judged.stretched);
        add(&mut self.judged.outages, judged.outages);
        self.judged.stretch += judged.stretch;
        self.judged.longest_recovery = self.judged.longest_recovery.max(judged.longest_recovery);
        for (sum, loss) in self.lost.iter_mut().zip(Loss::ALL) {
            add(sum, fates.by_flow.total(FlowSum::Lost(loss).column(index)));
        }
    }

    /// A count, unless there are no flows.
    pub(crate) fn if_any(&self, count: u64) -> Option<f64> {
        (self.flows > 0).then_some(count as f64)
    }

    pub(crate) fn delivery_ratio(&self) -> Option<f64> {
        share(self.settled.delivered as f64, self.settled.sent)
    }

    /// Of requests, given the flows of their replies.
    pub(crate) fn share_answered(&self, replies: &Self) -> Option<f64> {
        // It is a product, since the two leave out different datagrams in a run that is cut short.
        Some(self.delivery_ratio()? * replies.delivery_ratio().unwrap_or(0.0))
    }

    /// In bits a second. Datagrams count over the measured time, or over the part of that in which
    /// a flow `lasts`.
    pub(crate) fn throughput(&self, evidence: &Evidence, lasts: Option<[Time; 2]>) -> Option<f64> {
        let mut time = self.span.map_or(Duration::ZERO, |[first, last]| last - first);
        if !self.is_tcp || self.bytes == 0 {
            let measured = evidence.measured.unwrap_or(Stay::ALWAYS);
            let [start, stop] = lasts.unwrap_or([Time::ZERO, Time::NEVER]);
            let [from, until] = [measured.from.max(start), measured.until.min(stop)];
            // A full queue goes on delivering during the drain, and that takes time too.
            time = time.max(until.min(evidence.end()) - from);
        }
        (self.flows > 0 && !time.is_zero()).then(|| 8.0 * self.bytes as f64 / time.as_secs_f64())
    }

    pub(crate) fn hops(&self) -> Option<f64> {
        share(self.hops[0] as f64, self.hops[1])
    }

    pub(crate) fn jitter(&self) -> Option<f64> {
        share(self.variation.as_secs_f64(), self.differences)
    }

    pub(crate) fn reachable_ratio(&self) -> Option<f64> {
        share(self.judged.reachable as f64, self.judged.sent)
    }

    pub(crate) fn delivery_when_reachable(&self) -> Option<f64> {
        share(self.judged.delivered_when_reachable as f64, self.judged.reachable)
    }

    pub(crate) fn stretch(&self) -> Option<f64> {
        share(self.judged.stretch, self.judged.stretched)
    }

    pub(crate) fn outages(&self) -> Option<u64> {
        (self.judged.sent > 0).then_some(self.judged.outages)
    }

    /// In seconds. It is 0 without an outage, so that a limit on it then holds.
    pub(crate) fn longest_recovery(&self) -> Option<f64> {
        (self.judged.sent > 0).then_some(self.judged.longest_recovery.as_secs_f64())
    }

    pub(crate) fn lost(&self, loss: Loss) -> Option<u64> {
        (self.judged.sent > 0).then_some(self.lost[loss as usize])
    }
}

/// A damaged file may hold any number.
fn add(sum: &mut u64, more: u64) {
    *sum = sum.saturating_add(more);
}

fn share(part: f64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part / whole as f64)
}
