//! What a guest's programs see of the user who runs them, and of the folder that they run in.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use emud_runner::program::images::Prepared;
use emud_runner::status::Error;
use emud_runner::{Plan, program};

use crate::job::paths;

/// So many of the folders above a command's own can be reached by `..`.
const PARENTS: usize = 8;

#[derive(Default)]
pub(crate) struct View {
    /// Paths in the guest, each with the host's that it stands for.
    pub(crate) paths: Vec<(OsString, OsString)>,
    /// The host's paths of commands' folders, images and volumes, each with the guest's.
    pub(crate) renamed: Vec<(OsString, PathBuf)>,
    pub(crate) environment: Vec<(OsString, OsString)>,
}

impl View {
    pub(crate) fn of(
        plan: &Plan,
        images: &BTreeMap<usize, Prepared>,
        results: &Path,
    ) -> Result<Self, Error> {
        let mut view = Self::default();
        view.show(
            &results.canonicalize().map_err(Error::writing(results))?,
            paths::RESULTS.as_ref(),
        );
        for folder in command_folders(plan) {
            view.add_folder(folder).map_err(Error::trying("find a command's folder"))?;
        }
        for (group, prepared) in images {
            view.add("image", &prepared.image.root);
            for volume in plan.scenario.group(*group).image.iter().flat_map(|image| &image.volumes)
            {
                view.add("volume", &volume.host);
            }
        }
        if let Some(home) = std::env::home_dir().and_then(|home| home.canonicalize().ok()) {
            view.show(&home, paths::HOME.as_ref());
        }
        view.environment = environment(std::env::vars_os());
        Ok(view)
    }

    fn show(&mut self, folder: &Path, at: &Path) {
        // With the dot, even the root can have a path added to it.
        self.paths.push((at.into(), folder.join(".").into()));
    }

    /// The kernel knows some kinds by their names.
    fn next_path(&self, kind: &str) -> PathBuf {
        Path::new(paths::ROOT).join(format!("{kind}-{}", self.renamed.len()))
    }

    /// Adds a file or a folder whose path has no link in it, unless that has been done.
    fn add(&mut self, kind: &str, real: &Path) {
        if self.renamed.iter().all(|(known, _)| known != real) {
            let path = self.next_path(kind);
            self.paths.push((path.clone().into(), real.into()));
            self.renamed.push((real.into(), path));
        }
    }

    /// It and those above it get names that say only how far up they are: `…/_2/_1/_0`.
    fn add_folder(&mut self, folder: &Path) -> std::io::Result<()> {
        let real = folder.canonicalize()?;
        let mut path = self.next_path("folder");
        for height in (0..=PARENTS).rev() {
            if height < PARENTS {
                path.push(format!("_{height}"));
            }
            self.show(real.ancestors().nth(height).unwrap_or(Path::new("/")), &path);
        }
        self.renamed.push((folder.into(), path));
        Ok(())
    }
}

/// In the order in which the scenario first uses them, which is the same wherever they are.
fn command_folders(Plan { scenario, site, .. }: &Plan) -> Vec<&Path> {
    let commands = program::commands(scenario, site);
    let on_host = commands.filter(|(node, _)| scenario.group_of(*node).image.is_none());
    let mut seen = BTreeSet::new();
    let folders = on_host.filter_map(|(_, command)| command.directory.as_deref());
    folders.filter(|folder| seen.insert(*folder)).collect()
}

/// Of the user's variables, only those pass that say where programs and their libraries are.
fn environment(own: impl Iterator<Item = (OsString, OsString)>) -> Vec<(OsString, OsString)> {
    let mut passed =
        Vec::from_iter(own.filter(|(name, _)| name.as_encoded_bytes().ends_with(b"PATH")));
    passed.sort();
    let fixed = [
        ("HOME", paths::HOME),
        ("LANG", "C.UTF-8"),
        // Or a script's first run would leave files that make its later ones differ.
        ("PYTHONDONTWRITEBYTECODE", "1"),
        ("TZ", "UTC0"),
        ("USER", "root"),
    ];
    passed.extend(fixed.map(|(name, value)| (name.into(), value.into())));
    passed
}
