//! When the nodes that events add and remove need their namespaces. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_world::{NodeId, Time};

use super::{LEAD, MAKING, NOTICE, PATIENCE};

/// What is due for a node's namespace.
#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    /// It has to be there.
    Make(NodeId),
    /// It is to go.
    Remove(NodeId),
}

#[derive(Default)]
pub(crate) struct OnDemand {
    /// When each has to be made, with the time of the node's arrival.
    upcoming: BTreeSet<(Time, NodeId, Time)>,
    /// The arrivals for which a namespace has been made.
    expected: BTreeMap<NodeId, Time>,
    /// For each node that has left, when to look next, and when to wait no longer for its protocols.
    leaving: BTreeMap<NodeId, [Time; 2]>,
    linger: Duration,
}

impl OnDemand {
    /// With the written `additions`, in order of time. A namespace outlasts its node by `linger`.
    pub(super) fn new(additions: Vec<(Time, NodeId)>, linger: Duration) -> Self {
        let mut upcoming = BTreeSet::new();
        let mut next = Time::NEVER;
        for (at, node) in additions.into_iter().rev() {
            next = (at - LEAD).min(next - MAKING);
            upcoming.insert((next, node, at));
        }
        Self { upcoming, linger, ..Self::default() }
    }

    /// Notes that a live event is to add a node at a time.
    pub(crate) fn expect(&mut self, node: NodeId, at: Time) {
        let mut due = at - LEAD;
        for (other, ..) in self.upcoming.range(..(due + MAKING, NodeId(0), Time::ZERO)).rev() {
            if *other + MAKING <= due {
                break;
            }
            due = *other - MAKING;
        }
        self.upcoming.insert((due, node, at));
    }

    /// Notes that a node is there.
    pub(crate) fn arrive(&mut self, node: NodeId) {
        self.leaving.remove(&node);
    }

    /// Notes that a node has been removed at a time.
    pub(crate) fn leave(&mut self, node: NodeId, at: Time) {
        if self.expected.remove(&node).is_none_or(|arrival| arrival <= at) {
            let due = at + self.linger;
            self.leaving.insert(node, [due, due + PATIENCE]);
        }
    }

    /// When [`Self::poll`] next has something.
    pub(crate) fn due(&self) -> Time {
        let making = self.upcoming.first().map(|(due, ..)| *due);
        self.leaving.values().map(|[due, _]| *due).chain(making).min().unwrap_or(Time::NEVER)
    }

    /// The next step that is due. `is_busy` says whether a node's protocols are still running.
    pub(crate) fn poll(&mut self, now: Time, is_busy: impl Fn(NodeId) -> bool) -> Option<Step> {
        if self.upcoming.first().is_some_and(|(due, ..)| *due <= now) {
            let (_, node, arrival) = self.upcoming.pop_first()?;
            self.expected.insert(node, arrival);
            self.leaving.remove(&node);
            return Some(Step::Make(node));
        }
        let mut gone = None;
        for (node, [due, latest]) in self.leaving.iter_mut().filter(|(_, [due, _])| *due <= now) {
            if now >= *latest || !is_busy(*node) {
                gone = Some(*node);
                break;
            }
            *due = now + NOTICE;
        }
        self.leaving.remove(&gone?);
        gone.map(Step::Remove)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: f64) -> Time {
        Time::from_seconds(seconds)
    }

    /// Takes the steps until a time, each when it is due.
    fn steps(namespaces: &mut OnDemand, until: f64) -> Vec<(f64, Step)> {
        let mut steps = Vec::new();
        while let due = namespaces.due()
            && due <= at(until)
        {
            steps.extend(namespaces.poll(due, |_| false).map(|step| (due.seconds(), step)));
        }
        steps
    }

    #[test]
    fn nodes_that_arrive_together_are_made_one_after_another_beforehand() {
        let [a, b, c] = [0, 1, 2].map(NodeId);
        let mut namespaces = OnDemand::new(vec![(at(10.0), a), (at(10.0), b)], NOTICE);
        namespaces.expect(c, at(10.0));
        let expected = [(9.48, Step::Make(c)), (9.49, Step::Make(a)), (9.5, Step::Make(b))];
        assert_eq!(steps(&mut namespaces, 60.0), expected);
    }

    #[test]
    fn a_node_keeps_its_namespace_only_if_it_is_back_before_that_would_go() {
        let node = NodeId(0);
        let mut namespaces = OnDemand::new(vec![(at(5.2), node), (at(20.0), node)], NOTICE);
        assert_eq!(steps(&mut namespaces, 5.0), [(4.7, Step::Make(node))]);
        namespaces.leave(node, at(5.0));
        namespaces.arrive(node);
        assert_eq!(steps(&mut namespaces, 10.0), []);
        namespaces.leave(node, at(10.0));
        let expected = [(11.0, Step::Remove(node)), (19.5, Step::Make(node))];
        assert_eq!(steps(&mut namespaces, 60.0), expected);
    }

    #[test]
    fn protocols_that_do_not_stop_are_waited_for_but_not_for_ever() {
        let mut namespaces = OnDemand::new(Vec::new(), NOTICE);
        namespaces.leave(NodeId(0), at(1.0));
        assert_eq!(namespaces.poll(at(2.0), |_| true), None);
        assert_eq!(namespaces.due(), at(3.0));
        assert_eq!(namespaces.poll(at(12.0), |_| true), Some(Step::Remove(NodeId(0))));
    }
}
