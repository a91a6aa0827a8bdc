//! A user's program, as a group or an event names it.

use std::ffi::OsString;
use std::fmt;
use std::path::{Component, Path, PathBuf};

use emud_world::{Fault, NodeId};

use crate::files::Location;
use crate::template::{FOLDER, Template};
use crate::{FileName, Located, Scenario, Setting, document};

/// As `directory`, it stands for each node's own folder.
const OWN_FOLDER: &str = "{dir}";
const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// A user's program.
#[derive(Debug, Clone)]
pub struct Command {
    /// The program and its arguments, before any template is filled in.
    pub arguments: Located<Vec<String>>,
    /// Whether the last of those is a shell line that the user wrote on its own.
    pub is_line: bool,
    /// The absolute path of the folder that it runs in, unless that is each node's own. In an image
    /// it may start from the working directory.
    pub directory: Option<PathBuf>,
    /// Whether an exit with an error is acceptable.
    pub may_fail: bool,
    pub(crate) context: Context,
}

/// What a command was written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    Host,
    /// An image, in which it runs as it stands.
    Image,
    /// An image's entry point. With no arguments, it stands for the image's own command.
    Entrypoint,
}

/// What the programs in a group's nodes find around them.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    environment: Vec<(String, String)>,
    /// By their paths within the node's folder.
    files: Vec<(PathBuf, String)>,
    /// Folders of the host that each node has an empty one in place of, with links followed.
    pub private: Vec<Located<PathBuf>>,
}

/// A command as one node runs it.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The program and its arguments.
    pub arguments: Vec<String>,
    /// The folder that it runs in.
    pub directory: PathBuf,
}

impl Command {
    pub(crate) fn of(group: &document::Group) -> Result<Option<Self>, Fault> {
        let directory = group.directory.as_ref();
        let may_fail = group.may_fail.as_ref();
        let Some(image) = &group.image else {
            return group
                .command
                .as_ref()
                .map(|it| Self::read(it, directory, may_fail))
                .transpose();
        };
        let command = match &group.command {
            Some(written) => Self::read_for_image(written, directory, may_fail)?,
            None => Self {
                arguments: Located { value: Vec::new(), place: image.place.clone() },
                is_line: false,
                directory: folder_in_image(directory),
                may_fail: may_fail.is_some_and(|flag| flag.value),
                context: Context::Image,
            },
        };
        Ok(Some(Self { context: Context::Entrypoint, ..command }))
    }

    /// One for a node without an image.
    pub(crate) fn read(
        written: &Setting,
        directory: Option<&FileName>,
        may_fail: Option<&Located<bool>>,
    ) -> Result<Self, Fault> {
        let command = Self::read_for_image(written, directory, may_fail)?;
        let is_own = command.directory.is_none();
        let directory = (!is_own).then(|| find_folder(written, directory)).transpose()?;
        Ok(Self { directory, context: Context::Host, ..command })
    }

    /// One whose `directory` is not the host's.
    pub(crate) fn read_for_image(
        written: &Setting,
        directory: Option<&FileName>,
        may_fail: Option<&Located<bool>>,
    ) -> Result<Self, Fault> {
        let (arguments, empty) = match (written.text(), written.items()) {
            (Some(line), _) => {
                ([SHELL[0], SHELL[1], line].map(String::from).into(), line.trim().is_empty())
            }
            (_, Some(items)) => {
                (written.decode::<Vec<String>>().map_err(unquoted)?, items.is_empty())
            }
            _ => {
                let fault = written.fault("a command is a shell line or a list of arguments");
                return Err(fault.help("put a line that holds `: ` in quotes"));
            }
        };
        if empty || arguments.iter().any(|argument| argument.contains('\0')) {
            return Err(written.fault("the command is empty or holds a zero byte"));
        }
        Ok(Self {
            arguments: Located { value: arguments, place: written.place().clone() },
            is_line: written.text().is_some(),
            directory: folder_in_image(directory),
            may_fail: may_fail.is_some_and(|flag| flag.value),
            context: Context::Image,
        })
    }
}

fn folder_in_image(directory: Option<&FileName>) -> Option<PathBuf> {
    let written = directory.map_or("", FileName::written);
    (written != OWN_FOLDER).then(|| written.into())
}

