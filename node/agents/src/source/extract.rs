//! What a fragment yields, in the form in which it travels.

use emud_xquery::xml::{name_for, read};
use emud_xquery::{Builder, Name, Node, Typing};
use serde::{Deserialize, Serialize};

use super::Outcome;
use super::sql::MAX_ROWS;
use crate::schema::ROW;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Extract {
    Tables(Vec<Rows>),
    Xml(String),
}

/// Some rows of a table, in its order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Rows {
    pub(crate) table: String,
    /// How many the whole table has.
    pub(crate) total: u64,
    pub(crate) count: usize,
    /// Column by column, since that deflates best.
    pub(crate) columns: Vec<(String, Typing, Vec<Option<String>>)>,
}

impl Extract {
    pub(crate) fn tables(&self) -> &[Rows] {
        if let Self::Tables(tables) = self { tables } else { &[] }
    }

    /// A NULL has no element.
    pub(crate) fn document(&self) -> Outcome<Node> {
        if let Self::Xml(text) = self {
            return read(text).map(|file| file.document).map_err(|error| error.to_string());
        }
        let mut builder = Builder::document();
        let row = Name::plain(ROW);
        for rows in self.tables() {
            let names = Vec::from_iter(rows.columns.iter().map(|it| Name::plain(&name_for(&it.0))));
            builder.open(&Name::plain(&name_for(&rows.table)));
            for at in 0..rows.count.min(MAX_ROWS) {
                builder.open(&row);
                for (name, (_, typing, cells)) in names.iter().zip(&rows.columns) {
                    if let Some(Some(text)) = cells.get(at) {
                        builder.cell(name, text, *typing);
                    }
                }
                builder.close();
            }
            builder.close();
        }
        Ok(builder.finish())
    }
}
