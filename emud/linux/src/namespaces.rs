//! When each node has a namespace. One from a trace gets it just before it arrives, and gives it
//! up just after it leaves, so that a run costs only what its nodes of the moment do.

mod on_demand;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Duration;

use emud_mobility::Stay;
use emud_runner::Plan;
use emud_runner::status::Error;
use emud_scenario::{Action, Attachment, Node, Scenario};
use emud_world::{NodeId, Period, Time};

pub(crate) use self::on_demand::{OnDemand, Step};
use super::nodes::Nodes;

/// How long before its arrival a node is made, at the latest.
pub(super) const LEAD: Duration = Duration::from_millis(500);
/// What is allowed for making one, when several are due together.
const MAKING: Duration = Duration::from_millis(10);
/// How long its programs have to stop, beyond the time that frames may still be in flight.
pub(super) const NOTICE: Duration = Duration::from_secs(1);
/// Protocols that have not handed in their counts by then are waited for this much longer.
const PATIENCE: Duration = Duration::from_secs(10);
/// A node that is back so soon after that keeps its namespace.
const BRIEF_ABSENCE: Duration = Duration::from_secs(5);

/// One namespace of one node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Lifetime {
    pub(super) node: NodeId,
    /// From the node's first arrival in it until its last leaving.
    pub(super) stay: Stay,
    made: Time,
    removed: Time,
}

pub(super) struct Namespaces {
    /// In order of arrival, which is the order of making.
    pub(super) lifetimes: Vec<Lifetime>,
    /// How many of them have been made.
    pub(super) made: Arc<AtomicUsize>,
    /// Those that stand, each after the time to remove it.
    standing: BTreeSet<(Time, usize)>,
    /// The most that ever stand at once, as far as the scenario tells.
    pub(super) peak: usize,
    pub(super) on_demand: OnDemand,
}

/// No link of the scenario holds a frame for longer, by any of the settings that it has.
fn longest_delay(scenario: &Scenario) -> Duration {
    let own = scenario.all_interfaces().map(|it| [Some(it.sending.delay), Some(it.sending.jitter)]);
    let listed = scenario.links.iter().filter_map(|link| link.quality.as_ref());
    let edited = scenario.events.iter().filter_map(|event| match &event.action {
        Action::Link(_, _, edit) => Some([edit.delay, edit.jitter]),
        Action::Medium(_, edit) => Some([edit.delay, edit.jitter]),
        _ => None,
    });
    let mut longest = [Duration::ZERO; 2];
    for settings in own.chain(listed.map(|edit| [edit.delay, edit.jitter])).chain(edited) {
        for (longest, Period(time)) in
            longest.iter_mut().zip(settings.map(Option::unwrap_or_default))
        {
            *longest = time.max(*longest);
        }
    }
    longest.iter().sum()
}

/// Whether a node's namespace goes when the node does. A card is lent for the whole run.
pub(super) fn is_transient(plan: &Plan, node: &Node) -> bool {
    matches!(node.attachment, Attachment::Emulated) && plan.site.emulates(node)
}

impl Namespaces {
    pub(super) fn of(plan: &Plan) -> Self {
        let linger = NOTICE + longest_delay(&plan.scenario);
        let stays = plan.hosted().flat_map(|node| {
            let stays =
                if is_transient(plan, node) { node.presence.stays() } else { &[Stay::ALWAYS] };
            stays.iter().map(|stay| (node.id, *stay))
        });
        let mut namespaces = Self::schedule(stays, plan.scenario.stop, linger);
        let mut additions = Vec::new();
        let mut added = 0;
        let mut most_added = 0;
        for event in &plan.scenario.events {
            match event.action {
                Action::Add(node, _) if plan.site.hosts(plan.scenario.node(node)) => {
                    additions.push((event.at, node));
                    added += usize::from(plan.scenario.is_added(node));
                }
                Action::Remove(node) if plan.scenario.is_added(node) => {
                    added = added.saturating_sub(1);
                }
                _ => {}
            }
            most_added = added.max(most_added);
        }
        namespaces.peak += most_added;
        namespaces.on_demand = OnDemand::new(additions, linger);
        namespaces
    }

    fn schedule(stays: impl Iterator<Item = (NodeId, Stay)>, end: Time, linger: Duration) -> Self {
        let mut lifetimes: Vec<Lifetime> = Vec::new();
        for (node, stay) in stays.filter(|(_, stay)| stay.from < stay.until.min(end)) {
            let removed = stay.until + linger;
            match lifetimes.last_mut() {
                Some(last) if last.node == node && stay.from < last.removed + BRIEF_ABSENCE => {
                    last.stay.until = stay.until;
                    last.removed = removed;
                }
                _ => lifetimes.push(Lifetime { node, stay, made: stay.from - LEAD, removed }),
            }
        }
        lifetimes.sort_by_key(|lifetime| lifetime.stay.from);
        // Nobody is made again before being removed, however many arrive together.
        let mut earliest = Vec::with_capacity(lifetimes.len());
        let mut last_removed = BTreeMap::new();
        let mut floor = Time::ZERO;
        for lifetime in &lifetimes {
            floor =
                floor.max(last_removed.insert(lifetime.node, lifetime.removed).unwrap_or_default());
            earliest.push(floor);
        }
        let mut next = Time::NEVER;
        for (lifetime, earliest) in lifetimes.iter_mut().zip(earliest).rev() {
            next = lifetime.made.min(next - MAKING).max(earliest);
            lifetime.made = next;
        }
        let mut ends: Vec<Time> = lifetimes.iter().map(|lifetime| lifetime.removed).collect();
        ends.sort_unstable();
        let standing = (1..)
            .zip(&lifetimes)
            .map(|(count, last)| count - ends.partition_point(|end| *end <= last.made));
        let peak = standing.max().unwrap_or(0);
        Self {
            lifetimes,
            made: Arc::default(),
            standing: BTreeSet::new(),
            peak,
            on_demand: OnDemand::default(),
        }
    }