fn unquoted(fault: Fault) -> Fault {
    fault.or_help("in a list, put a template in quotes: `\"{name}\"`")
}

pub(crate) fn find_folder(
    command: &Setting,
    directory: Option<&FileName>,
) -> Result<PathBuf, Fault> {
    let (folder, place) = match directory {
        Some(name) => (name.location(), name.place()),
        None => (command.place().source.folder.clone(), command.place()),
    };
    let folder =
        if matches!(folder, Location::Disk(_)) { folder } else { Location::working_directory() };
    match PathBuf::from(folder.absolute().path()) {
        directory if directory.is_dir() => Ok(directory),
        _ => Err(place.fault(format!("there is no folder `{folder}`"))),
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.arguments.is_empty() {
            return f.write_str("the image's own program");
        }
        f.write_str(&self.arguments[if self.is_line { SHELL.len() } else { 0 }..].join(" "))
    }
}

impl Surroundings {
    pub(crate) fn of(group: &document::Group) -> Result<Self, Fault> {
        let variable = |(name, value): (&Located<String>, &Located<String>)| {
            if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
                Err(name.fault("a variable has a name without `=`, and no zero byte"))
            } else {
                Ok((name.value.clone(), value.value.clone()))
            }
        };
        let file = |(name, content): (&Located<String>, &String)| {
            let mut parts = Path::new(&name.value).components().peekable();
            match parts.peek().is_some() && parts.all(|part| matches!(part, Component::Normal(_))) {
                true => Ok((name.value.clone().into(), content.clone())),
                false => Err(name.fault("this takes a path within the node's own folder")),
            }
        };
        let folder = |name: &Located<String>| match std::fs::canonicalize(&name.value) {
            _ if !name.starts_with('/') => {
                Err(name.fault("this takes a full path, such as `/run`"))
            }
            Ok(path) if path.parent().is_none() => Err(name.fault("that would hide every file")),
            Ok(path) if path.is_dir() => Ok(Located { value: path, place: name.place.clone() }),
            _ => Err(name.fault(format!("this host has no folder `{}` to stand in for", **name))),
        };
        // With an image, every folder is the node's own.
        let private = group.private.iter().flatten().filter(|_| group.image.is_none());
        let mut private: Vec<_> = private.map(folder).collect::<Result<_, _>>()?;
        private.sort();
        private.dedup();
        Ok(Self {
            environment: group.environment.iter().map(variable).collect::<Result<_, _>>()?,
            files: group.files.iter().map(file).collect::<Result<_, _>>()?,
            private,
        })
    }
}

/// Each of these takes the full path of the node's own folder.
impl Scenario {
    /// A command with the node's name and addresses filled in.
    pub fn invocation(&self, node: NodeId, folder: &Path, command: &Command) -> Invocation {
        let template = Template::new(self, node, folder);
        let fill = if command.is_line { Template::fill_line } else { Template::fill };
        Invocation {
            arguments: command.arguments.iter().map(|word| fill(&template, word)).collect(),
            directory: command.directory.as_deref().unwrap_or(folder).into(),
        }
    }

    /// The variables of a node's programs. Of two with one name, the later counts.
    pub fn environment(&self, node: NodeId, folder: &Path) -> Vec<(String, OsString)> {
        let template = Template::new(self, node, folder);
        let always = [("EMUD_NODE", "{name}"), ("EMUD_ADDRESS", "{address}")];
        let own = self.group_of(node).surroundings.environment.iter();
        let all = (always.into_iter().chain(self.ipv6.then_some(("EMUD_ADDRESS6", "{address6}"))))
            .chain(own.map(|(name, value)| (&**name, &**value)));
        let all = all.map(|(name, value)| (name.into(), template.fill(value).into()));
        all.chain([(FOLDER.into(), folder.into())]).collect()
    }

    /// The files to write for a node, each with its content.
    pub fn files_of(&self, node: NodeId, folder: &Path) -> Vec<(PathBuf, String)> {
        let template = Template::new(self, node, folder);
        let files = self.group_of(node).surroundings.files.iter();
        files.map(|(path, content)| (folder.join(path), template.fill(content))).collect()
    }
}
