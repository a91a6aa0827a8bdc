//! The images of a run's nodes, made ready before anything starts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use emud_host::program::{Root, Volume};
use emud_image::Scratch;
use emud_runner::Plan;
use emud_runner::program::images::{self, Prepared};
use emud_runner::status::Error;
use emud_scenario::image::OWN_FOLDER;
use emud_scenario::{Node, Scenario};
use emud_world::NodeId;

use crate::roles;

#[derive(Default)]
pub(crate) struct Images {
    /// By the group's place in the scenario.
    of_groups: BTreeMap<usize, Prepared>,
    /// For what the nodes write.
    layers: PathBuf,
    /// The hub removes that folder, unless it never came to use it.
    scratch: Option<Scratch>,
}

impl Images {
    pub(crate) fn reserve(plan: &Plan) -> Result<Self, Error> {
        if !images::are_needed(&plan.scenario, &plan.site) {
            return Ok(Self::default());
        }
        let cache = roles::open_image_cache()?;
        let of_groups = images::prepare(&plan.scenario, &plan.site, &cache, true)?;
        let scratch = cache.scratch()?;
        Ok(Self { of_groups, layers: scratch.path().into(), scratch: Some(scratch) })
    }

    /// Those that another process has made ready, and holds.
    pub(crate) fn given(of_groups: BTreeMap<usize, Prepared>, layers: PathBuf) -> Self {
        Self { of_groups, layers, scratch: None }
    }

    /// Gets that of a node which a live event adds, unless its group has it.
    pub(crate) fn admit(&mut self, scenario: &Scenario, node: NodeId) -> Result<(), Error> {
        let group = scenario.node(node).group;
        if scenario.group(group).image.is_none() || self.of_groups.contains_key(&group) {
            return Ok(());
        }
        let cache = roles::open_image_cache()?;
        if self.scratch.is_none() {
            self.layers = self.scratch.insert(cache.scratch()?).path().into();
        }
        self.of_groups.extend(images::prepare_for(scenario, node, &cache)?.map(|it| (group, it)));
        Ok(())
    }

    pub(crate) fn of(&self, node: &Node) -> Option<&Prepared> {
        self.of_groups.get(&node.group)
    }

    /// The file system of a node whose own folder is `home`, if it has an image.
    pub(crate) fn root(&self, scenario: &Scenario, node: &Node, home: &Path) -> Option<Root> {
        let Prepared { image, defaults } = self.of(node)?;
        let own = Volume { host: home.into(), node: OWN_FOLDER.into(), is_read_only: false };
        let mut volumes = vec![own];
        for volume in &scenario.group(node.group).image.as_ref()?.volumes {
            volumes.push(Volume {
                host: volume.host.clone().into(),
                node: volume.node.clone(),
                is_read_only: volume.is_read_only,
            });
        }
        Some(Root {
            image: image.root.clone(),
            layers: self.layers.clone(),
            host_name: node.name.clone(),
            volumes,
            directory: defaults.directory.clone(),
            uid: image.description.user.uid,
        })
    }
}
