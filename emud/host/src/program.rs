//! What runs in a node, and what it finds around it.

mod child;
pub(crate) mod ids;
pub(crate) mod removal;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use child::tie_to_caller;
pub use ids::{Ids, become_root, subordinate_ids};
pub use removal::remove_tree;

/// Something to run in a node.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Program {
    /// This same executable, with these arguments.
    Own(Vec<String>),
    /// A user's program.
    UserProgram(UserProgram),
}

/// A user's program, with a host name and a `/sys` of its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct UserProgram {
    /// The program and its arguments.
    pub arguments: Vec<OsString>,
    /// The folder that it runs in.
    pub directory: OsString,
    /// Its host name.
    pub host_name: String,
    /// Variables to add. Of two with one name, the later counts.
    pub environment: Vec<(String, OsString)>,
    /// Folders, each with the one that it is seen in place of.
    pub private: Vec<(OsString, OsString)>,
    /// Whether its standard input is a terminal, which is to control it.
    pub has_terminal: bool,
    /// Whether its one stream is its node's log, which is to keep to its cap.
    pub is_logged: bool,
    /// Whom it runs as, if its node has an image. It then inherits no variables, and gets no
    /// capability that leads to the host's files.
    pub image_user: Option<User>,
}

/// Whom a program runs as.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct User {
    /// The user's id.
    pub uid: u32,
    /// The primary group.
    pub gid: u32,
    /// The supplementary groups.
    pub groups: Vec<u32>,
}

/// What sets one node's programs apart from the host and from other nodes'.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Isolation {
    /// The folders that stay in sight, even if they lie in the host's `/dev/shm`.
    pub needed: Vec<OsString>,
    /// How it resolves names, if not as the host does.
    pub names: Option<Names>,
    /// Its own folder. When the run is over, however that comes about, all in it is given to the
    /// owner of the folder above.
    pub home: Option<OsString>,
    /// Its files, if not the host's.
    pub root: Option<Root>,
}

/// Files that many nodes have in common, and that the hub is therefore sent only once.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Names {
    /// The same for all nodes with the same files.
    pub id: usize,
    /// The files, unless the hub has had them under this id.
    pub files: Option<NameFiles>,
}

/// What a resolver reads.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NameFiles {
    /// `/etc/hosts`.
    pub hosts: String,
    /// `/etc/resolv.conf`, if there is one to replace the host's or the image's.
    pub resolver: Option<String>,
}

/// The file system of a node that has an image.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Root {
    /// The unpacked image, which is never written to.
    pub image: PathBuf,
    /// The folder for the layers of all the run's nodes. The hub removes it when the run is over.
    pub layers: PathBuf,
    /// The node's name, which is also that of its layer.
    pub host_name: String,
    /// What shows of the host, each after any that it lies within.
    pub volumes: Vec<Volume>,
    /// The image's working directory, which is made if it is missing.
    pub directory: PathBuf,
    /// Who gets the node's own folder for as long as the run lasts.
    pub uid: u32,
}

/// A file or folder of the host that shows in an image.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Volume {
    /// Its full path on the host, with no link in it.
    pub host: OsString,
    /// Its full path in the node.
    pub node: PathBuf,
    /// Whether it, and whatever is mounted below it, refuses changes.
    pub is_read_only: bool,
}
