//! Numbered items that spread, in no time, to every node that links connect with a holder.
//!
//! The nodes of a connected component hold the same items, so they share one set.

use std::sync::Arc;

use emud_world::NodeId;
use fixedbitset::FixedBitSet;

pub(super) struct Epidemic {
    /// For each node, the other end of each of its links.
    links: Vec<Vec<usize>>,
    /// For each node, its place in `components`.
    component_of: Vec<usize>,
    /// There are as many as nodes, and those in `unused` have no members.
    components: Vec<Component>,
    unused: Vec<usize>,
}

#[derive(Default)]
struct Component {
    size: usize,
    held: Arc<FixedBitSet>,
}

/// A breadth-first search that moves the nodes it finds out of a component, into `mark`.
struct Search {
    mark: usize,
    found: Vec<usize>,
    next: usize,
}

impl Epidemic {
    pub(super) fn new(nodes: usize, items: usize) -> Self {
        let nothing = Arc::new(FixedBitSet::with_capacity(items));
        Self {
            links: vec![Vec::new(); nodes],
            component_of: (0..nodes).collect(),
            components: (0..nodes).map(|_| Component { size: 1, held: nothing.clone() }).collect(),
            unused: Vec::new(),
        }
    }

    pub(super) fn held_by(&self, node: NodeId) -> Arc<FixedBitSet> {
        self.components[self.component_of[node.index()]].held.clone()
    }

    pub(super) fn give(&mut self, node: NodeId, item: usize) {
        let held = &mut self.components[self.component_of[node.index()]].held;
        if !held.contains(item) {
            Arc::make_mut(held).insert(item);
        }
    }

    pub(super) fn link(&mut self, a: NodeId, b: NodeId) {
        let mut ends = [a.index(), b.index()];
        ends.sort_by_key(|node| self.components[self.component_of[*node]].size);
        let [smaller, larger] = ends.map(|node| self.component_of[node]);
        if smaller != larger {
            let mut search = self.search(ends[0], larger);
            while self.advance(&mut search, smaller).is_some() {}
            let merged = std::mem::take(&mut self.components[smaller]);
            self.unused.push(smaller);
            let Component { size, held } = &mut self.components[larger];
            *size += merged.size;
            if !Arc::ptr_eq(held, &merged.held) && !merged.held.is_subset(held) {
                Arc::make_mut(held).union_with(&merged.held);
            }
        }
        self.links[ends[0]].push(ends[1]);
        self.links[ends[1]].push(ends[0]);
    }

    /// Searches from both ends by turns, until the searches meet or one has found all of its side.
    /// That takes about as long as the smaller side is large.
    pub(super) fn unlink(&mut self, a: NodeId, b: NodeId) {
        let ends = [a.index(), b.index()];
        for (node, other) in [(ends[0], ends[1]), (ends[1], ends[0])] {
            if let Some(place) = self.links[node].iter().position(|end| *end == other) {
                self.links[node].swap_remove(place);
            }
        }
        let whole = self.component_of[ends[0]];
        let marks = [usize::MAX, usize::MAX - 1];
        let mut searches = [0, 1].map(|side| self.search(ends[side], marks[side]));
        let mut side = 0;
        let is_split = loop {
            match self.advance(&mut searches[side], whole) {
                None => break true,
                Some(node) if self.borders(node, marks[1 - side]) => break false,
                Some(_) => side = 1 - side,
            }
        };
        self.assign(&searches[1 - side].found, whole);
        let cut_off = &searches[side].found;
        match self.unused.pop_if(|_| is_split) {
            Some(new) => {
                self.components[whole].size -= cut_off.len();
                let held = self.components[whole].held.clone();
                self.components[new] = Component { size: cut_off.len(), held };
                self.assign(cut_off, new);
            }
            None => self.assign(cut_off, whole),
        }
    }

    fn search(&mut self, start: usize, mark: usize) -> Search {
        self.component_of[start] = mark;
        Search { mark, found: vec![start], next: 0 }
    }

    /// Goes on from one node to its neighbours in `component`, and returns it, unless none is left.
    fn advance(&mut self, search: &mut Search, component: usize) -> Option<usize> {
        let node = *search.found.get(search.next)?;
        search.next += 1;
        for &neighbour in &self.links[node] {
            if self.component_of[neighbour] == component {
                self.component_of[neighbour] = search.mark;
                search.found.push(neighbour);
            }
        }
        Some(node)
    }

    fn borders(&self, node: usize, mark: usize) -> bool {
        self.links[node].iter().any(|neighbour| self.component_of[*neighbour] == mark)
    }

    fn assign(&mut self, nodes: &[usize], component: usize) {
        for node in nodes {
            self.component_of[*node] = component;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use emud_world::Seed;
    use rand::RngExt;

    use super::*;

    #[test]
    fn nodes_hold_what_copying_over_every_link_after_every_step_gives_them() {
        const NODES: u32 = 14;
        const STEPS: usize = 1500;
        let mut random = Seed(1).stream();
        let mut epidemic = Epidemic::new(NODES as usize, STEPS);
        let mut links: Vec<[NodeId; 2]> = Vec::new();
        let mut expected = vec![BTreeSet::new(); NODES as usize];
        for item in 0..STEPS {
            let [a, b] = [(); 2].map(|()| NodeId(random.random_range(0..NODES)));
            if random.random_range(0..20) < links.len() {
                let [a, b] = links.swap_remove(random.random_range(0..links.len()));
                epidemic.unlink(a, b);
            } else if a != b {
                links.push([a, b]);
                epidemic.link(a, b);
            }
            epidemic.give(b, item);
            expected[b.index()].insert(item);
            while let Some([a, b]) =
                links.iter().find(|[a, b]| expected[a.index()] != expected[b.index()])
            {
                let both = &expected[a.index()] | &expected[b.index()];
                expected[a.index()].clone_from(&both);
                expected[b.index()] = both;
            }
            let held = BTreeSet::from_iter(epidemic.held_by(a).ones());
            assert_eq!(held, expected[a.index()], "step {item}");
        }
    }
}
