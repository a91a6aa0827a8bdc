//! Point features as the rows of a table, whose columns are their properties.

use emud_world::{Fault, Row, Sheet, Table, Value};
use geojson::Feature;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::reference::Reference;
use crate::trace::Format;
use crate::trace::draft::Draft;
use crate::trace::label::Label;
use crate::trace::table::{self, Role};

const MAX_PROPERTIES: usize = 1000;
/// The columns before the properties: two coordinates and a height.
const OWN: usize = 3;

pub(super) struct Points {
    reference: Reference,
    /// Each property's column, unless it would compete with the geometry.
    properties: IndexMap<String, Option<usize>>,
    columns: Vec<String>,
    rows: Vec<Row>,
}

/// A plain value as a cell.
pub(super) fn text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

impl Points {
    pub(super) fn new(reference: Reference) -> Self {
        let own: [&str; OWN] = match reference {
            Reference::Metres => ["x_m", "y_m", "z_m"],
            _ => ["longitude_deg", "latitude_deg", "z_m"],
        };
        Self {
            reference,
            properties: IndexMap::new(),
            columns: own.map(String::from).into(),
            rows: Vec::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn have_times(&self) -> bool {
        let is_timed =
            |label: Label| [Role::Time, Role::Date].iter().any(|role| role.doubt(&label).is_some());
        self.columns.iter().map(|name| Label::read(name)).any(is_timed)
    }

    pub(super) fn take(
        &mut self,
        line: usize,
        position: &[f64],
        feature: &Feature,
    ) -> Result<(), Fault> {
        let point = self.reference.point(position)?;
        let height = position.get(2).map_or(Value::Null, |height| Value::Float(*height));
        let mut values = vec![Value::Float(point.x), Value::Float(point.y), height];
        let id = feature
            .id
            .as_ref()
            .filter(|_| !feature.contains_property("id"))
            .map(|id| ("id", super::id_text(id)));
        let given =
            feature.properties_iter().filter_map(|(key, value)| Some((&**key, text(value)?)));
        for (key, text) in given.chain(id) {
            if let Some(column) = self.column(key)? {
                values.resize(values.len().max(column + 1), Value::Null);
                values[column] = Value::Text(text.into());
            }
        }
        self.rows.push(Row { line, values });
        Ok(())
    }

    fn column(&mut self, key: &str) -> Result<Option<usize>, Fault> {
        if let Some(column) = self.properties.get(key) {
            return Ok(*column);
        } else if self.properties.len() == MAX_PROPERTIES {
            return Err(Fault::new(format!(
                "the points have more than {MAX_PROPERTIES} properties"
            )));
        }
        let is_kept = !Role::called(key).is_some_and(Role::is_place) && !emud_world::is_number(key);
        let column = is_kept.then_some(self.columns.len());
        if is_kept {
            self.columns.push(key.into());
        }
        self.properties.insert(key.into(), column);
        Ok(column)
    }

    /// Points that have neither times nor ids stand where they are, and are numbered.
    pub(super) fn add(mut self, file: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let has_ids = self.columns.iter().any(|name| Role::called(name) == Some(Role::Node));
        let is_numbered = !has_ids && !self.have_times() && draft.options.columns.is_none();
        for (row, number) in self.rows.iter_mut().zip(0..) {
            row.values.resize(self.columns.len(), Value::Null);
            if is_numbered {
                row.values.push(Value::Int(number));
            }
        }
        if is_numbered {
            self.columns.push("node".into());
        }
        let sheet = Sheet::of(file, Table { columns: self.columns, rows: self.rows });
        table::read(sheet, Some(Format::Csv), draft).map(drop)
    }
}
