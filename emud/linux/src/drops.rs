//! Records what the host's kernel has dropped, and what programs have done to their interfaces.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use emud_host::{Drops, Hub, NeighbourTable, OwnQdisc};
use emud_report::{Counter, Dropped, MediumCounts, MediumShare, Record};
use emud_runner::status::Error;
use emud_scenario::{Action, Interface, Scenario};
use emud_world::{BitRate, Time};

use super::cadence::Cadence;
use super::interfaces::most_mtu;
use super::pace::Pace;
use super::writer_thread::ResultsSender;

/// The guest's clock does not show what a reading costs. This has one taken every ten seconds.
const COST_IN_GUEST: Duration = Duration::from_millis(90);
/// While no frame is sent, little can change, and readings are this far apart.
const IDLE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct DropMonitor<'a> {
    scenario: &'a Scenario,
    cadence: Cadence,
    /// When the last reading was, and how many frames had been sent by then.
    last_reading: Option<(Time, u64)>,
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

/// The highest rate that an interface sends at, at the start or after a written event.
fn fastest_rate(scenario: &Scenario, interface: &Interface) -> BitRate {
    let later = scenario.events.iter().filter_map(|event| match &event.action {
        Action::Medium(senders, edit) if senders.contains(scenario, interface) => {
            edit.rate?.fixed()
        }
        _ => None,
    });
    let first = interface.sending.rate;
    BitRate(later.fold(first.0, |fastest, rate| fastest.max(rate.0)))
}

impl<'a> DropMonitor<'a> {
    pub(super) fn new(scenario: &'a Scenario, table: NeighbourTable) -> Self {
        Self {
            scenario,
            cadence: Cadence::default(),
            last_reading: None,
            table,
            told: BTreeSet::new(),
        }
    }

    /// Reads the counters if that is due, and returns any new warnings.
    pub(super) fn poll(
        &mut self,
        now: Time,
        frames_sent: u64,
        hub: &mut Hub,
        results: &ResultsSender,
    ) -> Result<Vec<String>, Error> {
        let is_idle = |(at, sent): (Time, u64)| sent == frames_sent && now - at < IDLE_INTERVAL;
        if self.last_reading.is_some_and(is_idle) || !self.cadence.is_due(now) {
            return Ok(Vec::new());
        }
        self.last_reading = Some((now, frames_sent));
        let began = Instant::now();
        let warnings = self.read(hub, results);
        self.cadence.allow_for(match Pace::of(self.scenario) {
            Pace::RealTime => began.elapsed(),
            Pace::VirtualTime => COST_IN_GUEST,
        });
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
        let scenario = self.scenario;
        let mut warn = |interface: &Interface, fault: fn(usize) -> Fault, what: String| {
            let node = scenario.node(interface.node);
            if self.told.insert(fault(node.group)) {
                warnings.push(format!("{} {what}", node.name));
            }
        };
        for interface in drops.oversized.iter().map(|(id, _)| scenario.interface(*id)) {
            let what = format!(
                "sent frames that the medium dropped, since it carries an MTU of at most {}; \
                 `medium.dropped.oversize` counts them",
                most_mtu(scenario, interface)
            );
            warn(interface, Fault::Oversized, what);
        }
        for interface in drops.unshaped.iter().map(|id| scenario.interface(*id)) {
            let what = format!(
                "lost the netem queue on its {}, and its `rate` and `queue` with it; a program that \
                 sets its own needs `backend: userspace`",
                interface.name
            );
            warn(interface, Fault::Unshaped, what);
        }
        // Frames wait in a qdisc only if it lets them out more slowly than the medium sends them.
        let is_idle = |qdisc: &&OwnQdisc| {
            let rate = fastest_rate(scenario, scenario.interface(qdisc.interface));
            qdisc.limit.is_none_or(|limit| limit.saturating_mul(8) > rate.0)
                && !drops.unshaped.contains(&qdisc.interface)
        };
        for OwnQdisc { interface, kind, .. } in drops.qdiscs.iter().filter(is_idle) {
            let interface = scenario.interface(*interface);
            let what = format!(
                "has the qdisc {kind} on its {}, where it has no effect: frames pass it at once, \
                 and wait in the medium's `queue`; it needs a shaper, such as tbf or htb, that \
                 is a little slower than the medium's `rate`",
                interface.name
            );
            warn(interface, Fault::IdleQdisc, what);
        }
        warnings
    }
}
