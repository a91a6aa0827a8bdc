//! PostgreSQL, which takes part through `PREPARE TRANSACTION`. Its reads lock nothing, so a
//! transaction locks the tables that it reads against writers. That also keeps new rows out.
//! Such a lock takes the right to change the table, and one without it is left unlocked.

use std::error::Error;
use std::time::Duration;

use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls};

use emud_world::cite;

use super::Outcome;
use super::sql::{Datum, Engine, MAX_ROWS, Statement, quoted, too_many_rows};
use crate::schema::{Column, Dialect, Identity, Kind, Table};

/// A wait holds up the node's other jobs, so each is short.
const SESSION: &str = "SET lock_timeout = '2s'; SET statement_timeout = '30s'; SET DateStyle = ISO";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Each column that may be read, of each table on the search path. A domain counts as its base type.
const COLUMNS: &str = "
    SELECT c.relname::text, CASE WHEN c.relkind = 'r' AND c.relhassubclass THEN 'inherited' ELSE c.relkind::text END, a.attname::text,
        format_type(coalesce(nullif(t.typbasetype, 0), t.oid), -1),
        greatest(a.atttypmod, t.typtypmod)::text, a.attnotnull::text,
        (SELECT array_position(i.indkey::int2[], a.attnum)::text FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary),
        (SELECT bool_or(i.indisunique AND i.indnkeyatts = 1)::text FROM pg_index i WHERE i.indrelid = c.oid AND i.indkey[0] = a.attnum)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND pg_table_is_visible(c.oid)
        AND n.nspname NOT IN ('pg_catalog', 'information_schema') AND has_table_privilege(c.oid, 'SELECT')
    ORDER BY c.relname, a.attnum";

/// A table that this transaction has read, and that another has locked in order to change it.
const CONTESTED: &str = "
    SELECT c.relname::text
    FROM pg_locks own
    JOIN pg_locks other USING (database, relation)
    JOIN pg_class c ON c.oid = own.relation
    WHERE own.pid = pg_backend_pid() AND own.mode = 'AccessShareLock'
        AND other.pid IS DISTINCT FROM own.pid AND other.granted
        AND other.mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'ExclusiveLock')
        AND c.relkind IN ('r', 'p', 'm') AND c.relnamespace <> 'pg_catalog'::regnamespace";
/// It looks so many times, and this far apart, for a moment without such a table.
const LOOKS: u32 = 50;
const PAUSE: Duration = Duration::from_millis(20);

pub(super) struct Postgres {
    url: String,
    client: Option<Client>,
    /// While a transaction is open, a lost connection is not made again.
    is_open: bool,
    /// Materialised views and foreign tables, which cannot be locked.
    unlockable: Vec<String>,
}

/// Without the server's details, which may quote what is not shared.
fn cause(error: postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(own), _) if own.message().contains("prepared transactions are disabled") => {
            format!("{}: raise the server's `max_prepared_transactions`", own.message())
        }
        (Some(own), _) => own.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

fn kind(declared: &str, modifier: i32) -> Kind {
    match declared {
        "smallint" | "integer" | "bigint" => Kind::Integer,
        "numeric" if modifier >= 4 => {
            Kind::Decimal(u8::try_from((modifier - 4) & 0x7ff).unwrap_or(0))
        }
        "numeric" => Kind::Number(0),
        "real" | "double precision" => Kind::Double,
        "text" | "character varying" => Kind::Text,
        "bytea" => Kind::Binary,
        _ => Kind::Spelled,
    }
}

fn texts(statement: &Statement) -> Vec<Option<String>> {
    let text = |datum: &Datum| {
        datum
            .text(Kind::Any)
            .map(|text| if matches!(datum, Datum::Blob(_)) { format!("\\x{text}") } else { text })
    };
    statement.parameters.iter().map(text).collect()
}

