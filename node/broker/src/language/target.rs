//! The stream that `INTO` names, and how rows fit into it.

use emud_query::{Position, QueryError, Schema};
use emud_world::{Value, cite};

use crate::catalogue::{Catalogue, Layout, StreamId, untyped};
use crate::relevance::Circumstances;

#[derive(Debug, Clone)]
pub(crate) struct Target {
    /// The stream's, which may be a new one.
    pub(crate) schema: Schema,
    /// Where each of a row's values goes.
    places: Vec<usize>,
}

impl Target {
    pub(super) fn new<'a>(
        name: &str,
        at: Position,
        columns: impl Iterator<Item = &'a str>,
        catalogue: &Catalogue,
    ) -> Result<Self, QueryError> {
        let name = name.trim_matches('"');
        let columns = Vec::from_iter(columns);
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let schema = match catalogue.find(name) {
            Some((StreamId::SUMMARIES, _)) => {
                return Err(QueryError::new(at, "`summaries` can only be read"));
            }
            Some((_, schema)) => schema.clone(),
            None if is_name => untyped(name, columns.iter().copied()),
            None => return Err(QueryError::new(at, "`INTO` takes the name of a stream")),
        };
        let mut places = Vec::new();
        for column in columns {
            let place = schema.position(column).ok_or_else(|| {
                QueryError::new(at, format!("`{}` has no attribute {}", schema.name, cite(column)))
                    .suggest(column, schema.attributes.iter().map(|it| it.name.as_str()))
            })?;
            if places.contains(&place) {
                let fault = QueryError::new(at, format!("two columns are called {}", cite(column)));
                return Err(fault.help("give each its own name, with `AS`"));
            }
            places.push(place);
        }
        Ok(Self { schema, places })
    }

    pub(super) fn width(&self) -> usize {
        self.places.len()
    }

    /// A tuple's values. Where the row gives no `x`, `y` or `time`, they are here and now.
    pub(crate) fn fit(&self, row: &[Value], at: &Circumstances) -> Vec<Value> {
        let layout = Layout::of(&self.schema);
        let mut values = vec![Value::Null; layout.width];
        let coordinates = layout.place.into_iter().flatten().zip([at.here.x, at.here.y]);
        for (place, number) in coordinates.chain(layout.time.zip(Some(at.now.seconds()))) {
            values[place] = Value::Float(number);
        }
        self.places.iter().zip(row).for_each(|(place, value)| values[*place] = value.clone());
        values
    }
}
