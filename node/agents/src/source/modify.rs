//! Changes to a source, and the SQL that makes them.

use emud_world::cite;
use emud_xquery::xml::name_for;
use emud_xquery::{ColumnType, NewColumn};
use serde::{Deserialize, Serialize};

use super::Outcome;
use super::sql::{Datum, RowKey, Statement, quoted};
use crate::schema::{Column, Dialect, Identity, Kind, Table};

/// Tables go by their names, columns by their elements', and rows by their places in what was read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Write {
    Insert(String, Vec<Cell>),
    Set(String, usize, Vec<Cell>),
    Delete(String, usize),
    AddTable(String, Vec<NewColumn>),
    AddColumn(String, NewColumn),
    /// The shared columns that have no cell become NULL.
    Replace(String, usize, Vec<Cell>),
    /// An XML file's new root element, and how many nodes that changes.
    Root(String, u64),
    DropTable(String),
    DropColumn(String, String),
}

impl Write {
    pub(crate) fn is_of_schema(&self) -> bool {
        matches!(
            self,
            Self::AddTable(..) | Self::AddColumn(..) | Self::DropTable(_) | Self::DropColumn(..)
        )
    }

    /// The table and the place of the row that it changes or deletes.
    pub(super) fn target(&self) -> Option<(&str, usize)> {
        match self {
            Self::Set(table, row, _) | Self::Replace(table, row, _) | Self::Delete(table, row) => {
                Some((table, *row))
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub(crate) column: String,
    pub(crate) value: Option<String>,
    /// Whether the row must have had no value for it.
    pub(crate) is_new: bool,
}

pub(super) struct Modifier<'a> {
    pub(super) dialect: Dialect,
    pub(super) tables: &'a [Table],
}

fn definition(column: &NewColumn) -> String {
    let kind = match column.kind {
        ColumnType::Integer => "BIGINT".into(),
        ColumnType::Decimal(digits, places) => format!("NUMERIC({digits},{places})"),
        ColumnType::Double => "DOUBLE PRECISION".into(),
        ColumnType::Text => "TEXT".into(),
    };
    format!("{} {kind}{}", quoted(&column.name), if column.is_key { " NOT NULL" } else { "" })
}

/// Why a row is as it was, though a statement was for it.
pub(super) fn kept(table: &str, verb: &str) -> String {
    format!("a row of {} could not be {verb}: a policy, a trigger or a rule keeps it", cite(table))
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    (0..text.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok())
        .collect()
}

/// Whether a user means this table or column, by its own name or by its element's.
fn is_named(own: &str, written: &str) -> bool {
    own == written || name_for(own) == written
}

impl<'a> Modifier<'a> {
    pub(super) fn table(&self, name: &str) -> Outcome<&'a Table> {
        let exact = self.tables.iter().find(|table| table.name == name);
        match exact.or_else(|| self.tables.iter().find(|table| is_named(&table.name, name))) {
            Some(table) if table.identity == Identity::None => {
                Err(format!("{} is a view, and cannot be changed", cite(name)))
            }
            table => table.ok_or_else(|| format!("there is no table {}", cite(name))),
        }
    }

    fn datum(&self, column: &Column, text: &str) -> Outcome<Datum> {
        let unfit = |what| {
            format!("{} is not {what}, as the column {} needs", cite(text), cite(&column.name))
        };
        Ok(match (column.kind, Datum::number(text.trim())) {
            (Kind::Binary, _) => {
                Datum::Blob(from_hex(text.trim()).ok_or_else(|| unfit("hexadecimal"))?)
            }
            (kind, _) if !kind.is_numeric() => Datum::Text(text.into()),
            (_, None) => return Err(unfit("a number")),
            // It stays as it is written, unless it has fewer places than all of its column.
            (Kind::Numeral(places), Some(number)) => {
                let text = text.trim();
                let own = text.split_once('.').map_or(0, |it| it.1.len());
                let is_short = own < places.into() && !text.contains(['e', 'E']);
                let padded = number.text(column.kind).filter(|_| is_short);
                Datum::Text(padded.unwrap_or_else(|| text.into()))
            }
            (Kind::Integer, Some(Datum::Real(real)))
                if real.fract() == 0.0 && real.abs() < 9e15 =>
            {
                Datum::Integer(real as i64)
            }
            (Kind::Integer, Some(Datum::Real(_))) => return Err(unfit("an integer")),
            (_, Some(_)) if self.dialect == Dialect::Postgres => Datum::Text(text.trim().into()),
            (_, Some(number)) => number,
        })
    }

    /// A cell's column and value, as SQL.
    fn assignment(
        &self,
        statement: &mut Statement,
        table: &Table,
        cell: &Cell,
    ) -> Outcome<(String, String)> {
        let column = table.columns.iter().find(|column| name_for(&column.name) == cell.column);
        let column = column
            .ok_or_else(|| format!("{} has no column {}", cite(&table.name), cite(&cell.column)))?;
        let datum = cell.value.as_ref().map_or(Ok(Datum::Null), |text| self.datum(column, text))?;
        let is_real = matches!(datum, Datum::Real(_));
        let value = match (column.kind, statement.bind(self.dialect, datum, &column.declared)) {
            (Kind::Decimal(places), value) if is_real => format!("round({value}, {places})"),
            (_, value) => value,
        };
        Ok((quoted(&column.name), value))
    }

    fn row(&self, statement: &mut Statement, table: &str, key: Option<&RowKey>) -> Outcome<String> {
        let key = key.ok_or("that row was not read")?;
        Ok(self.table(table)?.row(statement, self.dialect, key))
    }

    /// `key` is the one that the write's row has now, if it has a row.
    pub(super) fn statement(&self, write: &Write, key: Option<&RowKey>) -> Outcome<Statement> {
        let mut statement = Statement::default();
        let mut assignments = |table, cells: &[Cell]| {
            cells
                .iter()
                .map(|cell| self.assignment(&mut statement, table, cell))
                .collect::<Outcome<Vec<_>>>()
        };
        let sql = match write {
            Write::Insert(name, cells) => {
                let (columns, values): (Vec<_>, Vec<_>) =
                    assignments(self.table(name)?, cells)?.into_iter().unzip();
                match columns.is_empty() {
                    true => format!("INSERT INTO {} DEFAULT VALUES", quoted(name)),
                    false => format!(
                        "INSERT INTO {} ({}) VALUES ({})",
                        quoted(name),
                        columns.join(", "),
                        values.join(", ")
                    ),
                }
            }
            Write::Set(name, _, cells) => {
                let all = assignments(self.table(name)?, cells)?;
                let new = all.iter().zip(cells).filter(|it| it.1.is_new);
                let guards =
                    String::from_iter(new.map(|((column, _), _)| format!(" AND {column} IS NULL")));
                let sets =
                    Vec::from_iter(all.iter().map(|(column, value)| format!("{column} = {value}")));
                statement.if_idle = Some(match guards.is_empty() {
                    true => kept(name, "changed"),
                    false => format!(
                        "a row of {} has that column already: use `replace value of node`",
                        cite(name)
                    ),
                });
                format!(
                    "UPDATE {} SET {} WHERE {}{guards}",
                    quoted(name),
                    sets.join(", "),
                    self.row(&mut statement, name, key)?
                )
            }
            Write::Replace(name, row, cells) => {
                let all = self.table(name)?.columns.iter().map(|column| name_for(&column.name));
                let absent = all
                    .filter(|name| cells.iter().all(|it| it.column != *name))
                    .map(|column| Cell { column, value: None, is_new: false });
                let cells = cells
                    .iter()
                    .map(|cell| Cell { is_new: false, ..cell.clone() })
                    .chain(absent)
                    .collect();
                return self.statement(&Write::Set(name.clone(), *row, cells), key);
            }
            Write::Delete(name, _) => {
                statement.if_idle = Some(kept(name, "deleted"));
                format!(
                    "DELETE FROM {} WHERE {}",
                    quoted(name),
                    self.row(&mut statement, name, key)?
                )
            }
            Write::AddTable(name, columns) => {
                let key = Vec::from_iter(
                    columns.iter().filter(|it| it.is_key).map(|it| quoted(&it.name)),
                );
                let key = (!key.is_empty()).then(|| format!("PRIMARY KEY ({})", key.join(", ")));
                format!(
                    "CREATE TABLE {} ({})",
                    quoted(name),
                    Vec::from_iter(columns.iter().map(definition).chain(key)).join(", ")
                )
            }
            Write::AddColumn(name, column) => format!(
                "ALTER TABLE {} ADD COLUMN {}",
                quoted(&self.table(name)?.name),
                definition(column)
            ),
            Write::DropTable(name) => format!("DROP TABLE {}", quoted(&self.table(name)?.name)),
            Write::DropColumn(name, column) => {
                let table = self.table(name)?;
                let own = table.columns.iter().find(|own| is_named(&own.name, column));
                let own =
                    own.ok_or_else(|| format!("{} has no column {}", cite(name), cite(column)))?;
                format!("ALTER TABLE {} DROP COLUMN {}", quoted(&table.name), quoted(&own.name))
            }
            Write::Root(..) => return Err("this is no XML file".into()),
        };
        Ok(Statement { sql, ..statement })
    }
}
