//! The files that a scenario's commands name, and its images, as they are at one moment.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use emud_scenario::image::Image;
use emud_scenario::{Action, Command, Scenario};
use emud_world::NodeId;

use super::expansion::{Variables, matching};
use super::words;
use crate::build;

/// Stands for a node's own folder, which each run makes afresh.
const NO_FOLDER: &str = "/nonexistent/emud";
/// What is in these tells how the machine is just now.
const VOLATILE: [&str; 3] = ["/proc", "/sys", "/run"];
const SYSTEM: [&str; 5] = ["/usr", "/bin", "/sbin", "/lib", "/etc"];

/// By the mark of the word that names them.
pub(crate) struct Snapshot(pub(super) BTreeMap<String, Named>);

/// What one word names. That may be several files, in the directories of several commands.
#[derive(PartialEq)]
pub(super) struct Named {
    /// The word, without any secret.
    pub(super) name: String,
    pub(super) digest: String,
    pub(super) is_of_system: bool,
    /// A file that is written again with the same content differs only in this.
    modified: Vec<Option<SystemTime>>,
}

/// Lets several snapshots of one moment read each file once.
#[derive(Default)]
pub(crate) struct Digests(BTreeMap<PathBuf, String>);

impl Digests {
    fn of(&mut self, file: &Path) -> &str {
        self.0.entry(file.into()).or_insert_with(|| build::digest(file).unwrap_or_default())
    }
}

/// A word, and where it is looked for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    word: String,
    directory: PathBuf,
    path: OsString,
}

impl Snapshot {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn take(scenario: &Scenario, digests: &mut Digests) -> Self {
        let own = scenario
            .nodes
            .iter()
            .filter_map(|node| Some((node.id, scenario.group_of(node.id).command.as_ref()?)));
        let runs = scenario.events.iter().filter_map(|event| match &event.action {
            Action::Run(node, command) => Some((*node, &**command)),
            _ => None,
        });
        let all = own.chain(runs).flat_map(|(node, command)| mentions(scenario, node, command));
        let mut found = BTreeMap::<String, BTreeSet<PathBuf>>::new();
        for mention in BTreeSet::from_iter(all) {
            for file in mention.files() {
                found.entry(mention.word.clone()).or_default().insert(file);
            }
        }
        let secrets = scenario.secrets();
        let named = |(word, files): (String, BTreeSet<PathBuf>)| {
            let all = String::from_iter(files.iter().map(|file| digests.of(file).to_owned()));
            let named = Named {
                name: secrets.hide(&word),
                digest: build::mark(all.as_bytes()),
                is_of_system: files.iter().all(|file| is_within(file, &SYSTEM)),
                modified: files.iter().map(|file| file.metadata().ok()?.modified().ok()).collect(),
            };
            (build::mark(word.as_bytes()), named)
        };
        Self(found.into_iter().map(named).chain(images(scenario)).collect())
    }
}

/// An image that cannot be had is for the run itself to report.
fn images(scenario: &Scenario) -> impl Iterator<Item = (String, Named)> {
    let cache = LazyCell::new(emud_linux::roles::open_image_cache);
    scenario.groups_in_use().filter_map(move |group| {
        let written = group.image.as_ref()?;
        let image = cache.as_ref().ok()?.get(&written.source).ok()?;
        let named = Named {
            name: written.name.value.clone(),
            digest: image.description.digest.clone(),
            is_of_system: false,
            modified: Vec::new(),
        };
        Some((build::mark(format!("image of {}", *group.name).as_bytes()), named))
    })
}

/// Of the host's files, a command in an image can name only those in its volumes.
fn in_volumes(image: &Image, mentions: &[Mention]) -> Vec<Mention> {
    let on_host = |path: &Path| {
        let mut innermost_first = image.volumes.iter().rev();
        let (volume, rest) =
            innermost_first.find_map(|it| Some((it, path.strip_prefix(&it.node).ok()?)))?;
        let word = PathBuf::from_iter(volume.host.components().chain(rest.components()));
        Some(Mention { word: word.to_str()?.into(), directory: "/".into(), path: OsString::new() })
    };
    let named = mentions.iter().map(|mention| mention.directory.join(&mention.word));
    let whole = image.volumes.iter().map(|volume| volume.node.clone());
    named.chain(whole).filter_map(|path| on_host(&path)).collect()
}

/// A command may name a file by a variable, so the values of those count too.
fn mentions(scenario: &Scenario, node: NodeId, command: &Command) -> Vec<Mention> {
    let folder = Path::new(NO_FOLDER);
    let invocation = scenario.invocation(node, folder, command);
    let environment = scenario.environment(node, folder);
    // A script among the node's own files names further ones.
    let scripts = scenario.files_of(node, folder).into_iter().map(|(_, content)| content);
    let texts = Vec::from_iter(invocation.arguments.iter().cloned().chain(scripts));
    let mut variables = Variables::new(&environment);
    let mut words = variables.expand_all(words::of(&texts));
    let path = variables.path();
    let mut directories = vec![invocation.directory];
    for pair in words.windows(2).filter(|pair| pair[0] == "cd") {
        directories.push(directories[directories.len() - 1].join(&pair[1]));
    }
    let values = environment.into_iter().filter(|(name, _)| !name.starts_with("EMUD_"));
    words.extend(values.filter_map(|(_, value)| value.into_string().ok()));
    let mut mentions = Vec::new();
    for directory in directories {
        let mention = |word: &String| Mention {
            word: word.clone(),
            directory: directory.clone(),
            path: path.clone(),
        };
        mentions.extend(words.iter().map(mention));
    }
    match &scenario.group_of(node).image {
        Some(image) => in_volumes(image, &mentions),
        None => mentions,
    }
}

impl Mention {
    /// Any word may be a program, as after `timeout 5`, so each is also sought along the path.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        let is_executable = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let folders = std::env::split_paths(&self.path).filter(|_| !self.word.contains('/'));
        let mut programs = folders.map(|folder| self.directory.join(folder).join(&self.word));
        let files =
            matching(&self.directory, &self.word).into_iter().chain(programs.find(is_executable));
        files.filter(|file| file.is_file() && !is_within(file, &VOLATILE))
    }
}

fn is_within(file: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| file.starts_with(folder))
}
