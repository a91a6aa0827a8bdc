//! The links that there truly are, and the shortest paths over them.

use std::collections::VecDeque;

use emud_medium::{Change, Gate, LinkChange};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, NodeId, Time};
use petgraph::unionfind::UnionFind;

use crate::edges::{Edges, Grade};
use crate::search::Search;

pub(crate) struct Topology {
    /// By interface.
    owners: Vec<NodeId>,
    edges: Edges,
    links: usize,
    /// The changes to come: when, the link's ends, and its grade if it is up.
    planned: VecDeque<(Time, [InterfaceId; 2], Option<Grade>)>,
    poor_links: usize,
    /// It grows whenever a link comes or goes, or becomes poor or ceases to be.
    pub(crate) revision: u64,
    search: Search,
    /// Nodes in different sets have no path, which spares most searches in a sparse network. A link
    /// that goes does not part its sets, until they are made anew.
    components: UnionFind<u32>,
    /// How many nodes have been reached in vain since then.
    wasted: usize,
}

impl Topology {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let mut topology = Self {
            owners: Vec::new(),
            edges: Edges::default(),
            links: 0,
            planned: VecDeque::new(),
            poor_links: 0,
            revision: 0,
            search: Search::default(),
            components: UnionFind::new(0),
            wasted: 0,
        };
        topology.admit(scenario);
        topology
    }

    /// Takes in the nodes that the scenario has gained.
    pub(crate) fn admit(&mut self, scenario: &Scenario) {
        let new = scenario.all_interfaces().skip(self.owners.len());
        self.owners.extend(new.map(|interface| interface.node));
        let nodes = scenario.node_count();
        self.edges.admit(nodes);
        self.search.admit(nodes);
        while self.components.len() < nodes {
            self.components.new_set();
        }
    }

    pub(crate) fn owner(&self, interface: InterfaceId) -> Option<NodeId> {
        self.owners.get(interface.index()).copied()
    }

    /// Takes the next changes. A link that is faint, or that loses every frame, is none.
    pub(crate) fn schedule(&mut self, changes: &[Change]) {
        for change in changes {
            match *change {
                Change::Link(LinkChange { at, from, to, quality }) => {
                    let usable = quality.filter(|link| !link.is_faint() && link.loss.0 < 1.0);
                    self.planned.push_back((
                        at,
                        [from, to],
                        usable.map(|link| Grade::of(link.loss)),
                    ));
                }
                Change::Gate(Gate { at, from, to, open }) => {
                    self.planned.push_back((at, [from, to], open.then_some(Grade::Lossy)));
                }
                Change::Rate(_) | Change::Contact(_) => {}
            }
        }
    }

    /// Makes the changes up to and including `time`.
    #[inline]
    pub(crate) fn advance(&mut self, time: Time) {
        while let Some((_, ends, link)) = self.planned.pop_front_if(|(at, ..)| *at <= time) {
            self.change(ends, link);
        }
    }

    fn change(&mut self, ends: [InterfaceId; 2], link: Option<Grade>) {
        let nodes = ends.map(|end| self.owners[end.index()]);
        let old = self.grade(ends[0], ends[1]);
        if old == link {
            return;
        }
        self.edges.set(nodes, ends, link);
        if old.is_none() {
            self.links += 1;
            self.components.union(nodes[0].0, nodes[1].0);
        } else if link.is_none() {
            self.links -= 1;
        }
        let [was_poor, is_poor] = [old, link].map(|grade| grade.map(|it| it == Grade::Poor));
        self.poor_links += usize::from(is_poor == Some(true));
        self.poor_links -= usize::from(was_poor == Some(true));
        self.revision += u64::from(was_poor != is_poor);
    }

    /// That of a link, if it is up.
    pub(crate) fn grade(&self, from: InterfaceId, to: InterfaceId) -> Option<Grade> {
        self.edges.grade(self.owner(from)?, [from, to])
    }

    /// Whether a node has no link, as when it is down.
    pub(crate) fn is_isolated(&self, node: NodeId) -> bool {
        self.edges.of(node, 0).is_empty() && self.edges.of(node, 1).is_empty()
    }

    /// The fewest links that lead from one node to another, if any do. No sound routing would take a
    /// poor link to save a hop, so those count only if there is no way without.
    pub(crate) fn fewest_hops(&mut self, from: NodeId, to: NodeId) -> Option<u32> {
        if self.components.find_mut(from.0) != self.components.find_mut(to.0) {
            return None;
        }
        let mut hops = self.search.distance(&self.edges, [from, to], Grade::Lossy);
        if hops.is_none() && self.poor_links > 0 {
            hops = self.search.distance(&self.edges, [from, to], Grade::Poor);
        }
        if hops.is_none() {
            self.wasted += self.search.work();
        }
        if self.wasted > self.components.len() + self.links {
            self.find_components();
        }
        hops
    }

    fn find_components(&mut self) {
        self.wasted = 0;
        self.components = UnionFind::new(self.components.len());
        for node in (0..self.components.len()).map(NodeId::from_index) {
            for edge in self.edges.of(node, 0) {
                self.components.union(node.0, edge.peer.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use emud_world::Seed;
    use petgraph::algo::dijkstra;
    use petgraph::graph::DiGraph;

    use super::*;

    #[test]
    fn distances_are_dijkstras_while_one_way_links_come_and_go() {
        const NODES: u32 = 30;
        let scenario = emud_scenario::load_text("t", "nodes: {n: {count: 30}}", &[]).unwrap();
        let mut topology = Topology::new(&scenario);
        let mut links = std::collections::BTreeSet::new();
        let draw = |number: u64| (Seed(7).numbered(number).0 % u64::from(NODES)) as u32;
        let mut longest = 0;
        for round in 0..3000 {
            let [from, to, chance, source] = [0, 1, 2, 3].map(|offset| draw(4 * round + offset));
            let is_up = chance < 2 && from != to;
            topology.change([from, to].map(InterfaceId), is_up.then_some(Grade::Sound));
            match is_up {
                true => links.insert((from, to)),
                false => links.remove(&(from, to)),
            };
            // The loop makes sure that the graph has every node.
            let graph = DiGraph::<(), ()>::from_edges(links.iter().chain([&(NODES, NODES)]));
            let expected = dijkstra(&graph, source.into(), None, |_| 1);
            for target in (0..NODES).filter(|target| *target != source) {
                let distance = topology.fewest_hops(NodeId(source), NodeId(target));
                assert_eq!(
                    distance,
                    expected.get(&petgraph::graph::NodeIndex::from(target)).copied()
                );
                longest = longest.max(distance.unwrap_or(0));
            }
        }
        assert!(longest > 8);
    }
}
