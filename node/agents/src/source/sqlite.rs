//! SQLite. It cannot prepare a transaction, so a prepared one is an open one whose statements are in
//! the ledger. They are run again after a crash, unless the database has the transaction's name,
//! which is committed along with them.

use std::time::Duration;

use emud_core::Disk;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Batch, Connection, MAIN_DB, OpenFlags, ToSql, params_from_iter};

use super::Outcome;
use super::sql::{Datum, Engine, MAX_ROWS, Statement, quoted, too_many_rows};
use crate::schema::{Column, Dialect, Identity, Kind, Table};

pub(crate) const MAGIC: &[u8] = b"SQLite format 3\0";
/// The table that holds the names of committed transactions.
const COMMITS: &str = "emud_commits";
/// The declared types of a CSV file's columns. SQLite keeps both as text.
pub(super) const NUMERAL: &str = "NUMERAL_TEXT";
pub(super) const UNTYPED: &str = "UNTYPED_TEXT";
/// That of its numbers in a working copy of release 0.1.0, which are padded but never rounded.
const PADDED: &str = "PADDED_NUMBER";
/// The function that reads a numeral. `CAST` may round the last digit otherwise than a query does.
pub(super) const NUMBER_OF: &str = "number";
const BUSY_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Sqlite {
    pub(super) connection: Connection,
    /// Where a database that is held in memory is saved at each commit.
    image: Option<(Disk, String)>,
    prepared: Option<String>,
    /// Once the transaction has executed something: the foreign keys that were broken before.
    violations: Option<Vec<Vec<String>>>,
}

pub(super) fn cause(error: rusqlite::Error) -> String {
    match error {
        // Without the statement, which may name what is not shared.
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    }
}

impl ToSql for Datum {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Self::Null => ValueRef::Null,
            Self::Integer(number) => ValueRef::Integer(*number),
            Self::Real(number) => ValueRef::Real(*number),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

fn datum(value: ValueRef<'_>) -> Datum {
    match value {
        ValueRef::Null => Datum::Null,
        ValueRef::Integer(number) => Datum::Integer(number),
        ValueRef::Real(number) => Datum::Real(number),
        ValueRef::Text(text) => Datum::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => Datum::Blob(bytes.into()),
    }
}

/// By SQLite's rules of affinity, and then by the name.
fn kind(declared: &str) -> Kind {
    let name = declared.to_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let size = name.split_once('(').map(|it| it.1.trim_end_matches(')'));
    let places = size.map(|size| {
        size.split_once(',').map_or(Some(0), |it| it.1.trim().parse().ok()).unwrap_or(0).min(18)
    });
    match places {
        _ if has(&[NUMERAL]) => Kind::Numeral(places.unwrap_or(0)),
        _ if has(&[UNTYPED]) => Kind::Untyped,
        _ if has(&["INT"]) => Kind::Integer,
        _ if has(&["CHAR", "CLOB", "TEXT"]) => Kind::Text,
        _ if has(&["BLOB"]) => Kind::Binary,
        _ if has(&["REAL", "FLOA", "DOUB"]) => Kind::Double,
        _ if has(&[PADDED]) => Kind::Number(places.unwrap_or(0)),
        Some(places) if has(&["NUM", "DEC"]) => Kind::Decimal(places),
        _ if has(&["NUM", "DEC", "MONEY"]) => Kind::Number(0),
        _ if has(&["DATE", "TIME", "UUID", "JSON", "STRING"]) => Kind::Spelled,
        _ => Kind::Any,
    }
}

impl Sqlite {
    fn new(connection: Connection) -> Outcome<Self> {
        let number = |call: &mut Context<'_>| {
            Ok(call.get_raw(0).as_str().ok().and_then(Datum::number).unwrap_or(Datum::Null))
        };
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC;
        connection.create_scalar_function(NUMBER_OF, 1, flags, number).map_err(cause)?;
        Ok(Self { connection, image: None, prepared: None, violations: None })
    }

    /// A database in memory. Empty bytes give an empty one.
    pub(crate) fn from_image(bytes: &[u8]) -> Outcome<Self> {
        let mut connection = Connection::open_in_memory().map_err(cause)?;
        let mut bytes = bytes.to_vec();
        // These two bytes ask for a write-ahead log, which memory cannot have.
        bytes.iter_mut().skip(18).take(2).for_each(|version| *version = 1);
        if !bytes.is_empty() {
            connection
                .deserialize_read_exact(MAIN_DB, &bytes[..], bytes.len(), false)
                .map_err(cause)?;
        }
        Self::new(connection)
    }

