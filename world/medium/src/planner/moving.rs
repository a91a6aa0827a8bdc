//! The pairs whose signals change without an event, and which of them are due to be worked out.
//!
//! On a shared channel most pairs are far too distant for a link, and only add to each other's
//! interference. Such a pair waits until its ends have moved by a share of their distance.

use std::collections::BTreeMap;

use emud_mobility::Waypoint;
use emud_world::{NodeId, Time};

use super::pairs::InterfacePair;
use crate::Conditions;

/// That share. It is 0.4 dB where the signal falls with the cube of the distance.
const DRIFT: f64 = 0.03;

struct Waiting {
    nodes: [NodeId; 2],
    /// What the two will have covered together when the pair is due, in metres.
    until: f64,
}

#[derive(Default)]
pub(super) struct Moving {
    pairs: BTreeMap<InterfacePair, Waiting>,
    /// By node, where it was at the last sample, and the metres that it has covered between samples.
    odometers: Vec<(Waypoint, f64)>,
}

impl Moving {
    pub(super) fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.pairs.len()
    }

    /// It is due at the next sample.
    pub(super) fn insert(&mut self, conditions: &Conditions, (a, b): InterfacePair) {
        let nodes = [a, b].map(|end| conditions.node_of(end));
        self.pairs.insert((a, b), Waiting { nodes, until: 0.0 });
    }

    pub(super) fn remove(&mut self, pair: InterfacePair) {
        self.pairs.remove(&pair);
    }

    /// The pairs to work out at a sample.
    pub(super) fn take_due(&mut self, conditions: &mut Conditions, at: Time) -> Vec<InterfacePair> {
        self.follow_nodes(conditions, at);
        let mut due = Vec::new();
        for (&pair, waiting) in &mut self.pairs {
            let [a, b] = waiting.nodes.map(NodeId::index);
            let covered = self.odometers[a].1 + self.odometers[b].1;
            if covered >= waiting.until {
                let ends = [self.odometers[a].0, self.odometers[b].0];
                let distance = conditions.tracks[a].distance(&conditions.tracks[b], ends);
                waiting.until = covered + slack(conditions, pair, distance);
                due.push(pair);
            }
        }
        due
    }

    fn follow_nodes(&mut self, conditions: &mut Conditions, at: Time) {
        let new = conditions.tracks.iter_mut().skip(self.odometers.len());
        self.odometers.extend(new.map(|track| (track.waypoint(at), 0.0)));
        let nodes = conditions.tracks.iter_mut().zip(&mut self.odometers);
        for (track, (last, covered)) in nodes.filter(|(track, _)| !track.is_fixed()) {
            let here = track.waypoint(at);
            *covered += here.distance(std::mem::replace(last, here));
        }
    }
}

/// How far a pair's ends may move before it is due again. It cannot become a link meanwhile.
fn slack(conditions: &Conditions, (a, b): InterfacePair, distance: f64) -> f64 {
    // A narrow beam's gain changes much faster than the distance does.
    if [a, b].iter().any(|end| conditions.scenario.interface(*end).antenna.is_some()) {
        return 0.0;
    }
    let [of_a, of_b] = [a, b].map(|end| conditions.senders.of(end).faint_beyond);
    (DRIFT * distance).min(distance - of_a.max(of_b))
}
