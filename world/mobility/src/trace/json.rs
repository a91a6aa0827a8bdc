//! A JSON document: which format it is in, and the lines of its parts.

use std::collections::BTreeMap;

use emud_world::{Fault, Text};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::draft::Draft;
use super::{Format, foreign, geojson, graph};

/// What stands before each text of a GeoJSON sequence.
const RECORD_SEPARATOR: char = '\u{1e}';

/// An object whose values have yet to be parsed.
pub(super) type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Parts are parsed one at a time, so that little is held and each fault has its line.
pub(super) struct Document<'a> {
    pub(super) name: &'a str,
    text: &'a str,
}

/// The length of what stands before the JSON: a daemon's HTTP header, comments, or a code fence.
fn preamble(text: &str) -> usize {
    let has_one = ["HTTP/1.", "//", "#", "```"].iter().any(|mark| text.starts_with(mark));
    text.find("\n{").filter(|_| has_one).unwrap_or(0)
}

/// Whether a text is JSON with lists in it, as opposed to a flat object for each row of a table.
pub(super) fn is_document(head: &str) -> bool {
    const MARKS: [&str; 4] = ["\"links\"", "\"edges\"", "\"topology\"", "\"MovingPoint\""];
    let head = head[preamble(head)..].trim_start().trim_start_matches(RECORD_SEPARATOR);
    let opening =
        head.strip_prefix('{').and_then(|rest| rest.find(['[', '}']).map(|at| &rest[at..]));
    let has_features = head.contains("\"FeatureCollection\"")
        || (head.contains("\"Feature\"") && head.contains("eometry\""));
    opening
        .is_some_and(|rest| rest.starts_with('[') || MARKS.iter().any(|mark| head.contains(mark)))
        || (head.starts_with(['{', '[']) && has_features)
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<Format, Fault> {
    let name = text.name();
    draft.begin(name, 1);
    let mut text = text.whole()?;
    let before = ..preamble(&text);
    text.replace_range(before, &"\n".repeat(text[before].matches('\n').count()));
    if text.contains(RECORD_SEPARATOR) {
        text = text.replace(RECORD_SEPARATOR, " ");
    }
    Document { name, text: text.trim_end().trim_end_matches("```") }
        .read(draft)
        .map_err(|fault| fault.or_at(name, 1))
}

impl<'a> Document<'a> {
    fn read(&self, draft: &mut Draft<'_>) -> Result<Format, Fault> {
        let values = serde_json::Deserializer::from_str(self.text).into_iter();
        let values: Result<Vec<&RawValue>, _> = values.collect();
        let mut values = values.map_err(|error| self.faulty(self.text, &error))?;
        if let [list] = values[..]
            && list.get().starts_with('[')
        {
            values = self.parse(list)?;
        }
        let first = *values.first().ok_or_else(|| Fault::new("this JSON is empty"))?;
        let members: Members<'_> = self.parse(first)?;
        let has = |key: &str| members.keys().any(|own| own.eq_ignore_ascii_case(key));
        let kind = members.get("type").and_then(|kind| self.parse::<String>(kind).ok());
        let kind = kind.unwrap_or_default();
        if geojson::is_type(&kind) {
            geojson::read(self, &values, draft)?;
            Ok(Format::Geojson)
        } else if draft.options.columns.is_some() {
            Err(Fault::new("`columns` is for tables, which this format is not"))
        } else if let Some(second) = values.get(1) {
            Err(self
                .place(
                    second,
                    Fault::new(
                        "a second JSON value begins here, and only GeoJSON may have several",
                    ),
                )
                .help(
                    "give each row of a table plain values only, and each graph a file of its own",
                ))
        } else if graph::olsr::is_report(&members) {
            graph::olsr::read(self, &members, draft)?;
            Ok(Format::Olsr)
        } else if ["links", "edges", "collection"].into_iter().any(has) {
            graph::node_link::read(self, first, draft)
        } else {
            Err(foreign::json(&kind, has))
        }
    }

    pub(super) fn parse<T: Deserialize<'a>>(&self, part: &'a RawValue) -> Result<T, Fault> {
        serde_json::from_str(part.get()).map_err(|error| self.faulty(part.get(), &error))
    }

    /// Gives a fault the line on which a part begins.
    pub(super) fn place(&self, part: &RawValue, fault: Fault) -> Fault {
        fault.or_at(self.name, self.lines().of(part))
    }

    pub(super) fn lines(&self) -> Lines<'a> {
        Lines { text: self.text, counted: 0, line: 1 }
    }

    fn faulty(&self, part: &str, error: &serde_json::Error) -> Fault {
        let said = error.to_string();
        let cause = said.rsplit_once(" at line ").map_or(&*said, |(cause, _)| cause);
        let cause: String = cause.chars().take(200).collect();
        let before = &self.text[..offset(self.text, part)];
        let line = before.matches('\n').count() + error.line().max(1);
        let indent =
            if error.line() > 1 { "" } else { before.rsplit('\n').next().unwrap_or_default() };
        let column = indent.chars().count() + error.column();
        Fault::new(format!("the JSON is faulty: {cause}"))
            .in_file(self.name)
            .quoting(self.text, line, column)
    }
}

fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// Counts lines once, for parts that come in the order of the text.
pub(super) struct Lines<'a> {
    text: &'a str,
    counted: usize,
    line: usize,
}

impl Lines<'_> {
    pub(super) fn of(&mut self, part: &RawValue) -> usize {
        let start = offset(self.text, part.get()).max(self.counted);
        self.line += self.text[self.counted..start].matches('\n').count();
        self.counted = start;
        self.line
    }
}
