//! Writes a group's `SELECT`. A condition is pushed down only where SQL gives it XQuery's meaning.

use emud_xquery::needs::{Comparison, Condition, Field, Literal, Step};

use super::layout::{Group, Layout};
use super::sql::{Datum, Statement, quoted};
use super::sqlite::NUMBER_OF;
use crate::schema::{Column, Dialect, Identity, Kind};

/// A statement. Its rows have, for each access in turn, the key and then the layout's columns.
pub(crate) struct Selection {
    pub(crate) statement: Statement,
    /// The conditions that it leaves to the root.
    pub(crate) lifted: Vec<Condition>,
}

struct Writer<'a, 'b> {
    layout: &'b Layout<'a>,
    group: &'b Group<'a>,
    statement: Statement,
}

impl<'a> Layout<'a> {
    /// `keys` are the values of fields that have been read already.
    pub(crate) fn select(&self, group: &Group<'a>, keys: &[(Field, Vec<Literal>)]) -> Selection {
        let mut writer = Writer { layout: self, group, statement: Statement::default() };
        let mut outputs = Vec::new();
        let mut inputs = Vec::new();
        let mut tests = Vec::new();
        let mut lifted = Vec::new();
        for (at, access) in group.accesses.iter().enumerate() {
            let table = &self.tables[access.table];
            let as_text = if self.dialect == Dialect::Postgres { "::text" } else { "" };
            outputs.extend(table.key().iter().map(|(name, ..)| format!("t{at}.{name}{as_text}")));
            outputs.extend(
                self.columns[&access.table]
                    .iter()
                    .map(|column| writer.output(at, &table.columns[*column])),
            );
            inputs.push(match (&table.identity, quoted(&table.name)) {
                (Identity::None, name) => {
                    format!("(SELECT row_number() OVER () AS \"#\", * FROM {name}) t{at}")
                }
                (_, name) => format!("{name} t{at}"),
            });
            let narrowing = self
                .links
                .iter()
                .filter(|link| self.end(group, &link.of).is_some_and(|end| end.0 == at));
            let narrowing = narrowing.filter_map(|link| {
                Some(among(&link.of, &keys.iter().find(|it| it.0 == link.by)?.1))
            });
            for condition in
                access.scan.iter().flat_map(|scan| scan.conditions.clone()).chain(narrowing)
            {
                let bound = writer.statement.parameters.len();
                match writer.test(at, &condition) {
                    Some(test) => tests.push(test),
                    None => {
                        writer.statement.parameters.truncate(bound);
                        lifted.push(condition);
                    }
                }
            }
        }
        for ((a, own), (b, other)) in self.joins(group) {
            tests.push(format!(
                "{} = {}",
                writer.value(a, own, false),
                writer.value(b, other, false)
            ));
        }
        let filter = if tests.is_empty() {
            String::new()
        } else {
            format!(" WHERE {}", tests.join(" AND "))
        };
        writer.statement.sql =
            format!("SELECT {} FROM {}{filter}", outputs.join(", "), inputs.join(", "));
        Selection { statement: writer.statement, lifted }
    }
}

/// The condition that a field has one of these values.
pub(crate) fn among((_, name): &Field, values: &[Literal]) -> Condition {
    Condition::Compare(vec![Step::Child(name.clone())], Comparison::Equal, values.into())
}

impl Writer<'_, '_> {
    fn output(&self, at: usize, column: &Column) -> String {
        let name = format!("t{at}.{}", quoted(&column.name));
        match (self.layout.dialect, column.kind) {
            (Dialect::Sqlite, Kind::Decimal(places)) => {
                format!("iif(typeof({name}) = 'real', round({name}, {places}), {name})")
            }
            (Dialect::Sqlite, Kind::Spelled) => format!("CAST({name} AS TEXT)"),
            (Dialect::Sqlite, _) => name,
            (Dialect::Postgres, Kind::Binary) => format!("upper(encode({name}, 'hex'))"),
            (Dialect::Postgres, _) => format!("{name}::text"),
        }
    }

