//! Has the files that resolve names written once for a group, and sent once for all that are alike.

use std::collections::{BTreeMap, HashMap};

use emud_host::program::{NameFiles, Names};
use emud_scenario::Scenario;

#[derive(Default)]
pub(super) struct SentNames {
    /// By the group's place in the scenario.
    of_groups: BTreeMap<usize, usize>,
    ids: HashMap<NameFiles, usize>,
}

impl SentNames {
    /// Those of a group. They hold the files only the first time, so they have to reach the hub.
    pub(super) fn take(&mut self, scenario: &Scenario, index: usize) -> Names {
        if let Some(id) = self.of_groups.get(&index) {
            return Names { id: *id, files: None };
        }
        let group = &scenario.groups[index];
        let files = NameFiles { hosts: scenario.hosts(group), resolver: group.services.resolver() };
        let names = match self.ids.get(&files) {
            Some(id) => Names { id: *id, files: None },
            None => {
                let id = self.ids.len();
                self.ids.insert(files.clone(), id);
                Names { id, files: Some(files) }
            }
        };
        self.of_groups.insert(index, names.id);
        names
    }
}
