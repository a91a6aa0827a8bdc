//! GeoJSON's polygons, with their heights in the features' properties.

use emud_world::{Fault, Text};
use geojson::{Feature, GeoJson, GeometryValue, Position};
use serde_json::Value;

use super::outlines::{Outline, Outlines, Plane, height_of};
use crate::map::osm;
use crate::trace::Coordinates;
use crate::trace::geojson::reference::Reference;

pub(super) fn read(text: Text<'_>, given: Option<Coordinates>) -> Result<Outlines, Fault> {
    let name = text.name();
    let document = serde_json::from_str(&text.whole()?).map_err(|error| {
        let cause: String = error.to_string().chars().take(200).collect();
        Fault::new(format!("the GeoJSON is faulty: {cause}")).or_at(name, error.line().max(1))
    })?;
    outlines(document, given).map_err(|fault| fault.or_at(name, 1))
}

fn outlines(document: GeoJson, given: Option<Coordinates>) -> Result<Outlines, Fault> {
    let (members, mut features) = match document {
        GeoJson::FeatureCollection(all) => (all.foreign_members, all.features),
        GeoJson::Feature(one) => (one.foreign_members.clone(), vec![one]),
        GeoJson::Geometry(bare) => (bare.foreign_members.clone(), vec![bare.into()]),
    };
    let members = members.unwrap_or_default();
    let reference = Reference::named(members.get("crs"), given)?;
    // An export of OpenStreetMap has lakes and parks too.
    if features.iter().any(|feature| property(feature, "building").is_some()) {
        features
            .retain(|feature| property(feature, "building").is_some_and(|it| osm::has_walls(&it)));
    }
    let mut all = Vec::new();
    for feature in &features {
        let height = height_of(|key| property(feature, key));
        for polygon in feature.geometry.iter().flat_map(|geometry| polygons(&geometry.value)) {
            let ring = |ring: &Vec<Position>| {
                ring.iter().map(|corner| reference.point(corner.as_slice())).collect()
            };
            all.push(Outline {
                rings: polygon.iter().map(ring).collect::<Result<_, _>>()?,
                height,
            });
        }
    }
    let copyright = members.get("copyright").and_then(Value::as_str).unwrap_or_default();
    Ok(Outlines {
        all,
        plane: if reference == Reference::Metres { Plane::Metres(None) } else { Plane::Degrees },
        credit: copyright.contains("openstreetmap").then_some(osm::CREDIT),
    })
}

/// As text in lower case. Files that were shapefiles have their keys in capitals.
fn property(feature: &Feature, key: &str) -> Option<String> {
    let mut properties = feature.properties.iter().flatten();
    match properties.find(|(own, _)| own.eq_ignore_ascii_case(key))?.1 {
        Value::Null => None,
        Value::String(text) => Some(text.to_lowercase()),
        other => Some(other.to_string()),
    }
}

fn polygons(geometry: &GeometryValue) -> Vec<&Vec<Vec<Position>>> {
    match geometry {
        GeometryValue::Polygon { coordinates } => vec![coordinates],
        GeometryValue::MultiPolygon { coordinates } => coordinates.iter().collect(),
        GeometryValue::GeometryCollection { geometries } => {
            geometries.iter().flat_map(|part| polygons(&part.value)).collect()
        }
        _ => Vec::new(),
    }
}