    /// A column as it is compared: as the value that XML shows, and by code point.
    fn value(&self, at: usize, column: &Column, is_ordered: bool) -> String {
        let name = format!("t{at}.{}", quoted(&column.name));
        let output = self.output(at, column);
        match (self.layout.dialect, column.kind) {
            (Dialect::Sqlite, Kind::Numeral(_)) => format!("{NUMBER_OF}({name})"),
            (Dialect::Sqlite, kind) if kind.is_textual() => format!("{output} COLLATE BINARY"),
            (Dialect::Sqlite, _) => output,
            // A database's own collation takes only the same bytes for equal, and most indexes have it.
            (Dialect::Postgres, Kind::Text) if !is_ordered => format!("{name} COLLATE \"default\""),
            (Dialect::Postgres, Kind::Text | Kind::Spelled) => format!("{output} COLLATE \"C\""),
            (Dialect::Postgres, _) if column.declared == "real" => format!("{output}::float8"),
            (Dialect::Postgres, _) => name,
        }
    }

    fn constant(&mut self, column: &Column, literal: &Literal) -> Option<String> {
        let dialect = self.layout.dialect;
        let (value, cast) = match literal {
            Literal::Text(text) if column.kind.is_textual() && !text.contains('\0') => {
                (Datum::Text(text.clone()), "text")
            }
            Literal::Number(text) if column.kind.is_numeric() => {
                match (Datum::number(text)?, dialect) {
                    (whole @ Datum::Integer(_), _) => (whole, "bigint"),
                    // A double holds no more digits than these exactly.
                    (real, Dialect::Sqlite) => (
                        Some(real).filter(|_| text.len() <= 16 || column.kind == Kind::Double)?,
                        "",
                    ),
                    (_, Dialect::Postgres) => (Datum::Text(text.clone()), "numeric"),
                }
            }
            _ => return None,
        };
        Some(self.statement.bind(dialect, value, cast))
    }

    /// Where SQL says NULL, XQuery says false, which matters only under `not`.
    fn test(&mut self, at: usize, condition: &Condition) -> Option<String> {
        let layout = self.layout;
        let table = self.group.accesses[at].table;
        let column = |path: &[Step]| match path {
            [Step::Child(name)] => layout.column(table, name),
            [Step::Child(name), Step::Child(text)] if text == "text()" => {
                layout.column(table, name)
            }
            _ => None,
        };
        Some(match condition {
            Condition::Compare(path, how, literals) => {
                let column = column(path)?;
                let is_ordered = !matches!(how, Comparison::Equal | Comparison::Unequal);
                if is_ordered && column.kind.is_textual() && !layout.is_utf8 {
                    return None;
                }
                let value = self.value(at, column, is_ordered);
                let constants = literals
                    .iter()
                    .map(|it| self.constant(column, it))
                    .collect::<Option<Vec<_>>>()?;
                match (&constants[..], how) {
                    ([], _) => "1 = 0".into(),
                    // PostgreSQL puts NaN above all numbers.
                    ([one], Comparison::Greater | Comparison::AtLeast)
                        if layout.dialect == Dialect::Postgres
                            && column.kind.is_numeric()
                            && column.kind != Kind::Integer =>
                    {
                        format!("({value} {} {one} AND {value} <> 'NaN')", how.sign())
                    }
                    ([one], _) => format!("{value} {} {one}", how.sign()),
                    (_, Comparison::Equal) => format!("{value} IN ({})", constants.join(", ")),
                    _ => return None,
                }
            }
            Condition::Exists(path) => format!("t{at}.{} IS NOT NULL", quoted(&column(path)?.name)),
            Condition::Contains(path, text) | Condition::StartsWith(path, text) => {
                let column = column(path)?;
                let value = self.value(at, column, true);
                let part = self.constant(column, &Literal::Text(text.clone()))?;
                let function = if layout.dialect == Dialect::Sqlite { "instr" } else { "strpos" };
                format!(
                    "{function}({value}, {part}) {}",
                    if matches!(condition, Condition::Contains(..)) { "> 0" } else { "= 1" }
                )
            }
            Condition::Not(inner) => format!("({}) IS NOT TRUE", self.test(at, inner)?),
            Condition::And(both) => {
                format!("({} AND {})", self.test(at, &both[0])?, self.test(at, &both[1])?)
            }
            Condition::Or(both) => {
                format!("({} OR {})", self.test(at, &both[0])?, self.test(at, &both[1])?)
            }
        })
    }
}
