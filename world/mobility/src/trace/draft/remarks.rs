//! What a trace says that is not replayed, for the warnings.

use emud_world::cite;
use indexmap::{IndexMap, IndexSet};

const MAX_NAMES: usize = 12;
const MAX_WARNINGS: usize = 20;

#[derive(Default)]
pub(in crate::trace) struct Remarks {
    warnings: IndexSet<String>,
    /// How often each thing was passed over.
    omissions: IndexMap<&'static str, u64>,
    /// The names of the settings that were passed over, by what has them.
    settings: IndexMap<&'static str, IndexSet<String>>,
}

impl Remarks {
    pub(in crate::trace) fn warn(&mut self, warning: impl Into<String>) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.insert(warning.into());
        }
    }

    /// Counts something towards a warning, which gives the count after `what`.
    pub(in crate::trace) fn omit(&mut self, what: &'static str) {
        self.omit_many(what, 1);
    }

    pub(in crate::trace) fn omit_many(&mut self, what: &'static str, count: usize) {
        if count > 0 {
            *self.omissions.entry(what).or_default() += count as u64;
        }
    }

    /// Notes a setting of `links` or of `nodes` that is not replayed.
    pub(in crate::trace) fn ignore(&mut self, owners: &'static str, setting: &str) {
        let names = self.settings.entry(owners).or_default();
        if names.len() <= MAX_NAMES {
            names.insert(cite(setting));
        }
    }

    pub(super) fn into_warnings(self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.warnings);
        warnings.extend(self.omissions.iter().map(|(what, count)| format!("{what}: {count}")));
        for (owners, names) in self.settings {
            let more = if names.len() > MAX_NAMES { ", …" } else { "" };
            let names = Vec::from_iter(names.into_iter().take(MAX_NAMES)).join(", ");
            warnings.push(format!("these settings of {owners} are not replayed: {names}{more}"));
        }
        warnings
    }
}