fn typed(texts: &[Option<String>]) -> Vec<(&(dyn ToSql + Sync), Type)> {
    texts.iter().map(|text| (text as _, Type::TEXT)).collect()
}

impl Postgres {
    pub(super) fn new(url: String) -> Self {
        Self { url, client: None, is_open: false, unlockable: Vec::new() }
    }

    fn client(&mut self) -> Outcome<&mut Client> {
        if !self.is_open
            && self.client.as_mut().is_none_or(|client| client.is_valid(CONNECT_TIMEOUT).is_err())
        {
            let mut config: Config = self.url.parse().map_err(cause)?;
            let mut client = config
                .connect_timeout(CONNECT_TIMEOUT)
                .application_name("emud")
                .connect(NoTls)
                .map_err(cause)?;
            client.batch_execute(SESSION).map_err(cause)?;
            self.client = Some(client);
        }
        self.client.as_mut().ok_or_else(|| "the connection was lost".into())
    }

    fn run(&mut self, sql: &str) -> Outcome<()> {
        self.client()?.batch_execute(sql).map_err(cause)
    }

    /// Says whether it had the right to.
    fn lock(&mut self, table: &str, mode: &str) -> Outcome<bool> {
        let sql = format!("SAVEPOINT l; LOCK TABLE {} IN {mode} MODE; RELEASE l", quoted(table));
        match self.client()?.batch_execute(&sql) {
            Err(error) if error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                self.run("ROLLBACK TO l; RELEASE l").map(|()| false)
            }
            done => done.map(|()| true).map_err(cause),
        }
    }

    /// The names of the prepared transactions that agents have left in this database.
    fn prepared(&mut self) -> Outcome<Vec<String>> {
        let rows = self.query(&Statement::plain("SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND gid LIKE 'emud %'"))?;
        Ok(rows.concat().iter().filter_map(|it| it.text(Kind::Text)).collect())
    }

    /// One that is not there has been finished before.
    fn finish(&mut self, verb: &str, name: &str) -> Outcome<()> {
        match self.prepared()?.iter().any(|own| own == name) {
            true => self.run(&format!("{verb} PREPARED {}", Datum::Text(name.into()))),
            false => Ok(()),
        }
    }
}

