//! What users' programs find around them: each node's folder, files, variables and host names.

mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use emud_host::{Hub, Isolation, UserProgram};
use emud_report::files::{NODES, READINGS};
use emud_scenario::image::OWN_FOLDER;
use emud_scenario::{Command, Group, Secrets};
use emud_world::NodeId;

use emud_runner::Plan;
use emud_runner::caller;
use emud_runner::folder::Folder;
use emud_runner::status::Error;

use self::names::SentNames;
use crate::images::Images;

/// Within a node's folder, those that stand in for the host's.
const PRIVATE: &str = "private";

pub(super) struct Directories<'a> {
    plan: &'a Plan,
    folder: &'a Folder,
    /// Its full path, with links followed.
    results: PathBuf,
    /// The nodes that have a folder, which are those in which a program may have run.
    made: BTreeSet<NodeId>,
    images: Images,
    /// The paths for which a guest has others.
    renamed: BTreeMap<PathBuf, PathBuf>,
    names: SentNames,
    secrets: Secrets,
}

impl<'a> Directories<'a> {
    /// Does beforehand what could fail once the run is going.
    pub(super) fn new(
        plan: &'a Plan,
        folder: &'a Folder,
        images: Images,
        renamed: BTreeMap<PathBuf, PathBuf>,
    ) -> Result<Self, Error> {
        let results = fs::canonicalize(folder.path()).map_err(Error::writing(folder.path()))?;
        plan.scenario.groups_in_use().try_for_each(|group| check_private(group, &results))?;
        let secrets = plan.scenario.secrets();
        Ok(Self {
            plan,
            folder,
            results,
            made: BTreeSet::new(),
            images,
            renamed,
            names: SentNames::default(),
            secrets,
        })
    }

    /// The same for a node that a live event has made known, whose name the others can then resolve.
    pub(super) fn admit(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        self.names.update(&self.plan.scenario, hub)?;
        if !self.plan.scenario.files_of(node, &self.results).is_empty() {
            self.secrets = self.plan.scenario.secrets();
        }
        self.images.admit(&self.plan.scenario, node)
    }

    /// Refuses settings that a node's folders could not have in this run.
    pub(super) fn check(&self, group: &Group) -> Result<(), Error> {
        check_private(group, &self.results)
    }

    fn path(&self, node: NodeId) -> Result<PathBuf, Error> {
        let home = self.folder.home(&self.plan.scenario.node(node).name);
        std::path::absolute(&home).map_err(Error::writing(&home))
    }

    /// The node's own folders, each with the host's that it hides.
    fn private(&self, node: NodeId, home: &Path) -> Vec<(PathBuf, PathBuf)> {
        let hidden = self.plan.scenario.group_of(node).surroundings.private.iter();
        let own =
            |hidden: &Path| home.join(PRIVATE).join(hidden.strip_prefix("/").unwrap_or(hidden));
        hidden.map(|hidden| (own(hidden), hidden.value.clone())).collect()
    }

