//! A source that has tables, on either engine.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::cite;
use emud_xquery::needs::Literal;
use emud_xquery::{Typing, is_exact_numeral};

use super::apply::{Targets, apply};
use super::extract::Rows;
use super::sheet::Sheet;
use super::sql::{Datum, Engine, RowKey, Statement, quoted};
use super::{Extract, Layout, MAX_KEYS, Outcome, Reading, Source, Write, WriteSet};
use crate::agent::Fragment;
use crate::schema::{Dialect, Identity, Kind, Schema, Table};

/// A table with more rows is not counted again whenever it is read or changed.
const RECOUNTED: u64 = 100_000;

pub(super) struct Tables {
    engine: Box<dyn Engine>,
    shared: Option<BTreeMap<String, Vec<String>>>,
    /// The CSV file that is written anew after each commit.
    sheet: Option<Sheet>,
    /// Only what is shared. No other name ever gets into a statement, but for a key's.
    tables: Vec<Table>,
    /// The keys of the rows that the transaction has read, by table.
    read: Vec<(String, Vec<RowKey>)>,
    /// The tables that it could not lock, and what it has read of them.
    unlocked: Vec<String>,
    unlocked_reads: Vec<UnlockedRead>,
}

struct UnlockedRead {
    table: String,
    statement: Statement,
    digest: u64,
}

/// What could not be locked must be as it was read, and nobody may be about to change it. By now
/// the transaction holds all its locks everywhere, so it is serialisable as of this moment.
fn validate(engine: &mut dyn Engine, reads: &[UnlockedRead]) -> Outcome<()> {
    if !reads.is_empty() {
        engine.exclude_writers()?;
    }
    for read in reads {
        if digest(&engine.query(&read.statement)?) != read.digest {
            return Err(format!("{} was changed after it had been read", cite(&read.table)));
        }
    }
    Ok(())
}

fn statements(writes: &WriteSet) -> &[Statement] {
    if let WriteSet::Statements(all) = writes { all } else { &[] }
}

/// Keeps what is shared, all of which must be there.
pub(crate) fn share(
    tables: &mut Vec<Table>,
    shared: &BTreeMap<String, Vec<String>>,
) -> Outcome<()> {
    for (name, columns) in shared {
        let names = Vec::from_iter(tables.iter().map(|it| it.name.clone())).join(", ");
        let table = tables.iter_mut().find(|table| table.name == *name);
        let table = table
            .ok_or_else(|| format!("there is no table {} to share, only: {names}", cite(name)))?;
        if let Some(stray) =
            columns.iter().find(|name| table.columns.iter().all(|own| own.name != **name))
        {
            return Err(format!("{} has no column {} to share", cite(name), cite(stray)));
        }
        table.columns.retain(|column| columns.is_empty() || columns.contains(&column.name));
    }
    tables.retain(|table| shared.contains_key(&table.name));
    Ok(())
}

fn count(engine: &mut dyn Engine, table: &Table) -> Outcome<u64> {
    if table.rows > RECOUNTED {
        return Ok(table.rows);
    }
    let rows = engine.query(&Statement::plain(format!(
        "SELECT CAST(count(*) AS TEXT) FROM {}",
        quoted(&table.name)
    )))?;
    Ok(rows.concat().first().and_then(|it| it.text(Kind::Any)?.parse().ok()).unwrap_or(0))
}

fn is_utf8(engine: &mut dyn Engine) -> Outcome<bool> {
    let (sql, name) = match engine.dialect() {
        Dialect::Sqlite => ("PRAGMA encoding", "UTF-8"),
        Dialect::Postgres => ("SHOW server_encoding", "UTF8"),
    };
    Ok(engine.query(&Statement::plain(sql))?.concat() == [Datum::Text(name.into())])
}

/// The same for the same rows in any order.
fn digest(rows: &[Vec<Datum>]) -> u64 {
    let mut hashes = Vec::from_iter(rows.iter().map(emud_core::fingerprint));
    hashes.sort_unstable();
    emud_core::fingerprint(&hashes)
}

/// A column's values as constants, if they are few and each means just what its cell does.
fn literals<'a>(
    kind: Kind,
    cells: impl Iterator<Item = &'a Option<String>>,
) -> Option<Vec<Literal>> {
    let literal = |text: &String| match kind.typing() {
        Typing::Numeral if !is_exact_numeral(text) => None,
        Typing::Exact | Typing::Numeral => text
            .bytes()
            .all(|it| it.is_ascii_digit() || b"-.".contains(&it))
            .then(|| Literal::Number(text.clone())),
        _ => (kind.is_textual() && !text.contains(char::is_control))
            .then(|| Literal::Text(text.clone())),
    };
    let distinct: BTreeSet<&String> = cells.flatten().collect();
    Some(distinct).filter(|it| it.len() <= MAX_KEYS)?.into_iter().map(literal).collect()
}

impl Tables {
    pub(super) fn new(
        engine: Box<dyn Engine>,
        shared: Option<BTreeMap<String, Vec<String>>>,
        sheet: Option<Sheet>,
    ) -> Self {
        Self {
            engine,
            shared,
            sheet,
            tables: Vec::new(),
            read: Vec::new(),
            unlocked: Vec::new(),
            unlocked_reads: Vec::new(),
        }
    }

