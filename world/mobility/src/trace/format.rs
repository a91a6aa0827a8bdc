//! Tells a trace's format from its content.

use std::fmt;

use emud_world::{Fault, Source, Text, cite};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::words::code;
use super::{bonnmotion, eel, fcd, gpx, graph, ns2, one, table};
use crate::xml;

/// The format of a trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// ns-2's movement commands.
    Ns2,
    /// BonnMotion's waypoints, a line for each node.
    Bonnmotion,
    /// SUMO's floating-car data.
    Fcd,
    /// The ONE's external movement.
    One,
    /// GPS tracks.
    Gpx,
    /// EMANE's emulation event log.
    Eel,
    /// GeoLife's trajectories.
    Geolife,
    /// A table of positions.
    Csv,
    /// The ONE's connection events.
    Conn,
    /// A table of contacts or links.
    Contacts,
    /// A table of sightings, each at the end of a time slot.
    Slots,
    /// A NetJSON network graph.
    Netjson,
    /// A meshnet-lab graph.
    Meshnet,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Reads one file into the draft, and returns its format unless it has nothing in it.
pub(super) fn read(source: &Source, draft: &mut Draft<'_>) -> Result<Option<Format>, Fault> {
    let text = source.text().map_err(|fault| binary(source).unwrap_or(fault))?;
    if text.is_all_ahead() && text.ahead().lines().all(|line| code(line).is_empty()) {
        return Ok(None);
    }
    let options = draft.options;
    let format = match options.format {
        None if options.columns.is_none() => detect(&text)?,
        given => given,
    };
    match format {
        Some(Format::Ns2) => ns2::read(text, draft)?,
        Some(Format::Bonnmotion) => bonnmotion::read(text, draft)?,
        Some(Format::Fcd) => fcd::read(text, draft)?,
        Some(Format::Gpx) => gpx::read(text, draft)?,
        Some(Format::Eel) => eel::read(text, draft)?,
        Some(Format::Conn) => one::read_events(text, draft)?,
        Some(Format::Netjson | Format::Meshnet) => return graph::read(text, draft).map(Some),
        _ => return table::read(text, format, draft),
    }
    match options.columns {
        Some(_) => Err(Fault::new("`columns` is for tables, which this format is not")),
        None => Ok(format),
    }
}

/// The format, unless it is some kind of table.
fn detect(text: &Text<'_>) -> Result<Option<Format>, Fault> {
    const LINES: usize = 2000;
    let head = text.ahead();
    let refuse = |cause: String| Fault::new(cause).or_at(text.name(), 1);
    if let Some(root) = xml::root(head) {
        return match root.as_str() {
            "fcd-export" | "" => Ok(Some(Format::Fcd)),
            "gpx" => Ok(Some(Format::Gpx)),
            "osm" | "net" => Err(is_map(text.name())),
            other => Err(refuse(format!(
                "this XML is no trace: it opens with {}",
                cite(&format!("<{other}>"))
            ))
            .help("emud reads GPX, and what SUMO writes with `--fcd-output`")),
        };
    }
    let lines: Vec<&str> =
        head.lines().map(code).filter(|line| !line.is_empty()).take(LINES).collect();
    let any = |test: fn(&str) -> bool| lines.iter().any(|line| test(line));
    Ok(if graph::is_graph(head) {
        Some(Format::Netjson)
    } else if any(ns2::is_command) {
        Some(Format::Ns2)
    } else if any(eel::is_event) {
        Some(Format::Eel)
    } else if any(one::is_event) {
        Some(Format::Conn)
    } else {
        bonnmotion::is_likely(text, &lines).then_some(Format::Bonnmotion)
    })
}

fn is_map(name: &str) -> Fault {
    let fault = Fault::new("this is a map, not a trace").in_file(name);
    fault.help("a scenario takes it as `map: {file: FILE}`")
}

/// Names the binary files that people take for traces.
fn binary(source: &Source) -> Option<Fault> {
    let head = source.head(32).ok()?;
    let captures = [[0xa1, 0xb2], [0xd4, 0xc3], [0x4d, 0x3c], [0x0a, 0x0d]];
    if head.windows(9).any(|mark| mark == b"OSMHeader") {
        return Some(is_map(&source.name));
    }
    let fault = Fault::new("this is a packet capture, not a trace").in_file(&source.name);
    captures.iter().any(|mark| head.starts_with(mark)).then(|| fault.help("`emud report` reads it"))
}
