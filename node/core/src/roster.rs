//! Every node's inputs, gathered from all the experiments in a scenario.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use emud_scenario::{Located, NetworkLayer, Scenario};
use emud_world::{Contact, Fault, NodeId, Seed, TimeOfDay};
use serde::{Deserialize, Serialize};

use crate::{Experiment, Registry};

/// All that a node is told besides its route. It learns everything else from the air.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NodeInputs {
    pub(crate) id: NodeId,
    pub(crate) name: String,
    address: Ipv4Addr,
    pub(crate) seed: Seed,
    pub(crate) clock: TimeOfDay,
    pub(crate) network: NetworkLayer,
    /// Each protocol's name, and what its experiment generated for this node.
    pub(crate) protocols: Vec<(String, Vec<u8>)>,
}

impl NodeInputs {
    /// The node that they are for.
    pub fn id(&self) -> NodeId {
        self.id
    }

    /// The address of its first interface.
    pub fn address(&self) -> Ipv4Addr {
        self.address
    }
}

/// A scenario as its protocols have prepared it.
pub struct Roster<'a> {
    /// The inputs of each node that runs a protocol.
    pub nodes: BTreeMap<NodeId, NodeInputs>,
    /// The protocols in the run, each with its scoring key.
    pub protocols: Vec<(&'a dyn Experiment, serde_json::Value)>,
    /// What the protocols want the user to hear about.
    pub warnings: Vec<String>,
    /// The checksums that protocols have given of their workloads.
    workloads: BTreeMap<&'static str, u32>,
}

impl<'a> Roster<'a> {
    /// Has each protocol that the scenario names check and prepare its part. `contacts` is called
    /// only if one of them needs those.
    pub fn prepare(
        scenario: &Scenario,
        registry: Registry<'a>,
        contacts: impl FnOnce() -> Result<Vec<Contact>, Fault>,
    ) -> Result<Self, Fault> {
        let known = || registry.iter().map(|experiment| experiment.name());
        let named = scenario.groups.iter().flat_map(|group| group.protocols.keys());
        let unknown = |name: &&Located<String>| known().all(|known| known != name.value);
        if let Some(name) = named.chain(scenario.workload.keys()).find(unknown) {
            return Err(name
                .fault(format!("unknown protocol `{}`", name.value))
                .suggest(name, known()));
        }
        let in_use = |name: &str| scenario.groups_running(name).next().is_some();
        if let Some(name) = scenario.workload.keys().find(|name| !in_use(name)) {
            return Err(
                name.fault(format!("no node runs `{}`, so it can have no workload", name.value))
            );
        }

        let mut roster = Self {
            nodes: BTreeMap::new(),
            protocols: Vec::new(),
            warnings: Vec::new(),
            workloads: BTreeMap::new(),
        };
        let experiments = || registry.iter().filter(|experiment| in_use(experiment.name()));
        let are_needed = experiments().any(|experiment| experiment.reads_contacts(scenario));
        let mut contacts = if are_needed { contacts()? } else { Vec::new() };
        // A node that an event adds runs no protocols, whose tables have no place for it.
        contacts.retain(|contact| !scenario.is_added(contact.a.max(contact.b)));
        for &experiment in experiments() {
            let preparation = experiment.prepare(scenario, &contacts)?;
            for (id, inputs) in preparation.inputs {
                let node = scenario.node(id);
                let entry = roster.nodes.entry(id).or_insert_with(|| NodeInputs {
                    id,
                    name: node.name.clone(),
                    seed: scenario.seed.named("node").named(&node.name),
                    address: scenario.interface(id.first_interface()).address,
                    clock: scenario.clock,
                    network: scenario.network,
                    protocols: Vec::new(),
                });
                entry.protocols.push((experiment.name().into(), inputs));
            }
            roster.protocols.push((experiment, preparation.key));
            roster.warnings.extend(preparation.warnings);
            roster.workloads.extend(preparation.workload.map(|sum| (experiment.name(), sum)));
        }
        Ok(roster)
    }

    /// A checksum of a protocol's workload or, if it names none, of all that it gives its nodes.
    pub fn checksum(&self, protocol: &str) -> u32 {
        if let Some(sum) = self.workloads.get(protocol) {
            return *sum;
        }
        let mut hasher = crc32fast::Hasher::new();
        for node in self.nodes.values() {
            for (_, inputs) in node.protocols.iter().filter(|(name, _)| name == protocol) {
                hasher.update(&node.id.0.to_be_bytes());
                hasher.update(inputs);
            }
        }
        hasher.finalize()
    }
}
