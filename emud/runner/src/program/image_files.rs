//! Looks for programs and folders in an image and its volumes, before any node has them mounted.

use std::io::ErrorKind::PermissionDenied;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use emud_scenario::image::{Image, OWN_FOLDER, Source};
use emud_scenario::{Command, Scenario};
use emud_world::{Fault, NodeId};

use super::images::{self, Prepared};
use super::{first_program, interpreter, missing_interpreter, missing_program};
use crate::status::Error;

const SHELL: &str = "/bin/sh";
/// These are made with the node.
const LATER: [&str; 4] = [OWN_FOLDER, "/dev", "/proc", "/sys"];

/// A node's files, as they will be when it starts.
pub(super) struct Files<'a> {
    root: &'a Path,
    written: &'a Image,
}

/// What is at a path in a node.
enum Found {
    Nothing,
    /// With its path on the host.
    Executable(PathBuf),
    File,
    Folder,
    /// It is made later, or is hidden from the caller.
    Unknown,
}

impl<'a> Files<'a> {
    pub(super) fn new(root: &'a Path, written: &'a Image) -> Self {
        Self { root, written }
    }

    /// Where `path` leads within the image, as a full path in the node.
    fn resolve(&self, path: &Path) -> std::io::Result<PathBuf> {
        emud_image::resolve(self.root, path).map(|relative| Path::new("/").join(relative))
    }

    fn look(&self, path: &Path) -> Found {
        let path = match self.resolve(path) {
            Ok(path) if LATER.iter().any(|later| path.starts_with(later)) => return Found::Unknown,
            Ok(path) => path,
            Err(error) if error.kind() == PermissionDenied => return Found::Unknown,
            Err(_) => return Found::Nothing,
        };
        for volume in self.written.volumes.iter().rev() {
            let target = self.resolve(&volume.node).unwrap_or_else(|_| volume.node.clone());
            if let Ok(below) = path.strip_prefix(&target) {
                let on_host = PathBuf::from_iter(volume.host.join(below).components());
                // A link in a volume leads on within the node.
                let has_link = on_host.ancestors().any(Path::is_symlink);
                return if has_link { Found::Unknown } else { describe(on_host) };
            } else if target.starts_with(&path) {
                return Found::Folder;
            }
        }
        describe(self.in_image(&path))
    }

    fn in_image(&self, resolved: &Path) -> PathBuf {
        self.root.join(resolved.strip_prefix("/").unwrap_or(resolved))
    }

    pub(super) fn has_shell(&self) -> bool {
        matches!(self.look(Path::new(SHELL)), Found::Executable(_) | Found::Unknown)
    }

    /// A file can be mounted only on a file, and a folder on a folder.
    pub(super) fn check_volumes(&self) -> Result<(), Fault> {
        let volumes = &self.written.volumes;
        for (index, volume) in volumes.iter().enumerate() {
            let outer = volumes[..index].iter().rfind(|outer| volume.node.starts_with(&outer.node));
            let covered = match outer {
                Some(outer) => {
                    let below = volume.node.strip_prefix(&outer.node).unwrap_or(&volume.node);
                    describe(outer.host.join(below))
                }
                None => match self.resolve(&volume.node) {
                    Ok(path) => describe(self.in_image(&path)),
                    Err(_) => Found::Unknown,
                },
            };
            let clash = match (volume.host.is_dir(), covered) {
                (true, Found::File | Found::Executable(_)) => "is a file, and this is a folder",
                (false, Found::Folder) => "is a folder, and this is a file",
                (_, Found::Nothing) if outer.is_some_and(|outer| outer.is_read_only) => {
                    "does not exist, and cannot be made within a read-only volume"
                }
                _ => continue,
            };
            return Err(volume.fault(format!("the node's `{}` {clash}", volume.node.display())));
        }
        Ok(())
    }

    /// Looks for a program as `execvp` will, from `directory` and along `path`.
    fn find(&self, program: &str, directory: &Path, path: &str) -> Result<(), Error> {
        let folders = if program.contains('/') { "." } else { path };
        for folder in folders.split(':') {
            match self.look(&directory.join(folder).join(program)) {
                Found::Executable(file) => return self.check_program(program, &file, directory),
                Found::Unknown => return Ok(()),
                Found::Nothing | Found::File | Found::Folder => {}
            }
        }
        let name = &*self.written.name;
        let fault = missing_program(program, &format!(" in the image `{name}`"));
        Err(self.hint(fault).into())
    }

    fn check_program(&self, program: &str, file: &Path, directory: &Path) -> Result<(), Error> {
        let mut executable = file.to_owned();
        if let Some(named) = interpreter(file) {
            match self.look(&directory.join(&named)) {
                Found::Executable(found) => executable = found,
                Found::Unknown => {}
                _ => return Err(missing_interpreter(program, &named).into()),
            }
        }
        let checked = emud_image::check_executable(&executable);
        checked.map_err(|error| images::explain(error, &self.written.name))
    }

    /// A folder beside the scenario may have the name of an image in a registry by chance.
    fn hint(&self, fault: Fault) -> Fault {
        let name = &*self.written.name;
        match &self.written.source {
            Source::Path(path, _) if path.is_dir() && !name.contains(['/', '.']) => {
                let more = format!("`{name}` is a folder here, and `docker://{name}` a registry's");
                fault.reword_help(|help| format!("{help}; {more}")).or_help(more)
            }
            _ => fault,
        }
    }
}

fn describe(path: PathBuf) -> Found {
    match path.metadata() {
        Ok(found) if found.is_dir() => Found::Folder,
        Ok(found) if found.is_file() && found.permissions().mode() & 0o111 != 0 => {
            Found::Executable(path)
        }
        Ok(_) => Found::File,
        Err(error) if error.kind() == PermissionDenied => Found::Unknown,
        Err(_) => Found::Nothing,
    }
}

/// Refuses a command whose folder or program the node's image lacks.
pub(super) fn check_command(
    scenario: &Scenario,
    node: NodeId,
    command: &Command,
    prepared: &Prepared,
) -> Result<(), Error> {
    let Some(written) = &scenario.group_of(node).image else { return Ok(()) };
    let files = Files::new(&prepared.image.root, written);
    let invocation = scenario.invocation_in_image(node, command, &prepared.defaults);
    let invocation = invocation.map_err(|fault| files.hint(fault))?;
    let directory = &invocation.directory;
    // The image's own is made if it is missing.
    let is_made = prepared.defaults.directory.starts_with(directory);
    if !is_made && !matches!(files.look(directory), Found::Folder | Found::Unknown) {
        let cause = format!("the image has no folder `{}` to run this in", directory.display());
        return Err(command.arguments.fault(cause).into());
    }
    let own = scenario.environment(node, Path::new(OWN_FOLDER)).into_iter();
    let own = own.map(|(name, value)| (name, value.to_string_lossy().into_owned()));
    let mut environment = prepared.environment("").into_iter().chain(own);
    let path = environment.rfind(|(name, _)| name == "PATH").unwrap_or_default().1;

    let mut programs = Vec::from_iter(invocation.arguments.first().map(String::as_str));
    if let [shell, _, line] = &invocation.arguments[..]
        && command.is_line
        && shell == SHELL
        // BusyBox's shell may run its own programs without any file of their name.
        && !files.resolve(Path::new(SHELL)).is_ok_and(|shell| shell.ends_with("busybox"))
    {
        programs.extend(first_program(line));
    }
    let found = programs.into_iter().try_for_each(|it| files.find(it, directory, &path));
    found.map_err(|error| match error {
        Error::Input(fault) => command.arguments.place.locate(fault).into(),
        other => other,
    })
}
