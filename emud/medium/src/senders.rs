//! What each node sends with, as events change it.

use emud_scenario::{Action, MediumEdit, Propagation, Scenario, Sending};
use emud_world::{BitRate, NodeId, Time};

use crate::Budget;

/// Settings that some node has at some time.
pub(crate) struct Transmitter {
    pub(crate) sending: Sending,
    /// A disk has none.
    pub(crate) budget: Option<Budget>,
    /// The distance beyond which it is never heard.
    pub(crate) horizon: f64,
}

pub(crate) struct Senders {
    pub(crate) transmitters: Vec<Transmitter>,
    /// By node, a place among those.
    current: Vec<usize>,
}

impl Senders {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let mut senders = Self { transmitters: Vec::new(), current: Vec::new() };
        let of_groups: Vec<_> =
            scenario.groups.iter().map(|group| senders.find(group.sending)).collect();
        senders.current = scenario.nodes.iter().map(|node| of_groups[node.group]).collect();
        senders
    }

    fn find(&mut self, sending: Sending) -> usize {
        self.transmitters.iter().position(|known| known.sending == sending).unwrap_or_else(|| {
            let budget = Budget::of(&sending.propagation, sending.rate);
            let horizon = budget.as_ref().map_or(sending.propagation.radius().0, Budget::horizon);
            self.transmitters.push(Transmitter { sending, budget, horizon });
            self.transmitters.len() - 1
        })
    }

    pub(crate) fn of(&self, node: NodeId) -> &Transmitter {
        &self.transmitters[self.current[node.index()]]
    }

    /// Carries out a `medium` event, and returns the nodes that it concerns.
    pub(crate) fn edit(&mut self, nodes: Option<&[NodeId]>, edit: MediumEdit) -> Vec<NodeId> {
        let all = || (0..self.current.len()).map(NodeId::from_index).collect();
        let nodes: Vec<NodeId> = nodes.map_or_else(all, Vec::from);
        let mut last = None;
        for node in &nodes {
            let old = self.current[node.index()];
            let known = last.filter(|(before, _)| *before == old).map(|(_, new)| new);
            let new =
                known.unwrap_or_else(|| self.find(self.transmitters[old].sending.edited(edit)));
            (self.current[node.index()], last) = (new, Some((old, new)));
        }
        nodes
    }

    /// By node, every horizon that it has in the run; and every transmitter.
    pub(crate) fn foresee(scenario: &Scenario) -> (Vec<Vec<f64>>, Vec<Transmitter>) {
        let mut senders = Self::new(scenario);
        let mut horizons: Vec<_> =
            scenario.nodes.iter().map(|node| vec![senders.of(node.id).horizon]).collect();
        for event in &scenario.events {
            let Action::Medium(nodes, edit) = &event.action else { continue };
            for node in senders.edit(nodes.as_deref(), *edit) {
                let (own, horizon) = (&mut horizons[node.index()], senders.of(node).horizon);
                own.extend((!own.contains(&horizon)).then_some(horizon));
            }
        }
        (horizons, senders.transmitters)
    }
}

/// The distance that stands for how far a sender is heard: a disk's radius, or where half is lost.
pub fn nominal_range(propagation: &Propagation, rate: BitRate) -> f64 {
    let derived = || Some(Budget::of(propagation, rate)?.range());
    propagation.range.map(|range| range.0).or_else(derived).unwrap_or(propagation.radius().0)
}

/// Each time that events change how far some nodes are heard, with the new range in metres.
pub fn range_changes(scenario: &Scenario) -> Vec<(Time, Vec<NodeId>, f64)> {
    let (mut senders, mut changes) = (Senders::new(scenario), Vec::new());
    for event in &scenario.events {
        let Action::Medium(nodes, edit) = &event.action else { continue };
        let nodes = senders.edit(nodes.as_deref(), *edit);
        if edit.range.is_some() || edit.power.is_some() || edit.rate.is_some() {
            for alike in
                nodes.chunk_by(|a, b| senders.current[a.index()] == senders.current[b.index()])
            {
                let Sending { propagation, rate, .. } = senders.of(alike[0]).sending;
                changes.push((event.at, alike.to_vec(), nominal_range(&propagation, rate)));
            }
        }
    }
    changes
}
