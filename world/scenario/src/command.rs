//! A user's program, as a group names it.

use std::path::PathBuf;

use emud_world::Fault;

use crate::files::Location;
use crate::{Located, document};

/// A user's program.
#[derive(Debug, Clone)]
pub struct Command {
    /// The program and its arguments.
    pub arguments: Located<Vec<String>>,
    /// The absolute path of the folder that it runs in.
    pub directory: PathBuf,
    /// Whether an exit with an error is acceptable.
    pub may_fail: bool,
}

pub(crate) fn read(group: &document::Group) -> Result<Option<Command>, Fault> {
    let Some(written) = &group.command else {
        let stray = group.may_fail.as_ref().map(|flag| &flag.place);
        return match stray.or(group.directory.as_ref().map(|name| name.place())) {
            Some(place) => Err(place.fault("this setting needs a `command`")),
            None => Ok(None),
        };
    };
    let (arguments, empty) = match (written.text(), written.items()) {
        (Some(line), _) => {
            (["/bin/sh", "-c", line].map(String::from).into(), line.trim().is_empty())
        }
        (_, Some(items)) => (written.decode::<Vec<String>>()?, items.is_empty()),
        _ => {
            let fault = written.fault("a command is a shell line or a list of arguments");
            return Err(fault.help("put a line that holds `: ` in quotes"));
        }
    };
    if empty || arguments.iter().any(|argument| argument.contains('\0')) {
        return Err(written.fault("the command is empty or holds a zero byte"));
    }
    let (folder, place) = match &group.directory {
        Some(name) => (name.location(), name.place()),
        None => (written.place().source.folder.clone(), written.place()),
    };
    let folder =
        if matches!(folder, Location::Disk(_)) { folder } else { Location::working_directory() };
    let directory = PathBuf::from(folder.absolute().path());
    if !directory.is_dir() {
        return Err(place.fault(format!("there is no folder `{folder}`")));
    }
    Ok(Some(Command {
        arguments: Located { value: arguments, place: written.place().clone() },
        directory,
        may_fail: group.may_fail.as_ref().is_some_and(|flag| flag.value),
    }))
}
