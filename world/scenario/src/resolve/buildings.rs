//! `buildings` as it is written: `true`, a file, or a file with settings.

use emud_mobility::{BuildingOptions, Buildings, Projection, StreetMap};
use emud_world::Fault;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{FileName, Setting, document};

pub(crate) fn schema(generator: &mut SchemaGenerator) -> Schema {
    let mut full = BuildingOptions::json_schema(generator).to_value();
    full["properties"]["file"] =
        serde_json::json!({"type": "string", "description": "By default the map's."});
    json_schema!({"anyOf": [{"type": ["boolean", "string", "null"]}, full]})
}

/// The scenario's map, as it is written and as it was read.
pub(super) type Map<'a> = (&'a document::Map, &'a StreetMap);

/// Reads them, with a warning if any were left out.
pub(super) fn read(
    written: &Setting,
    map: Option<Map<'_>>,
    projection: Option<&Projection>,
) -> Result<Option<Buildings>, Fault> {
    let mut options = BuildingOptions::default();
    let mut file: Option<FileName> = None;
    if written.entries().is_some() {
        let mut rest = written.clone();
        file = rest.take("file").map(|file| file.decode()).transpose()?;
        options = rest.decode()?;
    } else {
        match written.decode() {
            Ok(false) => return Ok(None),
            Ok(true) => {}
            Err(_) => file = Some(written.decode()?),
        }
    }
    let file = match (&file, map) {
        (Some(file), _) | (None, Some((document::Map { file: Some(file), .. }, _))) => file,
        (None, Some(_)) if written.entries().is_some() => {
            return Err(written
                .fault("a generated city's buildings have no settings")
                .help("write `buildings: true`"));
        }
        (None, Some((_, city))) => return Ok(Some(Buildings::of_blocks(city))),
        (None, None) => {
            let fault = written.fault("there is no `map` to take the buildings from");
            return Err(fault.help("add one, or name a file, as in `buildings: city.osm`"));
        }
    };
    let read = Buildings::read(&file.sources(false)?[0], options, projection);
    let mut buildings = read.map_err(|fault| written.place().locate(fault))?;
    buildings.warning = buildings.warning.map(|warning| format!("{}: {warning}", file.location()));
    Ok(Some(buildings))
}
