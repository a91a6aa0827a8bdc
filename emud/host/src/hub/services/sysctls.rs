//! Sets the sysctls of the current network namespace.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use emud_world::{cite, nearest};

use crate::HostError;

const CONGESTION_CONTROL: &str = "net.ipv4.tcp_congestion_control";

pub(super) fn set(settings: &[(String, String)]) -> Result<(), HostError> {
    for (name, value) in settings {
        let path = path_of(name);
        let file = File::options().write(true).open(&path);
        let mut file = file.map_err(|error| unknown(name, &path, error))?;
        let written = file.write_all(format!("{value}\n").as_bytes());
        let checked = written.and_then(|()| require_all_taken(&path, value));
        checked.map_err(|error| refused(name, value, &error))?;
    }
    Ok(())
}

/// As in `sysctl`, a slash in a name stands for a dot in an interface's.
fn path_of(name: &str) -> PathBuf {
    let parts = name.split('.').map(|part| part.replace('/', "."));
    Path::new("/proc/sys").join(PathBuf::from_iter(parts))
}

/// The kernel drops numbers that it has no use for, and for some sysctls it still reports a whole
/// write. One that cannot be read is an action, such as `route.flush`.
fn require_all_taken(path: &Path, value: &str) -> io::Result<()> {
    let Ok(kept) = fs::read_to_string(path) else { return Ok(()) };
    let numbers = Vec::from_iter(kept.split_whitespace());
    let is_numeric = numbers.iter().all(|word| word.parse::<i128>().is_ok());
    if is_numeric && (1..value.split_whitespace().count()).contains(&numbers.len()) {
        return Err(io::Error::other("it takes fewer values"));
    }
    Ok(())
}

fn unknown(name: &str, path: &Path, error: io::Error) -> HostError {
    let name = cite(name);
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            let remedy = match similar(path) {
                Some(part) => format!("did you mean `{part}`?"),
                None => {
                    "`sysctl net` in a node lists those that it has; the rest are the host's".into()
                }
            };
            HostError::new(format!("a node's kernel has no sysctl {name}"), remedy)
        }
        ErrorKind::PermissionDenied => HostError::new(
            format!("{name} cannot be set in a node"),
            "if it can be set at all, it is on the host, with `sudo sysctl -w`",
        ),
        _ => HostError::from_io(error, &format!("set {name}")),
    }
}

/// What the first part of a path that is not there may have been meant to be.
fn similar(path: &Path) -> Option<String> {
    let missing = path.ancestors().take_while(|part| !part.exists()).last()?;
    let entries = fs::read_dir(missing.parent()?).ok()?.flatten();
    let names = Vec::from_iter(entries.filter_map(|entry| entry.file_name().into_string().ok()));
    nearest(missing.file_name()?.to_str()?, names.iter().map(String::as_str)).map(Into::into)
}

fn refused(name: &str, value: &str, error: &io::Error) -> HostError {
    let cause = format!("the kernel refuses {} for {}: {error}", cite(value), cite(name));
    let remedy = (name == CONGESTION_CONTROL).then(|| {
        let allowed = fs::read_to_string("/proc/sys/net/ipv4/tcp_allowed_congestion_control");
        let allowed = allowed.unwrap_or_else(|_| "reno".into());
        format!(
            "this host allows `{}`; to add one, load its module and list it with `sudo sysctl -w \
             net.ipv4.tcp_allowed_congestion_control=…`",
            allowed.trim()
        )
    });
    HostError { cause, remedy }
}
