//! Tells a trace's format from its content.

use std::fmt;

use emud_world::{Fault, Sheet, Source, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::draft::Draft;
use super::words::code;
use super::{
    bonnmotion, core_xml, eel, fcd, foreign, gpx, graph, json, kml, nmea, ns2, one, plan, table,
};
use crate::xml;

/// The format of a trace.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// ns-2's movement commands.
    Ns2,
    /// BonnMotion's waypoints, a line for each node.
    Bonnmotion,
    /// SUMO's floating-car data, as XML or as a table.
    Fcd,
    /// The ONE's external movement.
    One,
    /// GPS tracks.
    Gpx,
    /// Google Earth's tracks, in KML or KMZ.
    Kml,
    /// A receiver's NMEA 0183 sentences.
    Nmea,
    /// GeoJSON with times, and MF-JSON.
    Geojson,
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
    /// A graph in GraphML.
    Graphml,
    /// What OLSR's jsoninfo plug-in says.
    Olsr,
    /// ION's contact plan.
    Ion,
    /// A contact plan for CORE.
    Ccp,
    /// A CORE scenario in XML.
    Core,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Reads one file into the draft, and returns its format unless it has nothing in it.
pub(super) fn read(source: &Source, draft: &mut Draft<'_>) -> Result<Option<Format>, Fault> {
    let mut text = match source.text() {
        Ok(text) => text,
        Err(fault) => {
            let documents = source.unzip(".kml")?;
            if documents.is_empty() {
                return Err(foreign::binary(source).unwrap_or(fault));
            }
            return kml::read(&source.name, &documents, draft).map(|()| Some(Format::Kml));
        }
    };
    if !text.find_passage(|line| !code(line).is_empty())? {
        return Ok(None);
    }
    match read_text(source, text, draft) {
        Err(fault) if fault.cause() == table::unknown().cause() => {
            Err(foreign::binary(source).or_else(|| limit(source)).unwrap_or(fault))
        }
        outcome => outcome,
    }
}

fn read_text(
    source: &Source,
    text: Text<'_>,
    draft: &mut Draft<'_>,
) -> Result<Option<Format>, Fault> {
    let options = draft.options;
    let format = match options.format {
        None => detect(&text, options.columns.is_some())?,
        given => given,
    };
    let is_tabular = |format| {
        matches!(
            format,
            Format::Csv
                | Format::One
                | Format::Geolife
                | Format::Contacts
                | Format::Slots
                | Format::Geojson
        )
    };
    if options.columns.is_some() && !format.is_none_or(is_tabular) {
        return Err(
            Fault::new("`columns` is for tables, which this format is not").or_at(text.name(), 1)
        );
    }
    match format {
        Some(Format::Ns2) => ns2::read(text, draft)?,
        Some(Format::Bonnmotion) => bonnmotion::read(text, draft)?,
        Some(Format::Fcd) if xml::root(text.ahead()).is_some() => fcd::read(text, draft)?,
        Some(Format::Fcd) => fcd::read_table(Sheet::open(text)?, draft)?,
        Some(Format::Gpx) => gpx::read(text, draft)?,
        Some(Format::Kml) => kml::read(&source.name, std::slice::from_ref(source), draft)?,
        Some(Format::Nmea) => nmea::read(text, draft)?,
        Some(Format::Eel) => eel::read(text, draft)?,
        Some(Format::Conn) => one::read_events(text, draft)?,
        Some(Format::Graphml) => graph::graphml::read(text, draft)?,
        Some(Format::Core) => core_xml::read(text, draft)?,
        Some(dialect @ (Format::Ion | Format::Ccp)) => plan::read(text, dialect, draft)?,
        Some(Format::Netjson | Format::Meshnet | Format::Olsr | Format::Geojson) => {
            return json::read(text, draft).map(Some);
        }
        _ => return table::read(Sheet::open(text)?, format, draft),
    }
    Ok(format)
}

/// The format, unless it is some kind of table. All JSON documents count as GeoJSON here.
fn detect(text: &Text<'_>, has_columns: bool) -> Result<Option<Format>, Fault> {
    const LINES: usize = 2000;
    let head = text.ahead();
    let placed = |fault: Fault| fault.or_at(text.name(), 1);
    if let Some(root) = xml::root(head) {
        return match root.as_str() {
            "fcd-export" | "" => Ok(Some(Format::Fcd)),
            "gpx" => Ok(Some(Format::Gpx)),
            "kml" => Ok(Some(Format::Kml)),
            "graphml" => Ok(Some(Format::Graphml)),
            "scenario" => Ok(Some(Format::Core)),
            other => Err(placed(foreign::xml(other))),
        };
    }
    if json::is_document(head) {
        return Ok(Some(Format::Geojson));
    } else if has_columns {
        return Ok(None);
    }
    let lines: Vec<&str> =
        head.lines().map(code).filter(|line| !line.is_empty()).take(LINES).collect();
    let any = |test: fn(&str) -> bool| lines.iter().any(|line| test(line));
    Ok(if any(ns2::is_command) {
        Some(Format::Ns2)
    } else if any(eel::is_event) {
        Some(Format::Eel)
    } else if any(one::is_event) {
        Some(Format::Conn)
    } else if any(nmea::has_sentence) {
        Some(Format::Nmea)
    } else if any(plan::is_contact) {
        Some(plan::dialect(text.name(), &lines))
    } else if lines.iter().take(20).any(|line| fcd::is_header(line)) {
        Some(Format::Fcd)
    } else if let Some(fault) = foreign::text(&lines) {
        return Err(placed(fault));
    } else {
        bonnmotion::is_likely(text, &lines).then_some(Format::Bonnmotion)
    })
}

/// The limit that a file of no known format passes, if it does so soon.
fn limit(source: &Source) -> Option<Fault> {
    /// Further than the limits on a line and on unpacking take to show.
    const ENOUGH: usize = 160 << 20;
    let mut passed = 0;
    let has_seen_enough = |line: &str| {
        passed += line.len() + 1;
        passed > ENOUGH
    };
    source.text().and_then(|mut text| text.find_passage(has_seen_enough)).err()
}
