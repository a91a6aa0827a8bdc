//! Follows rows through a transaction, in which one statement's cascades and triggers may move or
//! delete the row that a later statement is for.

use emud_world::cite;

use super::Outcome;
use super::sql::{Datum, Engine, RowKey, Statement, quoted};
use crate::schema::{Dialect, Table};

/// Whether a table has triggers or rules, whether anything but a statement of its own can act on a
/// row, and whether a row can pass out of sight.
const POSTGRES_TRAITS: &str = "
    SELECT (c.relhasrules OR c.relhassubclass
            OR EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = c.oid AND NOT t.tgisinternal))::text,
        (EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal)
            OR EXISTS (SELECT FROM pg_class WHERE relhasrules AND relkind IN ('r', 'p'))
            OR EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = c.oid
                AND (k.confupdtype IN ('c', 'n', 'd') OR k.confdeltype IN ('c', 'n', 'd'))))::text,
        (c.relkind = 'p' OR c.relrowsecurity)::text
    FROM pg_class c WHERE c.oid = $1::regclass";
/// The same. A virtual table cannot be watched.
const SQLITE_TRAITS: &str = "
    SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE),
        (SELECT type = 'table' FROM pragma_table_list(?1) WHERE schema = 'main')
        AND (EXISTS (SELECT 1 FROM sqlite_schema WHERE type = 'trigger')
            OR EXISTS (SELECT 1 FROM pragma_foreign_key_list(?1)
                WHERE on_update != 'NO ACTION' OR on_delete != 'NO ACTION')),
        0";

enum Method {
    /// Nothing can move them.
    Fixed,
    /// Each row's table and address, from which PostgreSQL finds its latest version.
    Addresses(Vec<Vec<Datum>>),
    /// The name of a temporary table of SQLite, in which triggers keep the keys up to date.
    Triggers(String),
}

/// Some rows of one table, by their places among `keys`.
pub(super) struct Tracker<'a> {
    table: &'a Table,
    keys: Vec<&'a RowKey>,
    method: Method,
    /// Whether a statement may do something else than it says.
    pub(super) has_triggers: bool,
    /// Whether a row that is not found may be in another partition, or behind a policy.
    pub(super) may_lose_sight: bool,
}

fn with(sql: impl Into<String>, parameters: Vec<Datum>) -> Statement {
    Statement { parameters, ..Statement::plain(sql) }
}

fn traits(engine: &mut dyn Engine, table: &Table) -> Outcome<[bool; 3]> {
    let (sql, name) = match engine.dialect() {
        Dialect::Postgres => (POSTGRES_TRAITS, quoted(&table.name)),
        Dialect::Sqlite => (SQLITE_TRAITS, table.name.clone()),
    };
    let row = engine.query(&with(sql, vec![Datum::Text(name)]))?.concat();
    let truths = [Datum::Integer(1), Datum::Text("true".into())];
    Ok([0, 1, 2].map(|at| row.get(at).is_some_and(|it| truths.contains(it))))
}

impl<'a> Tracker<'a> {
    /// `number` sets it apart from the transaction's others. Without `is_locked`, it locks the rows.
    pub(super) fn new(
        engine: &mut dyn Engine,
        number: usize,
        table: &'a Table,
        keys: Vec<&'a RowKey>,
        is_locked: bool,
    ) -> Outcome<Self> {
        let [has_triggers, may_move, may_lose_sight] = traits(engine, table)?;
        let method = match engine.dialect() {
            _ if is_locked && !may_move && !has_triggers => Method::Fixed,
            Dialect::Postgres => {
                let addresses = keys.iter().map(|key| address(engine, table, key, is_locked));
                Method::Addresses(addresses.collect::<Outcome<_>>()?)
            }
            Dialect::Sqlite => {
                let name = format!("emud_rows_{number}");
                watch(engine, &name, table, &keys)?;
                Method::Triggers(name)
            }
        };
        Ok(Self { table, keys, method, has_triggers, may_lose_sight })
    }