    /// The nodes to make before time 0.
    pub(super) fn first_nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.lifetimes
            .iter()
            .take_while(|lifetime| lifetime.made == Time::ZERO)
            .map(|lifetime| lifetime.node)
    }

    /// Notes that those have been made.
    pub(super) fn open(&mut self) {
        (0..self.first_nodes().count()).for_each(|index| self.note(index));
    }

    fn note(&mut self, index: usize) {
        self.standing.insert((self.lifetimes[index].removed, index));
        self.made.store(index + 1, Release);
    }

    fn upcoming(&self) -> Option<&Lifetime> {
        self.lifetimes.get(self.made.load(Acquire))
    }

    /// When [`Self::step`] next has something to do.
    pub(super) fn due(&self) -> Time {
        let removal = self.standing.first().map_or(Time::NEVER, |(time, _)| *time);
        self.upcoming().map_or(removal, |next| next.made.min(removal))
    }

    /// Makes or removes one node, if that is due. Returns any that it has removed.
    pub(super) fn step(
        &mut self,
        nodes: &mut Nodes<'_>,
        now: Time,
    ) -> Result<Option<NodeId>, Error> {
        let making = self.upcoming().map_or(Time::NEVER, |next| next.made);
        let Some(&(_, index)) = self.standing.first().filter(|(time, _)| *time <= now.min(making))
        else {
            return if making <= now { self.make(nodes).map(|()| None) } else { Ok(None) };
        };
        self.standing.pop_first();
        let Lifetime { node, removed, .. } = self.lifetimes[index];
        if now < removed + PATIENCE && nodes.running().any(|running| running == node) {
            self.standing.insert((now + NOTICE, index));
            return Ok(None);
        }
        nodes.remove(node).map(|()| Some(node))
    }

    /// Makes all that arrive by `time`, if the host has not kept up.
    pub(super) fn catch_up(&mut self, nodes: &mut Nodes<'_>, time: Time) -> Result<(), Error> {
        while self.upcoming().is_some_and(|next| next.stay.from <= time) {
            self.make(nodes)?;
        }
        Ok(())
    }

    fn make(&mut self, nodes: &mut Nodes<'_>) -> Result<(), Error> {
        let index = self.made.load(Acquire);
        let node = self.lifetimes[index].node;
        if nodes.has_namespace(node) {
            self.standing.retain(|(_, old)| self.lifetimes[*old].node != node);
            nodes.remove(node)?;
        }
        nodes.add(node)?;
        nodes.finish(node)?;
        self.note(index);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(stays: impl IntoIterator<Item = (u32, f64, f64)>) -> Namespaces {
        let stay = |(node, from, until)| {
            (
                NodeId(node),
                Stay { from: Time::from_seconds(from), until: Time::from_seconds(until) },
            )
        };
        Namespaces::schedule(stays.into_iter().map(stay), Time::from_seconds(1e5), NOTICE)
    }

    #[test]
    fn ten_thousand_vehicles_need_hardly_more_room_than_those_on_the_road() {
        let namespaces = schedule((0..10_000).map(|id| (id, f64::from(id), f64::from(id) + 200.0)));
        assert_eq!((namespaces.peak, namespaces.first_nodes().count()), (202, 1));
    }

    #[test]
    fn a_crowd_is_made_early_enough_to_arrive_together() {
        let namespaces = schedule((0..101).map(|id| (id, 10.0, 20.0)));
        assert_eq!([0, 100].map(|index| namespaces.lifetimes[index].made.seconds()), [8.5, 9.5]);
    }

    #[test]
    fn only_a_long_absence_costs_a_node_its_namespace_and_it_never_has_two() {
        let crowd = (1..5000).map(|id| (id, 30.0, 40.0));
        let namespaces =
            schedule([(0, 0.0, 5.0), (0, 8.0, 10.0), (0, 30.0, 40.0)].into_iter().chain(crowd));
        let own = namespaces.lifetimes.iter().filter(|lifetime| lifetime.node == NodeId(0));
        let own: Vec<_> =
            own.map(|lifetime| [lifetime.made, lifetime.removed].map(Time::seconds)).collect();
        assert_eq!(own, [[0.0, 11.0], [11.0, 41.0]]);
    }
}
