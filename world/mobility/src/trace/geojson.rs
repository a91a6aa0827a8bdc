//! GeoJSON whose features have times, and the OGC's MF-JSON.

mod line;
mod points;
pub(crate) mod reference;

use emud_world::Fault;
use geojson::feature::Id;
use geojson::{Feature, GeometryValue};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::line::Lines;
use self::points::Points;
use self::reference::Reference;
use super::draft::Draft;
use super::json::Document;
use super::tracks;
use super::words::is_among;

/// What any object may have that tells how to go on.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(rename = "type")]
    kind: String,
    crs: Option<Value>,
    #[serde(borrow, default)]
    features: Vec<&'a RawValue>,
}

pub(super) fn is_type(kind: &str) -> bool {
    const KINDS: &str = "FeatureCollection Feature MovingFeature MovingPoint \
        MovingGeometryCollection Point MultiPoint LineString MultiLineString Polygon MultiPolygon";
    is_among(kind, KINDS)
}

/// Lines with times are the nodes. Failing those, the points are the rows of a table.
pub(super) fn read<'a>(
    document: &Document<'a>,
    values: &[&'a RawValue],
    draft: &mut Draft<'_>,
) -> Result<(), Fault> {
    let first: Outline<'_> = document.parse(values[0])?;
    let reference = Reference::named(first.crs.as_ref(), draft.options.coordinates)?;
    let mut lines = Lines::new(reference);
    let mut points = Points::new(reference);
    let mut numbering = document.lines();
    let mut others = 0;
    for value in values {
        let Outline { kind, features, .. } = document.parse(value)?;
        for part in if kind == "FeatureCollection" { features } else { vec![*value] } {
            let feature = feature(document, part)?;
            let line = numbering.of(part);
            let placed = |fault: Fault| fault.or_at(document.name, line);
            if lines.take(&feature, draft).map_err(placed)? {
                continue;
            }
            match feature.geometry.as_ref().map(|geometry| &geometry.value) {
                Some(GeometryValue::Point { coordinates }) => {
                    points.take(line, coordinates.as_slice(), &feature).map_err(placed)?;
                }
                _ => others += 1,
            }
        }
    }
    let found = lines.into_tracks();
    if !found.is_empty() {
        others += points.len();
        tracks::add(tracks::join_namesakes(found), document.name, draft)?;
        draft.set_axes(reference.axes())?;
    } else if points.len() > 0 && (others == 0 || points.have_times()) {
        points.add(document.name, draft)?;
    } else if !draft.is_folder {
        return Err(Fault::new("this GeoJSON has no line with times, and no point with one")
            .help("list a line's times in its property `datetimes`, or give each point a `time`"));
    }
    draft.remarks.omit_many("left out features that are part of no track", others);
    Ok(())
}

/// MF-JSON leaves out the `geometry` that GeoJSON asks for, and a geometry may stand alone.
fn feature<'a>(document: &Document<'a>, part: &'a RawValue) -> Result<Feature, Fault> {
    let Outline { kind, .. } = document.parse(part)?;
    let mut feature = Feature::default();
    match &*kind {
        "Feature" => return document.parse(part),
        "MovingFeature" => {
            let mut members: geojson::JsonObject = document.parse(part)?;
            feature.properties =
                members.remove("properties").and_then(|it| serde_json::from_value(it).ok());
            feature.foreign_members = Some(members);
        }
        "MovingPoint" | "MovingGeometryCollection" => {
            let member = (line::TEMPORAL.to_owned(), document.parse(part)?);
            feature.foreign_members = Some([member].into_iter().collect());
        }
        _ => feature.geometry = Some(document.parse(part)?),
    }
    Ok(feature)
}

fn id_text(id: &Id) -> String {
    match id {
        Id::String(id) => id.clone(),
        Id::Number(id) => id.to_string(),
    }
}