impl Engine for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn tables(&mut self) -> Outcome<Vec<Table>> {
        let rows = self.query(&Statement::plain(COLUMNS))?;
        let rows: Vec<Vec<String>> = rows
            .iter()
            .map(|row| row.iter().map(|it| it.text(Kind::Text).unwrap_or_default()).collect())
            .collect();
        self.unlockable = rows
            .iter()
            .filter(|row| ["m", "f"].contains(&&*row[1]))
            .map(|row| row[0].clone())
            .collect();
        let column = |row: &Vec<String>| Column {
            name: row[2].clone(),
            declared: row[3].clone(),
            kind: kind(&row[3], row[4].parse().unwrap_or(-1)),
            is_required: row[5] == "true",
            index: row[7].parse().ok(),
        };
        let table = |rows: &[Vec<String>]| {
            let mut key = Vec::from_iter(
                rows.iter().filter_map(|row| Some((row[6].parse::<u32>().ok()?, column(row)))),
            );
            key.sort_by_key(|it| it.0);
            let identity = match (key.is_empty(), &*rows[0][1]) {
                // Its rows lie in several tables, and no key or address holds across those.
                (_, "inherited") | (true, "p") => Identity::Key(vec![
                    ("tableoid".into(), "oid".into(), true),
                    ("ctid".into(), "tid".into(), false),
                ]),
                (false, _) => Identity::Key(
                    key.into_iter()
                        .map(|(_, it)| (it.name, it.declared, it.kind == Kind::Integer))
                        .collect(),
                ),
                (true, "r") => Identity::Address("ctid".into()),
                (true, _) => Identity::None,
            };
            Table {
                name: rows[0][0].clone(),
                columns: rows.iter().map(column).collect(),
                identity,
                rows: 0,
            }
        };
        Ok(rows.chunk_by(|a, b| a[0] == b[0]).map(table).collect())
    }

    fn query(&mut self, statement: &Statement) -> Outcome<Vec<Vec<Datum>>> {
        let texts = texts(statement);
        let rows = self.client()?.query_typed_raw(&statement.sql, typed(&texts)).map_err(cause)?;
        let data = |row: postgres::Row| {
            (0..row.len())
                .map(|at| {
                    Ok(row.try_get::<_, Option<String>>(at)?.map_or(Datum::Null, Datum::Text))
                })
                .collect()
        };
        let rows: Vec<Vec<Datum>> = rows.take(MAX_ROWS + 1).map(data).collect().map_err(cause)?;
        if rows.len() > MAX_ROWS { Err(too_many_rows()) } else { Ok(rows) }
    }

    fn begin(&mut self, locked: Option<&[&Table]>) -> Outcome<Vec<String>> {
        // Whatever the server's default, what is read after a lock must be the latest.
        self.run(if locked.is_some() {
            "BEGIN ISOLATION LEVEL READ COMMITTED"
        } else {
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        })?;
        self.is_open = true;
        let mut unlocked = Vec::new();
        for Table { name, .. } in locked.into_iter().flatten() {
            if self.unlockable.contains(name) {
                unlocked.push(name.clone());
            } else if !self.lock(name, "SHARE ROW EXCLUSIVE")? {
                // The right to insert is enough for this, which shows others that it may do so.
                self.lock(name, "ROW EXCLUSIVE")?;
                unlocked.push(name.clone());
            }
        }
        Ok(unlocked)
    }

    fn exclude_writers(&mut self) -> Outcome<()> {
        let mut table = String::new();
        for _ in 0..LOOKS {
            let contested = self.query(&Statement::plain(CONTESTED))?.concat();
            let Some(Datum::Text(name)) = contested.into_iter().next() else { return Ok(()) };
            table = name;
            std::thread::sleep(PAUSE);
        }
        Err(format!("another transaction is changing {}, which this one has read", cite(&table)))
    }

    fn execute(&mut self, statement: &Statement) -> Outcome<u64> {
        if !self.is_open {
            return Err("the connection was lost".into());
        }
        let texts = texts(statement);
        let changed = self.client()?.execute_typed(&statement.sql, &typed(&texts));
        statement.check(changed.map_err(cause)?)
    }

    fn roll_back(&mut self) {
        if self.is_open && self.run("ROLLBACK").is_err() {
            self.client = None;
        }
        self.is_open = false;
    }

    fn prepare(&mut self, name: &str) -> Outcome<()> {
        if !self.is_open {
            return Err("the connection was lost".into());
        }
        self.run(&format!("PREPARE TRANSACTION {}", Datum::Text(name.into())))
            .map(|()| self.is_open = false)
    }

    fn recover(
        &mut self,
        family: &str,
        prepared: Option<(&str, &[Statement])>,
    ) -> Outcome<Vec<String>> {
        let (own, foreign): (Vec<_>, Vec<_>) =
            self.prepared()?.into_iter().partition(|name| name.starts_with(family));
        // No vote was sent for these.
        let mut orphans = own.iter().filter(|name| prepared.is_none_or(|it| it.0 != *name));
        orphans.try_for_each(|name| self.finish("ROLLBACK", name))?;
        let advice = |name| {
            format!(
                "the prepared transaction '{name}' is not this member's, and holds locks until it is finished"
            )
        };
        Ok(foreign.iter().map(advice).collect())
    }

    fn commit(&mut self, name: &str, _statements: &[Statement]) -> Outcome<()> {
        self.finish("COMMIT", name)
    }

    fn abort(&mut self, name: &str) -> Outcome<()> {
        self.roll_back();
        self.finish("ROLLBACK", name)
    }
}
