//! The process that writes and removes images' files, with the ids and rights of a run's hub.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};

use emud_host::program::{Ids, become_root, remove_tree, tie_to_caller};
use emud_host::{Channel, HostError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::import::Import;

/// SIGHUP, SIGINT and SIGTERM.
const INTERRUPTS: [i32; 3] = [1, 2, 15];

#[derive(Serialize, Deserialize)]
enum Task {
    Ids,
    Import(Import),
    Remove(PathBuf),
}

/// Does one task for the process at the other end of standard input.
///
/// Call it from a process with a single thread.
pub fn serve() -> io::Result<()> {
    let mut channel = Channel::on_stdin()?;
    let (task, _) = channel.receive()?;
    // The virtual backend can use an image that was unpacked without that.
    let ids = become_root().unwrap_or_else(|_| Ids::none());
    match task {
        Task::Ids => channel.send(&Ok::<_, Error>(ids), &[]),
        Task::Import(import) => channel.send(&import.run(&ids), &[]),
        Task::Remove(folder) => {
            channel.send(&remove_tree(&folder).map_err(Error::caching(&folder)), &[])
        }
    }
}

/// Starts this same executable, with the argument that makes it call [`serve`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Worker(pub(crate) &'static str);

impl Worker {
    pub(crate) fn ids(self) -> Result<Ids, Error> {
        self.run(&Task::Ids)
    }

    /// Returns the image's digest.
    pub(crate) fn import(self, import: Import) -> Result<String, Error> {
        self.run(&Task::Import(import))
    }

    pub(crate) fn remove(self, folder: PathBuf) -> Result<(), Error> {
        // Most folders hold nothing of other users.
        remove_tree(&folder).or_else(|_| self.run(&Task::Remove(folder)))
    }

    fn run<T: DeserializeOwned>(self, task: &Task) -> Result<T, Error> {
        let failed = |error| HostError::from_io(error, "start a process to unpack images");
        let (ours, theirs) = UnixStream::pair().map_err(failed)?;
        let mut process = tie_to_caller(&mut Command::new("/proc/self/exe"))
            .arg0("emud")
            .arg(self.0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()
            .map_err(failed)?;
        let mut channel = Channel(ours);
        let reply = channel.send(task, &[]).and_then(|()| channel.receive());
        drop(channel);
        let status = process.wait().map_err(failed)?;
        match reply {
            Ok((outcome, _)) => outcome,
            Err(_) if was_interrupted(status) => Err(Error::Interrupted),
            Err(error) => {
                let cause =
                    format!("the process that unpacks images has failed ({status}): {error}");
                Err(HostError { cause, remedy: None }.into())
            }
        }
    }
}

pub(crate) fn was_interrupted(status: ExitStatus) -> bool {
    status.signal().is_some_and(|signal| INTERRUPTS.contains(&signal))
}
