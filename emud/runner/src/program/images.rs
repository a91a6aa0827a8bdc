//! The images of a plan's nodes: fetched, and checked for the programs that are to run in them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use emud_image::Cache;
use emud_scenario::Scenario;
use emud_scenario::image::{self, Defaults, Source};
use emud_world::{Fault, NodeId, printable};

use super::image_files;
use crate::site::Site;
use crate::status::{Error, Status};
use crate::terminal;

/// As Docker has it, for an image that names none.
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// A group's image, ready for its nodes.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Prepared {
    /// As it is in the cache.
    pub image: Arc<emud_image::Image>,
    /// What it does unless the scenario says otherwise.
    pub defaults: Defaults,
}

impl Prepared {
    /// It is noted among the run's inputs, too.
    fn checked(image: Arc<emud_image::Image>, written: &image::Image) -> Result<Self, Error> {
        let name = image.pinned.clone().unwrap_or_else(|| written.source.to_string());
        if written.note(&name, &image.description.digest, image.description.bytes) {
            terminal::warn(format_args!(
                "`{name}` has changed since the run that is being repeated"
            ));
        }
        image_files::Files::new(&image.root, written).check_volumes()?;
        let config = &image.description.config;
        let defaults = Defaults {
            entrypoint: config.entrypoint.clone(),
            command: config.command.clone(),
            directory: PathBuf::from("/").join(&config.directory),
            has_shell: image_files::Files::new(&image.root, written).has_shell(),
        };
        Ok(Self { image, defaults })
    }

    /// The variables that come before the scenario's. Of two with one name, the later counts.
    pub fn environment(&self, host_name: &str) -> Vec<(String, String)> {
        let description = &self.image.description;
        let usual = [("PATH", DEFAULT_PATH), ("HOME", &description.home), ("HOSTNAME", host_name)];
        let own = description.config.environment.iter().filter_map(|it| it.split_once('='));
        usual.into_iter().chain(own).map(|(name, value)| (name.into(), value.into())).collect()
    }
}

/// Whether any node that this machine runs has an image.
pub fn are_needed(scenario: &Scenario, site: &Site) -> bool {
    scenario.all_nodes().any(|node| scenario.group(node.group).image.is_some() && site.runs(node))
}

/// The image of each group that has one and runs here, by the group's place in the scenario.
/// Unless it `may_pull`, it leaves out those that are only in a registry, with a warning.
pub fn prepare(
    scenario: &Scenario,
    site: &Site,
    cache: &Cache,
    may_pull: bool,
) -> Result<BTreeMap<usize, Prepared>, Error> {
    let mut fetched = BTreeMap::new();
    let mut prepared = BTreeMap::new();
    let own = scenario.all_nodes().filter(|node| site.runs(node));
    for index in BTreeSet::from_iter(own.map(|node| node.group)) {
        let Some(written) = &scenario.group(index).image else { continue };
        let source = &written.source;
        if !fetched.contains_key(source) {
            fetched.insert(source, fetch(cache, written, may_pull)?);
        }
        if let Some(image) = &fetched[source] {
            prepared.insert(index, Prepared::checked(image.clone(), written)?);
        }
    }
    for (node, command) in super::commands(scenario, site) {
        let Some(ready) = prepared.get(&scenario.node(node).group) else { continue };
        image_files::check_command(scenario, node, command, ready)?;
    }
    Ok(prepared)
}

/// The same for one node that a live event adds, if it has an image.
pub fn prepare_for(
    scenario: &Scenario,
    node: NodeId,
    cache: &Cache,
) -> Result<Option<Prepared>, Error> {
    let group = scenario.group_of(node);
    let Some((written, command)) = group.image.as_ref().zip(group.command.as_ref()) else {
        return Ok(None);
    };
    let Some(image) = fetch(cache, written, true)? else { return Ok(None) };
    let ready = Prepared::checked(image, written)?;
    image_files::check_command(scenario, node, command, &ready)?;
    Ok(Some(ready))
}

fn fetch(
    cache: &Cache,
    written: &image::Image,
    may_pull: bool,
) -> Result<Option<Arc<emud_image::Image>>, Error> {
    let name = printable(&written.name);
    let source = &written.source;
    let image = match (cache.find(source), source) {
        (Some(image), _) => image,
        (None, Source::Registry(_)) if !may_pull => {
            terminal::warn(format_args!(
                "the image `{name}` is not checked, since it is not in the cache; \
                 `emud image pull {name}` puts it there"
            ));
            return Ok(None);
        }
        (None, _) => {
            announce(source);
            let locate = |fault| written.name.place.locate(fault);
            cache.get(source).map_err(|error| match explain(error, &name) {
                Error::Input(fault) => locate(fault).into(),
                other => other,
            })?
        }
    };
    if image.description.has_lost_owners {
        terminal::warn(format_args!(
            "the image `{name}` has files of users that cannot exist here, so its programs may \
             fail to change to those; see `emud doctor` for subordinate ids"
        ));
    }
    Ok(Some(image.into()))
}

/// Says what the user is about to wait for.
pub fn announce(source: &Source) {
    let work = if matches!(source, Source::Registry(_)) { "pulling" } else { "unpacking" };
    terminal::tell(format_args!("{work} {}", printable(&source.to_string())));
}

/// An error of the cache's, as one about the image `name`.
pub fn explain(error: emud_image::Error, name: &str) -> Error {
    match error {
        emud_image::Error::Input { cause, help } => {
            let fault = Fault::new(format!("the image `{name}` cannot be used: {cause}"));
            help.into_iter().fold(fault, Fault::help).into()
        }
        other => other.into(),
    }
}

impl From<emud_image::Error> for Error {
    fn from(error: emud_image::Error) -> Self {
        match error {
            emud_image::Error::Input { cause, help } => {
                help.into_iter().fold(Fault::new(cause), Fault::help).into()
            }
            emud_image::Error::Host(lack) => lack.into(),
            emud_image::Error::Interrupted => Self::Relayed(Status::Interrupted, error.to_string()),
        }
    }
}
