//! The host's files and folders that show in an image.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use emud_world::{Fault, cite};

use super::OWN_FOLDER;
use crate::Located;

/// A node has its own of these.
const RESERVED: [&str; 3] = ["/proc", "/sys", OWN_FOLDER];

/// A file or folder of the host that shows in an image.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Volume {
    /// Its full path on the host, with links followed.
    pub host: PathBuf,
    /// Its full path in the node.
    pub node: PathBuf,
    /// Whether the node cannot change it.
    pub is_read_only: bool,
}

/// Puts each after any that it lies within.
pub(super) fn read_all(written: &[Located<String>]) -> Result<Vec<Located<Volume>>, Fault> {
    let located = |it: &Located<String>| Ok(Located { value: read(it)?, place: it.place.clone() });
    let mut volumes = written.iter().map(located).collect::<Result<Vec<_>, Fault>>()?;
    volumes.sort_by(|a, b| a.node.cmp(&b.node));
    match volumes.windows(2).find(|pair| pair[0].node == pair[1].node) {
        Some([_, second]) => {
            Err(second.fault(format!("there is a volume at `{}` already", second.node.display())))
        }
        _ => Ok(volumes),
    }
}

fn read(written: &Located<String>) -> Result<Volume, Fault> {
    let malformed = |cause: String| {
        written.fault(cause).help("write `HOST:NODE` or `HOST:NODE:ro`, as in `./site:/srv:ro`")
    };
    // From the right, since the host's path may hold a colon.
    let (paths, is_read_only) = match written.rsplit_once(':') {
        Some((paths, "ro")) => (paths, true),
        Some((paths, "rw")) => (paths, false),
        Some((paths, mode)) if paths.contains(":/") && !mode.starts_with('/') => {
            return Err(malformed(format!("a volume is `ro` or `rw`, not {}", cite(mode))));
        }
        _ => (written.as_str(), false),
    };
    let (host, node) = paths.rsplit_once(':').unwrap_or_default();
    let node = PathBuf::from_iter(Path::new(node).components());
    let is_plain = !node.components().any(|part| part == Component::ParentDir);
    if host.is_empty() || !node.is_absolute() || !is_plain || written.contains('\0') {
        return Err(malformed(
            "a volume takes a path on the host, and a full one in the node".into(),
        ));
    } else if node.parent().is_none() || RESERVED.iter().any(|own| node.starts_with(own)) {
        return Err(written.fault(format!("a node needs its own `{}`", node.display())));
    }
    let host = written.place.source.folder.on_disk(host).canonicalize().map_err(|error| {
        let cause = match error.kind() {
            std::io::ErrorKind::NotFound => format!("there is no file or folder `{host}`"),
            _ => format!("cannot reach `{host}`: {error}"),
        };
        written.fault(cause).help("a path starts from the folder of the file that names it")
    })?;
    Ok(Volume { host, node, is_read_only })
}

impl fmt::Display for Volume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.is_read_only { ":ro" } else { "" };
        write!(f, "{}:{}{mode}", self.host.display(), self.node.display())
    }
}
