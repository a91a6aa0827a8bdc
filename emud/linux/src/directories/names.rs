//! Has the files that resolve names sent to the hub once for all nodes that have the same.

use emud_host::Hub;
use emud_host::program::{NameFiles, Names};
use emud_runner::status::Error;
use emud_scenario::{Group, Scenario};
use emud_world::NetworkId;

/// What a group's files follow from.
#[derive(PartialEq)]
struct Viewpoint {
    networks: Vec<NetworkId>,
    resolver: Option<String>,
}

#[derive(Default)]
pub(super) struct SentNames {
    /// In order of id, each with how many nodes its files name.
    sent: Vec<(Viewpoint, usize)>,
}

impl SentNames {
    /// Those of a group. They hold the files only the first time, so they have to reach the hub.
    pub(super) fn take(&mut self, scenario: &Scenario, group: &Group) -> Names {
        let own =
            Viewpoint { networks: group.networks.clone(), resolver: group.services.resolver() };
        if let Some(id) = self.sent.iter().position(|(other, _)| *other == own) {
            return Names { id, files: None };
        }
        let count = scenario.node_count();
        let hosts = scenario.hosts(0..count, &own.networks);
        let files = NameFiles { hosts, resolver: own.resolver.clone() };
        self.sent.push((own, count));
        Names { id: self.sent.len() - 1, files: Some(files) }
    }

    /// Adds the nodes that the scenario has gained to the files that the hub has.
    pub(super) fn update(&mut self, scenario: &Scenario, hub: &mut Hub) -> Result<(), Error> {
        let count = scenario.node_count();
        for (id, (viewpoint, named)) in self.sent.iter_mut().enumerate() {
            if *named < count {
                hub.add_hosts(id, scenario.hosts(*named..count, &viewpoint.networks))?;
                *named = count;
            }
        }
        Ok(())
    }
}
