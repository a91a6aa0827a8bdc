//! Figures over time, from the sums in the evidence.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_core::Unit;
use emud_world::{InterfaceId, NodeId, Time};

use super::nodes::datagrams_by_sender;
use crate::fates::node_column;
use crate::grid::{Grid, MOST_STEPS};
use crate::{Evidence, FlowSum, Loss, activity};

/// What a series is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Run,
    /// By its place in the evidence.
    Flow(usize),
    Node(NodeId),
}

/// One metric of one subject, over time.
pub(crate) struct Series {
    pub(crate) metric: String,
    pub(crate) subject: Subject,
    pub(crate) unit: Unit,
    pub(crate) step: Duration,
    /// For each step from time 0, if it has one. A count is that of its step alone.
    pub(crate) values: Vec<Option<f64>>,
}

/// The shortest step with which a run has at most so many, and no more than any series may have.
pub(crate) fn step_within(evidence: &Evidence, most: usize) -> Duration {
    let seconds = evidence.elapsed.as_secs_f64() / most.clamp(1, MOST_STEPS) as f64;
    Duration::from_secs((seconds.ceil() as u64).checked_next_power_of_two().unwrap_or(u64::MAX))
}

pub(super) fn add(all: &mut Vec<Series>, evidence: &Evidence) {
    add_activity(all, evidence);
    if evidence.part.is_none() {
        add_flows(all, evidence);
    }
}

/// The steps of a grid that lie within a stretch of the run.
#[derive(Clone, Copy)]
struct Window<'a> {
    grid: &'a Grid,
    from: Time,
    until: Time,
}

impl Window<'_> {
    /// Some columns added up.
    fn sums(self, columns: impl IntoIterator<Item = usize>) -> Vec<Option<f64>> {
        let step = self.grid.step();
        let first = (self.from - Time::ZERO).div_duration_f64(step) as usize;
        let steps = (self.until - Time::ZERO).div_duration_f64(step).ceil() as usize;
        let mut sums =
            Vec::from_iter((0..steps.min(MOST_STEPS)).map(|at| (at >= first).then_some(0.0)));
        for column in columns {
            for (index, cell) in self.grid.column(column).enumerate() {
                // What happens in the run's last instant belongs to its last step.
                let last = sums.len().saturating_sub(1);
                if let Some(Some(sum)) = sums.get_mut(if index == steps { last } else { index }) {
                    *sum += cell as f64;
                }
            }
        }
        sums
    }

    fn series(
        self,
        metric: &str,
        subject: Subject,
        unit: Unit,
        values: Vec<Option<f64>>,
    ) -> Series {
        Series { metric: metric.into(), subject, unit, step: self.grid.step(), values }
    }
}

fn has_any(values: &[Option<f64>]) -> bool {
    values.iter().flatten().any(|value| *value != 0.0)
}

fn add_activity(all: &mut Vec<Series>, evidence: &Evidence) {
    let whole = |grid| Window { grid, from: Time::ZERO, until: evidence.end() };
    let medium = whole(&evidence.activity.medium);
    for (column, metric) in activity::METRICS.into_iter().enumerate() {
        let values = medium.sums([column]);
        let unit = if metric.contains("bytes") { Unit::Bytes } else { Unit::Count };
        if has_any(&values) || !medium.grid.is_empty() && !metric.contains("dropped") {
            all.push(medium.series(metric, Subject::Run, unit, values));
        }
    }
    let mut interfaces = BTreeMap::<NodeId, Vec<usize>>::new();
    for index in 0..evidence.networks.interfaces.len().max(evidence.nodes.len()) {
        let node = evidence.networks.node_of(InterfaceId::from_index(index));
        interfaces.entry(node).or_default().push(index);
    }
    let senders = whole(&evidence.activity.senders);
    for (node, columns) in interfaces {
        let values = senders.sums(columns);
        if has_any(&values) {
            all.push(senders.series("medium.bytes_sent", Subject::Node(node), Unit::Bytes, values));
        }
    }
}