    /// The node's own folder, as its programs see it.
    fn seen_as<'p>(&self, node: NodeId, home: &'p Path) -> &'p Path {
        match self.plan.scenario.group_of(node).image {
            Some(_) => Path::new(OWN_FOLDER),
            None => home,
        }
    }

    fn rename<'p>(&'p self, path: &'p Path) -> &'p Path {
        self.renamed.get(path).map_or(path, PathBuf::as_path)
    }

    pub(super) fn exists(&self, node: NodeId) -> bool {
        self.made.contains(&node)
    }

    /// Makes a node's folder, once: what its programs leave there outlasts a `kill`.
    fn make(&mut self, node: NodeId) -> Result<PathBuf, Error> {
        let home = self.path(node)?;
        if !self.exists(node) {
            let make = |folder: &Path| {
                let missing = emud_runner::folder::missing(folder);
                fs::create_dir_all(folder).map_err(Error::writing(folder))?;
                missing.iter().for_each(|made| caller::hand_over(made));
                Ok::<_, Error>(())
            };
            self.private(node, &home).iter().try_for_each(|(own, _)| make(own))?;
            let seen_as = self.seen_as(node, &home);
            let files = self.plan.scenario.files_of(node, seen_as).into_iter();
            let files = files.map(|(path, content)| {
                (home.join(path.strip_prefix(seen_as).unwrap_or(&path)), content)
            });
            for (path, content) in [(home.join(READINGS), String::new())].into_iter().chain(files) {
                path.parent().map_or(Ok(()), make)?;
                let is_secret = !content.is_empty() && self.secrets.are_in_file(&content);
                let written = match is_secret {
                    true => emud_runner::folder::write_private(&path, content.as_bytes()),
                    false => fs::write(&path, content),
                };
                written.map_err(Error::writing(&path))?;
                caller::hand_over(&path);
            }
            self.made.insert(node);
        }
        Ok(home)
    }

    /// A command of the scenario's, as this node runs it.
    pub(super) fn program(
        &mut self,
        node: NodeId,
        command: &Command,
    ) -> Result<UserProgram, Error> {
        let scenario = &self.plan.scenario;
        let image = self.images.of(scenario.node(node));
        let invocation = match image {
            Some(image) => scenario.invocation_in_image(node, command, &image.defaults)?,
            None => scenario.invocation(node, &self.path(node)?, command),
        };
        let directory = match image {
            Some(_) => &invocation.directory,
            None => self.rename(&invocation.directory),
        };
        let bare = UserProgram {
            arguments: invocation.arguments.into_iter().map(Into::into).collect(),
            directory: directory.into(),
            image_user: image.map(|it| it.image.description.user.clone()),
            ..UserProgram::default()
        };
        self.set_surroundings(node, bare)
    }

    /// Gives a program the node's name, variables and folders.
    pub(super) fn set_surroundings(
        &mut self,
        node: NodeId,
        mut program: UserProgram,
    ) -> Result<UserProgram, Error> {
        let scenario = &self.plan.scenario;
        let home = self.make(node)?;
        program.host_name = scenario.node(node).name.clone();
        if let Some(image) = self.images.of(scenario.node(node)) {
            // One from `emud exec` comes with the folder and the variables of its caller.
            if program.image_user.is_none() {
                program.image_user = Some(image.image.description.user.clone());
                program.directory = image.defaults.directory.clone().into();
            }
            program.environment.retain(|(name, _)| name == "TERM" && program.has_terminal);
            let own = image.environment(&program.host_name).into_iter();
            program.environment.extend(own.map(|(name, value)| (name, value.into())));
        }
        let seen_as = self.seen_as(node, &home);
        program.environment.extend(scenario.environment(node, seen_as));
        program.environment.push(("EMUD_METRICS".into(), seen_as.join(READINGS).into()));
        let private = self.private(node, &home).into_iter();
        program.private = private.map(|(own, hidden)| (own.into(), hidden.into())).collect();
        Ok(program)
    }

    /// What the hub has to set up before it starts this program.
    pub(super) fn isolation(
        &mut self,
        node: NodeId,
        program: &UserProgram,
    ) -> Result<Isolation, Error> {
        let scenario = &self.plan.scenario;
        let home = self.results.join(NODES).join(&scenario.node(node).name);
        let directory = Path::new(&program.directory);
        let directory = std::path::absolute(directory).map_err(Error::writing(directory))?;
        let mut root = self.images.root(scenario, scenario.node(node), &home);
        if let Some(root) = &mut root {
            root.image = self.rename(&root.image).into();
            for volume in &mut root.volumes {
                volume.host = self.rename(volume.host.as_ref()).into();
            }
        }
        Ok(Isolation {
            needed: vec![self.results.clone().into(), directory.into()],
            names: Some(self.names.take(scenario, scenario.group_of(node))),
            root,
            home: Some(home.into()),
        })
    }

    /// Whether no node has a folder yet.
    pub(super) fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// How many bytes of metrics each node's programs have written so far.
    pub(super) fn readings(&self) -> Vec<(NodeId, u64)> {
        let size = |node| Some(self.path(node).ok()?.join(READINGS).metadata().ok()?.len());
        self.made.iter().filter_map(|&node| Some((node, size(node)?))).collect()
    }
}

fn check_private(group: &Group, results: &Path) -> Result<(), Error> {
    let mut private = group.surroundings.private.iter();
    let Some(hidden) = private.find(|hidden| results.starts_with(&hidden.value)) else {
        return Ok(());
    };
    let fault = hidden.fault("the results are in this folder, so it would hide the node's own");
    Err(fault.help("put them elsewhere, with `--out`").into())
}
