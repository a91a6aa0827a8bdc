//! Other tools' traces of positions and of links, read as they are.
//!
//! Each format's reader writes into one `Draft`, so that times, degrees, presence
//! and limits mean the same in all of them.

mod axes;
mod bonnmotion;
mod clock;
mod core_xml;
mod draft;
mod eel;
mod encounters;
mod fcd;
mod foreign;
mod format;
pub(crate) mod geojson;
mod gpx;
mod graph;
mod heights;
mod json;
mod kml;
mod label;
mod nmea;
mod ns2;
mod one;
mod options;
mod pace;
mod plan;
mod table;
#[cfg(test)]
mod tests;
mod tracks;
mod unit;
mod window;
mod words;
pub mod write;

use emud_world::{DayOrder, Fault, Numbers, Point, Source, Time, cite};

pub use encounters::{Encounters, Spread};
pub use format::Format;
pub use options::{Attendance, Columns, Coordinates, Options, Start, Strays, TimeUnit};

use self::draft::Draft;
use crate::{Heights, Link, Presence, Projection, Trajectory};

/// The files of a data set that are about it, by the start of their name or by its end.
const NOTES: [&[&str]; 2] = [
    &["readme", "license", "licence", "copying", "citation", "config.", "labels.txt", "_cabs."],
    &[".params", ".md", ".pdf", ".html", ".png", ".jpg", ".yaml", ".yml", ".bib", "thumbs.db"],
];

/// A trace, with degrees turned into metres.
#[derive(Debug)]
pub struct Trace {
    /// What it was read as.
    pub format: Format,
    /// In order of id, with runs of digits compared as numbers.
    pub nodes: Vec<Traced>,
    /// Between those nodes, by their places in that list. In order of beginning.
    pub links: Vec<Link>,
    /// Its first time.
    pub start: Time,
    /// Its last time.
    pub end: Time,
    /// The date and time that time 0 stands for, if it has dates.
    pub epoch: Option<jiff::Timestamp>,
    /// How its degrees became metres, if it has any.
    pub projection: Option<Projection>,
    /// Whether its heights are above the sea, as far as its format tells.
    pub has_altitudes: bool,
    /// Whether it starts again after its end.
    pub repeats: bool,
    /// What was left out or is doubtful.
    pub warnings: Vec<String>,
}

/// One node of a trace.
#[derive(Debug, Clone, PartialEq)]
pub struct Traced {
    /// What the trace calls it.
    pub id: String,
    /// Its movement, if the trace says where it is.
    pub trajectory: Option<Trajectory>,
    /// What the heights in that are measured from.
    pub heights: Heights,
    /// When it is present.
    pub presence: Presence,
}

impl Trace {
    /// Reads a file, or those of a folder as one. Degrees go by `projection` if there is one.
    pub fn read(
        sources: &[Source],
        options: &Options,
        projection: Option<&Projection>,
    ) -> Result<Self, Fault> {
        options.check()?;
        let is_folder = sources.len() > 1;
        let sources: Vec<_> = sources.iter().filter(|one| !is_folder || !is_note(one)).collect();
        let first =
            sources.first().ok_or_else(|| Fault::new("there is no trace in this folder"))?;
        let fill = |draft: &mut Draft<'_>| {
            let mut found = None;
            for source in &sources {
                let Some(format) = format::read(source, draft)? else { continue };
                let (earlier, name) = *found.get_or_insert((format, &source.name));
                if earlier != format {
                    let cause =
                        format!("this is in the format `{format}`, but `{name}` in `{earlier}`");
                    return Err(source
                        .fault(1, cause)
                        .help("name one file, or a folder of like ones"));
                }
            }
            found.map(|(format, _)| format).ok_or_else(|| first.fault(1, "the trace is empty"))
        };
        let mut draft = Draft::new(options, options.dates.unwrap_or(DayOrder::DayFirst), is_folder);
        let mut filled = fill(&mut draft);
        while let Some(order) = draft.clock.orders.next().filter(|_| filled.is_err()) {
            draft = Draft::new(options, order, is_folder);
            filled = fill(&mut draft);
        }
        draft.finish(filled?, projection)?.window(options)
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// What a file is called, less its endings.
fn stem(path: &str) -> &str {
    let name = file_name(path).trim_end_matches(".gz").trim_end_matches(".bz2");
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

fn is_note(source: &Source) -> bool {
    let name = file_name(&source.name).to_lowercase();
    NOTES[0].iter().any(|start| name.starts_with(start))
        || NOTES[1].iter().any(|end| name.ends_with(end))
}

/// Reads a number of metres from the origin.
#[inline]
pub(crate) fn coordinate(numbers: &mut Numbers, text: &str) -> Result<f64, Fault> {
    match numbers.read("coordinate", text)? {
        metres if metres.abs() <= Point::LIMIT => Ok(metres),
        _ => Err(too_far(text)),
    }
}

/// Reads a number from 0 to the `most`.
fn within(numbers: &mut Numbers, what: &str, text: &str, most: f64) -> Result<f64, Fault> {
    let fault = |why: String| Fault::new(format!("the {what} {} is {why}", cite(text)));
    match numbers.read(what, text)? {
        number if number < 0.0 => Err(fault("negative".into())),
        number if number > most => Err(fault(format!("more than {most}"))),
        // A negative zero is no length of time.
        number => Ok(number.abs()),
    }
}

#[cold]
fn too_far(text: &str) -> Fault {
    Fault::new(format!("the coordinate {} is further from 0 than {:e}", cite(text), Point::LIMIT))
}