    fn fetch(&mut self, fragment: &Fragment, locks: bool) -> Outcome<Reading> {
        let engine = &mut *self.engine;
        let tables = &self.tables;
        let mut layout = Layout::new(engine.dialect(), tables, fragment);
        layout.is_utf8 = is_utf8(engine)?;
        if let Some(slip) =
            layout.warnings.iter().find(|it| locks && it.contains(super::layout::NO_COLUMN))
        {
            return Err(slip.clone());
        }
        self.unlocked_reads.clear();
        self.unlocked = engine.begin(
            locks.then(|| Vec::from_iter(layout.columns.keys().map(|at| &tables[*at]))).as_deref(),
        )?;
        let mut found = BTreeMap::<usize, BTreeMap<RowKey, Vec<Option<String>>>>::new();
        let mut keys = Vec::new();
        let mut done = Vec::new();
        for group in &layout.groups {
            let statement = layout.select(group, &keys).statement;
            let exports: BTreeSet<_> = fragment
                .links
                .iter()
                .filter(|link| layout.end(group, &link.by).is_some())
                .map(|link| &link.by)
                .collect();
            if exports.is_empty() && done.contains(&statement) {
                continue;
            }
            let mut own = vec![Vec::new(); group.accesses.len()];
            let yielded = engine.query(&statement)?;
            let mut names = group.accesses.iter().map(|access| &tables[access.table].name);
            if let Some(table) = names.find(|name| self.unlocked.contains(name)) {
                self.unlocked_reads.push(UnlockedRead {
                    table: table.clone(),
                    statement: statement.clone(),
                    digest: digest(&yielded),
                });
            }
            for row in yielded {
                let mut values = row.into_iter();
                for (access, rows) in group.accesses.iter().zip(&mut own) {
                    let table = &tables[access.table];
                    let columns = &layout.columns[&access.table];
                    let key = table.take_key(layout.dialect, &mut values);
                    let cells = columns.iter().zip(&mut values);
                    let cells = cells.map(|(at, value)| value.text(table.columns[*at].kind));
                    rows.push((key, Vec::from_iter(cells)));
                }
            }
            // Rows mostly come in order, and a map is built from those in linear time.
            let own = Vec::from_iter(own.into_iter().map(BTreeMap::from_iter));
            keys.extend(exports.into_iter().filter_map(|field| {
                let (at, column) = layout.end(group, field)?;
                let table = group.accesses[at].table;
                let place = layout.columns[&table]
                    .iter()
                    .position(|it| tables[table].columns[*it].name == column.name)?;
                Some((
                    field.clone(),
                    literals(column.kind, own[at].values().filter_map(|cells| cells.get(place)))?,
                ))
            }));
            for (access, mut rows) in group.accesses.iter().zip(own) {
                found.entry(access.table).or_default().append(&mut rows);
            }
            done.push(statement);
        }
        let mut extract = Vec::new();
        self.read.clear();
        for (at, columns) in &layout.columns {
            let (table, (row_keys, mut rows)): (_, (Vec<_>, Vec<_>)) =
                (&tables[*at], found.remove(at).into_iter().flatten().unzip());
            let column = |(place, at): (usize, &usize)| {
                let cells = rows
                    .iter_mut()
                    .map(|cells| cells.get_mut(place).and_then(Option::take))
                    .collect();
                (table.columns[*at].name.clone(), table.columns[*at].kind.typing(), cells)
            };
            let columns = columns.iter().enumerate().map(column).collect();
            extract.push(Rows {
                table: table.name.clone(),
                total: count(engine, table)?,
                count: row_keys.len(),
                columns,
            });
            if locks {
                self.read.push((table.name.clone(), row_keys));
            }
        }
        Ok(Reading { extract: Extract::Tables(extract), keys, warnings: layout.warnings })
    }
}

impl Source for Tables {
    fn describe(&mut self) -> Outcome<Schema> {
        let mut tables = self.engine.tables()?;
        self.shared.iter().try_for_each(|shared| share(&mut tables, shared))?;
        for table in &mut tables {
            table.rows =
                self.tables.iter().find(|old| old.name == table.name).map_or(0, |old| old.rows);
            // One that cannot be read says why when a query asks for it.
            table.rows = count(&mut *self.engine, table).unwrap_or(0);
        }
        self.tables = tables;
        let mut published = self.tables.clone();
        for table in &mut published {
            if let Identity::Key(key) = &mut table.identity {
                key.retain(|(name, ..)| table.columns.iter().any(|column| column.name == *name));
            }
        }
        Ok(Schema::Tables(self.engine.dialect(), published))
    }

    fn read(&mut self, fragment: &Fragment, locks: bool) -> Outcome<Reading> {
        let reading = self.fetch(fragment, locks);
        if !locks || reading.is_err() {
            self.engine.roll_back();
        }
        reading
    }

    fn prepare(&mut self, name: &str, writes: &[Write]) -> Outcome<(WriteSet, u64)> {
        let is_of_table =
            |write: &Write| matches!(write, Write::AddTable(..) | Write::DropTable(_));
        if self.sheet.is_some() && writes.iter().any(is_of_table) {
            return Err("a CSV file has exactly one table".into());
        }
        let engine = &mut *self.engine;
        let targets = Targets::find(engine, &self.tables, &self.read, &self.unlocked, writes)?;
        validate(engine, &self.unlocked_reads)?;
        let (statements, changes) = apply(engine, &self.tables, targets, writes)?;
        engine.prepare(name)?;
        Ok((WriteSet::Statements(statements), changes))
    }

    fn recover(
        &mut self,
        family: &str,
        prepared: Option<(&str, &WriteSet)>,
    ) -> Outcome<Vec<String>> {
        self.engine.recover(family, prepared.map(|(name, writes)| (name, statements(writes))))
    }

    fn commit(&mut self, name: &str, writes: &WriteSet) -> Outcome<()> {
        self.engine.commit(name, statements(writes))?;
        match self.sheet.as_ref().filter(|_| !statements(writes).is_empty()) {
            Some(sheet) => sheet.write(&mut *self.engine),
            None => Ok(()),
        }
    }

    fn abort(&mut self, name: &str) -> Outcome<()> {
        self.engine.abort(name)
    }
}
