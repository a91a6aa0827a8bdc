//! Tables as JSON: one object for each row, on lines of their own or in one array.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::discriminant;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value as Json;

use super::column::widen;
use super::record::is_padding;
use super::{MAX_COLUMNS, Row, Table, cite, fault, text_value, too_many_columns};
use crate::{Fault, Value};

/// An object's members as written, so that a repeated key is seen.
struct Object(Vec<(String, Json)>);

pub(super) fn is_json(text: &str) -> bool {
    let text = skip_comments(text);
    let inside = text.strip_prefix('[').map(|inside| inside.trim_start_matches(is_padding));
    text.starts_with('{') || inside.is_some_and(|inside| inside.starts_with(['{', '[', ']', '"']))
}

fn skip_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(is_padding);
        if !text.starts_with('#') && !text.starts_with("//") {
            return text;
        }
        text = text.trim_start_matches(|c| c != '\n');
    }
}

pub(super) fn read(text: &str) -> Result<Table, Fault> {
    let mut table = Table { columns: Vec::new(), rows: Vec::new() };
    let mut index_of = BTreeMap::new();
    for (line, Object(members)) in objects(text)? {
        let mut values = vec![None; table.columns.len()];
        for (key, json) in members {
            let value = scalar(&key, json).map_err(|fault| fault.on_line(line))?;
            let index = *index_of.entry(key.clone()).or_insert(values.len());
            if index == MAX_COLUMNS {
                return Err(too_many_columns(line));
            } else if index == values.len() {
                table.columns.push(key);
                values.push(Some(value));
            } else if values[index].replace(value).is_some() {
                return Err(fault(line, format!("{} appears twice", cite(&key))).help("delete one"));
            }
        }
        let values = values.into_iter().map(|value| value.unwrap_or(Value::Null)).collect();
        table.rows.push(Row { line, values });
    }
    for row in &mut table.rows {
        row.values.resize(table.columns.len(), Value::Null);
    }
    for column in 0..table.columns.len() {
        widen(&mut table.rows, column)?;
        check_one_type(&table, column)?;
    }
    Ok(table)
}

/// Each object, with the line on which it starts.
fn objects(text: &str) -> Result<Vec<(usize, Object)>, Fault> {
    let array = skip_comments(text).strip_prefix('[');
    let mut rest = array.unwrap_or(text);
    let mut line = 1;
    let mut counted = 0;
    let mut objects = Vec::new();
    loop {
        rest = skip_comments(rest.trim_start_matches(|c| is_padding(c) || c == ','));
        let offset = text.len() - rest.len();
        line += text[counted..offset].matches('\n').count();
        counted = offset;
        if array.is_some() && rest.trim_end_matches(is_padding) == "]" {
            return Ok(objects);
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter();
        match stream.next() {
            Some(Ok(object)) => objects.push((line, object)),
            Some(Err(error)) => {
                let message = error.to_string();
                let why = message.split(" at line ").next().unwrap_or_default();
                return Err(fault(line, format!("this row is not a JSON object: {why}"))
                    .help("write each row like `{\"name\": \"Ming\", \"price\": 12.5}`"));
            }
            None if array.is_some() => return Err(fault(line, "the file ends before its `]`")),
            None => return Ok(objects),
        }
        rest = &rest[stream.byte_offset()..];
    }
}

fn scalar(key: &str, json: Json) -> Result<Value, Fault> {
    Ok(match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(truth),
        Json::String(text) if text.is_empty() => Value::Null,
        Json::String(text) => text_value(&text),
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => Value::Int(integer),
            (None, Some(float)) if !number.is_u64() => Value::Float(float),
            _ => {
                let cause = format!("`{number}` in {} is too large a whole number", cite(key));
                return Err(Fault::new(cause).help("if it is an id, put it in double quotes"));
            }
        },
        Json::Array(_) | Json::Object(_) => {
            let cause = format!("{} holds {}, not one value", cite(key), cite(&json.to_string()));
            return Err(Fault::new(cause).help("give each of its parts a key of its own"));
        }
    })
}

fn check_one_type(table: &Table, column: usize) -> Result<(), Fault> {
    let cells = table.rows.iter().map(|row| (row.line, &row.values[column]));
    let mut present = cells.filter(|(_, value)| **value != Value::Null);
    let Some((first_line, first)) = present.next() else { return Ok(()) };
    let Some((line, odd)) = present.find(|(_, value)| discriminant(*value) != discriminant(first))
    else {
        return Ok(());
    };
    let [name, odd, first] =
        [table.columns[column].clone(), Json::from(odd).to_string(), Json::from(first).to_string()]
            .map(|text| cite(&text));
    Err(fault(line, format!("{name} is {odd} here, but {first} on line {first_line}"))
        .help("give all its values one type, and write `null` for a missing one"))
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
