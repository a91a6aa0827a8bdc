//! Runs a transaction's writes in a database, and counts the rows that they really change.

use std::collections::BTreeMap;

use emud_world::cite;

use super::modify::{Modifier, kept};
use super::sql::{Datum, Engine, RowKey, Statement};
use super::tracking::Tracker;
use super::{Outcome, Write};
use crate::schema::{Dialect, Kind, Table};

/// The rows that the writes change or delete.
pub(super) struct Targets<'a> {
    /// By table. Each has its rows in the order of their writes.
    trackers: BTreeMap<&'a str, Tracker<'a>>,
}

impl<'a> Targets<'a> {
    /// `read` has the keys of the rows that the transaction has read, by table.
    pub(super) fn find(
        engine: &mut dyn Engine,
        tables: &'a [Table],
        read: &'a [(String, Vec<RowKey>)],
        unlocked: &[String],
        writes: &'a [Write],
    ) -> Outcome<Self> {
        let mut keys = BTreeMap::<&str, Vec<&RowKey>>::new();
        for (table, row) in writes.iter().filter_map(Write::target) {
            let key = read.iter().find(|it| it.0 == table).and_then(|it| it.1.get(row));
            keys.entry(table).or_default().push(key.ok_or("that row was not read")?);
        }
        let modifier = Modifier { dialect: engine.dialect(), tables };
        let mut trackers = BTreeMap::new();
        for (number, (name, keys)) in keys.into_iter().enumerate() {
            let table = modifier.table(name)?;
            let is_locked = !unlocked.contains(&table.name);
            trackers.insert(name, Tracker::new(engine, number, table, keys, is_locked)?);
        }
        Ok(Self { trackers })
    }
}

struct Writer<'a> {
    engine: &'a mut dyn Engine,
    modifier: Modifier<'a>,
    executed: Vec<Statement>,
    /// Whether all writes so far were deletions, so that a row which is not found is deleted.
    has_only_deleted: bool,
}

/// Returns the statements that were executed, and how many rows were inserted, changed or deleted.
pub(super) fn apply(
    engine: &mut dyn Engine,
    tables: &[Table],
    targets: Targets<'_>,
    writes: &[Write],
) -> Outcome<(Vec<Statement>, u64)> {
    let modifier = Modifier { dialect: engine.dialect(), tables };
    let mut writer = Writer { engine, modifier, executed: Vec::new(), has_only_deleted: true };
    let mut turns = BTreeMap::<&str, usize>::new();
    let mut changes = 0;
    for write in writes {
        if let Some((table, _)) = write.target() {
            let turn = turns.entry(table).or_default();
            changes += writer.change_row(write, table, &targets.trackers[table], *turn)?;
            *turn += 1;
        } else if write.is_of_schema() {
            writer.change_schema(write)?;
        } else {
            changes += writer.execute(write, None)?;
        }
        writer.has_only_deleted &= matches!(write, Write::Delete(..));
    }
    for tracker in targets.trackers.into_values() {
        tracker.end(writer.engine)?;
    }
    Ok((writer.executed, changes))
}

impl Writer<'_> {
    fn execute(&mut self, write: &Write, key: Option<&RowKey>) -> Outcome<u64> {
        let statement = self.modifier.statement(write, key)?;
        let changed = self.engine.execute(&statement)?;
        self.executed.push(statement);
        Ok(changed)
    }

    fn change_row(
        &mut self,
        write: &Write,
        table: &str,
        tracker: &Tracker<'_>,
        at: usize,
    ) -> Outcome<u64> {
        let is_deletion = matches!(write, Write::Delete(..));
        let Some(key) = tracker.locate(self.engine, at)? else {
            // An earlier write's cascade has done what this one asks for.
            if is_deletion && (self.has_only_deleted || !tracker.may_lose_sight) {
                return Ok(1);
            }
            return Err(format!(
                "an earlier change has deleted or moved a row of {}: write that row's change first",
                cite(table)
            ));
        };
        if !tracker.has_triggers {
            return self.execute(write, Some(&key));
        }
        // With triggers and rules, the database's own count may be of other rows, or of a row
        // that was put back as it was.
        let before = tracker.content(self.engine, at)?;
        self.execute(write, Some(&key))?;
        match tracker.content(self.engine, at)? {
            Some(_) if is_deletion => Err(kept(table, "deleted")),
            after => Ok(u64::from(after != before)),
        }
    }

    fn change_schema(&mut self, write: &Write) -> Outcome<()> {
        match write {
            Write::DropTable(name) if self.modifier.dialect == Dialect::Sqlite => {
                self.refuse_if_referred_to(&self.modifier.table(name)?.name)?
            }
            Write::DropColumn(name, _) => {
                // PostgreSQL would keep a table without columns, which no query could see.
                let tables = self.engine.tables()?;
                if tables.iter().any(|it| it.name == *name && it.columns.len() == 1) {
                    return Err(format!("{} must keep at least one column", cite(name)));
                }
            }
            _ => {}
        }
        self.execute(write, None).map(drop)
    }

    /// PostgreSQL does so itself. SQLite would delete the rows that refer to the table's.
    fn refuse_if_referred_to(&mut self, table: &str) -> Outcome<()> {
        let sql = "SELECT t.name FROM sqlite_schema t, pragma_foreign_key_list(t.name) k \
                   WHERE t.type = 'table' AND t.name != ?1 AND k.\"table\" = ?1 COLLATE NOCASE";
        let parameters = vec![Datum::Text(table.into())];
        let others = self.engine.query(&Statement { parameters, ..Statement::plain(sql) })?;
        match others.concat().first().and_then(|other| other.text(Kind::Text)) {
            Some(other) => {
                Err(format!("cannot drop {}, because {} refers to it", cite(table), cite(&other)))
            }
            None => Ok(()),
        }
    }
}