fn add_flows(all: &mut Vec<Series>, evidence: &Evidence) {
    let fates = &evidence.fates;
    let from = evidence.measured.map_or(Time::ZERO, |measured| measured.from);
    let known = |grid| Window { grid, from, until: fates.until.min(evidence.end()) };
    let is_judged = !fates.judged.is_empty();
    let senders = datagrams_by_sender(evidence);
    if !senders.is_empty() && !fates.all.is_empty() {
        add_datagrams(all, known(&fates.all), Subject::Run, &[0], is_judged);
        add_losses(all, known(&fates.all), Subject::Run, |loss| FlowSum::Lost(loss).column(0));
    }
    if fates.by_flow.is_empty() {
        return;
    }
    let by_flow = known(&fates.by_flow);
    let mut tcp = Vec::new();
    for (index, flow) in evidence.flows.iter().enumerate() {
        let subject = Subject::Flow(index);
        if flow.kind.is_tcp() {
            tcp.push(index);
            all.push(tcp_throughput(evidence, subject, &[index]));
        } else if flow.to.is_some() {
            add_datagrams(all, by_flow, subject, &[index], is_judged);
            add_losses(all, by_flow, subject, |loss| FlowSum::Lost(loss).column(index));
        } else {
            let [sent, received] =
                [FlowSum::Sent, FlowSum::Delivered].map(|sum| by_flow.sums([sum.column(index)]));
            let latency = mean_latency(by_flow, &[index], &received);
            all.push(by_flow.series("traffic.latency.mean", subject, Unit::Seconds, latency));
            all.push(by_flow.series("traffic.broadcasts_sent", subject, Unit::Count, sent));
            all.push(by_flow.series("traffic.broadcasts_received", subject, Unit::Count, received));
        }
    }
    if !tcp.is_empty() {
        all.push(tcp_throughput(evidence, Subject::Run, &tcp));
    }
    for (node, flows) in senders {
        add_datagrams(all, by_flow, Subject::Node(node), &flows, is_judged);
    }
    for node in (0..evidence.nodes.len()).map(NodeId::from_index).filter(|_| is_judged) {
        add_losses(all, known(&fates.by_node), Subject::Node(node), |loss| node_column(node, loss));
    }
}

fn add_datagrams(
    all: &mut Vec<Series>,
    window: Window<'_>,
    subject: Subject,
    flows: &[usize],
    is_judged: bool,
) {
    let sums = |sum: FlowSum| window.sums(flows.iter().map(|flow| sum.column(*flow)));
    let mut add = |metric, unit, values| all.push(window.series(metric, subject, unit, values));
    let [sent, delivered] = [FlowSum::Sent, FlowSum::Delivered].map(sums);
    add("traffic.delivery_ratio", Unit::Ratio, quotients(&delivered, &sent));
    add("traffic.latency.mean", Unit::Seconds, mean_latency(window, flows, &delivered));
    if is_judged {
        add("traffic.reachable_ratio", Unit::Ratio, quotients(&sums(FlowSum::Reachable), &sent));
    }
    add("traffic.sent", Unit::Count, sent);
    add("traffic.delivered", Unit::Count, delivered);
}

/// A cause that a subject never has gets no series.
fn add_losses(
    all: &mut Vec<Series>,
    window: Window<'_>,
    subject: Subject,
    column: impl Fn(Loss) -> usize,
) {
    for loss in Loss::ALL {
        let values = window.sums([column(loss)]);
        if has_any(&values) {
            all.push(window.series(&loss.metric(), subject, Unit::Count, values));
        }
    }
}

fn mean_latency(window: Window<'_>, flows: &[usize], arrivals: &[Option<f64>]) -> Vec<Option<f64>> {
    let nanos = window.sums(flows.iter().map(|flow| FlowSum::Latency.column(*flow)));
    quotients(&nanos, arrivals).into_iter().map(|mean| Some(mean?.round() / 1e9)).collect()
}

fn tcp_throughput(evidence: &Evidence, subject: Subject, flows: &[usize]) -> Series {
    let from = evidence.measured.map_or(Time::ZERO, |measured| measured.from);
    let window = Window { grid: &evidence.fates.by_flow, from, until: evidence.end() };
    let mut values = window.sums(flows.iter().map(|flow| FlowSum::Delivered.column(*flow)));
    let step = window.grid.step();
    for (index, value) in (0..).zip(&mut values) {
        let start = Time::ZERO + step * index;
        let seconds = ((start + step).min(window.until) - start.max(from)).as_secs_f64();
        *value = value.filter(|_| seconds > 0.0).map(|bytes| 8.0 * bytes / seconds);
    }
    window.series("traffic.tcp.throughput", subject, Unit::BitsPerSecond, values)
}

pub(super) fn quotients(parts: &[Option<f64>], wholes: &[Option<f64>]) -> Vec<Option<f64>> {
    let quotient = |(part, whole): (&Option<f64>, &Option<f64>)| {
        Some((*part)? / whole.filter(|whole| *whole > 0.0)?)
    };
    parts.iter().zip(wholes).map(quotient).collect()
}
