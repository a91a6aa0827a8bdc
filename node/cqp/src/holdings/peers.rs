//! Who is in range, of what kind, offering which classes.

use std::collections::BTreeMap;

use emud_world::NodeId;
use serde::{Deserialize, Serialize};

use super::Ontology;

/// What kind of peer a node is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    #[default]
    Car,
    Beacon,
    /// A car that wants no gossip.
    QuietCar,
}

/// What a node says of itself, in every hello and in reply to a solicit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Advert {
    kind: Kind,
    /// A bit for each class of which it has instances.
    classes: Vec<u8>,
}

impl Advert {
    pub(crate) fn new(kind: Kind, offered: impl Iterator<Item = u16>) -> Self {
        let mut classes = Vec::new();
        for class in offered.map(usize::from) {
            classes.resize(classes.len().max(class / 8 + 1), 0);
            classes[class / 8] |= 1 << (class % 8);
        }
        Self { kind, classes }
    }

    pub(crate) fn is_car(&self) -> bool {
        self.kind != Kind::Beacon
    }

    /// Whether it has instances of a class or of its descendants.
    pub(crate) fn offers(&self, class: u16, ontology: &Ontology) -> bool {
        ontology.family(class).any(|class| self.has(class))
    }

    pub(crate) fn has(&self, class: u16) -> bool {
        self.classes.get(usize::from(class / 8)).is_some_and(|bits| bits & (1 << (class % 8)) != 0)
    }
}

#[derive(Default)]
pub(crate) struct Peers(BTreeMap<NodeId, Advert>);

impl Peers {
    pub(crate) fn hear(&mut self, peer: NodeId, advert: Advert) {
        self.0.insert(peer, advert);
    }

    pub(crate) fn lose(&mut self, peer: NodeId) {
        self.0.remove(&peer);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, peer: NodeId) -> bool {
        self.0.contains_key(&peer)
    }

    pub(crate) fn get(&self, peer: NodeId) -> Option<&Advert> {
        self.0.get(&peer)
    }

    pub(crate) fn any_want_gossip(&self) -> bool {
        self.0.values().any(|advert| advert.kind == Kind::Car)
    }

    /// The peers that can run joins.
    pub(crate) fn cars(&self) -> impl Iterator<Item = NodeId> {
        self.0.iter().filter(|(_, advert)| advert.is_car()).map(|(peer, _)| *peer)
    }

    /// The peers that have instances of a class or of its descendants.
    pub(crate) fn offering(&self, class: u16, ontology: &Ontology) -> impl Iterator<Item = NodeId> {
        let offering = self.0.iter().filter(move |(_, advert)| advert.offers(class, ontology));
        offering.map(|(peer, _)| *peer)
    }
}
