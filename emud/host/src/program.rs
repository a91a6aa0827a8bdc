//! What runs in a node, and what it finds around it.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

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
}

/// What sets one node's programs apart from the host and from other nodes'.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Isolation {
    /// The folders that stay in sight, even if they lie in the host's `/dev/shm`.
    pub needed: Vec<OsString>,
    /// Its `/etc/hosts`.
    pub hosts: String,
}
