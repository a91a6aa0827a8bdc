//! `run.json`: enough to run it again.

use std::io;
use std::path::Path;

use emud_world::Fault;
use serde::{Deserialize, Serialize};

use crate::files::RUN;
use crate::store::{self, Versioned};

/// What was run, with what, and where.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// The scenario's name.
    pub name: String,
    /// The scenario, with everything that it extends and every override merged in.
    pub scenario: serde_json::Value,
    /// The root of all randomness.
    pub seed: u64,
    /// The backend that carried the frames.
    pub backend: String,
    /// The release of emud.
    pub version: String,
    /// When the command was given, as in RFC 3339.
    pub started: String,
    /// The machine that it ran on.
    pub host: Machine,
    /// The files that the scenario names.
    pub inputs: Vec<InputFile>,
}

/// A machine's kernel and hardware.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// The kernel's name and release.
    pub kernel: String,
    /// The processor's model.
    pub cpu: String,
    /// How many cores the run could use.
    pub cores: usize,
    /// Its memory, in bytes.
    pub memory: u64,
}

impl std::fmt::Display for Machine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kernel, cpu, cores, memory } = self;
        let memory = crate::format_value(*memory as f64, emud_core::Unit::Bytes);
        write!(f, "{cores} × {cpu}, {memory}, {kernel}")
    }
}

/// A file that went into a run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputFile {
    /// Its path, as the user would recognise it.
    pub path: String,
    /// Its size.
    pub bytes: u64,
    /// Its digest, in hexadecimal.
    pub sha256: String,
}

impl RunRecord {
    /// Writes `run.json` into `dir`. It holds the secrets, so only its owner can read it.
    pub fn write(&self, dir: &Path) -> io::Result<()> {
        store::write_json(dir, RUN, serde_json::to_string_pretty(&Versioned::new(self))?)
    }

    pub(crate) fn read(dir: &Path) -> Result<Self, Fault> {
        store::read_json(&dir.join(RUN))
    }
}
