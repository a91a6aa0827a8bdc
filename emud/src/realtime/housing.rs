//! When each node has a namespace. One from a trace gets it just before it arrives, and gives it
//! up just after it leaves, so that a run costs only what its nodes of the moment do.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use emud_mobility::Stay;
use emud_scenario::Attachment;
use emud_world::{NodeId, Time};

use super::fleet::Fleet;
use super::stage::Backend;
use crate::plan::Plan;
use crate::status::Error;

/// How long before its arrival a node is made, at the latest.
const LEAD: Duration = Duration::from_millis(500);
/// What is allowed for making one, when several are due together.
const MAKING: Duration = Duration::from_millis(10);
/// How long its programs have to stop, beyond the time that copies may still be in flight.
const NOTICE: Duration = Duration::from_secs(1);
/// Protocols that have not handed in their counts by then are waited for this much longer.
const PATIENCE: Duration = Duration::from_secs(10);
/// A node that is back so soon after that keeps its namespace.
const BRIEF_ABSENCE: Duration = Duration::from_secs(5);

/// One namespace of one node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Tenancy {
    pub(super) node: NodeId,
    /// From the node's first arrival in it until its last leaving.
    pub(super) stay: Stay,
    made: Time,
    removed: Time,
}

pub(super) struct Housing {
    /// In order of arrival, which is the order of making.
    pub(super) tenancies: Vec<Tenancy>,
    /// How many of them have been made.
    pub(super) made: Arc<AtomicUsize>,
    /// Those that stand, each after the time to remove it.
    standing: BTreeSet<(Time, usize)>,
    /// The most that ever stand at once.
    pub(super) peak: usize,
}

impl Housing {
    pub(super) fn of(plan: &Plan) -> Self {
        let flights = plan.links.changes.iter().filter_map(|change| change.quality);
        let linger =
            NOTICE + flights.map(|link| link.delay + link.jitter).max().unwrap_or_default();
        let stays = plan.housed().flat_map(|node| {
            // A card is lent for the whole run.
            let is_transient =
                matches!(node.attachment, Attachment::Emulated) && plan.site.emulates(node);
            let stays = if is_transient { node.presence.stays() } else { &[Stay::ALWAYS] };
            stays.iter().map(|stay| (node.id, *stay))
        });
        Self::schedule(stays, plan.scenario.end(), linger)
    }

    fn schedule(stays: impl Iterator<Item = (NodeId, Stay)>, end: Time, linger: Duration) -> Self {
        let mut tenancies: Vec<Tenancy> = Vec::new();
        for (node, stay) in stays.filter(|(_, stay)| stay.from < stay.until.min(end)) {
            let removed = stay.until + linger;
            match tenancies.last_mut() {
                Some(last) if last.node == node && stay.from < last.removed + BRIEF_ABSENCE => {
                    (last.stay.until, last.removed) = (stay.until, removed);
                }
                _ => tenancies.push(Tenancy { node, stay, made: stay.from - LEAD, removed }),
            }
        }
        tenancies.sort_by_key(|tenancy| tenancy.stay.from);
        // Nobody is made again before being removed, however many arrive together.
        let mut earliest = Vec::with_capacity(tenancies.len());
        let (mut last_removed, mut floor) = (std::collections::BTreeMap::new(), Time::ZERO);
        for tenancy in &tenancies {
            floor =
                floor.max(last_removed.insert(tenancy.node, tenancy.removed).unwrap_or_default());
            earliest.push(floor);
        }
        let mut next = Time::NEVER;
        for (tenancy, earliest) in tenancies.iter_mut().zip(earliest).rev() {
            next = tenancy.made.min(next - MAKING).max(earliest);
            tenancy.made = next;
        }
        let mut ends: Vec<Time> = tenancies.iter().map(|tenancy| tenancy.removed).collect();
        ends.sort_unstable();
        let standing = (1..)
            .zip(&tenancies)
            .map(|(count, last)| count - ends.partition_point(|end| *end <= last.made));
        let peak = standing.max().unwrap_or(0);
        Self { tenancies, made: Arc::default(), standing: BTreeSet::new(), peak }
    }

