//! Finds the fewest hops between two nodes.

use emud_world::NodeId;

use crate::edges::{Edges, Grade};

/// Room for a search.
#[derive(Default)]
pub(crate) struct Search {
    /// By node, the last search that has reached it, doubled, and 1 more if that was from the far end.
    marks: Vec<u64>,
    searches: u64,
    /// From each end, the nodes in the order in which they were reached.
    reached: [Vec<NodeId>; 2],
}

impl Search {
    /// Makes room for so many nodes.
    pub(crate) fn admit(&mut self, nodes: usize) {
        self.marks.resize(nodes, 0);
    }

    /// It goes from both ends, always from the one that has found less. So it costs little when the
    /// ends are near, or when either lies in a small part of the network.
    pub(crate) fn distance(
        &mut self,
        edges: &Edges,
        ends: [NodeId; 2],
        worst: Grade,
    ) -> Option<u32> {
        self.searches += 1;
        let marks = [2 * self.searches, 2 * self.searches + 1];
        for side in [0, 1] {
            self.reached[side].clear();
            self.reached[side].push(ends[side]);
            self.marks[ends[side].index()] = marks[side];
        }
        let mut expanded = [0; 2];
        for hops in 1.. {
            let waiting = |side: usize| self.reached[side].len() - expanded[side];
            let side = usize::from(waiting(1) < waiting(0));
            let reached = &mut self.reached[side];
            let frontier = expanded[side]..reached.len();
            if frontier.is_empty() {
                break;
            }
            expanded[side] = frontier.end;
            for place in frontier {
                for edge in edges.of(reached[place], side) {
                    let mark = &mut self.marks[edge.peer.index()];
                    if edge.grade > worst || *mark == marks[side] {
                        continue;
                    } else if *mark == marks[1 - side] {
                        return Some(hops);
                    }
                    *mark = marks[side];
                    reached.push(edge.peer);
                }
            }
        }
        None
    }

    /// How many nodes the last search has reached.
    pub(crate) fn work(&self) -> usize {
        self.reached[0].len() + self.reached[1].len()
    }
}