    pub(crate) fn from_script(script: &str) -> Result<Self, (String, Option<usize>)> {
        let database = Self::from_image(&[]).map_err(|cause| (cause, None))?;
        let mut batch = Batch::new(&database.connection, script);
        let mut done = 0;
        loop {
            let line = |at: usize| {
                Some(script[..script.floor_char_boundary(at)].matches('\n').count() + 1)
            };
            let mut statement = match batch.next() {
                Ok(Some(statement)) => statement,
                Ok(None) => break,
                Err(rusqlite::Error::SqlInputError { msg, sql, offset, .. }) => {
                    return Err((
                        msg,
                        line(script.len().saturating_sub(sql.len()) + offset.max(0) as usize),
                    ));
                }
                Err(error) => {
                    return Err((
                        cause(error),
                        line(script.len() - script[done..].trim_start().len()),
                    ));
                }
            };
            let start = script.len() - script[done..].trim_start().len();
            done = script
                .floor_char_boundary(done + statement.expanded_sql().map_or(0, |sql| sql.len()));
            statement.raw_query().next().map_err(|error| (cause(error), line(start)))?;
        }
        if !database.connection.is_autocommit() {
            return Err(("the script ends within a transaction".into(), None));
        }
        Ok(database)
    }

    pub(crate) fn from_file(path: &std::path::Path, flags: OpenFlags) -> Outcome<Self> {
        let connection = Connection::open_with_flags(path, flags).map_err(cause)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(cause)?;
        Self::new(connection)
    }

    /// Opens a file, which starts as `first` if it is not there.
    pub(super) fn open((disk, file): (Disk, String), first: &[u8]) -> Outcome<Self> {
        let failure = |error| format!("cannot use {file}: {error}");
        let Some(path) = disk.path(&file) else {
            let saved = disk.read(&file).map_err(failure)?;
            if saved.is_none() {
                disk.replace(&file, first).map_err(failure)?;
            }
            return Ok(Self {
                image: Some((disk, file)),
                ..Self::from_image(saved.as_deref().unwrap_or(first))?
            });
        };
        if !path.exists() {
            disk.replace(&file, first).map_err(failure)?;
        }
        Self::from_file(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)
    }

    pub(crate) fn image(&mut self) -> Outcome<Vec<u8>> {
        // A database without a page has no image.
        if self.texts("PRAGMA page_count", &[])?.concat() == ["0"] {
            return Ok(Vec::new());
        }
        Ok(self.connection.serialize(MAIN_DB).map_err(cause)?.to_vec())
    }

    /// Its tables, if it is sound.
    pub(crate) fn check(&mut self) -> Outcome<Vec<Table>> {
        match self.texts("PRAGMA quick_check(1)", &[])?.concat().concat() {
            verdict if verdict == "ok" => self.tables(),
            verdict => Err(verdict.replace('\n', " ")),
        }
    }

    fn texts(&mut self, sql: &str, parameters: &[&str]) -> Outcome<Vec<Vec<String>>> {
        let parameters = parameters.iter().map(|it| Datum::Text((*it).into())).collect();
        let rows = self.query(&Statement { parameters, ..Statement::plain(sql) })?;
        Ok(rows
            .iter()
            .map(|row| row.iter().map(|it| it.text(Kind::Any).unwrap_or_default()).collect())
            .collect())
    }

    fn table(&mut self, name: &str, is_view: bool, has_rowid: bool) -> Outcome<Table> {
        let info = self.texts(
            "SELECT name, type, \"notnull\", pk FROM pragma_table_xinfo(?1) WHERE hidden != 1",
            &[name],
        )?;
        let indexes = self.texts(
            "SELECT i.name, l.\"unique\" AND NOT l.partial AND (SELECT count(*) FROM pragma_index_info(l.name)) = 1 \
             FROM pragma_index_list(?1) l, pragma_index_info(l.name) i WHERE i.seqno = 0",
            &[name],
        )?;
        let mut key = Vec::from_iter(info.iter().filter(|row| row[3] != "0"));
        key.sort_by_key(|row| row[3].parse::<u32>().ok());
        let column = |row: &Vec<String>| {
            let is_key = key.len() == 1 && key[0] == row;
            let index = indexes
                .iter()
                .filter(|it| it[0] == row[0])
                .map(|it| it[1] == "1")
                .chain(is_key.then_some(true))
                .max();
            Column {
                name: row[0].clone(),
                declared: row[1].clone(),
                kind: kind(&row[1]),
                is_required: row[2] == "1",
                index,
            }
        };
        let is_free =
            |alias: &&str| has_rowid && info.iter().all(|row| !row[0].eq_ignore_ascii_case(alias));
        let identity = match ["rowid", "_rowid_", "oid"].into_iter().find(is_free) {
            _ if is_view => Identity::None,
            Some(alias) => Identity::Address(alias.into()),
            None if key.is_empty() => Identity::None,
            None => Identity::Key(
                key.iter().map(|row| (row[0].clone(), String::new(), false)).collect(),
            ),
        };
        Ok(Table {
            name: name.into(),
            columns: info.iter().map(column).collect(),
            identity,
            rows: 0,
        })
    }

