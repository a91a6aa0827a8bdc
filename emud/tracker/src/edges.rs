//! The directed links that are up, by node.

use emud_world::{InterfaceId, NodeId, Ratio};

/// What a link is good for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grade {
    Sound,
    Lossy,
    /// It loses more than half, as links beyond a radio's range do.
    Poor,
}

impl Grade {
    pub(crate) fn of(Ratio(loss): Ratio) -> Self {
        match loss {
            ..=0.0 => Self::Sound,
            ..=0.5 => Self::Lossy,
            _ => Self::Poor,
        }
    }
}

/// A link, as one of its nodes lists it.
#[derive(Clone, Copy)]
pub(crate) struct Edge {
    /// The sender and the receiver.
    ends: [InterfaceId; 2],
    /// The node at the other end.
    pub(crate) peer: NodeId,
    pub(crate) grade: Grade,
}

/// By node, the links from it, and then those to it. Each list is in order of ends.
#[derive(Default)]
pub(crate) struct Edges([Vec<Vec<Edge>>; 2]);

impl Edges {
    /// Makes room for so many nodes.
    pub(crate) fn admit(&mut self, nodes: usize) {
        for side in &mut self.0 {
            side.resize(nodes, Vec::new());
        }
    }

    /// Those from a node if `side` is 0, and those to it if that is 1.
    #[inline]
    pub(crate) fn of(&self, node: NodeId, side: usize) -> &[Edge] {
        &self.0[side][node.index()]
    }

    /// That of a link from this `sender`, if it is up.
    pub(crate) fn grade(&self, sender: NodeId, ends: [InterfaceId; 2]) -> Option<Grade> {
        let edges = self.of(sender, 0);
        Some(edges[edges.binary_search_by_key(&ends, |edge| edge.ends).ok()?].grade)
    }

    pub(crate) fn set(&mut self, nodes: [NodeId; 2], ends: [InterfaceId; 2], link: Option<Grade>) {
        for side in [0, 1] {
            let edges = &mut self.0[side][nodes[side].index()];
            match (edges.binary_search_by_key(&ends, |edge| edge.ends), link) {
                (Ok(place), Some(grade)) => edges[place].grade = grade,
                (Ok(place), None) => _ = edges.remove(place),
                (Err(place), Some(grade)) => {
                    edges.insert(place, Edge { ends, peer: nodes[1 - side], grade });
                }
                (Err(_), None) => {}
            }
        }
    }
}
