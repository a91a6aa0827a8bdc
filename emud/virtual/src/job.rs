//! What the host gives a guest to do, what it hears back, and where the guest finds things.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use emud_runner::program::images::Prepared;
use emud_runner::progress::Notice;
use emud_runner::status::Status;
use serde::{Deserialize, Serialize};

/// This executable has it in a guest.
pub(crate) const GUEST_ROLE: &str = "guest";

/// How long a guest idles before its run. Programs take 0 on the monotonic clock to be long ago: on
/// a machine that has only just started, babeld sends over half as many updates again.
pub(crate) const UPTIME: Duration = Duration::from_secs(3600);

/// Paths in the guest. They are the same wherever the host has these things.
pub(crate) mod paths {
    /// The folder that holds the others, and nothing else.
    pub(crate) const ROOT: &str = "/emud";
    /// This executable.
    pub(crate) const PROGRAM: &str = "/emud/program";
    /// The [`Job`](super::Job), in JSON.
    pub(crate) const JOB: &str = "/emud/job";
    /// The standard error of emud's processes, with a line of JSON for each [`Message`](super::Message).
    pub(crate) const MESSAGES: &str = "/emud/messages";
    pub(crate) const RESULTS: &str = "/emud/results";
    /// The user's home folder.
    pub(crate) const HOME: &str = "/emud/home";
    /// The host's `/dev/shm`, which the guest's own `/dev` would hide.
    pub(crate) const SHARED_MEMORY: &str = "/emud/shm";
    /// For what nodes write into their images. The hub unmounts and removes this folder, so it has
    /// to be within the guest's own `/dev`, and not on any of the host's.
    pub(crate) const LAYERS: &str = "/dev/.layers";
}

/// What a run needs beyond its `run.json`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Job {
    /// Without this, the guest only starts and stops.
    pub(crate) has_run: bool,
    /// All the variables that programs inherit.
    pub(crate) environment: Vec<(OsString, OsString)>,
    /// The host's paths of commands' folders, images and volumes, each with the guest's.
    pub(crate) renamed: Vec<(OsString, PathBuf)>,
    /// By their groups' places in the scenario.
    pub(crate) images: BTreeMap<usize, Prepared>,
    /// Those of the plan. They cite the user's files, which the guest's own would not.
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Message {
    /// From now on, a request to stop is heard.
    Booted,
    Progress(Notice),
    /// The run never started.
    Failed(Status, String),
    /// The same for a fault in the scenario, which is told without its place in `run.json`.
    Faulty(String),
    /// The job is done, and the run's records say how it ended.
    Done,
}

impl Message {
    /// For the guest.
    pub(crate) fn send(&self) {
        // In one piece, since other processes write there too.
        let line = serde_json::to_string(self).unwrap_or_default() + "\n";
        _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }
}
