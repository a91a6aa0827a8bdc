//! The folders in which a run's earlier tries are kept.

use std::path::{Path, PathBuf};

/// Why a try was set aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RetryReason {
    /// The host could not keep up.
    Degraded,
    /// It broke, or was cut short.
    Unfinished,
    /// One of its programs has changed since.
    Outdated,
}

impl RetryReason {
    fn name(self) -> &'static str {
        match self {
            Self::Degraded => "degraded",
            Self::Unfinished => "unfinished",
            Self::Outdated => "outdated",
        }
    }

    /// Where the try with this number, from 1, of the run in `folder` is kept.
    pub fn folder(self, folder: &Path, number: u32) -> PathBuf {
        folder.with_added_extension(format!("{}-{number}", self.name()))
    }
}

/// Whether a folder has the name of a run that a record lists, or of one of its earlier tries.
pub(crate) fn is_try_of(folder: &Path, listed: &str) -> bool {
    let ending = folder.extension().map(|ending| ending.to_string_lossy());
    let is_aside = |ending: &str| {
        let reasons = [RetryReason::Degraded, RetryReason::Unfinished, RetryReason::Outdated]
            .map(RetryReason::name);
        ending
            .split_once('-')
            .is_some_and(|(why, number)| reasons.contains(&why) && number.parse::<u32>().is_ok())
    };
    folder.file_stem() == Path::new(listed).file_name() && ending.as_deref().is_none_or(is_aside)
}
