//! What is said of the lines that are left out or doubtful.

use std::path::Path;

const MOST_WARNINGS: usize = 10;

/// The lines that are left out or doubtful, with one warning for each cause.
#[derive(Default)]
pub(super) struct LineWarnings {
    /// Each cause, with the first line that has it and the number of those that do.
    causes: Vec<(String, String, u64)>,
    /// The lines with yet other causes.
    unlisted: u64,
}

impl LineWarnings {
    pub(super) fn add(&mut self, file: &Path, line: u64, cause: String) {
        if let Some((.., count)) = self.causes.iter_mut().find(|(known, ..)| *known == cause) {
            *count += 1;
        } else if self.causes.len() < MOST_WARNINGS {
            self.causes.push((cause, format!("{}:{line}", file.display()), 1));
        } else {
            self.unlisted += 1;
        }
    }

    pub(super) fn warn(self, warnings: &mut Vec<String>) {
        for (cause, place, count) in self.causes {
            warnings.push(match count {
                1 => format!("{place}: {cause}"),
                _ => format!("{place}: {cause} ({count} lines in all)"),
            });
        }
        if self.unlisted > 0 {
            let count = self.unlisted;
            warnings.push(format!("{count} more lines of metrics are left out or doubtful"));
        }
    }
}