    /// The nodes to make before time 0.
    pub(super) fn first_nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.tenancies
            .iter()
            .take_while(|tenancy| tenancy.made == Time::ZERO)
            .map(|tenancy| tenancy.node)
    }

    /// Notes that those have been made.
    pub(super) fn open(&mut self) {
        (0..self.first_nodes().count()).for_each(|index| self.note(index));
    }

    fn note(&mut self, index: usize) {
        self.standing.insert((self.tenancies[index].removed, index));
        self.made.store(index + 1, Release);
    }

    fn upcoming(&self) -> Option<&Tenancy> {
        self.tenancies.get(self.made.load(Acquire))
    }

    /// When [`Self::step`] next has something to do.
    pub(super) fn due(&self) -> Time {
        let removal = self.standing.first().map_or(Time::NEVER, |(time, _)| *time);
        self.upcoming().map_or(removal, |next| next.made.min(removal))
    }

    /// Makes or removes one node, if that is due. Returns any that it has removed.
    pub(super) fn step(
        &mut self,
        fleet: &mut Fleet<'_>,
        backend: Backend,
        now: Time,
    ) -> Result<Option<NodeId>, Error> {
        let making = self.upcoming().map_or(Time::NEVER, |next| next.made);
        let Some(&(_, index)) = self.standing.first().filter(|(time, _)| *time <= now.min(making))
        else {
            return if making <= now { self.make(fleet, backend).map(|()| None) } else { Ok(None) };
        };
        self.standing.pop_first();
        let Tenancy { node, removed, .. } = self.tenancies[index];
        if now < removed + PATIENCE && fleet.running().any(|running| running == node) {
            self.standing.insert((now + NOTICE, index));
            return Ok(None);
        }
        fleet.remove(node).map(|()| Some(node))
    }

    /// Makes all that arrive by `time`, if the host has not kept up.
    pub(super) fn catch_up(
        &mut self,
        fleet: &mut Fleet<'_>,
        backend: Backend,
        time: Time,
    ) -> Result<(), Error> {
        while self.upcoming().is_some_and(|next| next.stay.from <= time) {
            self.make(fleet, backend)?;
        }
        Ok(())
    }

    fn make(&mut self, fleet: &mut Fleet<'_>, backend: Backend) -> Result<(), Error> {
        let index = self.made.load(Acquire);
        let node = self.tenancies[index].node;
        if fleet.houses(node) {
            self.standing.retain(|(_, old)| self.tenancies[*old].node != node);
            fleet.remove(node)?;
        }
        fleet.add(node, backend)?;
        fleet.start_protocols(node)?;
        self.note(index);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(stays: impl IntoIterator<Item = (u32, f64, f64)>) -> Housing {
        let stay = |(node, from, until)| {
            (
                NodeId(node),
                Stay { from: Time::from_seconds(from), until: Time::from_seconds(until) },
            )
        };
        Housing::schedule(stays.into_iter().map(stay), Time::from_seconds(1e5), NOTICE)
    }

    #[test]
    fn ten_thousand_vehicles_need_hardly_more_room_than_those_on_the_road() {
        let housing = schedule((0..10_000).map(|id| (id, f64::from(id), f64::from(id) + 200.0)));
        assert_eq!((housing.peak, housing.first_nodes().count()), (202, 1));
    }

    #[test]
    fn a_crowd_is_made_early_enough_to_arrive_together() {
        let housing = schedule((0..101).map(|id| (id, 10.0, 20.0)));
        assert_eq!([0, 100].map(|index| housing.tenancies[index].made.seconds()), [8.5, 9.5]);
    }

    #[test]
    fn only_a_long_absence_costs_a_node_its_namespace_and_it_never_has_two() {
        let crowd = (1..5000).map(|id| (id, 30.0, 40.0));
        let housing =
            schedule([(0, 0.0, 5.0), (0, 8.0, 10.0), (0, 30.0, 40.0)].into_iter().chain(crowd));
        let own = housing.tenancies.iter().filter(|tenancy| tenancy.node == NodeId(0));
        let own: Vec<_> =
            own.map(|tenancy| [tenancy.made, tenancy.removed].map(Time::seconds)).collect();
        assert_eq!(own, [[0.0, 11.0], [11.0, 41.0]]);
    }
}
