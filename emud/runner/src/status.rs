//! How a command ends.

use std::io;
use std::path::Path;

use emud_host::HostError;
use emud_report::{ReportError, Status as Outcome, Summary, Verdict};
use emud_world::{Fault, printable};

/// The exit status.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Status {
    /// All is well.
    Success = 0,
    /// An expectation or a node failed.
    Failed = 1,
    /// A file or a flag of the user's is faulty.
    BadInput = 2,
    /// The host cannot do it, or the run broke.
    Broke = 3,
    /// With `--strict`, or if degraded runs leave a point or a case without figures.
    Degraded = 4,
    /// `emud exec` found no such program.
    NotFound = 127,
    /// A signal ended it.
    Interrupted = 130,
}

impl Status {
    /// What `emud up` exits with, and those who wait for its run.
    pub fn of_run(summary: &Summary, strict: bool) -> Self {
        match summary.status {
            Outcome::Interrupted => Self::Interrupted,
            _ => Self::of(summary, strict),
        }
    }

    /// What a summary calls for, leaving aside whether its run was interrupted.
    pub fn of(summary: &Summary, strict: bool) -> Self {
        match summary.status {
            Outcome::Error => Self::Broke,
            Outcome::Failed => Self::Failed,
            _ if strict && summary.fidelity.verdict == Verdict::Degraded => Self::Degraded,
            Outcome::Passed | Outcome::Interrupted => Self::Success,
        }
    }
}

/// Why a command could not go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A scenario, an event or another input is faulty.
    #[error(transparent)]
    Input(#[from] Fault),
    /// This host cannot do it.
    #[error(transparent)]
    Host(#[from] HostError),
    /// emud could not go on, as when a file cannot be written.
    #[error("{0}")]
    Broke(String),
    /// What a run has refused, with the exit status that it gave.
    #[error("{1}")]
    Relayed(Status, String),
}

impl From<ReportError> for Error {
    fn from(error: ReportError) -> Self {
        match error {
            ReportError::Input(fault) => Self::Input(fault),
            ReportError::Write { path, source } => Self::writing(&path)(source),
        }
    }
}

impl Error {
    /// The exit status that it calls for.
    pub fn status(&self) -> Status {
        match self {
            Self::Input(_) => Status::BadInput,
            Self::Host(_) | Self::Broke(_) => Status::Broke,
            Self::Relayed(status, _) => *status,
        }
    }

    /// As the refusal of an event.
    pub fn into_fault(self) -> Fault {
        match self {
            Self::Input(fault) => fault,
            other => Fault::new(other.to_string()),
        }
    }

    /// As the cause of a run's early end.
    pub fn cut_short(&self) -> Self {
        Self::Broke(format!("the run was cut short: {self}"))
    }

    /// For `map_err`: a file or folder could not be written.
    pub fn writing(path: &Path) -> impl Fn(io::Error) -> Self + use<> {
        let path = printable(&path.to_string_lossy());
        move |error| Self::Broke(format!("cannot write {path}: {error}"))
    }

    /// For `map_err`: `step` completes the sentence "cannot …".
    pub fn trying<E: Into<io::Error>>(step: &'static str) -> impl Fn(E) -> Self {
        move |error| Self::Host(HostError::from_io(error.into(), step))
    }
}
