//! What the first master knows of a member that is up.

use emud_world::Time;

use crate::store::Summary;
use crate::wire::{Pulse, Stability, Version};

#[derive(Default)]
pub(super) struct Member {
    pub(super) pulse: Option<Pulse>,
    pub(super) stability: Stability,
    pub(super) missed: u8,
    pub(super) summary: Option<(Version, Summary)>,
    /// The latest version of its summary that is known to exist.
    pub(super) version: Version,
    /// Whether its summary was behind at the last heartbeat already.
    pub(super) was_behind: bool,
    pub(super) repair_due: Time,
}

impl Member {
    /// Its summary, if that is up to date.
    pub(super) fn current(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|(version, _)| *version >= self.version).map(|it| &it.1)
    }

    /// Takes what has been added to its summary since one version, or all of it.
    pub(super) fn on_summary(&mut self, since: Option<Version>, version: Version, more: Summary) {
        self.version = self.version.max(version);
        match &mut self.summary {
            Some((had, summary)) if since == Some(*had) => {
                summary.add(&more);
                *had = version;
            }
            Some((had, _)) if *had >= version => {}
            summary if since.is_none() => *summary = Some((version, more)),
            _ => {}
        }
    }
}
