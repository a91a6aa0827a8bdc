//! Records what the host's kernel has dropped, and what programs have done to their interfaces.

use std::collections::BTreeSet;
use std::time::Instant;

use emud_host::{Drops, Hub, MAX_MTU, NeighbourTable, OwnQdisc};
use emud_report::{Counter, Dropped, MediumCounts, MediumShare, Record};
use emud_runner::status::Error;
use emud_scenario::{Action, Scenario};
use emud_world::{BitRate, NodeId, Time};

use super::cadence::Cadence;
use super::writer_thread::ResultsSender;

pub(super) struct DropMonitor<'a> {
    scenario: &'a Scenario,
    cadence: Cadence,
    /// The host's neighbour tables before the run.
    table: NeighbourTable,
    /// The faults that the user has been warned of.
    told: BTreeSet<Fault>,
}

/// Each is told once, of the first node that has it: a group's nodes mostly run the same program.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Oversized(usize),
    Unshaped(usize),
    IdleQdisc(usize),
}

/// The highest rate that a node sends at, at the start or after a written event.
fn fastest_rate(scenario: &Scenario, node: NodeId) -> BitRate {
    let later = scenario.events.iter().filter_map(|event| match &event.action {
        Action::Medium(nodes, edit) if nodes.as_ref().is_none_or(|it| it.contains(&node)) => {
            edit.rate
        }
        _ => None,
    });
    let first = scenario.group_of(node).sending.rate;
    BitRate(later.fold(first.0, |fastest, rate| fastest.max(rate.0)))
}

impl<'a> DropMonitor<'a> {
    pub(super) fn new(scenario: &'a Scenario, table: NeighbourTable) -> Self {
        Self { scenario, cadence: Cadence::default(), table, told: BTreeSet::new() }
    }

    /// Reads the counters if that is due, and returns any new warnings.
    pub(super) fn poll(
        &mut self,
        now: Time,
        hub: &mut Hub,
        results: &ResultsSender,
    ) -> Result<Vec<String>, Error> {
        if !self.cadence.is_due(now) {
            return Ok(Vec::new());
        }
        let began = Instant::now();
        let warnings = self.read(hub, results);
        self.cadence.allow_for(began.elapsed());
        warnings
    }

    /// Reads them for the last time.
    pub(super) fn finish(
        &mut self,
        hub: &mut Hub,
        results: &ResultsSender,
    ) -> Result<Vec<String>, Error> {
        if NeighbourTable::read()?.overflows > self.table.overflows {
            results.record(Record::Doubt(
                "the host's neighbour table was full, so its kernel refused to send some packets; \
                 raise `net.ipv4.neigh.default.gc_thresh3` and its IPv6 counterpart"
                    .into(),
            ));
        }
        self.read(hub, results)
    }

    fn read(&mut self, hub: &mut Hub, results: &ResultsSender) -> Result<Vec<String>, Error> {
        let drops = hub.drops()?;
        let dropped =
            Dropped { queue: drops.overflowed, host: drops.by_host, ..Dropped::default() };
        let counts = MediumCounts { dropped, ..MediumCounts::default() };
        let share = MediumShare { counts, undelivered: drops.undelivered };
        results.record(Record::Medium(Counter::Interfaces, share));
        results.record(Record::Oversized(drops.oversized.iter().map(|(_, frames)| frames).sum()));
        Ok(self.warnings(&drops))
    }

    fn warnings(&mut self, drops: &Drops) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |node: NodeId, fault: fn(usize) -> Fault, what: &str| {
            let node = self.scenario.node(node);
            if self.told.insert(fault(node.group)) {
                warnings.push(format!("{} {what}", node.name));
            }
        };
        for (node, _) in &drops.oversized {
            let what = format!(
                "sent frames that the medium dropped, since it carries an MTU of at most \
                 {MAX_MTU}; `medium.dropped.oversize` counts them"
            );
            warn(*node, Fault::Oversized, &what);
        }
        for node in &drops.unshaped {
            let what = "lost the netem queue on its wlan0, and its `rate` and `queue` with it; a \
                        program that sets its own needs `backend: userspace`";
            warn(*node, Fault::Unshaped, what);
        }
        // Frames wait in a qdisc only if it lets them out more slowly than the medium sends them.
        let is_idle = |qdisc: &&OwnQdisc| {
            qdisc.limit.is_none_or(|limit| {
                limit.saturating_mul(8) > fastest_rate(self.scenario, qdisc.node).0
            }) && !drops.unshaped.contains(&qdisc.node)
        };
        for OwnQdisc { node, kind, .. } in drops.qdiscs.iter().filter(is_idle) {
            let what = format!(
                "has the qdisc {kind} on its wlan0, where it has no effect: frames pass it at once, \
                 and wait in the medium's `queue`; it needs a shaper, such as tbf or htb, that \
                 is a little slower than the medium's `rate`"
            );
            warn(*node, Fault::IdleQdisc, &what);
        }
        warnings
    }
}
