//! A run's networks, and what was sent on each.

use emud_core::{Better, Unit};
use emud_mobility::Stay;
use emud_world::{InterfaceId, NetworkId, NodeId};
use serde::{Deserialize, Serialize};

use crate::{Evidence, Measurement, Tally, Volume};

/// The networks of a run that has named ones. Otherwise it is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Networks {
    /// In order of id.
    pub all: Vec<NetworkRecord>,
    /// Each interface's node and network, in order of id.
    pub interfaces: Vec<(NodeId, NetworkId)>,
    /// Those on the named networks, in order of beginning.
    pub contacts: Vec<(NetworkId, [NodeId; 2], Stay)>,
}

/// One network of a run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NetworkRecord {
    /// Its name.
    pub name: String,
    /// Its settings for people to read, as labels and values.
    pub settings: Vec<(String, String)>,
    /// Whether its senders contend for one channel.
    pub is_shared: bool,
}

impl Networks {
    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Those that any node is on.
    pub fn in_use(&self) -> impl Iterator<Item = (NetworkId, &NetworkRecord)> {
        let is_used = |id: &NetworkId| self.interfaces.iter().any(|(_, network)| network == id);
        (0..=u8::MAX).map(NetworkId).zip(&self.all).filter(move |(id, _)| is_used(id))
    }

    pub(crate) fn node_of(&self, interface: InterfaceId) -> NodeId {
        self.interfaces.get(interface.index()).map_or(NodeId(interface.0), |(node, _)| *node)
    }

    fn network_of(&self, interface: InterfaceId) -> Option<(NetworkId, &NetworkRecord)> {
        let (_, id) = *self.interfaces.get(interface.index())?;
        Some((id, self.all.get(id.index())?))
    }

    /// Whether an interface is on a shared channel, in a run that has one.
    pub(crate) fn contends(&self, interface: InterfaceId) -> bool {
        self.network_of(interface).is_none_or(|(_, network)| network.is_shared)
    }

    /// What each network's interfaces sent, by its name.
    pub(crate) fn sent(&self, tally: &Tally) -> Vec<(&str, Volume)> {
        let mut sent = vec![Volume::default(); self.all.len()];
        for (sender, volume) in tally.senders() {
            if let Some((id, _)) = self.network_of(sender) {
                sent[id.index()] += volume;
            }
        }
        self.in_use().map(|(id, network)| (&*network.name, sent[id.index()])).collect()
    }

    pub(crate) fn measure(&self, tally: &Tally) -> Vec<(String, Measurement)> {
        let mut metrics = Vec::new();
        for (name, Volume { frames, bytes }) in self.sent(tally) {
            let values = [
                Measurement { value: frames as f64, unit: Unit::Count, better: None },
                Measurement { value: bytes as f64, unit: Unit::Bytes, better: Some(Better::Lower) },
            ];
            metrics.extend(network_metric_names(name).into_iter().zip(values));
        }
        metrics
    }
}

/// The metrics of the network with this name.
pub fn network_metric_names(network: &str) -> [String; 2] {
    ["frames_sent", "bytes_sent"].map(|figure| format!("medium.network.{network}.{figure}"))
}

impl Evidence {
    /// What the capture calls each interface, in order of id.
    pub fn interface_names(&self) -> Vec<String> {
        let count = self.networks.interfaces.len().max(self.nodes.len());
        (0..count).map(|index| self.interface_name(InterfaceId::from_index(index))).collect()
    }

    /// One of those: its node's name, and after an `@` any named network.
    pub fn interface_name(&self, id: InterfaceId) -> String {
        let networks = &self.networks;
        let node = self.nodes.get(networks.node_of(id).index()).map_or("?", |node| &node.name);
        match networks.network_of(id).filter(|(id, _)| !id.is_default()) {
            Some((_, network)) => format!("{node}@{}", network.name),
            None => node.to_owned(),
        }
    }
}