    /// The key that a row has now, if it is still there.
    pub(super) fn locate(&self, engine: &mut dyn Engine, at: usize) -> Outcome<Option<RowKey>> {
        let rows = match &self.method {
            Method::Fixed => return Ok(Some(self.keys[at].clone())),
            Method::Triggers(name) => {
                let sql = format!("SELECT * FROM temp.{name} WHERE rowid = ?1");
                engine.query(&with(sql, vec![Datum::Integer(at as i64)]))?
            }
            Method::Addresses(all) => {
                let key =
                    Vec::from_iter(self.table.key().iter().map(|it| format!("{}::text", it.0)));
                let table = quoted(&self.table.name);
                let mut look = |address: &str| {
                    let sql = format!(
                        "SELECT {} FROM {table} WHERE tableoid = $1::oid AND ctid = {address}",
                        key.join(", ")
                    );
                    engine.query(&with(sql, all[at].clone()))
                };
                match look("$2::tid")? {
                    rows if rows.is_empty() => {
                        look("(SELECT currtid2($1::oid::regclass::text, $2::tid))")?
                    }
                    rows => rows,
                }
            }
        };
        let row = rows.into_iter().next();
        Ok(row.map(|row| self.table.take_key(engine.dialect(), &mut row.into_iter())))
    }

    /// The shared columns of a row, if it is still there.
    pub(super) fn content(
        &self,
        engine: &mut dyn Engine,
        at: usize,
    ) -> Outcome<Option<Vec<Datum>>> {
        let Some(key) = self.locate(engine, at)? else { return Ok(None) };
        let columns =
            self.table.columns.iter().map(|it| format!("CAST({} AS TEXT)", quoted(&it.name)));
        let columns = Vec::from_iter(columns).join(", ");
        let mut statement = Statement::default();
        let row = self.table.row(&mut statement, engine.dialect(), &key);
        statement.sql = format!("SELECT {columns} FROM {} WHERE {row}", quoted(&self.table.name));
        Ok(engine.query(&statement)?.pop())
    }

    /// A rollback does this too.
    pub(super) fn end(self, engine: &mut dyn Engine) -> Outcome<()> {
        let Method::Triggers(name) = self.method else { return Ok(()) };
        for sql in [
            format!("DROP TRIGGER IF EXISTS temp.{name}_moved"),
            format!("DROP TRIGGER IF EXISTS temp.{name}_deleted"),
            format!("DROP TABLE temp.{name}"),
        ] {
            engine.query(&Statement::plain(sql))?;
        }
        Ok(())
    }
}

fn address(
    engine: &mut dyn Engine,
    table: &Table,
    key: &RowKey,
    is_locked: bool,
) -> Outcome<Vec<Datum>> {
    let mut statement = Statement::default();
    let row = table.row(&mut statement, Dialect::Postgres, key);
    let lock = if is_locked { "" } else { " FOR UPDATE" };
    statement.sql =
        format!("SELECT tableoid::text, ctid::text FROM {} WHERE {row}{lock}", quoted(&table.name));
    let address = engine.query(&statement)?.pop();
    address.ok_or_else(|| format!("a row of {} is gone, or may not be changed", cite(&table.name)))
}

/// Fills the temporary table `name` with the keys, and has triggers keep it up to date.
fn watch(engine: &mut dyn Engine, name: &str, table: &Table, keys: &[&RowKey]) -> Outcome<()> {
    let key = table.key();
    let each = |spell: &dyn Fn(usize, &str) -> String, between: &str| {
        Vec::from_iter(key.iter().enumerate().map(|(at, it)| spell(at, &it.0))).join(between)
    };
    let columns = each(&|at, _| format!("k{at}"), ", ");
    let is_old = each(&|at, column| format!("k{at} = +OLD.{column}"), " AND ");
    let renewal = each(&|at, column| format!("k{at} = NEW.{column}"), ", ");
    let watched = format!("ON main.{}", quoted(&table.name));
    for sql in [
        format!("CREATE TEMP TABLE {name} ({columns})"),
        format!("CREATE INDEX temp.{name}_keys ON {name} ({columns})"),
        format!(
            "CREATE TEMP TRIGGER {name}_moved AFTER UPDATE {watched} \
             BEGIN UPDATE {name} SET {renewal} WHERE {is_old}; END"
        ),
        format!(
            "CREATE TEMP TRIGGER {name}_deleted AFTER DELETE {watched} \
             BEGIN DELETE FROM {name} WHERE {is_old}; END"
        ),
    ] {
        engine.query(&Statement::plain(sql))?;
    }
    let values = each(&|_, _| "?".into(), ", ");
    let insert = format!("INSERT INTO temp.{name} (rowid, {columns}) VALUES (?, {values})");
    for (at, key) in keys.iter().enumerate() {
        let parameters = [&[Datum::Integer(at as i64)], &key.0[..]].concat();
        engine.query(&with(&insert, parameters))?;
    }
    Ok(())
}