    fn run(&mut self, sql: &str) -> Outcome<()> {
        self.connection.execute_batch(sql).map_err(cause)
    }

    /// The rows that break a foreign key, if any key is checked only at the commit.
    fn deferred_violations(&mut self) -> Outcome<Vec<Vec<String>>> {
        match self.texts("SELECT 1 FROM sqlite_schema WHERE sql LIKE '%DEFERRED%'", &[])?.is_empty()
        {
            true => Ok(Vec::new()),
            false => self.texts("PRAGMA foreign_key_check", &[]),
        }
    }

    fn is_committed(&mut self, name: &str) -> Outcome<bool> {
        Ok(!self.texts("SELECT 1 FROM sqlite_schema WHERE name = ?1", &[COMMITS])?.is_empty()
            && !self
                .texts(&format!("SELECT 1 FROM {COMMITS} WHERE name = ?1"), &[name])?
                .is_empty())
    }

    fn replay(&mut self, name: &str, statements: &[Statement]) -> Outcome<()> {
        self.roll_back();
        self.run("BEGIN IMMEDIATE")?;
        let statements = if self.is_committed(name)? { &[] } else { statements };
        let executed = statements.iter().try_for_each(|it| self.execute(it).map(drop));
        executed.and_then(|()| self.prepare(name)).inspect_err(|_| self.roll_back())
    }
}

impl Engine for Sqlite {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn tables(&mut self) -> Outcome<Vec<Table>> {
        let listed = self.texts(
            "SELECT name, type, wr FROM pragma_table_list WHERE schema = 'main' AND type != 'shadow' \
             AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\' AND name != ?1 ORDER BY name",
            &[COMMITS],
        )?;
        // A view of something that is gone has no columns to tell of.
        Ok(listed
            .iter()
            .filter_map(|row| self.table(&row[0], row[1] == "view", row[2] == "0").ok())
            .collect())
    }

    fn query(&mut self, statement: &Statement) -> Outcome<Vec<Vec<Datum>>> {
        let mut prepared = self.connection.prepare_cached(&statement.sql).map_err(cause)?;
        let rows = prepared.query_map(params_from_iter(&statement.parameters), |row| {
            (0..row.as_ref().column_count()).map(|at| row.get_ref(at).map(datum)).collect()
        });
        let rows: Vec<_> =
            rows.and_then(|rows| rows.take(MAX_ROWS + 1).collect()).map_err(cause)?;
        if rows.len() > MAX_ROWS { Err(too_many_rows()) } else { Ok(rows) }
    }

    fn begin(&mut self, locked: Option<&[&Table]>) -> Outcome<Vec<String>> {
        self.run(if locked.is_some() { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        Ok(Vec::new())
    }

    /// Its one lock has done that.
    fn exclude_writers(&mut self) -> Outcome<()> {
        Ok(())
    }

    fn execute(&mut self, statement: &Statement) -> Outcome<u64> {
        if self.violations.is_none() {
            self.violations = Some(self.deferred_violations()?);
        }
        let parameters = params_from_iter(&statement.parameters);
        statement.check(self.connection.execute(&statement.sql, parameters).map_err(cause)? as u64)
    }

    fn roll_back(&mut self) {
        self.prepared = None;
        self.violations = None;
        // This fails only if no transaction is open.
        _ = self.run("ROLLBACK");
    }

    fn prepare(&mut self, name: &str) -> Outcome<()> {
        if let Some(before) = self.violations.take() {
            if let Some(broken) =
                self.deferred_violations()?.iter().find(|row| !before.contains(row))
            {
                return Err(format!("a foreign key of {} would be broken", quoted(&broken[0])));
            }
            self.run(&format!(
                "CREATE TABLE IF NOT EXISTS {COMMITS} (name TEXT PRIMARY KEY) WITHOUT ROWID"
            ))?;
            self.texts(&format!("INSERT INTO {COMMITS} VALUES (?1)"), &[name])?;
        }
        self.prepared = Some(name.into());
        Ok(())
    }

    fn recover(
        &mut self,
        _family: &str,
        prepared: Option<(&str, &[Statement])>,
    ) -> Outcome<Vec<String>> {
        prepared
            .map_or(Ok(()), |(name, statements)| self.replay(name, statements))
            .map(|()| Vec::new())
    }

    fn commit(&mut self, name: &str, statements: &[Statement]) -> Outcome<()> {
        if self.prepared.as_deref() != Some(name) || self.connection.is_autocommit() {
            self.replay(name, statements)?;
        }
        self.run("COMMIT")?;
        self.prepared = None;
        match self.image.clone().filter(|_| !statements.is_empty()) {
            Some((disk, file)) => {
                disk.replace(&file, &self.image()?).map_err(|error| error.to_string())
            }
            None => Ok(()),
        }
    }

    fn abort(&mut self, _name: &str) -> Outcome<()> {
        self.roll_back();
        Ok(())
    }
}
