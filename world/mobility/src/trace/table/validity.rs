//! The column in which a logger says that a row has no fix, though it has a position.

use emud_world::Record;

use super::heading::Heading;

const IN_WORDS: [&str; 4] = ["no fix", "nofix", "no_fix", "invalid"];

#[derive(Debug, Clone, Copy)]
pub(super) struct Validity {
    pub(super) cell: usize,
    /// What else it has for no fix.
    marks: &'static [&'static str],
}

impl Validity {
    pub(super) fn among(headings: &[Heading]) -> Option<Self> {
        headings.iter().find_map(|heading| {
            let marks: &[&str] = match &*heading.label.name {
                "valid" | "fix" | "gpsfix" | "fixquality" => &["0", "false", "v", "none"],
                // MAVLink's 1 is a receiver that has yet to find its place.
                "fixtype" if heading.field.is_whole() => &["0", "1"],
                "fixtype" | "fixmode" | "fixstatus" => &["none"],
                _ => return None,
            };
            Some(Self { cell: heading.field.cell, marks })
        })
    }

    pub(super) fn denies(self, row: &Record<'_>) -> bool {
        let text = row.text(self.cell);
        IN_WORDS.iter().chain(self.marks).any(|mark| mark.eq_ignore_ascii_case(text))
    }
}
